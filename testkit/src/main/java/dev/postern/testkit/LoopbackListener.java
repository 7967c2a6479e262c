package dev.postern.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** A TCP listener on a free loopback port, which handles each connection on its own thread. */
public final class LoopbackListener implements AutoCloseable {
    private static final int BACKLOG = 200;

    private final ServerSocket serverSocket;

    /** The listener closes the socket when the handler returns or throws. */
    @FunctionalInterface
    public interface ConnectionHandler {
        void handleConnection(Socket client) throws IOException;
    }

    public LoopbackListener(ConnectionHandler handler) {
        try {
            serverSocket = new ServerSocket(0, BACKLOG, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Thread.ofPlatform().daemon().start(() -> acceptConnections(handler));
    }

    public int getPort() {
        return serverSocket.getLocalPort();
    }

    private void acceptConnections(ConnectionHandler handler) {
        while (!serverSocket.isClosed()) {
            try {
                Socket client = serverSocket.accept();
                Thread.ofPlatform().daemon().start(() -> runHandler(handler, client));
            } catch (IOException _) {
                // The listener was closed, or the client disconnected first.
            }
        }
    }

    private static void runHandler(ConnectionHandler handler, Socket client) {
        try (client) {
            handler.handleConnection(client);
        } catch (IOException _) {
            // The client observes the failure as a closed connection.
        }
    }

    @Override
    public void close() throws IOException {
        serverSocket.close();
    }
}
