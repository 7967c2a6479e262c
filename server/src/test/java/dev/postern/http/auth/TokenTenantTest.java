package dev.postern.http.auth;

import static dev.postern.http.server.TenantFixture.VISIBLE_TENANTS_SQL;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.postern.config.Settings;
import dev.postern.http.ListenOptions;
import dev.postern.http.server.HttpServer;
import dev.postern.http.server.HttpTestClient;
import dev.postern.http.server.TenantFixture;
import dev.postern.http.server.TestServers;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.NodeRunner;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.FakeOAuthIssuer;
import dev.postern.testkit.ServerProcesses;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.math.BigInteger;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpFields;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

/** Tests tenant isolation end to end, from the token's claim to row-level security. */
class TokenTenantTest {
    private static final String TENANT_CLAIM = "https://example.com/org.id";
    private static final String ORG_CLAIM = "https://example.com/org";

    @AutoClose
    private static final FakeOAuthIssuer ISSUER = new FakeOAuthIssuer();

    @TempDir
    private static Path auditDirectory;

    private static HttpServer server;

    @BeforeAll
    static void startServer() {
        server = TestServers.startServer(
                TenantFixture.createSettings(ISSUER.url, TENANT_CLAIM, auditDirectory),
                "TENANT_HEADER",
                "X-Tenant",
                "APP_TENANT",
                "globex");
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    private static HttpTestClient createClient(Object claim, String header) {
        HttpTestClient client = new HttpTestClient(server.getUrl())
                .withToken(ISSUER.issueToken(ORG_CLAIM, claim == null ? null : Map.of("id", claim)));
        return header == null ? client : client.withHeader("X-Tenant", header);
    }

    static Stream<Arguments> provideValidTenantClaims() {
        return Stream.of(
                arguments("acme", null, "acme"),
                arguments("acme", "acme", "acme"),
                arguments(42, null, "42"),
                arguments("o'hara", null, "o'hara"),
                arguments("müller", null, "müller"),
                arguments(List.of("acme"), null, "acme"),
                arguments(List.of("acme", "globex"), "globex", "globex"),
                arguments(List.of("acme", 42), "42", "42"));
    }

    @ParameterizedTest
    @MethodSource("provideValidTenantClaims")
    void returnsOnlyRowsOfTokenTenant(Object claim, String header, String expectedTenant) {
        assertThat(createClient(claim, header).queryValue(VISIBLE_TENANTS_SQL)).isEqualTo(expectedTenant);
    }

    static Stream<Arguments> provideInvalidTenantClaims() {
        return Stream.of(
                arguments(null, null),
                arguments(null, "acme"),
                arguments("", null),
                arguments(" ", null),
                arguments("acme\0", null),
                arguments(true, null),
                arguments(42.5, null),
                arguments(BigInteger.TEN.pow(25), null),
                arguments(Map.of("acme", 1), null),
                arguments(List.of(), "acme"),
                arguments(List.of(List.of("acme")), null),
                arguments("acme", "globex"),
                arguments("acme,globex", "globex"),
                arguments(List.of("acme", "globex"), null),
                arguments(List.of("acme", "globex"), "42"),
                arguments(List.of("acme", "globex"), "ACME"),
                arguments(List.of("acme", "globex"), "acme,globex"));
    }

    @ParameterizedTest
    @MethodSource("provideInvalidTenantClaims")
    void rejectsTokenWithoutValidTenant(Object claim, String header) {
        HttpResponse<String> response =
                createClient(claim, header).post(JsonRpcMessages.buildQueryCall(1, VISIBLE_TENANTS_SQL));

        assertThat(response.statusCode()).isEqualTo(403);
        assertThat(response.body()).contains("no_tenant");
    }

    @Test
    void decodesTenantHeaderAsUtf8AndRejectsDuplicates() throws IOException {
        HttpTestClient multiTenantClient = createClient(List.of("acme", "müller"), "müller");

        assertThat(HttpTestClient.readStatus(
                        multiTenantClient.postRaw(JsonRpcMessages.buildQueryCall(1, VISIBLE_TENANTS_SQL))))
                .isEqualTo(200);
        assertThat(HttpTestClient.readStatus(multiTenantClient
                        .withHeader("x-tenant", "acme")
                        .postRaw(JsonRpcMessages.buildQueryCall(1, VISIBLE_TENANTS_SQL))))
                .isEqualTo(403);
    }

    @Test
    void resolvesClaimNameContainingDots() {
        var resolver =
                new TenantResolver(Settings.of(TenantFixture.createSettings(ISSUER.url, TENANT_CLAIM, auditDirectory)));

        assertThat(resolver.extractTenants(Map.of(TENANT_CLAIM, "acme"))).containsExactly("acme");
    }

    @Test
    void requiresTenantHeaderForMultipleTenants() {
        var resolverWithoutHeader =
                new TenantResolver(Settings.of(TenantFixture.createSettings(ISSUER.url, TENANT_CLAIM, auditDirectory)));
        List<String> tenants = List.of("acme", "globex");

        assertThatThrownBy(() -> resolverWithoutHeader.selectTenant(
                        tenants, HttpFields.build().add("X-Tenant", "acme")))
                .hasMessageContaining("TENANT_HEADER must be set");
        assertThat(createClient(tenants, null)
                        .post(JsonRpcMessages.buildQueryCall(1, VISIBLE_TENANTS_SQL))
                        .body())
                .contains("Choose one in X-Tenant");
    }

    @Test
    void rejectsSessionReuseByAnotherTenant() {
        HttpTestClient acme = createClient(List.of("acme", "globex"), "acme");
        HttpTestClient globex = acme.withHeader("X-Tenant", "globex");
        String query = JsonRpcMessages.buildQueryCall(1, VISIBLE_TENANTS_SQL);

        assertThat(acme.openSession()
                        .withHeader("X-Tenant", "globex")
                        .post(query)
                        .statusCode())
                .isEqualTo(404);
        try (HttpTestClient.EventStream events = acme.openSse()) {
            assertThat(globex.post(events.endpoint, query).statusCode()).isEqualTo(404);
            acme.post(events.endpoint, query);
            assertThat(JsonRpcMessages.getFirstValue(JsonRpcMessages.parseJson(events.readEventData())))
                    .isEqualTo("acme");
        }
    }

    @Test
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void authenticatesOfficialClientWithRealIssuer(@TempDir Path directory) throws Exception {
        Path stderrFile = Files.createFile(directory.resolve("errors"));
        Process node = NodeRunner.createProcessBuilder(".ci/clients/sign-in.mjs")
                .redirectError(stderrFile.toFile())
                .start();
        Path signInAuditDirectory = directory.resolve("audit");
        try (BufferedReader scriptOutput = node.inputReader(UTF_8);
                var scriptInput = new PrintWriter(node.outputWriter(UTF_8), true)) {
            String issuer = readJsonLine(scriptOutput, stderrFile).asString();
            for (String tenant : List.of("acme", "globex")) {
                int port = ServerProcesses.findFreePort();
                String url = "http://127.0.0.1:" + port + "/mcp";
                var settings = TestServers.mergeSettings(
                        TenantFixture.createSettings(issuer, "org.id", signInAuditDirectory), "OAUTH_AUDIENCE", url);
                JsonNode signInResult;
                try (var _ = new HttpServer(Settings.of(settings), new ListenOptions("127.0.0.1", port, false))) {
                    String revision = tenant.equals("acme") ? "legacy" : "modern";
                    Object calls = List.of(JsonRpcMessages.buildCallParams("query", VISIBLE_TENANTS_SQL));
                    scriptInput.println(ToolClient.JSON.writeValueAsString(
                            Map.of("url", url, "user", "ann@" + tenant, "revision", revision, "calls", calls)));
                    signInResult = readJsonLine(scriptOutput, stderrFile);
                }

                assertThat(signInResult.get("signIns").asInt()).isEqualTo(1);
                assertThat(JsonRpcMessages.getFirstValue(signInResult.at("/responses/0")))
                        .isEqualTo(tenant);
                assertThat(readAllFiles(signInAuditDirectory))
                        .contains("ann@" + tenant, "sign-in")
                        .doesNotContain(signInResult.get("token").asString().split("\\.", -1));
            }
        } finally {
            node.destroy();
        }
    }

    private static JsonNode readJsonLine(BufferedReader scriptOutput, Path stderrFile) throws IOException {
        String line = scriptOutput.readLine();
        assertThat(line).as(Files.readString(stderrFile)).isNotNull();
        return JsonRpcMessages.parseJson(line);
    }

    private static String readAllFiles(Path directory) throws IOException {
        var text = new StringBuilder();
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                text.append(Files.readString(file));
            }
        }
        return text.toString();
    }
}
