package dev.postern.db.connect;

import dev.postern.util.concurrent.Deadline;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/** A Unix domain socket. Non-blocking, because a blocking channel has no timeout and is closed by an interrupt. */
final class UnixSocketStream implements DuplexStream {
    /** The JDK copies each transfer through a native buffer of the same size, and caches that buffer. */
    private static final int MAX_TRANSFER_BYTES = 128 * 1024;

    private final SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
    private final Selector readSelector = Selector.open();
    private final Selector writeSelector = Selector.open();

    private UnixSocketStream() throws IOException {}

    static UnixSocketStream open(String socketPath) throws IOException {
        var stream = new UnixSocketStream();
        try {
            stream.channel.configureBlocking(false).register(stream.readSelector, SelectionKey.OP_READ);
            stream.channel.register(stream.writeSelector, SelectionKey.OP_WRITE);
            stream.channel.connect(UnixDomainSocketAddress.of(socketPath));
            return stream;
        } catch (IOException e) {
            stream.close();
            throw new ConnectException(e.getMessage());
        }
    }

    @Override
    public int read(byte[] bytes, int offset, int length, int timeoutMillis) throws IOException {
        var buffer = ByteBuffer.wrap(bytes, offset, Math.min(length, MAX_TRANSFER_BYTES));
        Deadline deadline = Deadline.after(Duration.ofMillis(timeoutMillis));
        int byteCount;
        while ((byteCount = channel.read(buffer)) == 0) {
            if (timeoutMillis > 0 && System.nanoTime() - deadline.nanoTime() >= 0) {
                throw new SocketTimeoutException("Read timed out");
            }
            waitUntilReady(readSelector, timeoutMillis > 0 ? deadline.getRemainingMillis() : 0);
        }
        return byteCount;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int sentBytes = 0; sentBytes < length; ) {
            int byteCount = channel.write(
                    ByteBuffer.wrap(bytes, offset + sentBytes, Math.min(length - sentBytes, MAX_TRANSFER_BYTES)));
            if (byteCount == 0) {
                waitUntilReady(writeSelector, 0);
            }
            sentBytes += byteCount;
        }
    }

    /** Not interruptible, like I/O on a TCP socket. Preserves the interrupt status. */
    private static void waitUntilReady(Selector selector, int timeoutMillis) throws IOException {
        boolean interrupted = Thread.interrupted();
        try {
            selector.select(_ -> {}, timeoutMillis);
        } catch (ClosedSelectorException _) {
            throw new SocketException("Socket closed");
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public void close() throws IOException {
        channel.close();
        readSelector.close();
        writeSelector.close();
    }
}
