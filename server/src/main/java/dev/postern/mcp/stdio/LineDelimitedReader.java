package dev.postern.mcp.stdio;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INVALID_REQUEST;

import dev.postern.mcp.JsonRpcMessage;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Reads newline-delimited JSON-RPC messages. As an {@link InputStream}, it exposes only the current line to the parser,
 * and never buffers a long line in full.
 */
final class LineDelimitedReader extends InputStream {
    private static final int SHORT_LINE_BYTES = 4096;
    private static final long POLL_NANOS = 10_000_000;

    private final InputStream in;
    private final Runnable beforeLongLine;
    private final byte[] buffer = new byte[1 << 16];
    private int position;
    private int limit;
    private volatile boolean inputEnded;
    private boolean lineEnded = true;
    private int lineLength;
    private volatile long lastInputNanos = System.nanoTime();
    private volatile boolean hasBufferedInput;

    /** @param beforeLongLine runs when a line exceeds {@link #SHORT_LINE_BYTES}, and may block to limit memory use */
    LineDelimitedReader(InputStream in, Runnable beforeLongLine) {
        this.in = in;
        this.beforeLongLine = beforeLongLine;
    }

    /** The next message, or null at the end of input. */
    @Nullable
    JsonRpcMessage readMessage() {
        // The rest of a rejected line is skipped here, so that its error response is not delayed.
        while (!lineEnded) {
            consumeBytes(buffer.length);
        }
        if (!fillBuffer()) {
            return null;
        }
        lineEnded = false;
        lineLength = 0;
        JsonRpcMessage message = JsonRpcMessage.read(this);
        if (lineLength <= JsonRpcMessage.MAX_BYTES) {
            return message;
        }
        Object id = switch (message) {
            case JsonRpcMessage.Request request -> request.id();
            case JsonRpcMessage.Invalid invalid -> invalid.id();
            default -> null;
        };
        return new JsonRpcMessage.Invalid(id, INVALID_REQUEST, "The line is longer than 16 MB.");
    }

    /** Call when the last message has been queued. Until then {@link #hasPendingInput} counts it. */
    void markMessageQueued() {
        hasBufferedInput = position < limit;
    }

    /** Whether bytes have arrived that are not yet part of a queued message. Thread-safe. */
    boolean hasPendingInput() {
        try {
            // In this order, because a concurrent read moves bytes from the stream to the buffer.
            return in.available() > 0 || hasBufferedInput;
        } catch (IOException e) {
            return hasBufferedInput;
        }
    }

    /**
     * Waits until no input has been read for {@code quietPeriod}, the input ends, or {@code timeout} elapses.
     * Thread-safe.
     */
    void awaitQuietPeriod(Duration quietPeriod, Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (!inputEnded
                && System.nanoTime() - lastInputNanos < quietPeriod.toNanos()
                && deadline - System.nanoTime() > 0) {
            LockSupport.parkNanos(POLL_NANOS);
        }
    }

    /** Returns the length of the last message in bytes. */
    int getLineLength() {
        return lineLength;
    }

    @Override
    public int read(byte[] destination, int offset, int maxBytes) {
        if (lineEnded || lineLength > JsonRpcMessage.MAX_BYTES || !fillBuffer()) {
            return -1;
        }
        int start = position;
        int count = consumeBytes(maxBytes);
        System.arraycopy(buffer, start, destination, offset, count);
        if (lineLength <= SHORT_LINE_BYTES && lineLength + count > SHORT_LINE_BYTES) {
            beforeLongLine.run();
        }
        lineLength += count;
        return count == 0 && lineEnded ? -1 : count;
    }

    @Override
    public int read() {
        byte[] singleByte = new byte[1];
        return read(singleByte, 0, 1) < 0 ? -1 : singleByte[0] & 0xff;
    }

    /** Consumes up to {@code maxBytes} of the current line. The returned count excludes a consumed line feed. */
    private int consumeBytes(int maxBytes) {
        if (!fillBuffer()) {
            lineEnded = true;
            return 0;
        }
        int start = position;
        int end = Math.min(limit, start + maxBytes);
        while (position < end) {
            if (buffer[position++] == '\n') {
                lineEnded = true;
                return position - 1 - start;
            }
        }
        return end - start;
    }

    /** Blocks until a byte is available. Returns false at the end of input or after a read error. */
    private boolean fillBuffer() {
        if (position == limit && !inputEnded) {
            position = 0;
            try {
                limit = Math.max(0, in.read(buffer));
            } catch (IOException e) {
                limit = 0;
            }
            hasBufferedInput = limit > 0;
            lastInputNanos = System.nanoTime();
            inputEnded = limit == 0;
        }
        return position < limit;
    }
}
