package dev.postern.db.connect;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.SocketFactory;

/** Supplies pgjdbc with the sockets of one connection. Public only because pgjdbc instantiates it by reflection. */
public final class DriverSocketFactory extends SocketFactory {
    interface SocketSupplier {
        Socket openSocket() throws IOException;
    }

    private record Sockets(Socket loginSocket, SocketSupplier cancelSocketSupplier) {}

    private final Sockets sockets;
    private final AtomicBoolean loginSocketTaken = new AtomicBoolean();

    public DriverSocketFactory(Properties properties) {
        sockets = (Sockets) Objects.requireNonNull(properties.get(Sockets.class.getName()));
    }

    /** pgjdbc uses its first socket for the session, and each later one for a cancel request. */
    static void install(Properties properties, Socket loginSocket, SocketSupplier cancelSocketSupplier) {
        properties.setProperty("socketFactory", DriverSocketFactory.class.getName());
        properties.put(Sockets.class.getName(), new Sockets(loginSocket, cancelSocketSupplier));
    }

    @Override
    public Socket createSocket() throws IOException {
        return loginSocketTaken.getAndSet(true) ? sockets.cancelSocketSupplier().openSocket() : sockets.loginSocket();
    }

    @Override
    public Socket createSocket(String host, int port) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
        throw new UnsupportedOperationException();
    }
}
