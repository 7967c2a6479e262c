package dev.postern.bench.harness;

import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.NameValuePairs;
import dev.postern.testkit.TcpProxy;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;

/** An SSH server behind a proxy that adds latency. It forwards only to the database. */
public final class RemoteBastion implements AutoCloseable {
    private final InProcessSshServer bastion;
    private final TcpProxy proxy;

    public RemoteBastion(int databasePort, Duration roundTripTime) throws IOException {
        bastion = new InProcessSshServer(port -> port == databasePort);
        proxy = new TcpProxy(bastion.server.getPort(), roundTripTime);
    }

    public Map<String, String> getSettings() {
        return NameValuePairs.applyOverrides(
                bastion.createEnvironment(), "PG_SSH_PORT", String.valueOf(proxy.getPort()));
    }

    public TcpProxy getProxy() {
        return proxy;
    }

    public void closeSessions() {
        bastion.server.getActiveSessions().forEach(session -> session.close(true));
    }

    @Override
    public void close() throws IOException {
        proxy.close();
        bastion.close();
    }
}
