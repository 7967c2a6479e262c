package dev.postern.db.connect;

import java.io.Closeable;
import java.io.IOException;

/**
 * A byte stream for which the JDK has no {@code Socket}. {@code close} never blocks, and terminates a blocked read or
 * write.
 */
interface DuplexStream extends Closeable {
    /** Like {@code InputStream.read}, but throws SocketTimeoutException after {@code timeoutMillis} (0: never). */
    int read(byte[] bytes, int offset, int length, int timeoutMillis) throws IOException;

    void write(byte[] bytes, int offset, int length) throws IOException;
}
