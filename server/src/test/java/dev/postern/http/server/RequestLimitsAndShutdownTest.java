package dev.postern.http.server;

import static dev.postern.http.server.HttpTestClient.getHeader;
import static dev.postern.http.server.HttpTestClient.parseJsonBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.config.Settings;
import dev.postern.http.ListenOptions;
import dev.postern.http.server.TestServers.ServerProcess;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.FakeOAuthIssuer;
import dev.postern.testkit.Polling;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests rate and concurrency limits, and shutdown with calls in progress. */
class RequestLimitsAndShutdownTest {
    private static final String SLEEP_SQL = "SELECT pg_sleep(60)";
    private static final String PING = JsonRpcMessages.buildRequest(1, "ping", null);

    private final TestDatabase database = TestDatabase.create("CREATE TABLE sample AS SELECT 1 AS v");

    @AutoClose
    private final FakeOAuthIssuer issuer = new FakeOAuthIssuer();

    @Test
    void appliesRateLimitPerCaller() throws Exception {
        try (HttpServer server = TestServers.startServer(issuer.createSettings(database.getUrl()), "RATE_LIMIT", "1")) {
            HttpTestClient alice = new HttpTestClient(server.getUrl()).withToken(issuer.issueToken());
            Polling.waitUntil(() -> {
                HttpResponse<String> response = alice.post(PING);
                return response.statusCode() == 429
                        && getHeader(response, "Retry-After").equals("1");
            });

            assertThat(alice.post(JsonRpcMessages.buildCancelNotification(1)).statusCode())
                    .isEqualTo(202);
            assertThat(alice.withToken(issuer.issueToken("sub", "bob"))
                            .post(PING)
                            .statusCode())
                    .isEqualTo(200);
            HttpResponse<String> batchResponse =
                    alice.withToken(issuer.issueToken("sub", "carol")).post("[" + (PING + ",").repeat(9) + PING + "]");
            assertThat(batchResponse.statusCode()).isEqualTo(429);
            assertThat(batchResponse.body()).contains("RATE_LIMIT");
            Polling.waitUntil(() -> alice.post(PING).statusCode() == 200);
        }
    }

    @Test
    void limitsConnectionsAndQueuedCallsPerCaller() {
        try (HttpServer server =
                TestServers.startServer(issuer.createSettings(database.getUrl()), "PG_POOL_SIZE", "4")) {
            HttpTestClient alice = new HttpTestClient(server.getUrl()).withToken(issuer.issueToken());
            HttpTestClient bob = alice.withToken(issuer.issueToken("sub", "bob"));
            List<CompletableFuture<HttpResponse<String>>> calls = IntStream.range(0, 140)
                    .mapToObj(id -> alice.postAsync(JsonRpcMessages.buildQueryCall(id, SLEEP_SQL)))
                    .toList();
            Polling.waitUntilAsserted(() ->
                    assertThat(calls).filteredOn(CompletableFuture::isDone).hasSizeGreaterThanOrEqualTo(9));
            JsonRpcMessages.awaitSleepingStatements(database, 3);

            assertThat(bob.queryValue("SELECT 1 AS v")).isEqualTo("1");
            assertThat(calls)
                    .filteredOn(CompletableFuture::isDone)
                    .allMatch(call -> call.join().statusCode() == 429
                            && !getHeader(call.join(), "Retry-After").isEmpty());

            IntStream.range(0, calls.size())
                    .forEach(id -> assertThat(alice.post(JsonRpcMessages.buildCancelNotification(id))
                                    .statusCode())
                            .isEqualTo(202));
            calls.forEach(CompletableFuture::join);
            assertThat(bob.get("/metrics").body()).contains("postern_calls_running 0", "postern_calls_waiting 0");
        }
    }

