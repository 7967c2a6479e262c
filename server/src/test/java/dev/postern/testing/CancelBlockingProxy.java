package dev.postern.testing;

import dev.postern.testkit.LoopbackListener;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;

/** A proxy on loopback for the shared server that forwards no cancel request, and can also drop BackendKeyData. */
public final class CancelBlockingProxy implements AutoCloseable {
    private static final int CANCEL_REQUEST_CODE = 80877102;

    private final LoopbackListener listener;
    private final boolean dropsKey;

    public CancelBlockingProxy(boolean dropsKey) {
        this.dropsKey = dropsKey;
        listener = new LoopbackListener(this::forwardRequests);
    }

    public String getUrl(TestDatabase database) {
        return "postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable"
                .formatted(TestDatabase.SERVER.getPassword(), listener.getPort(), database.name());
    }

    private void forwardRequests(Socket client) throws IOException {
        byte[] header = client.getInputStream().readNBytes(8);
        if (header.length < 8 || ByteBuffer.wrap(header).getInt(4) == CANCEL_REQUEST_CODE) {
            return;
        }
        try (var server = new Socket(InetAddress.getLoopbackAddress(), TestDatabase.SERVER.getPort())) {
            Thread.startVirtualThread(() -> forwardResponses(server, client));
            server.getOutputStream().write(header);
            client.getInputStream().transferTo(server.getOutputStream());
        }
    }

    private void forwardResponses(Socket server, Socket client) {
        try (client) {
            client.setTcpNoDelay(true);
            var in = new DataInputStream(server.getInputStream());
            while (true) {
                byte type = in.readByte();
                int length = in.readInt();
                byte[] message =
                        ByteBuffer.allocate(1 + length).put(type).putInt(length).array();
                in.readFully(message, 5, length - 4);
                if (type != 'K' || !dropsKey) {
                    client.getOutputStream().write(message);
                }
            }
        } catch (IOException connectionClosed) {
            // Closing the client's socket propagates it.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
