package dev.postern.bench.harness;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** Reads lines and fixed-length byte ranges from a stream, without decoding. */
final class ByteLineReader {
    private final InputStream stream;
    private final byte[] buffer = new byte[1 << 16];
    private int start;
    private int end;

    ByteLineReader(InputStream stream) {
        this.stream = stream;
    }

    /** Returns the next line without its line feed. */
    byte[] readLine() throws IOException {
        var line = new ByteArrayOutputStream();
        while (true) {
            fillBuffer();
            int lineEnd = start;
            while (lineEnd < end && buffer[lineEnd] != '\n') {
                lineEnd++;
            }
            line.write(buffer, start, lineEnd - start);
            start = Math.min(lineEnd + 1, end);
            if (lineEnd < end) {
                return line.toByteArray();
            }
        }
    }

    void copyBytes(int byteCount, ByteArrayOutputStream output) throws IOException {
        for (int remainingBytes = byteCount; remainingBytes > 0; ) {
            fillBuffer();
            int chunkSize = Math.min(remainingBytes, end - start);
            output.write(buffer, start, chunkSize);
            start += chunkSize;
            remainingBytes -= chunkSize;
        }
    }

    private void fillBuffer() throws IOException {
        if (start == end) {
            int byteCount = stream.read(buffer);
            if (byteCount < 0) {
                throw new EOFException("the server closed its output stream");
            }
            start = 0;
            end = byteCount;
        }
    }
}
