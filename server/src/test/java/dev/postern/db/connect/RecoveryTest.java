package dev.postern.db.connect;

import static dev.postern.testing.ToolCallHelpers.createClient;
import static dev.postern.testing.ToolCallHelpers.queryErrorCode;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolCallHelpers;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.Polling;
import dev.postern.testkit.TcpProxy;
import dev.postern.tool.ToolResult;
import dev.postern.util.concurrent.CancellationToken;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests tool calls when the network, the SSH tunnel or the password changes. */
class RecoveryTest {
    private final TestDatabase database = TestDatabase.create("CREATE TABLE notes (body text)");

    @AutoClose
    private final InProcessSshServer bastion = new InProcessSshServer();

    @AutoClose
    private final TcpProxy bastionProxy = new TcpProxy(bastion.server.getPort());

    RecoveryTest() throws Exception {}

    private ToolClient createTunnelClient(String... variables) {
        Map<String, String> environment = bastion.createEnvironment();
        environment.put("PG_SSH_PORT", String.valueOf(bastionProxy.getPort()));
        environment.put("DATABASE_URL", database.getUrl());
        return createClient(environment, variables);
    }

    @Test
    void readsThroughTunnelInOneRoundTrip() {
        try (ToolClient client = createTunnelClient("PG_SSH_KEEPALIVE_INTERVAL", "1h")) {
            client.query("SELECT 1");
            int initialRoundTripCount = bastionProxy.getRoundTripCount();
            for (int i = 0; i < 20; i++) {
                assertThat(client.queryValue("SELECT $1::int", i)).isEqualTo("" + i);
            }

            assertThat(bastionProxy.getRoundTripCount() - initialRoundTripCount).isEqualTo(20);
        }
    }

    @Test
    void cancelsStatementsOverSingleSshSession() throws Exception {
        try (ToolClient client = createTunnelClient()) {
            ToolCallHelpers.assertStopsStatements(client, database);
            assertThat(bastionProxy.getConnectionCount()).isEqualTo(1);
        }
    }

    @Test
    void reportsTunnelLossDuringStatementAndReconnects() throws Exception {
        try (ToolClient client = createTunnelClient("PG_STATEMENT_TIMEOUT", "60s")) {
            Instant loginStart = Instant.now();
            client.query("SELECT 1");
            // A read is retried if its connection is lost within the login time, or within a short fixed window.
            long retryWindowMillis = Duration.between(loginStart, Instant.now()).toMillis() + 500;
            Future<ToolResult> call = ToolCallHelpers.startSleepQuery(client, database, new CancellationToken());
            Polling.waitUntil(() ->
                    !database.queryColumn("""
                    SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'
                      AND now() - query_start > interval '%d ms'""".formatted(retryWindowMillis)).isEmpty());

            bastionProxy.closeConnections(true);

            assertThat(call.get(60, SECONDS).problem().code()).isEqualTo("SSH_CONNECTION_LOST");
            assertThat(client.queryValue("SELECT 1")).isEqualTo("1");
        }
    }

    @Test
    void reconnectsAfterTunnelLossBetweenCalls() throws Exception {
        try (ToolClient client = createTunnelClient("PG_ALLOW_WRITE", "true")) {
            client.query("INSERT INTO notes VALUES ('first')");
            bastionProxy.halfCloseConnections();
            Polling.waitUntil(() -> bastionProxy.getOpenConnectionCount() == 0);

            client.query("INSERT INTO notes VALUES ('second')");

            assertThat(database.queryColumn("SELECT body FROM notes")).containsExactly("first", "second");
        }
    }

    @Test
    void timesOutOnUnresponsiveNetworkAndRecovers() throws Exception {
        String[] timeoutSettings = {
            "PG_STATEMENT_TIMEOUT", "1s", "PG_CONNECT_TIMEOUT", "4s", "PG_SSH_KEEPALIVE_INTERVAL", "1h"
        };
        try (var databaseProxy = new TcpProxy(TestDatabase.SERVER.getPort());
                ToolClient directClient = ToolClient.of(databaseProxy.rewriteUrl(database.getUrl()), timeoutSettings);
                ToolClient tunnelClient = createTunnelClient(timeoutSettings)) {
            directClient.query("SELECT 1");
            tunnelClient.query("SELECT 1");
            databaseProxy.blackholeConnections();
            bastionProxy.blackholeConnections();

            Future<String> directErrorCode =
                    ConnectionAssertions.runInBackground(() -> queryErrorCode(directClient, "SELECT 1"));
            // The lock wait monitor tries to connect before the response timeout, and must not close the tunnel.
            assertThat(queryErrorCode(tunnelClient, "SELECT 1")).isEqualTo("57014");
            assertThat(directErrorCode.get(60, SECONDS)).isEqualTo("57014");

            assertThat(directClient.queryValue("SELECT 1")).isEqualTo("1");
            assertThat(tunnelClient.queryValue("SELECT 1")).isEqualTo("1");
        }
    }

    @Test
    void connectDbReusesSshSessionAndKeepsDatabaseOnFailure() {
        try (ToolClient client = createTunnelClient(
                "PG_ENABLE_RUNTIME_CONNECT", "true", "PGPASSWORD", TestDatabase.SERVER.getPassword())) {
            assertThat(client.callForError("connect_db", createConnectArguments(""))
                            .path("code")
                            .asString())
                    .isEqualTo("28P01");
            assertThat(client.queryValue("SELECT current_database()")).contains(database.name());

            client.callForText("connect_db", createConnectArguments(TestDatabase.SERVER.getPassword()));

            assertThat(client.queryValue("SELECT current_database()")).contains("postgres");
            assertThat(bastionProxy.getConnectionCount()).isEqualTo(1);
        }
    }

    private static Map<String, Object> createConnectArguments(String password) {
        return Map.of(
                "host",
                "localhost",
                "port",
                TestDatabase.SERVER.getPort(),
                "user",
                "postgres",
                "password",
                password,
                "database",
                "postgres");
    }

    @Test
    void usesRotatedPasswordAfterConnectionLoss(@TempDir Path directory) throws Exception {
        database.runScript("CREATE ROLE rotated LOGIN PASSWORD 'first'");
        Path tokenFile = Files.writeString(directory.resolve("token"), "first");
        try (ToolClient client =
                ToolClient.of(database.getUrl("rotated", ""), "PG_PASSWORD_COMMAND", "cat " + tokenFile)) {
            String backendPid = client.queryValue("SELECT pg_backend_pid()");

            Files.writeString(tokenFile, "second");
            database.runScript(
                    "ALTER ROLE rotated PASSWORD 'second'; SELECT pg_terminate_backend(" + backendPid + ", 60000)");

            assertThat(client.queryValue("SELECT pg_backend_pid()")).isNotEqualTo(backendPid);
        }
    }
}
