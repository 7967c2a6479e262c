package dev.postern.http.auth;

import static com.nimbusds.jose.JWSAlgorithm.ES256;
import static com.nimbusds.jose.JWSAlgorithm.HS256;
import static com.nimbusds.jose.JWSAlgorithm.PS256;
import static com.nimbusds.jose.JWSAlgorithm.RS256;
import static dev.postern.http.server.HttpTestClient.getHeader;
import static dev.postern.http.server.HttpTestClient.parseJsonBody;
import static dev.postern.testkit.FakeOAuthIssuer.AUDIENCE;
import static dev.postern.testkit.FakeOAuthIssuer.EC_KEY;
import static dev.postern.testkit.FakeOAuthIssuer.RSA_KEY;
import static dev.postern.testkit.FakeOAuthIssuer.getEpochSecondsFromNow;
import static dev.postern.testkit.FakeOAuthIssuer.signToken;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.nimbusds.jose.Payload;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.OctetSequenceKey;
import com.nimbusds.jose.util.Base64URL;
import dev.postern.http.server.HttpServer;
import dev.postern.http.server.HttpTestClient;
import dev.postern.http.server.OriginPolicy;
import dev.postern.http.server.TestServers;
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
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

class OAuthAuthenticatorTest {
    private static final TestDatabase DATABASE = TestDatabase.create("CREATE TABLE notes (n int)");
    private static final String PING = JsonRpcMessages.buildRequest(1, "ping", null);

    @AutoClose
    private static final FakeOAuthIssuer ISSUER = new FakeOAuthIssuer();

    @AutoClose
    private static final HttpServer SERVER =
            TestServers.startServer(ISSUER.createSettings(DATABASE.getUrl()), "PG_ALLOW_WRITE", "true");

    private static final HttpTestClient CLIENT = new HttpTestClient(SERVER.getUrl());

    private static int sendPing(HttpServer server, String token) {
        return new HttpTestClient(server.getUrl()).withToken(token).post(PING).statusCode();
    }

