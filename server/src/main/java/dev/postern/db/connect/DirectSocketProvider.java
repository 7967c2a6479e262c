package dev.postern.db.connect;

import dev.postern.db.conninfo.HostAddress;
import dev.postern.util.concurrent.Deadline;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;

/** Opens TCP and Unix domain sockets without a tunnel. */
final class DirectSocketProvider implements SocketProvider {
    private final Network network;
    private final TcpKeepalive keepalive;

    DirectSocketProvider(Network network, TcpKeepalive keepalive) {
        this.network = network;
        this.keepalive = keepalive;
    }

    @Override
    public Socket openSocket(HostAddress host, Deadline deadline) throws IOException {
        if (host.isSocket()) {
            return new DuplexStreamSocket(UnixSocketStream.open(host.getSocketPath()));
        }
        InetAddress[] addresses = deadline.runWithTimeout(() -> network.resolveHost(host.address()));
        var failures = new ArrayList<IOException>();
        for (int i = 0; i < addresses.length; i++) {
            Socket socket = network.createSocket();
            try {
                socket.setTcpNoDelay(true);
                keepalive.configureSocket(socket);
                socket.connect(
                        new InetSocketAddress(replaceWildcard(addresses[i]), host.port()),
                        deadline.divideAmong(addresses.length - i).getRemainingMillis());
                return socket;
            } catch (IOException e) {
                socket.close();
                failures.add(e);
            }
        }
        // Report the first failure: later addresses are often IPv6, and fail for unrelated reasons.
        throw failures.getFirst();
    }

    @Override
    public AddressScope classifyPeer(HostAddress host, Socket transportSocket) throws IOException {
        return host.isSocket() ? AddressScope.LOOPBACK : AddressScope.classifyAddress(transportSocket.getInetAddress());
    }

    /** For 0.0.0.0 and ::, libpq reaches loopback, whereas the JDK would connect to the address of the host name. */
    private static InetAddress replaceWildcard(InetAddress address) {
        return address.isAnyLocalAddress()
                ? InetAddress.ofLiteral(address instanceof Inet4Address ? "127.0.0.1" : "::1")
                : address;
    }
}
