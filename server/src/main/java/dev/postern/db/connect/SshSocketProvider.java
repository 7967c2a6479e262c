package dev.postern.db.connect;

import dev.postern.config.Settings;
import dev.postern.config.SshSettings;
import dev.postern.db.conninfo.HostAddress;
import dev.postern.problem.Problem;
import dev.postern.ssh.ForwardTarget;
import dev.postern.ssh.ForwardedChannel;
import dev.postern.ssh.SshTunnel;
import dev.postern.util.concurrent.Deadline;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Opens sockets through the SSH tunnel. No other class references the {@code ssh} package, so its classes load only if
 * a tunnel is configured.
 */
final class SshSocketProvider implements SocketProvider {
    private final SshTunnel tunnel;
    private final String bastionHost;
    private final AtomicInteger referenceCount;
    private final boolean checksLiveness;

    SshSocketProvider(Settings settings) {
        this(new SshTunnel(settings), settings.get(SshSettings.HOST), new AtomicInteger(1), true);
    }

    private SshSocketProvider(
            SshTunnel tunnel, String bastionHost, AtomicInteger referenceCount, boolean checksLiveness) {
        this.tunnel = tunnel;
        this.bastionHost = bastionHost;
        this.referenceCount = referenceCount;
        this.checksLiveness = checksLiveness;
    }

    @Override
    public SocketProvider withoutLivenessCheck() {
        return new SshSocketProvider(tunnel, bastionHost, referenceCount, false);
    }

    @Override
    public Socket openSocket(HostAddress host, Deadline deadline) {
        ForwardTarget destination = host.isSocket()
                ? new ForwardTarget.UnixSocket(host.getSocketPath())
                : new ForwardTarget.Tcp(host.address(), host.port());
        return new DuplexStreamSocket(new ForwardedChannelStream(
                tunnel.openChannel(destination, Duration.ofMillis(deadline.getRemainingMillis()), checksLiveness)));
    }

    /** SSH protects the connection only as far as the bastion, which also resolves the host name. */
    @Override
    public AddressScope classifyPeer(HostAddress host, Socket transportSocket) {
        return host.isSocket() || isLoopbackName(host.address()) ? AddressScope.LOOPBACK : AddressScope.PRIVATE;
    }

    private static boolean isLoopbackName(String name) {
        try {
            return name.equalsIgnoreCase("localhost")
                    || InetAddress.ofLiteral(name).isLoopbackAddress();
        } catch (IllegalArgumentException _) {
            return false;
        }
    }

    @Override
    public String describeTunnel() {
        return "logged in to " + bastionHost + ", whose host key is pinned";
    }

    @Override
    public Optional<Problem> findTunnelFailure() {
        return checksLiveness ? tunnel.diagnoseConnectionLoss() : Optional.empty();
    }

    @Override
    public void retain() {
        referenceCount.incrementAndGet();
    }

    @Override
    public void release() {
        if (referenceCount.decrementAndGet() == 0) {
            tunnel.close();
        }
    }

    private record ForwardedChannelStream(ForwardedChannel channel) implements DuplexStream {
        @Override
        public int read(byte[] bytes, int offset, int length, int timeoutMillis) throws IOException {
            return channel.read(bytes, offset, length, timeoutMillis);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            channel.write(bytes, offset, length);
        }

        @Override
        public void close() {
            channel.close();
        }
    }
}
