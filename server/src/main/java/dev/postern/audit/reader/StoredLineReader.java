package dev.postern.audit.reader;

import dev.postern.audit.AuditFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Reads the lines of a file without decoding them, because hashes are computed over bytes. */
final class StoredLineReader implements AutoCloseable {
    /** Exceeds the length of any valid line, including daily totals. A longer line is truncated and fails to parse. */
    private static final int MAX_LINE_BYTES = 128 << 20;

    private final InputStream input;
    private final String fileName;
    private final Predicate<StoredRecord> locationValidator;
    private final byte[] buffer = new byte[32 << 10];
    private int position;
    private int limit;
    private long lineNumber;

    StoredLineReader(Path file, Predicate<StoredRecord> locationValidator) throws IOException {
        this.input = openStream(file);
        this.fileName = file.getFileName().toString();
        this.locationValidator = locationValidator;
    }

    /**
     * Treats a missing file as empty. A compaction, or a server after a failed write, can delete a file that was
     * listed.
     */
    private static InputStream openStream(Path file) throws IOException {
        try {
            return Files.newInputStream(file);
        } catch (NoSuchFileException e) {
            if (Files.isSymbolicLink(file)) {
                throw e;
            }
            return InputStream.nullInputStream();
        }
    }

    /** Returns null at the end of the file. */
    @Nullable
    StoredLine readLine() throws IOException {
        int lineEnd = findLineEnd();
        if (lineEnd < limit) {
            byte[] bytes = Arrays.copyOfRange(buffer, position, lineEnd);
            position = lineEnd + 1;
            return createLine(bytes, true);
        }
        var bytes = new ByteArrayOutputStream();
        while (true) {
            bytes.write(buffer, position, Math.min(lineEnd - position, MAX_LINE_BYTES - bytes.size()));
            if (lineEnd < limit) {
                position = lineEnd + 1;
                return createLine(bytes.toByteArray(), true);
            }
            position = 0;
            limit = fillBuffer();
            if (limit == 0) {
                return bytes.size() == 0 ? null : createLine(bytes.toByteArray(), false);
            }
            lineEnd = findLineEnd();
        }
    }

    private int fillBuffer() throws IOException {
        try {
            return input.readNBytes(buffer, 0, buffer.length);
        } catch (IOException e) {
            throw new IOException(fileName + ": " + AuditFiles.describeError(e), e);
        }
    }

    private int findLineEnd() {
        int i = position;
        while (i < limit && buffer[i] != '\n') {
            i++;
        }
        return i;
    }

    private StoredLine createLine(byte[] bytes, boolean terminated) {
        return new StoredLine(bytes, fileName, ++lineNumber, terminated, locationValidator);
    }

    @Override
    public void close() throws IOException {
        input.close();
    }
}
