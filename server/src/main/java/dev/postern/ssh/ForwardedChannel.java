package dev.postern.ssh;

import com.jcraft.jsch.Channel;
import com.jcraft.jsch.ChannelDirectStreamLocal;
import com.jcraft.jsch.ChannelDirectTCPIP;
import com.jcraft.jsch.JSchException;
import com.jcraft.jsch.Session;
import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.time.Duration;
import java.util.function.Consumer;

/** An SSH channel that the bastion forwards to a {@link ForwardTarget}. */
public final class ForwardedChannel implements AutoCloseable {
    /** OpenSSH's window size. JSch's default would limit throughput to 128 KB per round trip. */
    private static final int WINDOW_BYTES = 2 << 20;

    private static final int MAX_PACKET_BYTES = 32 << 10;
    private static final int ADMINISTRATIVELY_PROHIBITED = 1;

    private final Consumer<ForwardedChannel> closeListener;
    private final ChannelDirectTCPIP channel;
    private final ReceiveBuffer receiveBuffer = new ReceiveBuffer();
    private volatile OutputStream output = OutputStream.nullOutputStream();
    private volatile boolean writing;

    /** @param closeListener must not block, and must ensure that {@link #disconnect} is called */
    ForwardedChannel(Session session, ForwardTarget target, Consumer<ForwardedChannel> closeListener)
            throws JSchException {
        this.closeListener = closeListener;
        this.channel = switch (target) {
            case ForwardTarget.Tcp(String host, int port) -> {
                var tcpChannel = (ChannelDirectTCPIP) createChannel(session, "direct-tcpip");
                tcpChannel.setHost(host);
                tcpChannel.setPort(port);
                yield tcpChannel;
            }
            case ForwardTarget.UnixSocket(String path) -> {
                var unixChannel = (ChannelDirectStreamLocal) createChannel(session, "direct-streamlocal@openssh.com");
                unixChannel.setSocketPath(path);
                yield unixChannel;
            }
        };
        channel.setLocalWindowSizeMax(WINDOW_BYTES);
        channel.setLocalPacketSize(MAX_PACKET_BYTES);
        channel.setOutputStream(receiveBuffer);
    }

    private static Channel createChannel(Session session, String type) throws JSchException {
        Channel channel = session.openChannel(type);
        if (channel == null) {
            throw new JSchException("The session is closing");
        }
        return channel;
    }

    void connect(Duration timeout) throws JSchException, IOException {
        channel.connect(Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE));
        if (!channel.isConnected() && !channel.isEOF()) {
            throw new SocketException("The channel did not open");
        }
        output = channel.getOutputStream();
    }

    boolean isProhibited() {
        return channel.getExitStatus() == ADMINISTRATIVELY_PROHIBITED;
    }

    /** Like {@code InputStream.read}, but throws SocketTimeoutException after {@code timeoutMillis} (0: never). */
    public int read(byte[] bytes, int offset, int length, int timeoutMillis) throws IOException {
        return receiveBuffer.read(bytes, offset, length, timeoutMillis);
    }

    /** Writes and flushes. */
    public void write(byte[] bytes, int offset, int length) throws IOException {
        writing = true;
        try {
            if (receiveBuffer.isClosed()) {
                throw new SocketException("Broken pipe");
            }
            output.write(bytes, offset, length);
            output.flush();
        } finally {
            writing = false;
        }
    }

    boolean isWriting() {
        return writing;
    }

    /** Can block on the network. */
    void disconnect() {
        channel.disconnect();
    }

    void closeInput() {
        receiveBuffer.close();
    }

    /** Never blocks. Terminates a blocked read or write. */
    @Override
    public void close() {
        receiveBuffer.discard();
        closeListener.accept(this);
    }
}
