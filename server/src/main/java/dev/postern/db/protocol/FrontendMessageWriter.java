package dev.postern.db.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.PGStream;

/**
 * Buffers frontend messages until {@link #flush}. Statements and portals are unnamed, as poolers require.
 *
 * <p>The server stops reading while its responses are not consumed. A batch larger than its receive buffer is therefore
 * sent by another thread. Otherwise a large response to the first part of the batch would cause a deadlock.
 */
final class FrontendMessageWriter {
    /** The size of the server's own receive buffer. */
    private static final int BUFFER_BYTES = 8192;

    private static final byte[][] NO_VALUES = {};

    private final PGStream stream;
    private final Executor backgroundExecutor;
    private final byte[] buffer = new byte[BUFFER_BYTES];
    private int size;

    /** The chunks that precede {@link #buffer} in a batch that exceeds it. */
    private final List<byte[]> overflowChunks = new ArrayList<>();

    private @Nullable CompletableFuture<?> pendingSend;

    FrontendMessageWriter(PGStream stream, Executor backgroundExecutor) {
        this.backgroundExecutor = backgroundExecutor;
        this.stream = stream;
    }

    void writeParse(String sql) {
        byte[] text = sql.getBytes(UTF_8);
        writeHeader('P', text.length + 4);
        writeInteger(0, 1);
        writeBytes(text);
        writeInteger(0, 3);
    }

    void writeBind(List<@Nullable String> params) {
        byte[][] values = params.isEmpty() ? NO_VALUES : new byte[params.size()][];
        int length = 8 + 4 * values.length;
        for (int i = 0; i < values.length; i++) {
            String param = params.get(i);
            if (param != null) {
                values[i] = param.getBytes(UTF_8);
                length += values[i].length;
            }
        }
        writeHeader('B', length);
        writeInteger(0, 4);
        writeInteger(values.length, 2);
        for (byte[] value : values) {
            writeInteger(value == null ? -1 : value.length, 4);
            if (value != null) {
                writeBytes(value);
            }
        }
        writeInteger(0, 2);
    }

    /** @param targetKind {@code S} for the statement, {@code P} for the portal */
    void writeDescribe(char targetKind) {
        writeHeader('D', 2);
        writeInteger(targetKind, 1);
        writeInteger(0, 1);
    }

    void writeExecute() {
        writeHeader('E', 5);
        writeInteger(0, 1);
        writeInteger(0, 4);
    }

    void writeSync() {
        writeHeader('S', 0);
    }

    void flush() throws IOException {
        if (overflowChunks.isEmpty()) {
            stream.send(buffer, size);
            size = 0;
            stream.flush();
        } else {
            spillBuffer();
            List<byte[]> batch = List.copyOf(overflowChunks);
            overflowChunks.clear();
            pendingSend = CompletableFuture.runAsync(() -> sendBatch(batch), backgroundExecutor);
        }
    }

    /** Waits for the background send to finish. Call after all responses to the batch have been read. */
    void awaitSent() {
        if (pendingSend != null) {
            var _ = pendingSend.join();
            pendingSend = null;
        }
    }

    private void sendBatch(List<byte[]> batch) {
        try {
            for (byte[] chunk : batch) {
                stream.send(chunk);
            }
            stream.flush();
        } catch (IOException ignored) {
            // The reading thread detects the same connection loss, and may first receive the server's error.
        }
    }

    private void writeHeader(char type, int length) {
        writeInteger(type, 1);
        writeInteger(length + 4, 4);
    }

    private void writeInteger(int value, int bytes) {
        if (bytes > buffer.length - size) {
            spillBuffer();
        }
        for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8) {
            buffer[size++] = (byte) (value >> shift);
        }
    }

    private void writeBytes(byte[] bytes) {
        if (bytes.length > buffer.length - size) {
            spillBuffer();
            overflowChunks.add(bytes);
        } else {
            System.arraycopy(bytes, 0, buffer, size, bytes.length);
            size += bytes.length;
        }
    }

    private void spillBuffer() {
        overflowChunks.add(Arrays.copyOf(buffer, size));
        size = 0;
    }
}