    @Test
    void queuesCallsPerDatabase(@TempDir Path directory) throws Exception {
        TestDatabase slowDatabase = TestDatabase.create("SELECT 1");
        Path file = Files.writeString(
                directory.resolve("postern.toml"), """
                [databases.fast]
                database_url = "%s"
                pg_pool_size = 1

                [databases.slow]
                database_url = "%s"
                pg_pool_size = 4

                [queries.sleep]
                description = "Sleeps"
                sql = "%s"
                database = "slow"
                """.formatted(database.getUrl(), slowDatabase.getUrl(), SLEEP_SQL));
        var settings = Settings.load(Map.of("RATE_LIMIT", "0"), file);
        try (var server = new HttpServer(settings, new ListenOptions("127.0.0.1", 0, true))) {
            var client = new HttpTestClient(server.getUrl());
            String sleepCall = buildToolCall("slow", "query", SLEEP_SQL);
            var calls = new ArrayList<>(
                    List.of(client.postAsync(sleepCall), client.postAsync(sleepCall), client.postAsync(sleepCall)));
            JsonRpcMessages.awaitSleepingStatements(slowDatabase, 3);
            calls.add(client.postAsync(buildToolCall("fast", "sleep", "")));
            calls.add(client.postAsync("[" + sleepCall + "]"));
            calls.add(client.postAsync(
                    JsonRpcMessages.buildRequest(1, "resources/read", Map.of("uri", "postern://slow/public/t"))));
            Polling.waitUntilAsserted(() -> assertThat(client.get("/metrics").body())
                    .contains("postern_calls_running 3", "postern_calls_waiting 3"));

            assertThat(JsonRpcMessages.getFirstValue(
                            parseJsonBody(client.post(buildToolCall("fast", "query", "TABLE sample")))))
                    .isEqualTo("1");

            client.post(JsonRpcMessages.buildCancelNotification(1));
            calls.forEach(CompletableFuture::join);
            JsonRpcMessages.awaitSleepingStatements(slowDatabase, 0);
        }
    }

    @Test
    void holdsPermitOnlyForCurrentDatabaseOfBatch() {
        TestDatabase slowDatabase = TestDatabase.create("SELECT 1");
        try (HttpServer server = TestServers.startWithoutAuth(Map.of(
                "DATABASE_URL",
                database.getUrl(),
                "POSTERN_DATABASE_SLOW",
                slowDatabase.getUrl(),
                "PG_POOL_SIZE",
                "1"))) {
            var client = new HttpTestClient(server.getUrl());
            String fastCall = buildToolCall("default", "query", "TABLE sample");
            String uncancelledCall = fastCall.replace("\"id\":1", "\"id\":2");
            var batchResponse = client.postAsync("["
                    + String.join(
                            ",", uncancelledCall, PING, buildToolCall("slow", "query", SLEEP_SQL), uncancelledCall)
                    + "]");
            JsonRpcMessages.awaitSleepingStatements(slowDatabase, 1);

            assertThat(client.post(fastCall).statusCode()).isEqualTo(200);

            client.post(JsonRpcMessages.buildCancelNotification(1));
            assertThat(parseJsonBody(batchResponse.join()))
                    .extracting(response -> response.get("id").asInt())
                    .containsExactly(2, 1, 2);
            assertThat(JsonRpcMessages.getFirstValue(
                            parseJsonBody(batchResponse.join()).get(2)))
                    .isEqualTo("1");
            assertThat(client.get("/metrics").body()).contains("postern_calls_running 0", "postern_calls_waiting 0");
        }
    }

    @Test
    void servesThirdDatabaseWhileTwoQueuesAreFull() {
        String url = database.getUrl();
        try (HttpServer server = TestServers.startWithoutAuth(Map.of(
                "DATABASE_URL",
                url,
                "POSTERN_DATABASE_A",
                url,
                "POSTERN_DATABASE_B",
                url,
                "PG_POOL_SIZE",
                "1",
                "RATE_LIMIT",
                "0"))) {
            var client = new HttpTestClient(server.getUrl());
            List<CompletableFuture<HttpResponse<String>>> calls = IntStream.range(0, 189)
                    .mapToObj(n -> client.postAsync(buildToolCall(n < 129 ? "a" : "b", "query", SLEEP_SQL)))
                    .toList();
            Polling.waitUntilAsserted(
                    () -> assertThat(client.get("/metrics").body()).contains("postern_calls_waiting 187"));

            var responses = parseJsonBody(client.post("[" + buildToolCall("default", "query", "TABLE sample") + ","
                    + buildToolCall("a", "query", SLEEP_SQL) + "]"));
            assertThat(JsonRpcMessages.getFirstValue(responses.get(0))).isEqualTo("1");
            assertThat(responses.at("/1/error/message").asString()).startsWith("Too many calls are queued");
            assertThat(client.post(JsonRpcMessages.buildCancelNotification(1)).statusCode())
                    .isEqualTo(202);
            calls.forEach(CompletableFuture::join);
        }
    }

