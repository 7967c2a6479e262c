package dev.postern.http.server;

import static dev.postern.http.server.HttpTestClient.getHeader;
import static dev.postern.http.server.HttpTestClient.parseJsonBody;
import static dev.postern.http.server.HttpTestClient.readStatus;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.ListenOptions;
import dev.postern.http.auth.AuthenticatorFactory;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.ExternalResources;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ProcessRunner;
import dev.postern.util.crypto.PemReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the HTTP transports with static token authentication. */
class HttpServerTest {
    private static final TestDatabase DATABASE = TestDatabase.create("SELECT 1");
    private static final Map<String, String> SETTINGS =
            Map.of("DATABASE_URL", DATABASE.getUrl(), "POSTERN_TOKEN", TestServers.TOKEN);
    private static final String PING = JsonRpcMessages.buildRequest(1, "ping", null);

    @AutoClose
    private static final HttpServer SERVER = TestServers.startServer(
            SETTINGS, "ALLOWED_ORIGINS", "https://App.example:443/", "POSTERN_PUBLIC_URL", "https://db.example");

    private static final HttpTestClient ANONYMOUS_CLIENT = new HttpTestClient(SERVER.getUrl());
    private static final HttpTestClient CLIENT = ANONYMOUS_CLIENT.withToken(TestServers.TOKEN);

    private static String buildStatelessQuery(String sql) {
        return JsonRpcMessages.buildRequest(
                1, "tools/call", JsonRpcMessages.withStatelessMeta(JsonRpcMessages.buildCallParams("query", sql)));
    }

    static Stream<Arguments> provideRequestsWithStatus() {
        String call = buildStatelessQuery("SELECT 1");
        HttpTestClient statelessClient = CLIENT.withStatelessHeaders("tools/call", "query");
        String authority = URI.create(SERVER.getUrl()).getAuthority();
        return Stream.of(
                arguments("no token", ANONYMOUS_CLIENT, PING, 401),
                arguments("token with extra suffix", CLIENT.withToken(TestServers.TOKEN + "x"), PING, 401),
                arguments("Basic scheme", CLIENT.withHeader("Authorization", "Basic " + TestServers.TOKEN), PING, 401),
                arguments(
                        "lowercase scheme",
                        CLIENT.withHeader("Authorization", "bearer " + TestServers.TOKEN),
                        PING,
                        200),
                arguments("empty token", CLIENT.withToken(""), PING, 400),
                arguments("two tokens", CLIENT.withHeader("authorization", "Bearer x"), PING, 400),
                arguments("DNS rebinding host", CLIENT.withHeader("Host", "evil.example"), PING, 403),
                arguments("host with loopback prefix", CLIENT.withHeader("Host", "127.0.0.1.evil.example"), PING, 403),
                arguments("public host", CLIENT.withHeader("Host", "DB.example"), PING, 200),
                arguments("localhost", CLIENT.withHeader("Host", "localhost:1"), PING, 200),
                arguments("IPv6 loopback", CLIENT.withHeader("Host", "[::1]:1"), PING, 200),
                arguments("unlisted origin", CLIENT.withHeader("Origin", "https://evil.example"), PING, 403),
                arguments("opaque origin", CLIENT.withHeader("Origin", "null"), PING, 403),
                arguments("origin with different port", CLIENT.withHeader("Origin", "http://127.0.0.1:1"), PING, 403),
                arguments("same origin", CLIENT.withHeader("Origin", "http://" + authority), PING, 200),
                arguments("listed origin", CLIENT.withHeader("Origin", "https://app.example"), PING, 200),
                arguments("text/plain body", CLIENT.withHeader("Content-Type", "text/plain"), PING, 415),
                arguments(
                        "content type with charset",
                        CLIENT.withHeader("Content-Type", "Application/JSON; charset=utf-8"),
                        PING,
                        200),
                arguments("oversized headers", CLIENT.withHeader("X-Padding", "x".repeat(33_000)), PING, 431),
                arguments("no body", CLIENT, "", 400),
                arguments("not JSON", CLIENT, "{", 400),
                arguments("deeply nested JSON", CLIENT, "[".repeat(50_000), 400),
                arguments("notification", CLIENT, JsonRpcMessages.buildCancelNotification(1), 202),
                arguments("unknown session", CLIENT.withHeader(SessionIdCodec.HEADER, "a.b.c"), PING, 404),
                arguments("batch", CLIENT, "[" + PING + "]", 200),
                arguments(
                        "batch in revision 2025-06-18",
                        CLIENT.withHeader("MCP-Protocol-Version", "2025-06-18"),
                        "[" + PING + "]",
                        400),
                arguments("unknown revision", CLIENT.withHeader("MCP-Protocol-Version", "1999-01-01"), PING, 400),
                arguments("unknown legacy method", CLIENT, JsonRpcMessages.buildRequest(1, "nothing", null), 200),
                arguments("stateless call", statelessClient, call, 200),
                arguments("base64 Mcp-Name", statelessClient.withHeader("Mcp-Name", "=?base64?cXVlcnk=?="), call, 200),
                arguments(
                        "stateless call with session ID",
                        statelessClient.withHeader(SessionIdCodec.HEADER, "a.b.c"),
                        call,
                        200),
                arguments("no routing headers", CLIENT, call, 400),
                arguments("mismatched Mcp-Name", statelessClient.withHeader("Mcp-Name", "list_tables"), call, 400),
                arguments("mismatched Mcp-Method", statelessClient.withHeader("Mcp-Method", "tools/list"), call, 400),
                arguments(
                        "stateless ping",
                        CLIENT.withStatelessHeaders("ping", ""),
                        JsonRpcMessages.buildRequest(1, "ping", JsonRpcMessages.withStatelessMeta(Map.of())),
                        404));
    }

