package dev.postern.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static jdk.net.ExtendedSocketOptions.TCP_QUICKACK;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A proxy to a loopback port that adds latency, counts round trips and injects network faults. */
public final class TcpProxy implements AutoCloseable {
    private static final int BUFFER_SIZE = 1 << 16;
    private static final int MAX_RECORDED_BYTES = 1 << 16;

    private final int targetPort;
    private final long roundTripNanos;
    private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
    private final AtomicInteger roundTripCount = new AtomicInteger();
    private final AtomicInteger connectionCount = new AtomicInteger();
    private final ByteArrayOutputStream recordedBytes = new ByteArrayOutputStream();
    private final CountDownLatch closed = new CountDownLatch(1);
    private final LoopbackListener listener;
    private volatile boolean refusesConnections;
    private volatile boolean dropsTraffic;
    private volatile boolean stalled;
    private volatile @Nullable String blackholeTrigger;

    public TcpProxy(int targetPort) {
        this(targetPort, Duration.ZERO);
    }

    public TcpProxy(int targetPort, Duration roundTripTime) {
        this.targetPort = targetPort;
        roundTripNanos = roundTripTime.toNanos();
        listener = new LoopbackListener(this::relayConnection);
    }

    public int getPort() {
        return listener.getPort();
    }

    /** Replaces the target's port in the URL with the proxy's. */
    public String rewriteUrl(String directUrl) {
        return directUrl.replace(":" + targetPort + "/", ":" + getPort() + "/");
    }

    /** Counts each client's first write, and each write that follows a response. */
    public int getRoundTripCount() {
        return roundTripCount.get();
    }

    public int getConnectionCount() {
        return connectionCount.get();
    }

    public int getOpenConnectionCount() {
        return connections.size();
    }

    /** Returns the first bytes that clients sent, with one char for each byte. */
    public String getRecordedText() {
        return recordedBytes.toString(ISO_8859_1);
    }

    /** Closes every connection, with RST if {@code sendsReset} is true and otherwise with FIN. */
    public void closeConnections(boolean sendsReset) {
        connections.forEach(connection -> connection.closeSockets(sendsReset));
    }

    /** Sends FIN to every client. A connection remains open until its client reacts by closing it. */
    public void halfCloseConnections() throws IOException {
        for (Connection connection : connections) {
            connection.client.shutdownOutput();
        }
    }

    /** Makes the currently open connections discard all further data. */
    public void blackholeConnections() {
        connections.forEach(Connection::blackhole);
    }

    /** Truncates the next response that contains the text, and discards that connection's later responses. */
    public void blackholeAtText(String triggerText) {
        blackholeTrigger = triggerText;
    }

    /** While set, a connection that sends data is blackholed permanently, as when a firewall loses its state. */
    public void setDropsTraffic(boolean dropsTraffic) {
        this.dropsTraffic = dropsTraffic;
    }

    /** Stops reading on current and new connections, so that a large write blocks. */
    public void stallTraffic() {
        stalled = true;
    }

    /** While set, new connections are closed immediately. */
    public void setRefusesConnections(boolean refusesConnections) {
        this.refusesConnections = refusesConnections;
    }

    private void relayConnection(Socket client) throws IOException {
        if (refusesConnections) {
            return;
        }
        connectionCount.incrementAndGet();
        // The TCP handshake takes one round trip.
        DelayedOutputStream.parkUntil(System.nanoTime() + roundTripNanos);
        var connection = new Connection(client, new Socket(InetAddress.getLoopbackAddress(), targetPort));
        connections.add(connection);
        try {
            Thread.ofPlatform().daemon().start(connection::forwardResponses);
            connection.forwardRequests();
        } finally {
            connections.remove(connection);
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        closeConnections(true);
        closed.countDown();
    }

    private final class Connection {
        private final Socket client;
        private final Socket server;
        private final OutputStream clientOutput;
        private final OutputStream serverOutput;
        private final boolean supportsQuickAck;
        private volatile boolean startsRoundTrip = true;
        private volatile boolean dropsRequests;
        private volatile boolean dropsResponses;

        Connection(Socket client, Socket server) throws IOException {
            this.client = client;
            this.server = server;
            clientOutput = openOutput(client);
            serverOutput = openOutput(server);
            supportsQuickAck = server.supportedOptions().contains(TCP_QUICKACK);
        }

        private OutputStream openOutput(Socket socket) throws IOException {
            socket.setTcpNoDelay(true);
            return roundTripNanos == 0
                    ? socket.getOutputStream()
                    : new DelayedOutputStream(socket.getOutputStream(), roundTripNanos / 2);
        }

        void forwardRequests() throws IOException {
            byte[] buffer = new byte[BUFFER_SIZE];
            try (serverOutput;
                    clientOutput) {
                for (int byteCount = read(client, buffer); byteCount > 0; byteCount = read(client, buffer)) {
                    if (!dropsRequests) {
                        recordRequest(buffer, byteCount);
                        serverOutput.write(buffer, 0, byteCount);
                    }
                }
            }
        }

        void forwardResponses() {
            byte[] buffer = new byte[BUFFER_SIZE];
            // A blackholed connection does not report the server's close to the client.
            try (var _ = (Closeable) this::closeClientUnlessBlackholed) {
                for (int byteCount = read(server, buffer); byteCount > 0; byteCount = read(server, buffer)) {
                    if (!dropsResponses) {
                        startsRoundTrip = true;
                        clientOutput.write(buffer, 0, applyBlackholeTrigger(buffer, byteCount));
                    }
                }
            } catch (IOException _) {
                // Handled as the end of the stream.
            }
        }

        private void closeClientUnlessBlackholed() throws IOException {
            if (!dropsResponses) {
                clientOutput.close();
            }
        }

        private int read(Socket source, byte[] buffer) throws IOException {
            int byteCount = source.getInputStream().read(buffer);
            if (byteCount <= 0) {
                return byteCount;
            }
            if (supportsQuickAck) {
                // A delayed ACK from the proxy would add 40 ms for a sender that uses Nagle's algorithm.
                source.setOption(TCP_QUICKACK, true);
            }
            if (dropsTraffic) {
                blackhole();
            }
            if (stalled) {
                try {
                    closed.await();
                } catch (InterruptedException _) {
                    Thread.currentThread().interrupt();
                }
                return -1;
            }
            return byteCount;
        }

        private void recordRequest(byte[] buffer, int byteCount) {
            if (startsRoundTrip) {
                startsRoundTrip = false;
                roundTripCount.incrementAndGet();
            }
            if (recordedBytes.size() < MAX_RECORDED_BYTES) {
                recordedBytes.write(buffer, 0, byteCount);
            }
        }

        /** Returns the number of bytes to forward. */
        private int applyBlackholeTrigger(byte[] buffer, int byteCount) {
            String triggerText = blackholeTrigger;
            int triggerIndex =
                    triggerText == null ? -1 : new String(buffer, 0, byteCount, ISO_8859_1).indexOf(triggerText);
            if (triggerIndex < 0) {
                return byteCount;
            }
            blackholeTrigger = null;
            dropsResponses = true;
            return triggerIndex;
        }

        void blackhole() {
            dropsRequests = true;
            dropsResponses = true;
        }

        void closeSockets(boolean sendsReset) {
            for (Socket socket : new Socket[] {client, server}) {
                try (socket) {
                    socket.setSoLinger(sendsReset, 0);
                } catch (IOException _) {
                    // The socket is already closed.
                }
            }
        }
    }
}