    static Stream<Arguments> provideValidTokens() {
        return Stream.of(
                arguments(
                        "Keycloak",
                        ISSUER.issueToken(
                                "aud", List.of("account", AUDIENCE), "scope", "email db:read", "typ", "Bearer")),
                arguments(
                        "Auth0",
                        signToken(RSA_KEY, RS256, "at+jwt", ISSUER.createClaims("sub", "auth0|1", "azp", "x"))),
                arguments(
                        "Entra ID",
                        ISSUER.issueToken(
                                "scope",
                                null,
                                "scp",
                                "db:read User.Read",
                                "nbf",
                                getEpochSecondsFromNow(-300),
                                "ver",
                                "2.0")),
                arguments(
                        "Okta",
                        signToken(RSA_KEY, RS256, null, ISSUER.createClaims("scope", null, "scp", List.of("db:read")))),
                arguments("elliptic curve", signToken(EC_KEY, ES256, "application/at+jwt", ISSUER.createClaims())),
                arguments("PSS", signToken(RSA_KEY, PS256, "JWT", ISSUER.createClaims())),
                arguments("write includes read", ISSUER.issueToken("scope", "db:write")),
                arguments("client credentials", ISSUER.issueToken("sub", null, "client_id", "reports")),
                arguments("no iat", ISSUER.issueToken("iat", null)),
                arguments(
                        "clock skew within tolerance",
                        ISSUER.issueToken("iat", getEpochSecondsFromNow(20), "nbf", getEpochSecondsFromNow(20))),
                arguments(
                        "maximum lifetime",
                        ISSUER.issueToken("iat", getEpochSecondsFromNow(-1), "exp", getEpochSecondsFromNow(7198))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("provideValidTokens")
    void acceptsValidToken(String name, String token) {
        assertThat(CLIENT.withToken(token).queryValue("SELECT 1 AS v")).as(name).isEqualTo("1");
    }

    static Stream<Arguments> provideInvalidTokens() throws Exception {
        String[] validTokenParts = ISSUER.issueToken().split("\\.", -1);
        Base64URL otherClaims = new Payload(ISSUER.createClaims("sub", "admin")).toBase64URL();
        JWK publicKeyAsSecret = new OctetSequenceKey.Builder(
                        RSA_KEY.toRSAKey().toPublicKey().getEncoded())
                .keyID("rsa")
                .build();
        String deeplyNestedHeader = "{\"alg\":\"RS256\",\"x\":" + "[".repeat(7000);
        return Stream.of(
                arguments(
                        "expired",
                        ISSUER.issueToken("iat", getEpochSecondsFromNow(-60), "exp", getEpochSecondsFromNow(-1)),
                        "expired"),
                arguments("no expiry", ISSUER.issueToken("exp", null), "no expiry"),
                arguments("expiry as text", ISSUER.issueToken("exp", "never"), ""),
                arguments("not valid yet", ISSUER.issueToken("nbf", getEpochSecondsFromNow(900)), "not valid yet"),
                arguments(
                        "issued in future",
                        ISSUER.issueToken("iat", getEpochSecondsFromNow(9000), "exp", getEpochSecondsFromNow(9900)),
                        "yet"),
                arguments("long-lived", ISSUER.issueToken("exp", getEpochSecondsFromNow(86400)), "OAUTH_MAX_TOKEN_AGE"),
                arguments(
                        "long-lived, close to expiry",
                        ISSUER.issueToken("iat", getEpochSecondsFromNow(-86400)),
                        "OAUTH_MAX_TOKEN_AGE"),
                arguments(
                        "long-lived, no iat",
                        ISSUER.issueToken("iat", null, "exp", getEpochSecondsFromNow(86400)),
                        "MAX_TOKEN_AGE"),
                arguments("wrong audience", ISSUER.issueToken("aud", AUDIENCE + "2"), "audience"),
                arguments("no audience", ISSUER.issueToken("aud", null), "audience"),
                arguments("wrong issuer", ISSUER.issueToken("iss", ISSUER.url + "/"), "issuer"),
                arguments("no issuer", ISSUER.issueToken("iss", null), "issuer"),
                arguments("no subject", ISSUER.issueToken("sub", null), "subject"),
                arguments("bound to a key", ISSUER.issueToken("cnf", Map.of("jkt", "x")), "bound"),
                arguments(
                        "wrong typ header",
                        signToken(RSA_KEY, RS256, "logout+jwt", ISSUER.createClaims()),
                        "access token"),
                arguments(
                        "alg none", Base64URL.encode("{\"alg\":\"none\"}") + "." + validTokenParts[1] + ".", "signed"),
                arguments("no signature", validTokenParts[0] + "." + validTokenParts[1] + ".", "signed"),
                arguments(
                        "HS256 with the public key",
                        signToken(publicKeyAsSecret, HS256, "JWT", ISSUER.createClaims()),
                        "RSA"),
                arguments(
                        "wrong key with a known kid",
                        signToken(FakeOAuthIssuer.generateKey("ec"), ES256, "JWT", ISSUER.createClaims()),
                        "key"),
                arguments(
                        "unknown kid",
                        signToken(FakeOAuthIssuer.generateKey("other"), ES256, "JWT", ISSUER.createClaims()),
                        "key"),
                arguments(
                        "changed claims", validTokenParts[0] + "." + otherClaims + "." + validTokenParts[2], "signed"),
                arguments(
                        "deeply nested header",
                        Base64URL.encode(deeplyNestedHeader) + "." + validTokenParts[1] + "." + validTokenParts[2],
                        "JWT"),
                arguments(
                        "null header",
                        Base64URL.encode("null") + "." + validTokenParts[1] + "." + validTokenParts[2],
                        "JWT"),
                arguments("opaque", "abc", "JWT"));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("provideInvalidTokens")
    void rejectsInvalidTokenWithChallenge(String name, String token, String expectedDescription) {
        HttpResponse<String> response = CLIENT.withToken(token).post(PING);

        assertThat(response.statusCode()).as(name).isEqualTo(401);
        assertThat(getHeader(response, "WWW-Authenticate"))
                .startsWith("Bearer error=\"invalid_token\"")
                .contains(expectedDescription, "resource_metadata=");
        assertThat(response.body()).doesNotContain(token);
    }

    @Test
    void rejectsCachedTokenAfterExpiry() throws Exception {
        long expiry = getEpochSecondsFromNow(4);
        String token = ISSUER.issueToken("exp", expiry);
        assertThat(sendPing(SERVER, token)).isEqualTo(200);

        Polling.waitUntil(() -> getEpochSecondsFromNow(0) >= expiry);
        assertThat(sendPing(SERVER, token)).isEqualTo(401);
    }

    @ParameterizedTest
    @CsvSource({"/mcp,/mcp", "/sse,/sse", "/messages,/sse", "/metrics,/mcp"})
    void linksChallengeToResourceMetadataAndIssuer(String path, String resource) {
        HttpResponse<String> response = CLIENT.post(path + "?access_token=" + ISSUER.issueToken(), PING);

        assertThat(response.statusCode()).isEqualTo(401);
        assertThat(getHeader(response, "WWW-Authenticate"))
                .contains(
                        "resource_metadata=\"" + SERVER.getUrl() + OriginPolicy.METADATA_PATH + resource + '"',
                        "scope=\"db:read\"")
                .doesNotContain("error=");
        JsonNode metadata = parseJsonBody(CLIENT.get(OriginPolicy.METADATA_PATH + resource));
        assertThat(metadata.get("resource").asString()).isEqualTo(SERVER.getUrl() + resource);
        assertThat(metadata.at("/authorization_servers/0").asString()).isEqualTo(ISSUER.url);
    }

    @Test
    void enforcesScopesPerTool() {
        String insert = JsonRpcMessages.buildRequest(
                1, "tools/call", JsonRpcMessages.buildCallParams("execute", "INSERT INTO notes VALUES (1)"));
        HttpTestClient readOnlyClient = CLIENT.withToken(ISSUER.issueToken());

        HttpResponse<String> noScopeResponse =
                CLIENT.withToken(ISSUER.issueToken("scope", "openid db:reader")).post(PING);
        assertThat(noScopeResponse.statusCode()).isEqualTo(403);
        assertThat(getHeader(noScopeResponse, "WWW-Authenticate"))
                .contains("error=\"insufficient_scope\"", "scope=\"db:read\"");
        for (String body : List.of(insert, "[" + PING + "," + insert + "]")) {
            HttpResponse<String> readScopeResponse = readOnlyClient.post(body);
            assertThat(readScopeResponse.statusCode()).isEqualTo(403);
            assertThat(getHeader(readScopeResponse, "WWW-Authenticate")).contains("scope=\"db:write\"");
        }
        assertThat(JsonRpcMessages.parseToolResult(parseJsonBody(
                                readOnlyClient.post(JsonRpcMessages.buildQueryCall(1, "INSERT INTO notes VALUES (1)"))))
                        .get("code")
                        .asString())
                .isEqualTo("25006");
        assertThat(DATABASE.queryColumn("TABLE notes")).isEmpty();

        parseJsonBody(CLIENT.withToken(ISSUER.issueToken("scope", "db:write")).post(insert));
        assertThat(DATABASE.queryColumn("TABLE notes")).containsExactly("1");
    }

    @Test
    void auditsWriteWithInsufficientScope(@TempDir Path auditDirectory) throws Exception {
        try (HttpServer server = TestServers.startServer(
                ISSUER.createSettings(DATABASE.getUrl()),
                "PG_ALLOW_WRITE",
                "true",
                "AUDIT_LOG",
                auditDirectory.toString())) {
            String drop = JsonRpcMessages.buildRequest(
                    1, "tools/call", JsonRpcMessages.buildCallParams("execute", "DROP TABLE notes"));

            assertThat(new HttpTestClient(server.getUrl())
                            .withToken(ISSUER.issueToken())
                            .post(drop)
                            .statusCode())
                    .isEqualTo(403);
            try (Stream<Path> files = Files.list(auditDirectory)) {
                assertThat(Files.readAllLines(files.findAny().orElseThrow()))
                        .singleElement()
                        .asString()
                        .contains("\"caller\":\"alice\"", "DROP TABLE notes", "\"verdict\":\"refused\"", "db:write");
            }
        }
    }

    @Test
    void restrictsSessionAndCancellationToOwner() throws Exception {
        HttpTestClient alice = CLIENT.withToken(ISSUER.issueToken());
        HttpTestClient sessionClient = alice.openSession();
        String bobToken = ISSUER.issueToken("sub", "bob");
        DATABASE.runScript("CREATE TABLE locked_table AS SELECT 1 AS v");
        try (Connection lockHolder = DATABASE.connect()) {
            lockHolder.setAutoCommit(false);
            lockHolder.createStatement().execute("LOCK locked_table");
            var calls = Stream.of(sessionClient, alice)
                    .map(client -> client.postAsync(JsonRpcMessages.buildQueryCall(7, "TABLE locked_table")))
                    .toList();
            Polling.waitUntil(() -> DATABASE.queryColumn(
                                    "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'locked_table'::regclass")
                            .size()
                    == 2);

            assertThat(sessionClient
                            .withToken(bobToken)
                            .post(JsonRpcMessages.buildCancelNotification(7))
                            .statusCode())
                    .isEqualTo(404);
            assertThat(CLIENT.withToken(bobToken)
                            .post(JsonRpcMessages.buildCancelNotification(7))
                            .statusCode())
                    .isEqualTo(202);
            assertThat(alice.openSession()
                            .post(JsonRpcMessages.buildCancelNotification(7))
                            .statusCode())
                    .isEqualTo(202);
            lockHolder.rollback();

            assertThat(calls)
                    .extracting(call -> JsonRpcMessages.getFirstValue(parseJsonBody(call.join())))
                    .containsExactly("1", "1");
        }
    }

    @Test
    void cancelsOnlyCallOfSameSession() {
        HttpTestClient alice = CLIENT.withToken(ISSUER.issueToken());
        HttpTestClient sessionClient = alice.openSession();
        var calls = Stream.of(sessionClient, alice)
                .map(client -> client.postAsync(JsonRpcMessages.buildQueryCall(7, "SELECT pg_sleep(60)")))
                .toList();
        JsonRpcMessages.awaitSleepingStatements(DATABASE, 2);

        sessionClient.post(JsonRpcMessages.buildCancelNotification(7));
        assertThat(calls.get(0).join().body()).isEmpty();
        JsonRpcMessages.awaitSleepingStatements(DATABASE, 1);
        alice.post(JsonRpcMessages.buildCancelNotification(7));
        JsonRpcMessages.awaitSleepingStatements(DATABASE, 0);
    }

    @Test
    void restrictsSseSessionToOwnerAndAuthorizesEachMessage() {
        HttpTestClient writeClient = CLIENT.withToken(ISSUER.issueToken("scope", "db:write"));
        try (HttpTestClient.EventStream events = writeClient.openSse()) {
            assertThat(CLIENT.withToken(ISSUER.issueToken("sub", "bob"))
                            .post(events.endpoint, PING)
                            .statusCode())
                    .isEqualTo(404);

            CLIENT.withToken(ISSUER.issueToken())
                    .post(events.endpoint, JsonRpcMessages.buildQueryCall(1, "DELETE FROM notes"));
            assertThat(events.readEventData()).contains("25006");
        }
    }

    @Test
    void fetchesRotatedKeysAndRateLimitsUnknownKeyLookups() throws Exception {
        try (var issuer = new FakeOAuthIssuer();
                HttpServer server = TestServers.startServer(issuer.createSettings(DATABASE.getUrl()))) {
            assertThat(sendPing(server, issuer.issueToken())).isEqualTo(200);
            JWK rotatedKey = FakeOAuthIssuer.generateKey("next");
            issuer.keys = List.of(rotatedKey);
            assertThat(sendPing(server, signToken(rotatedKey, ES256, "JWT", issuer.createClaims())))
                    .isEqualTo(200);
            assertThat(sendPing(server, issuer.issueToken("sub", "bob"))).isEqualTo(401);

            int initialFetchCount = issuer.fetchCount.get();
            Instant start = Instant.now();
            for (int i = 0; i < 200; i++) {
                JWK unknownKey =
                        new ECKey.Builder(EC_KEY.toECKey()).keyID("unknown" + i).build();
                assertThat(sendPing(server, signToken(unknownKey, ES256, "JWT", issuer.createClaims())))
                        .isEqualTo(401);
            }
            long intervalCount = Duration.between(start, Instant.now()).toSeconds() / 5 + 2;
            assertThat((long) issuer.fetchCount.get() - initialFetchCount).isLessThanOrEqualTo(2 * intervalCount);
            assertThat(sendPing(server, signToken(rotatedKey, ES256, "JWT", issuer.createClaims("sub", "carol"))))
                    .isEqualTo(200);
        }
    }

    @Test
    void toleratesIssuerOutageAtAndAfterStartup() throws Exception {
        try (var issuer = new FakeOAuthIssuer()) {
            issuer.unavailable = true;
            try (HttpServer server = TestServers.startServer(issuer.createSettings(DATABASE.getUrl()))) {
                assertThat(sendPing(server, issuer.issueToken())).isEqualTo(503);
                issuer.unavailable = false;
                String token = issuer.issueToken();
                Polling.waitUntil(() -> sendPing(server, token) == 200);

                issuer.unavailable = true;
                assertThat(sendPing(
                                server,
                                signToken(FakeOAuthIssuer.generateKey("unknown"), ES256, "JWT", issuer.createClaims())))
                        .isEqualTo(401);
                assertThat(sendPing(server, issuer.issueToken("sub", "bob"))).isEqualTo(200);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"/,/.well-known/openid-configuration", "/oauth2/x,/.well-known/oauth-authorization-server/oauth2/x"})
    void discoversJwksUrlFromMetadata(String path, String metadataPath) {
        try (var issuer = new FakeOAuthIssuer(path, metadataPath);
                HttpServer server = TestServers.startServer(issuer.createSettings(DATABASE.getUrl()))) {
            assertThat(sendPing(server, issuer.issueToken())).isEqualTo(200);
        }
    }

    @Test
    void rejectsMetadataWithMismatchedIssuer() {
        try (HttpServer server =
                TestServers.startServer(ISSUER.createSettings(DATABASE.getUrl()), "OAUTH_ISSUER", ISSUER.url + "/")) {
            assertThat(sendPing(server, ISSUER.issueToken("iss", ISSUER.url + "/")))
                    .isEqualTo(503);
        }
    }

    @Test
    void ignoresRedirectAndRepeatsDiscovery() throws Exception {
        try (var issuer = new FakeOAuthIssuer()) {
            String originalJwksUrl = issuer.jwksUrl;
            issuer.jwksUrl = originalJwksUrl.replace("/keys", "/moved");
            try (HttpServer server = TestServers.startServer(issuer.createSettings(DATABASE.getUrl()))) {
                String token = issuer.issueToken();
                assertThat(sendPing(server, token)).isEqualTo(503);
                assertThat(issuer.fetchCount).hasValue(0);

                issuer.jwksUrl = originalJwksUrl;
                Polling.waitUntil(() -> sendPing(server, token) == 200);
            }
        }
    }

    @Test
    void usesNewJwksUrlWhileOldUrlStillResponds() throws Exception {
        try (var issuer = new FakeOAuthIssuer();
                var newKeyHost = new FakeOAuthIssuer();
                HttpServer server = TestServers.startServer(issuer.createSettings(DATABASE.getUrl()))) {
            assertThat(sendPing(server, issuer.issueToken())).isEqualTo(200);
            newKeyHost.keys = List.of(FakeOAuthIssuer.generateKey("ec-next"));
            issuer.jwksUrl = newKeyHost.jwksUrl;

            String token = FakeOAuthIssuer.signToken(newKeyHost.keys.getFirst(), ES256, "JWT", issuer.createClaims());
            Polling.waitUntil(() -> sendPing(server, token) == 200);
            assertThat(sendPing(server, issuer.issueToken("sub", "bob"))).isNotEqualTo(200);
        }
    }

    @Test
    void usesLastJwksUrlWhenDiscoveryFails() throws Exception {
        try (var issuer = new FakeOAuthIssuer();
                HttpServer server = TestServers.startServer(issuer.createSettings(DATABASE.getUrl()))) {
            assertThat(sendPing(server, issuer.issueToken())).isEqualTo(200);
            issuer.keys = List.of(FakeOAuthIssuer.generateKey("ec-next"));
            issuer.metadataUnavailable = true;

            String token = FakeOAuthIssuer.signToken(issuer.keys.getFirst(), ES256, "JWT", issuer.createClaims());
            Polling.waitUntil(() -> sendPing(server, token) == 200);
        }
    }

    @Test
    void restrictsStaticTokenToMetricsWhenOAuthIsEnabled() {
        try (var issuer = new FakeOAuthIssuer("", "/nowhere");
                HttpServer server = TestServers.startServer(
                        issuer.createSettings(DATABASE.getUrl()),
                        "POSTERN_TOKEN",
                        TestServers.TOKEN,
                        "OAUTH_JWKS_URL",
                        issuer.jwksUrl)) {
            var client = new HttpTestClient(server.getUrl());

            assertThat(sendPing(server, issuer.issueToken())).isEqualTo(200);
            assertThat(sendPing(server, TestServers.TOKEN)).isEqualTo(401);
            assertThat(client.withToken(issuer.issueToken()).get("/metrics").statusCode())
                    .isEqualTo(401);
            assertThat(client.withToken(TestServers.TOKEN).get("/metrics").body())
                    .contains("postern_refusals_total{reason=\"invalid_token\"} 2");
        }
    }

    @Test
    void returnsPublicUrlsBehindGatewayPrefix() {
        try (HttpServer server = TestServers.startServer(
                ISSUER.createSettings(DATABASE.getUrl()), "POSTERN_PUBLIC_URL", "https://gw.example/db/mcp/")) {
            var client = new HttpTestClient(server.getUrl());
            HttpTestClient alice = client.withToken(ISSUER.issueToken());

            assertThat(getHeader(client.post(PING), "WWW-Authenticate"))
                    .contains("\"https://gw.example/db" + OriginPolicy.METADATA_PATH + "/mcp\"");
            for (String path : List.of(
                    OriginPolicy.METADATA_PATH,
                    OriginPolicy.METADATA_PATH + "/db/mcp",
                    "/db" + OriginPolicy.METADATA_PATH + "/mcp")) {
                assertThat(parseJsonBody(client.get(path)).get("resource").asString())
                        .isEqualTo("https://gw.example/db/mcp");
            }
            assertThat(alice.post("/db/mcp", PING).statusCode()).isEqualTo(200);
            try (HttpTestClient.EventStream events = alice.openSse()) {
                assertThat(events.endpoint).startsWith("/db/messages?sessionId=");
                assertThat(alice.post(events.endpoint, PING).statusCode()).isEqualTo(202);
            }
        }
    }
}
