package dev.postern.bench.soak;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.POSTERN;

import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.BenchmarkDatabase;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.HttpServerProcess;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.RemoteBastion;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.TenantTokenIssuer;
import dev.postern.bench.soak.LoadGenerator.AuthenticatedRequest;
import dev.postern.testkit.TcpProxy;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.random.RandomGenerator;

/**
 * Four servers (a policy-mode reader and a writer per transport), with the proxy, bastion and token issuer they use.
 */
final class SoakEnvironment implements AutoCloseable {
    static final int POOL_SIZE = 8;
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private static final Duration ROUND_TRIP_TIME = Duration.ofMillis(2);
    private static final int STDIO_TENANT = 7;
    private static final int HTTP_READERS = 5;
    private static final int HTTP_WRITERS = 2;

    final BenchmarkDatabase postgres;
    final TcpProxy proxy;
    final RemoteBastion bastion;
    final TenantTokenIssuer issuer = new TenantTokenIssuer();
    final HttpServerProcess multiTenantServer;
    final List<MonitoredServer> servers = new ArrayList<>();
    private final Violations violations;
    private final LoadGenerator loadGenerator;

    SoakEnvironment(BenchmarkContext context, Violations violations, LoadGenerator loadGenerator) throws Exception {
        this.violations = violations;
        this.loadGenerator = loadGenerator;
        postgres = context.getPostgres();
        postgres.runScript(SHOP, "CREATE TABLE ledger (call integer); GRANT SELECT, INSERT ON ledger TO writer");
        proxy = new TcpProxy(postgres.getPort(), ROUND_TRIP_TIME);
        bastion = new RemoteBastion(postgres.getPort(), ROUND_TRIP_TIME);
        DatabaseTarget writerTarget =
                postgres.createTarget("writer", SHOP).withProxy(proxy).withSetting("PG_ALLOW_WRITE", true);
        String token = UUID.randomUUID().toString();

        multiTenantServer = addHttpServer(
                "http-tenants",
                postgres.createPolicyTarget(context.createDirectory())
                        .withProxy(proxy)
                        .withSettings(issuer.getSettings()),
                HTTP_READERS,
                random -> {
                    int tenant = random.nextInt(OrdersQuery.TENANT_COUNT);
                    return new AuthenticatedRequest(
                            SoakRequest.createForTenant(tenant, random), issuer.getToken(tenant));
                });
        addStdioServer(
                "stdio-tenant-by-ssh",
                postgres.createPolicyTarget(context.createDirectory())
                        .withSettings(bastion.getSettings())
                        .withSetting("APP_TENANT", STDIO_TENANT),
                random -> SoakRequest.createForTenant(STDIO_TENANT, random));
        addHttpServer(
                "http-writer",
                writerTarget.withSetting("AUDIT_LOG", context.createDirectory()).withSetting("POSTERN_TOKEN", token),
                HTTP_WRITERS,
                _ -> new AuthenticatedRequest(SoakRequest.createWrite(), token));
        addStdioServer(
                "stdio-writer",
                writerTarget.withSetting("AUDIT_LOG", context.createDirectory()),
                _ -> SoakRequest.createWrite());
    }

    private HttpServerProcess addHttpServer(
            String name,
            DatabaseTarget target,
            int clientCount,
            Function<RandomGenerator, AuthenticatedRequest> requestGenerator)
            throws IOException, InterruptedException {
        HttpServerProcess server = POSTERN.startHttp(applyLimits(target, name).withSetting("RATE_LIMIT", 0));
        servers.add(new MonitoredServer(name, server.managedProcess(), target, violations));
        for (int i = 0; i < clientCount; i++) {
            loadGenerator.addHttpWorker(servers.getLast(), server, requestGenerator);
        }
        return server;
    }

    private void addStdioServer(
            String name, DatabaseTarget target, Function<RandomGenerator, SoakRequest> requestGenerator)
            throws IOException {
        StdioClient client = POSTERN.startStdio(applyLimits(target, name));
        servers.add(new MonitoredServer(name, client.getManagedProcess(), target, violations));
        loadGenerator.addStdioWorker(servers.getLast(), client, requestGenerator);
    }

    static DatabaseTarget applyLimits(DatabaseTarget target, String name) {
        return target.withSettings(Map.of(
                "PGAPPNAME", name,
                "PG_POOL_SIZE", String.valueOf(POOL_SIZE),
                "PG_STATEMENT_TIMEOUT", String.valueOf(TIMEOUT.toMillis()),
                "PG_CONNECT_TIMEOUT", String.valueOf(TIMEOUT.toMillis()),
                "POSTERN_JAVA_OPTS", LimitsSuite.MAX_HEAP_OPTION));
    }

    @Override
    public void close() throws IOException {
        servers.forEach(server -> server.managedProcess.close());
        issuer.close();
        bastion.close();
        proxy.close();
    }
}
