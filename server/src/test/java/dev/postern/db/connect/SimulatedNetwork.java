package dev.postern.db.connect;

import dev.postern.config.Settings;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CopyOnWriteArrayList;

/** Resolves names without DNS. Its sockets report the resolved address, but always connect to 127.0.0.1. */
final class SimulatedNetwork extends Network {
    /** Connections to these addresses fail. */
    final List<InetAddress> unreachableAddresses = new CopyOnWriteArrayList<>();

    final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final Queue<String> lookupResults;

    /** @param lookupResults the comma-separated addresses for each lookup of a name; the last one repeats */
    SimulatedNetwork(String... lookupResults) {
        this.lookupResults = new ArrayDeque<>(List.of(lookupResults));
    }

    ConnectionFactory createConnectionFactory(String... variables) {
        return ConnectionFactory.of(Settings.of(ConnectionAssertions.createEnvironment(variables)), this);
    }

    @Override
    synchronized InetAddress[] resolveHost(String name) throws UnknownHostException {
        if (!name.endsWith(".example")) {
            return new InetAddress[] {InetAddress.ofLiteral(name)};
        }
        String[] literals =
                (lookupResults.size() > 1 ? lookupResults.remove() : lookupResults.element()).split(",", -1);
        var addresses = new InetAddress[literals.length];
        for (int i = 0; i < literals.length; i++) {
            addresses[i] = parseAddress(literals[i]);
        }
        return addresses;
    }

    /** Keeps an IPv4-mapped address in its IPv6 form, as an AAAA record does. */
    private static InetAddress parseAddress(String literal) throws UnknownHostException {
        InetAddress address = InetAddress.ofLiteral(literal);
        if (!literal.startsWith("::ffff:")) {
            return address;
        }
        byte[] bytes = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, 0, 0, 0, 0};
        System.arraycopy(address.getAddress(), 0, bytes, 12, 4);
        return Inet6Address.getByAddress(null, bytes, 0);
    }

    @Override
    Socket createSocket() {
        var socket = new Socket(Proxy.NO_PROXY) {
            private InetAddress reportedAddress;

            @Override
            public void connect(SocketAddress endpoint, int timeoutMillis) throws IOException {
                var destination = (InetSocketAddress) endpoint;
                reportedAddress = destination.getAddress();
                if (unreachableAddresses.contains(reportedAddress)) {
                    throw new ConnectException("Connection refused");
                }
                super.connect(
                        new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), destination.getPort()),
                        timeoutMillis);
            }

            @Override
            public InetAddress getInetAddress() {
                return reportedAddress;
            }
        };
        sockets.add(socket);
        return socket;
    }
}
