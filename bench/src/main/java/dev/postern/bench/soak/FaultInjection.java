package dev.postern.bench.soak;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.ServerUnderTest;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.StreamableHttpClient;
import dev.postern.testkit.TcpProxy;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;

/** The faults that the soak test injects. Each fault has ended when {@link #inject} returns. */
enum FaultInjection {
    RESTART("PostgreSQL restarts"),
    CRASH("PostgreSQL crashes"),
    KILLED_BACKENDS("Backends are killed"),
    RESET("TCP connections are reset"),
    STALL("The network drops packets"),
    DROPPED_TUNNEL("The bastion drops the tunnel"),
    STALLED_TUNNEL("The tunnel stalls"),
    FULL_DISK("The audit disk is full"),
    CHANGED_SCHEMA("The schema changes"),
    SECURITY_OFF("Row-level security is disabled and enabled"),
    NEW_KEY("The signing key is replaced"),
    ABANDONED("Clients disconnect during a call");

    private static final Duration FAULT_DURATION = Duration.ofMillis(1500);
    private static final int REPEAT_COUNT = 6;

    final String title;

    private interface FaultAction {
        void run() throws Exception;
    }

    FaultInjection(String title) {
        this.title = title;
    }

    void inject(SoakEnvironment environment) throws Exception {
        switch (this) {
            case RESTART -> environment.postgres.restart("fast");
            case CRASH -> environment.postgres.restart("immediate");
            case KILLED_BACKENDS -> repeatAction(() -> environment.postgres.runScript(SHOP, """
                    SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename IN ('agent', 'writer')"""));
            case RESET ->
                repeatAction(() -> {
                    environment.proxy.closeConnections(true);
                    environment.bastion.getProxy().closeConnections(true);
                });
            case STALL -> dropTraffic(environment.proxy);
            case DROPPED_TUNNEL -> repeatAction(environment.bastion::closeSessions);
            case STALLED_TUNNEL -> dropTraffic(environment.bastion.getProxy());
            case FULL_DISK -> fillDisk(environment);
            case CHANGED_SCHEMA ->
                cycleSchemaChanges(
                        environment,
                        "ADD note text",
                        "RENAME status TO state",
                        "RENAME state TO status",
                        "ALTER reference TYPE varchar",
                        "ALTER reference TYPE text",
                        "DROP note");
            case SECURITY_OFF ->
                cycleSchemaChanges(environment, "DISABLE ROW LEVEL SECURITY", "ENABLE ROW LEVEL SECURITY");
            case NEW_KEY -> environment.issuer.rotateKey();
            case ABANDONED -> disconnectClients(environment);
        }
    }

    private static void repeatAction(FaultAction action) throws Exception {
        for (int i = 0; i < REPEAT_COUNT; i++) {
            action.run();
            Thread.sleep(FAULT_DURATION.dividedBy(REPEAT_COUNT));
        }
    }

    private static void dropTraffic(TcpProxy proxy) throws InterruptedException {
        proxy.setDropsTraffic(true);
        try {
            Thread.sleep(FAULT_DURATION);
        } finally {
            proxy.setDropsTraffic(false);
        }
    }

    /** A new file accepts the first 100 bytes of a record, which produces a partial write. */
    private static void fillDisk(SoakEnvironment environment) throws IOException, InterruptedException {
        for (MonitoredServer server : environment.servers) {
            server.limitFileSize("100");
        }
        Thread.sleep(FAULT_DURATION);
        for (MonitoredServer server : environment.servers) {
            server.limitFileSize("unlimited");
        }
    }

    /** Applies {@code changes} rapidly, so that some occur between a call's policy check and its execution. */
    private static void cycleSchemaChanges(SoakEnvironment environment, String... changes)
            throws SQLException, InterruptedException {
        try (Connection connection = environment.postgres.connect(SHOP);
                Statement statement = connection.createStatement()) {
            // A dropped column still counts toward the limit of 1,600 per table. This loop stays far below it.
            for (int i = 0; i < 30 * REPEAT_COUNT; i++) {
                statement.execute("ALTER TABLE orders " + changes[i % changes.length]);
                Thread.sleep(5);
            }
        }
    }

    private static void disconnectClients(SoakEnvironment environment) throws IOException, InterruptedException {
        for (int tenant = 0; tenant < 30; tenant++) {
            String token = environment.issuer.getToken(tenant);
            try (StreamableHttpClient partialRequestClient = environment.multiTenantServer.connect(() -> token);
                    StreamableHttpClient pendingCallClient = environment.multiTenantServer.connect(() -> token);
                    StreamableHttpClient streamClient = environment.multiTenantServer.connect(() -> token)) {
                partialRequestClient.sendWithoutReading(JsonRpcRequest.createQueryCall("SELECT 1"), 10);
                pendingCallClient.sendWithoutReading(
                        JsonRpcRequest.createQueryCall(
                                tenant < 2 ? SoakRequest.LONG_RUNNING_SQL : "SELECT id FROM orders"),
                        0);
                streamClient.openUnreadSseStream();
                Thread.sleep(20);
            }
        }
        try (StdioClient client = ServerUnderTest.POSTERN.startStdio(
                SoakEnvironment.applyLimits(environment.postgres.createDirectTarget(SHOP), "abandoned"))) {
            client.sendWithoutReading(JsonRpcRequest.createQueryCall("SELECT pg_sleep(600)"));
            Process process = client.getManagedProcess().getProcess();
            process.getOutputStream().close();
            process.getInputStream().close();
            Assertions.assertTrue(
                    process.waitFor(SoakSuite.CALL_TIMEOUT),
                    () -> "the server did not exit after its stdio client disconnected");
        }
    }
}