    @ParameterizedTest(name = "{0}: {3}")
    @MethodSource("provideRequestsWithStatus")
    void returnsExpectedStatusForRequest(String name, HttpTestClient client, String body, int expectedStatus)
            throws IOException {
        assertThat(readStatus(client.postRaw(body))).as(name).isEqualTo(expectedStatus);
    }

    @Test
    void rejectsUnsupportedMethodsAndPaths() {
        assertThat(CLIENT.get("/mcp").statusCode()).isEqualTo(405);
        assertThat(HttpTestClient.send(CLIENT.buildRequest("/mcp").DELETE()).statusCode())
                .isEqualTo(405);
        assertThat(CLIENT.post("/sse", PING).statusCode()).isEqualTo(405);
        assertThat(CLIENT.get(OriginPolicy.METADATA_PATH).statusCode()).isEqualTo(404);
        assertThat(CLIENT.post("/messages?sessionId=x", PING).statusCode()).isEqualTo(404);
        assertThat(CLIENT.post("/messages?sessionId=%C3%28", PING).statusCode()).isEqualTo(400);
        assertThat(CLIENT.get("/a/%2e%2e/mcp").body()).isEqualTo("{\"error\":\"Bad Request\"}\n");
    }

    @Test
    void rejectsOversizedBodyWithOrWithoutContentLength() throws IOException {
        assertThat(readStatus(CLIENT.postRaw("Content-Length: 5000000", ""))).isEqualTo(413);
        assertThat(readStatus(CLIENT.postRaw(" ".repeat(20 << 20)))).isEqualTo(413);
        assertThat(readStatus(ANONYMOUS_CLIENT.postRaw(" ".repeat(20 << 20)))).isEqualTo(401);
        int size = (4 << 20) + 1;
        assertThat(readStatus(CLIENT.postRaw(
                        "Transfer-Encoding: chunked", Integer.toHexString(size) + "\r\n" + " ".repeat(size))))
                .isEqualTo(413);

        byte[] largeBody = (PING + " ".repeat(3 << 20)).getBytes(UTF_8);
        for (int i = 0; i < 10; i++) {
            parseJsonBody(HttpTestClient.send(CLIENT.buildRequest("/mcp")
                    .POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(largeBody)))));
        }
    }

    @Test
    void timesOutSlowBodyWithoutBlockingOtherRequests() throws Exception {
        Socket stalledSocket = CLIENT.postRaw("Content-Length: 9000", "{");
        Socket anonymousSocket = ANONYMOUS_CLIENT.postRaw("Content-Length: 9000", "{");
        Socket slowSocket = CLIENT.postRaw("Content-Length: 9000", "{");
        Polling.waitUntil(() -> {
            assertThat(CLIENT.post(PING).statusCode()).isEqualTo(200);
            boolean hasResponse = slowSocket.getInputStream().available() > 0;
            if (!hasResponse) {
                // The slow client under test sends one byte every 300 ms.
                slowSocket.getOutputStream().write(' ');
                Thread.sleep(300);
            }
            return hasResponse;
        });

        assertThat(readStatus(slowSocket)).isEqualTo(408);
        assertThat(readStatus(stalledSocket)).isEqualTo(408);
        try (anonymousSocket) {
            assertThat(new String(anonymousSocket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 401");
        }
    }

    @Test
    void sendsCorsHeadersOnlyToAllowedOrigins() {
        HttpTestClient browserClient = ANONYMOUS_CLIENT
                .withHeader("Origin", "https://app.example")
                .withHeader("Access-Control-Request-Method", "POST");
        HttpResponse<String> preflight =
                HttpTestClient.send(browserClient.buildRequest("/mcp").method("OPTIONS", BodyPublishers.noBody()));

        assertThat(preflight.statusCode()).isEqualTo(204);
        assertThat(getHeader(preflight, "Access-Control-Allow-Headers")).contains("Authorization", "Mcp-Name");
        assertThat(getHeader(browserClient.post(PING), "Access-Control-Allow-Origin"))
                .isEqualTo("https://app.example");
        assertThat(getHeader(
                        CLIENT.withHeader("Origin", "https://evil.example").post(PING), "Access-Control-Allow-Origin"))
                .isEmpty();
    }

    @Test
    void returnsSingleJsonResponseForSlowStatelessCall() {
        String call = buildStatelessQuery("SELECT 'é' AS v FROM pg_sleep(0.8)");

        assertThat(JsonRpcMessages.getFirstValue(parseJsonBody(
                        CLIENT.withStatelessHeaders("tools/call", "query").post(call))))
                .isEqualTo("é");
    }

    @Test
    void cancelsStatementWhenStatelessClientDisconnects() throws IOException {
        try (Socket _ = CLIENT.withStatelessHeaders("tools/call", "query")
                .postRaw(buildStatelessQuery("SELECT pg_sleep(60)"))) {
            JsonRpcMessages.awaitSleepingStatements(DATABASE, 1);
        }
        JsonRpcMessages.awaitSleepingStatements(DATABASE, 0);
    }

    @Test
    void servesAndCancelsSseCallsUntilStreamCloses() {
        String endpoint;
        try (HttpTestClient.EventStream events = CLIENT.openSse()) {
            endpoint = events.endpoint;
            for (int id = 1; id <= 2; id++) {
                assertThat(CLIENT.post(endpoint, JsonRpcMessages.buildQueryCall(id, "SELECT pg_sleep(60)"))
                                .statusCode())
                        .isEqualTo(202);
            }
            JsonRpcMessages.awaitSleepingStatements(DATABASE, 2);
            CLIENT.post(endpoint, JsonRpcMessages.buildCancelNotification(1));
            JsonRpcMessages.awaitSleepingStatements(DATABASE, 1);
            assertThat(CLIENT.post(endpoint, "{").statusCode()).isEqualTo(400);
            CLIENT.post(endpoint, JsonRpcMessages.buildQueryCall(3, "SELECT 3 AS v"));
            assertThat(JsonRpcMessages.getFirstValue(JsonRpcMessages.parseJson(events.readEventData())))
                    .isEqualTo("3");
        }
        JsonRpcMessages.awaitSleepingStatements(DATABASE, 0);
        assertThat(CLIENT.post(endpoint, PING).statusCode()).isEqualTo(404);
        Polling.waitUntilAsserted(
                () -> assertThat(CLIENT.get("/metrics").body()).contains("postern_sse_sessions 0"));
    }

    @Test
    void resetsSessionStateBetweenCallsAndDisablesConnectTool() {
        try (HttpServer server = TestServers.startServer(
                SETTINGS, "PG_ALLOW_WRITE", "true", "PG_POOL_SIZE", "1", "PG_ENABLE_RUNTIME_CONNECT", "true")) {
            HttpTestClient client = new HttpTestClient(server.getUrl())
                    .withToken(TestServers.TOKEN)
                    .openSession();
            for (String sql : List.of(
                    "DO $$ BEGIN SET work_mem = '77MB'; END $$",
                    "DO $$ BEGIN CREATE TEMP TABLE temp_table (); END $$")) {
                assertThat(parseJsonBody(client.post(JsonRpcMessages.buildQueryCall(1, sql)))
                                .get("result")
                                .has("isError"))
                        .isFalse();
            }

            assertThat(client.queryValue("SELECT current_setting('work_mem') AS v"))
                    .isEqualTo("4MB");
            assertThat(client.queryValue("SELECT to_regclass('temp_table') IS NULL AS v"))
                    .isEqualTo("true");
            assertThat(client.post(JsonRpcMessages.buildRequest(1, "tools/list", null))
                            .body())
                    .contains("execute")
                    .doesNotContain("connect_db");
        }
    }

    @Test
    void requiresTokenForMetricsButNotHealthChecks() throws IOException {
        CLIENT.queryValue("SELECT 1 AS v");
        CLIENT.post(JsonRpcMessages.buildRequest(1, "tools/call", Map.of("name", "nonexistent_tool")));

        assertThat(ANONYMOUS_CLIENT.get("/healthz").body()).isEqualTo("ok\n");
        assertThat(ANONYMOUS_CLIENT.get("/readyz").body()).isEqualTo("ok\n");
        assertThat(ANONYMOUS_CLIENT.get("/metrics").statusCode()).isEqualTo(401);
        assertThat(CLIENT.get("/metrics").body())
                .contains("postern_calls_seconds_count{outcome=\"ok\",tool=\"query\"}", "reason=\"missing_token\"")
                .doesNotContain("nonexistent_tool");
        try (HttpServer unreadyServer =
                TestServers.startServer(SETTINGS, "DATABASE_URL", DATABASE.getUrl("postgres", "wrong"))) {
            assertThat(new HttpTestClient(unreadyServer.getUrl())
                            .get("/healthz")
                            .statusCode())
                    .isEqualTo(200);
            HttpResponse<String> readiness = new HttpTestClient(unreadyServer.getUrl()).get("/readyz");
            assertThat(readiness.statusCode()).isEqualTo(503);
            assertThat(readiness.body()).isEqualTo("unavailable\n");
        }
    }

    @ParameterizedTest
    @CsvSource({"rsa:2048", "ec"})
    void servesHttpsFromPemFiles(String keyType, @TempDir Path directory) throws Exception {
        for (String name : List.of("a", "b")) {
            String command = "req -x509 -nodes -subj /CN=x -addext subjectAltName=IP:127.0.0.1 -newkey " + keyType
                    + (keyType.equals("ec") ? " -pkeyopt ec_paramgen_curve:P-256" : "")
                    + " -keyout " + name + ".key -out " + name + ".crt";
            var openssl = new ProcessBuilder(
                    (ExternalResources.requirePath(Path.of("/usr/bin/openssl")) + " " + command).split(" "));
            ProcessRunner.runCommand(openssl.directory(directory.toFile()));
        }
        Map<String, String> settings = TestServers.mergeSettings(SETTINGS, "TLS_CERT", directory + "/a.crt");
        KeyStore trustStore = KeyStore.getInstance("PKCS12");
        trustStore.load(null, null);
        trustStore.setCertificateEntry(
                "a", PemReader.readCertificates(directory.resolve("a.crt")).getFirst());
        var trustManagerFactory = TrustManagerFactory.getInstance("PKIX");
        trustManagerFactory.init(trustStore);
        SSLContext sslContext = SSLContext.getInstance("TLS");
        sslContext.init(null, trustManagerFactory.getTrustManagers(), null);

        try (HttpServer server = TestServers.startServer(settings, "TLS_KEY", directory + "/a.key");
                HttpClient client =
                        HttpClient.newBuilder().sslContext(sslContext).build()) {
            var request = new HttpTestClient(server.getUrl())
                    .withToken(TestServers.TOKEN)
                    .buildRequest("/mcp");
            request.POST(BodyPublishers.ofString(JsonRpcMessages.buildQueryCall(1, "SELECT 1 AS v")));
            assertThat(server.getUrl()).startsWith("https://");
            assertThat(JsonRpcMessages.getFirstValue(
                            parseJsonBody(client.send(request.build(), HttpResponse.BodyHandlers.ofString()))))
                    .isEqualTo("1");
        }
        assertThatThrownBy(() -> TestServers.startServer(settings, "TLS_KEY", directory + "/b.key"))
                .hasMessageContaining("TLS_KEY cannot be used: it is not the key");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            OAUTH_ISSUER=https://localhost:1                                      | without OAUTH_AUDIENCE
            OAUTH_AUDIENCE=a                                                      | without OAUTH_ISSUER
            OAUTH_JWKS_URL=https://localhost:1                                    | without OAUTH_ISSUER
            OAUTH_ISSUER=login.example OAUTH_AUDIENCE=a                           | OAUTH_ISSUER must be a URL
            OAUTH_ISSUER=http://127.0.0.1.example OAUTH_AUDIENCE=a                | OAUTH_ISSUER must be an https URL
            OAUTH_ISSUER=https://localhost:1 OAUTH_AUDIENCE=a OAUTH_JWKS_URL=http://keys.example | OAUTH_JWKS_URL must be an https
            ALLOWED_TABLES=a.* APP_TENANT=a TENANT_CLAIM=org                      | TENANT_CLAIM is set without OAUTH_ISSUER
            ALLOWED_TABLES=a.* APP_TENANT=a TENANT_HEADER=X-Org                   | TENANT_HEADER is set without TENANT_CLAIM
            ALLOWED_ORIGINS=*                                                     | must not contain a wildcard
            POSTERN_PUBLIC_URL=db.example                                         | POSTERN_PUBLIC_URL must be a URL
            POSTERN_TOKEN=café                                                    | POSTERN_TOKEN must be ASCII
            TLS_KEY=key.pem                                                       | TLS_CERT is not set
            TLS_CERT=absent.pem TLS_KEY=key.pem                                   | TLS_CERT cannot be used: there is no such
            """)
    void rejectsInvalidSettingAtStartup(String settings, String expectedMessage) {
        assertThatThrownBy(() -> TestServers.startServer(SETTINGS, settings.split("[ =]")))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(expectedMessage);
    }

    @Test
    void restrictsNoAuthToLoopbackAndReportsPortInUse() {
        assertThatThrownBy(() -> AuthenticatorFactory.createAuthenticator(
                        Settings.of(Map.of()), new ListenOptions("0.0.0.0", 0, true)))
                .hasMessageContaining("only on a loopback address");
        assertThatThrownBy(() -> TestServers.startWithoutAuth(SETTINGS)).hasMessageContaining("cannot be combined");
        assertThatThrownBy(() ->
                        TestServers.startWithoutAuth(Map.of("OAUTH_ISSUER", SERVER.getUrl(), "OAUTH_AUDIENCE", "a")))
                .hasMessageContaining("cannot be combined");
        try (HttpServer noAuthServer = TestServers.startWithoutAuth(Map.of("DATABASE_URL", DATABASE.getUrl()))) {
            assertThat(new HttpTestClient(noAuthServer.getUrl()).queryValue("SELECT 1 AS v"))
                    .isEqualTo("1");
        }

        int port = URI.create(SERVER.getUrl()).getPort();
        assertThatThrownBy(() -> new HttpServer(Settings.of(SETTINGS), new ListenOptions("127.0.0.1", port, false)))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining("port " + port + ": Address already in use");
    }
}
