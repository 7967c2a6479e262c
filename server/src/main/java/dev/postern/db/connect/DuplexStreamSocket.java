package dev.postern.db.connect;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;

/** Adapts a {@link DuplexStream} to the {@code Socket} API that TLS and pgjdbc require. Binds no port. */
final class DuplexStreamSocket extends Socket {
    private final DuplexStream stream;
    private volatile int timeoutMillis;

    DuplexStreamSocket(DuplexStream stream) {
        this.stream = stream;
    }

    @Override
    public InputStream getInputStream() {
        return new ArrayReadInputStream() {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                return length == 0 ? 0 : stream.read(bytes, offset, length, timeoutMillis);
            }
        };
    }

    @Override
    public OutputStream getOutputStream() {
        return new ArrayWriteOutputStream() {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                stream.write(bytes, offset, length);
            }
        };
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public void setSoTimeout(int millis) {
        timeoutMillis = millis;
    }

    @Override
    public int getSoTimeout() {
        return timeoutMillis;
    }

    @Override
    public int getSoLinger() {
        return -1;
    }

    @Override
    public void close() throws IOException {
        super.close();
        stream.close();
    }
}