    private static String buildToolCall(String database, String tool, String sql) {
        return JsonRpcMessages.buildRequest(
                1, "tools/call", Map.of("name", tool, "arguments", Map.of("database", database, "sql", sql)));
    }

    @Test
    void limitsSseSessionsAndClosesThemAtShutdown() {
        var streams = new ArrayList<HttpTestClient.EventStream>();
        try (HttpServer server = TestServers.startServer(issuer.createSettings(database.getUrl()))) {
            HttpTestClient alice = new HttpTestClient(server.getUrl()).withToken(issuer.issueToken());
            IntStream.range(0, 100).forEach(_ -> streams.add(alice.openSse()));

            assertThat(alice.get("/sse").statusCode()).isEqualTo(429);
            streams.add(alice.withToken(issuer.issueToken("sub", "bob")).openSse());
        }
        assertThat(streams).allMatch(events -> events.readEventData() == null);
    }

    @Test
    void cancelsCallsWithSameIdAfterDrainTimeout() {
        HttpServer server = TestServers.startWithoutAuth(Map.of("DATABASE_URL", database.getUrl()));
        var client = new HttpTestClient(server.getUrl());
        var calls = List.of(
                client.postAsync(JsonRpcMessages.buildQueryCall(1, SLEEP_SQL)),
                client.postAsync(JsonRpcMessages.buildQueryCall(1, SLEEP_SQL)));
        JsonRpcMessages.awaitSleepingStatements(database, 2);

        server.close(Duration.ofMillis(100));

        for (var call : calls) {
            assertThat(parseJsonBody(call.join()).at("/error/message").asString())
                    .contains("shut down");
        }
        JsonRpcMessages.awaitSleepingStatements(database, 0);
    }

    @Test
    void generatesTokenThrottlesRejectionLogAndDrainsOnSigterm(@TempDir Path directory) throws Exception {
        try (ServerProcess server = ServerProcess.start(directory, Map.of("DATABASE_URL", database.getUrl()));
                Connection lockingConnection = database.connect()) {
            var anonymousClient = new HttpTestClient(server.awaitUrl());
            String token = server.findInLog("Bearer (\\S{32})");
            Instant start = Instant.now();
            IntStream.range(0, 300)
                    .forEach(n -> anonymousClient.withToken("guess" + n).post(PING));
            long elapsedSeconds = Duration.between(start, Instant.now()).toSeconds();
            assertThat(server.readLog()
                            .lines()
                            .filter(line -> line.contains("Refused a request from 127.0.0.1"))
                            .count())
                    .isBetween(10L, 11 + elapsedSeconds);

            lockingConnection.setAutoCommit(false);
            lockingConnection.createStatement().execute("LOCK sample");
            var call = anonymousClient.withToken(token).postAsync(JsonRpcMessages.buildQueryCall(1, "TABLE sample"));
            Polling.waitUntil(() -> !database.queryColumn("SELECT 1 FROM pg_locks WHERE NOT granted")
                    .isEmpty());
            server.process().destroy();
            anonymousClient.withToken(token).awaitDraining();
            lockingConnection.rollback();

            assertThat(JsonRpcMessages.getFirstValue(parseJsonBody(call.join())))
                    .isEqualTo("1");
            assertThat(server.process().waitFor()).isZero();
            assertThat(server.readLog()).containsOnlyOnce(token).doesNotContain("guess");
        }
    }
}
