package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.TransportKind;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.testkit.TcpProxy;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectionLifecycleTest {
    private final TestDatabase database =
            TestDatabase.create("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int)");
    private final TcpProxy proxy = new TcpProxy(TestDatabase.SERVER.getPort());
    private final String url = proxy.rewriteUrl(database.getUrl());

    @AfterEach
    void closeProxy() throws IOException {
        proxy.close();
    }

    @Test
    void usesOneRoundTripPerReadPlusOnePerNewType() {
        try (ToolClient client = ToolClient.of(url)) {
            client.query("SELECT 1");
            assertThat(countRoundTrips(() -> client.query("SELECT now(), 1 = ANY($1)", List.of(1))))
                    .isOne();
            assertThat(countRoundTrips(() -> client.queryError("SELECT 1 / 0"))).isOne();
            assertThat(countRoundTrips(() -> client.query("SELECT ARRAY['ok'::mood]")))
                    .isEqualTo(2);
            assertThat(countRoundTrips(() -> client.query("SELECT ARRAY['ok'::mood]")))
                    .isOne();
            assertThat(proxy.getConnectionCount()).isOne();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"false", "true"})
    void reconnectsAfterIdleConnectionIsClosed(String allowWrite) throws Exception {
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", allowWrite)) {
            for (Runnable disconnect : List.<Runnable>of(
                    this::terminateBackends, () -> proxy.closeConnections(true), () -> proxy.closeConnections(false))) {
                client.query("SELECT 1");
                // A write checks its connection only after a minimum idle time.
                Instant idleThreshold = Instant.now().plusMillis(10);
                disconnect.run();
                Polling.waitUntil(() ->
                        proxy.getOpenConnectionCount() == 0 && Instant.now().isAfter(idleThreshold));
                assertThat(client.queryValue("SELECT 2")).isEqualTo("2");
            }
        }
    }

    @Test
    void doesNotRetryWriteAfterConnectionLoss() throws SQLException {
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true");
                Connection lockHolder = database.connect()) {
            client.query("SELECT 1");
            lockHolder.setAutoCommit(false);
            lockHolder.createStatement().execute("LOCK t");
            var error =
                    runAsync(() -> client.queryError("INSERT INTO t VALUES (1)").toString());
            Polling.waitUntilAsserted(
                    () -> assertThat(countSessions("wait_event_type = 'Lock'")).isOne());
            proxy.closeConnections(true);
            assertThat(error.join()).contains("08007", "unknown");
            lockHolder.rollback();
            Polling.waitUntilAsserted(
                    () -> assertThat(countSessions("state = 'active'")).isZero());
            assertThat(database.queryValue("SELECT count(*) FROM t")).isIn("0", "1");
            assertThat(proxy.getConnectionCount()).isOne();
        }
    }

    @Test
    void doesNotRetryReadAfterBackendTermination() {
        try (ToolClient client = ToolClient.of(url)) {
            client.query("SELECT 1");
            var error = runAsync(() -> client.queryError("SELECT pg_sleep(20)").toString());
            awaitSleepingSessions(1);
            terminateBackends();
            assertThat(error.join()).contains("57P01");
        }
    }

    @Test
    void cancelsOnlyOneOfConcurrentStatements() {
        try (ToolClient client = ToolClient.of(url)) {
            List<CancellationToken> cancellations = List.of(new CancellationToken(), new CancellationToken());
            var results = cancellations.stream()
                    .map(cancellation -> runAsync(() -> client.callTool(
                                    "query", ToolClient.createSqlArguments("SELECT pg_sleep(20)"), cancellation)
                            .text()))
                    .toList();
            awaitSleepingSessions(2);
            cancellations.getFirst().cancel();
            assertThat(results.getFirst().join()).contains("57014");
            awaitSleepingSessions(1);
            assertThat(results.getLast()).isNotDone();
        }
        awaitSleepingSessions(0);
        Polling.waitUntilAsserted(() -> assertThat(countSessions("true")).isZero());
    }

    @Test
    void neverAppliesCancelToNextCall() {
        try (ToolClient client = ToolClient.of(url, "PG_POOL_SIZE", "1")) {
            for (int i = 0; i < 60; i++) {
                var cancellation = new CancellationToken();
                var delay = CompletableFuture.delayedExecutor(i * 50L, TimeUnit.MICROSECONDS);
                delay.execute(cancellation::cancel);
                client.callTool("query", ToolClient.createSqlArguments("SELECT pg_sleep(0.001)"), cancellation);
                assertThat(client.queryValue("SELECT 1 FROM pg_sleep(0.005)")).isEqualTo("1");
            }
        }
    }

    @Test
    void enforcesTimeoutWhenStatementCatchesCancellation() {
        database.runScript("""
                CREATE FUNCTION catch_cancellation() RETURNS void LANGUAGE plpgsql AS $$
                BEGIN PERFORM pg_sleep(20); EXCEPTION WHEN query_canceled THEN PERFORM pg_sleep(20); END $$""");
        try (ToolClient client = ToolClient.of(url, "PG_STATEMENT_TIMEOUT", "200", "PG_CONNECT_TIMEOUT", "2s")) {
            assertThat(client.queryError("SELECT pg_sleep(20)").toString()).contains("57014", "PG_STATEMENT_TIMEOUT");
            assertThat(client.queryError("SELECT catch_cancellation()").toString())
                    .contains("57014", "2200 ms");
            awaitSleepingSessions(0);
        }
    }

    @Test
    void failsAndRecoversWhenConnectionIsUnresponsive() {
        try (ToolClient client = ToolClient.of(url, "PG_STATEMENT_TIMEOUT", "500", "PG_CONNECT_TIMEOUT", "2s")) {
            client.query("SELECT 1");
            proxy.blackholeConnections();
            assertThat(client.queryError("SELECT 1").toString()).contains("did not respond");
            assertThat(client.queryValue("SELECT 2")).isEqualTo("2");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "false, SELECT 7, ROLLBACK, 7",
        "false, SELECT 7 / 0, ROLLBACK, 22012",
        "false, 'SELECT generate_series(1, 10001)', ROLLBACK, 10001",
        "true, SELECT 7, DISCARD, 7"
    })
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void releasesCallAndConnectionWhenCleanupHangs(
            String allowWrite, String sql, String triggerText, String expectedText) {
        try (ToolClient client = ToolClient.of(
                TransportKind.HTTP_TOKEN,
                url,
                "PG_STATEMENT_TIMEOUT",
                "500",
                "PG_CONNECT_TIMEOUT",
                "1s",
                "PG_POOL_SIZE",
                "1",
                "PG_ALLOW_WRITE",
                allowWrite)) {
            client.query("SELECT 1");
            proxy.blackholeAtText(triggerText);
            assertThat(client.callTool("query", Map.of("sql", sql)).text()).contains(expectedText);
            Polling.waitUntilAsserted(
                    () -> assertThat(client.queryValue("SELECT 2")).isEqualTo("2"));
            assertThat(proxy.getConnectionCount()).isGreaterThan(1);
        }
    }

    @Test
    void connectsAfterDatabaseWasUnreachableAtStartup() {
        proxy.setRefusesConnections(true);
        try (ToolClient client = ToolClient.of(url)) {
            client.getApplication().connectInBackground();
            assertThat(client.getApplication().getInstructions()).contains("Read-only", "30000 ms");
            assertThat(client.getApplication().isReady()).isFalse();
            proxy.setRefusesConnections(false);
            assertThat(client.queryValue("SELECT 1")).isEqualTo("1");
            assertThat(client.getApplication().getInstructions())
                    .contains(
                            "PostgreSQL "
                                    + database.queryValue("SELECT current_setting('server_version_num')::int / 10000"),
                            "time zone");
        }
    }

    /** A Unix socket has the smallest buffers. */
    @Test
    void doesNotDeadlockOnLargeResponseDuringLargeRequest() throws Exception {
        try (PostgresCluster server = PostgresCluster.createLatestVersion().start();
                ToolClient client = ToolClient.of("host=%s port=%d user=postgres password=%s"
                        .formatted(server.getDirectory(), server.getPort(), PostgresCluster.PASSWORD))) {
            String value = "y".repeat(2_000_000);
            assertThat(client.queryError("SELECT '" + "x".repeat(900_000) + "'::int, $1", value)
                            .get("code")
                            .asString())
                    .isEqualTo("22P02");
            // Each identifier causes a truncation notice.
            String names = ("(SELECT 1 " + "n".repeat(3000) + "),").repeat(300);
            assertThat(client.queryValue("SELECT length($1) + coalesce(" + names + "0)", value))
                    .isEqualTo("2000001");
        }
    }

    @Test
    void sendsCompleteRequestAtAnyBufferBoundary() {
        try (ToolClient client = ToolClient.of(url)) {
            for (int length = 7600; length < 8200; length++) {
                assertThat(client.queryValue("SELECT length($1), $2::int", "x".repeat(length), 7))
                        .isEqualTo(length + ",7");
            }
        }
    }

    @Test
    void queuesCallsBeyondPoolSize() {
        try (ToolClient client = ToolClient.of(url, "PG_POOL_SIZE", "3")) {
            var values = IntStream.range(0, 30)
                    .mapToObj(n -> runAsync(() -> client.queryValue("SELECT $1::int FROM pg_sleep(0.01)", n)))
                    .toList();
            assertThat(values.stream().map(CompletableFuture::join))
                    .isEqualTo(
                            IntStream.range(0, 30).mapToObj(Integer::toString).toList());
            assertThat(proxy.getConnectionCount()).isLessThanOrEqualTo(3);
        }
    }

    @Test
    void switchesDatabaseOnlyAfterSuccessfulLogin() {
        var connectArguments = new HashMap<String, Object>(Map.of(
                "host",
                "127.0.0.1",
                "port",
                proxy.getPort(),
                "user",
                "postgres",
                "password",
                "wr0ng",
                "database",
                "postgres"));
        try (ToolClient client = ToolClient.of(url, "PG_ENABLE_RUNTIME_CONNECT", "true")) {
            assertThat(client.callForError("connect_db", connectArguments).toString())
                    .contains("28P01", "PG_PASSWORD")
                    .doesNotContain("wr0ng");
            assertThat(client.queryValue("SELECT current_database()")).contains(database.name());
            connectArguments.put("password", TestDatabase.SERVER.getPassword());
            assertThat(client.callForJson("connect_db", connectArguments).propertyNames())
                    .containsExactly("message", "host", "database");
            assertThat(client.queryValue("SELECT current_database()")).isEqualTo("\"postgres\"");
            assertThat(client.queryError("CREATE TABLE u ()").get("code").asString())
                    .isEqualTo("25006");
            connectArguments.put("port", 65_536);
            assertThat(client.callForError("connect_db", connectArguments).toString())
                    .contains("port must be from 1 to 65535");
        }
    }

    private int countRoundTrips(Runnable call) {
        int roundTripsBefore = proxy.getRoundTripCount();
        call.run();
        return proxy.getRoundTripCount() - roundTripsBefore;
    }

    private static CompletableFuture<String> runAsync(Supplier<String> call) {
        return CompletableFuture.supplyAsync(call, Thread::startVirtualThread);
    }

    private void terminateBackends() {
        database.runScript("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                + " WHERE datname = current_database() AND pid <> pg_backend_pid()");
    }

    private void awaitSleepingSessions(int expectedCount) {
        Polling.waitUntilAsserted(
                () -> assertThat(countSessions("wait_event = 'PgSleep'")).isEqualTo(expectedCount));
    }

    private int countSessions(String condition) {
        return Integer.parseInt(database.queryValue("SELECT count(*) FROM pg_stat_activity"
                + " WHERE datname = current_database() AND pid <> pg_backend_pid() AND " + condition));
    }
}
