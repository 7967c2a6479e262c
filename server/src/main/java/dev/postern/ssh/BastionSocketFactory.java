package dev.postern.ssh;

import com.jcraft.jsch.SocketFactory;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Creates the TCP socket of an SSH session. Tracks whether the bastion responds, and can close the socket while JSch is
 * blocked on it.
 */
final class BastionSocketFactory implements SocketFactory {
    private final Duration connectTimeout;
    private final AtomicReference<@Nullable Long> awaitingResponseSinceNanos = new AtomicReference<>();
    private @Nullable Socket socket;
    private boolean closed;
    private volatile boolean lastTransferFailed;

    BastionSocketFactory(Duration connectTimeout) {
        this.connectTimeout = connectTimeout;
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        InetAddress[] addresses = InetAddress.getAllByName(host);
        int timeoutPerAddressMillis = Math.clamp(connectTimeout.toMillis() / addresses.length, 1, Integer.MAX_VALUE);
        for (int i = 0; i < addresses.length - 1; i++) {
            try {
                return connect(addresses[i], port, timeoutPerAddressMillis);
            } catch (IOException _) {
                // Try the next address.
            }
        }
        return connect(addresses[addresses.length - 1], port, 0);
    }

    private Socket connect(InetAddress address, int port, int timeoutMillis) throws IOException {
        var newSocket = new Socket(Proxy.NO_PROXY);
        synchronized (this) {
            if (closed) {
                throw new SocketException("Socket closed");
            }
            socket = newSocket;
        }
        newSocket.connect(new InetSocketAddress(address, port), timeoutMillis);
        return newSocket;
    }

    @Override
    public InputStream getInputStream(Socket connectedSocket) throws IOException {
        return new FilterInputStream(connectedSocket.getInputStream()) {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                lastTransferFailed = true;
                int bytesRead = in.read(bytes, offset, length);
                lastTransferFailed = bytesRead < 0;
                if (bytesRead > 0) {
                    awaitingResponseSinceNanos.set(null);
                }
                return bytesRead;
            }
        };
    }

    @Override
    public OutputStream getOutputStream(Socket connectedSocket) throws IOException {
        return new FilterOutputStream(connectedSocket.getOutputStream()) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                lastTransferFailed = true;
                out.write(bytes, offset, length);
                lastTransferFailed = false;
            }
        };
    }

    /** True if the last read or write failed. JSch reports a disconnect during login as an authentication failure. */
    boolean hasTransferFailed() {
        return lastTransferFailed;
    }

    /** Starts the response timer, unless it is running. Any byte received from the bastion resets it. */
    void startResponseTimer() {
        awaitingResponseSinceNanos.compareAndSet(null, System.nanoTime());
    }

    Duration getResponseWaitTime() {
        Long startNanos = awaitingResponseSinceNanos.get();
        return startNanos == null ? Duration.ZERO : Duration.ofNanos(Math.max(1, System.nanoTime() - startNanos));
    }

    synchronized void closeSocket() {
        closed = true;
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException _) {
            // The socket is unusable even if close() fails.
        }
    }
}
