package dev.postern.db.connect;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocket;

/**
 * The socket that pgjdbc receives: already connected, configured and, if applicable, encrypted. It extends
 * {@code SSLSocket} because pgjdbc reads the certificate for channel binding only from that type.
 */
final class DriverSocket extends NegotiatedSslSocket {
    private final Socket transportSocket;
    private final Socket outerSocket;
    private final InputStream input;
    private final OutputStream output;

    /** @param outerSocket the TLS socket, or {@code transportSocket} if the connection is not encrypted */
    private DriverSocket(Socket transportSocket, Socket outerSocket, InputStream input, OutputStream output) {
        this.transportSocket = transportSocket;
        this.outerSocket = outerSocket;
        this.input = input;
        this.output = output;
    }

    static DriverSocket forLogin(Socket transportSocket, Socket outerSocket, boolean allowsCleartextPassword)
            throws IOException {
        return new DriverSocket(
                transportSocket,
                outerSocket,
                new StartupMessageFilter.StartupInputStream(outerSocket.getInputStream(), allowsCleartextPassword),
                new StartupMessageFilter.StartupOutputStream(outerSocket.getOutputStream()));
    }

    static DriverSocket forCancel(Socket transportSocket, Socket outerSocket) throws IOException {
        return new DriverSocket(
                transportSocket, outerSocket, outerSocket.getInputStream(), outerSocket.getOutputStream());
    }

    @Override
    public InputStream getInputStream() {
        return input;
    }

    @Override
    public OutputStream getOutputStream() {
        return output;
    }

    /** Called only for channel binding, which is disabled without TLS. */
    @Override
    public SSLSession getSession() {
        return ((SSLSocket) outerSocket).getSession();
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public boolean isClosed() {
        return transportSocket.isClosed();
    }

    /** Skips the TLS close_notify, which would wait for a blocked reader or writer. PostgreSQL does not need it. */
    @Override
    public void close() throws IOException {
        transportSocket.close();
    }

    @Override
    public void setSoTimeout(int timeoutMillis) throws SocketException {
        outerSocket.setSoTimeout(timeoutMillis);
    }

    @Override
    public int getSoTimeout() throws SocketException {
        return outerSocket.getSoTimeout();
    }

    @Override
    public int getSendBufferSize() {
        return 8192;
    }

    @Override
    public void setTcpNoDelay(boolean on) {}

    @Override
    public void setKeepAlive(boolean on) {}
}
