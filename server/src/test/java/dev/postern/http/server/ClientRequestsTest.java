package dev.postern.http.server;

import static dev.postern.http.server.HttpTestClient.parseJsonBody;
import static dev.postern.mcp.JsonRpcMessages.buildRequest;
import static dev.postern.mcp.JsonRpcMessages.parseJson;
import static dev.postern.mcp.JsonRpcMessages.parseToolResult;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.config.Settings;
import dev.postern.http.ListenOptions;
import dev.postern.mcp.InputTestTools;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.NodeRunner;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.FakeOAuthIssuer;
import dev.postern.testkit.Polling;
import dev.postern.util.json.JsonWriter;
import java.net.http.HttpClient;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Requests from the server to the client, and {@code input_required} results, on every transport. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ClientRequestsTest {
    private static final TestDatabase DATABASE = TestDatabase.create("SELECT 1");
    private static final Map<String, Object> ELICITATION = Map.of("elicitation", Map.of());
    private static final Map<String, Object> ACCEPT = Map.of("action", "accept");
    private static final Map<String, Object> ARGUMENTS = Map.of("message", "Delete?");
    private static final HttpClient HTTP_CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    @AutoClose
    private static final FakeOAuthIssuer ISSUER = new FakeOAuthIssuer();

    @AutoClose
    private static final HttpServer SERVER = startServer();

    /** A call whose response is an event stream. */
    private record StreamedCall(Stream<String> lines, Iterator<String> events) implements AutoCloseable {
        static StreamedCall start(HttpTestClient session, String call) {
            HttpResponse<Stream<String>> response = HTTP_CLIENT
                    .sendAsync(
                            session.buildRequest("/mcp")
                                    .POST(BodyPublishers.ofString(call))
                                    .build(),
                            BodyHandlers.ofLines())
                    .join();
            assertThat(HttpTestClient.getHeader(response, "Content-Type")).isEqualTo("text/event-stream");
            return new StreamedCall(
                    response.body(),
                    response.body().filter(line -> line.startsWith("data: ")).iterator());
        }

        JsonNode readMessage() {
            return parseJson(events.next().substring("data: ".length()));
        }

        @Override
        public void close() {
            lines.close();
        }
    }

    private static HttpServer startServer(String... overrides) {
        Map<String, String> settings = TestServers.mergeSettings(ISSUER.createSettings(DATABASE.getUrl()), overrides);
        return new HttpServer(
                Settings.of(settings), new ListenOptions("127.0.0.1", 0, false), List.of(new InputTestTools()));
    }

    private static HttpTestClient createClient(HttpServer server, String subject) {
        return new HttpTestClient(server.getUrl()).withToken(ISSUER.issueToken("sub", subject));
    }

    private static String buildInitialize(Map<String, ?> capabilities) {
        return buildRequest(0, "initialize", Map.of("protocolVersion", "2025-11-25", "capabilities", capabilities));
    }

    private static HttpTestClient openSession(HttpTestClient client, Map<String, ?> capabilities) {
        return client.withHeader(
                SessionIdCodec.HEADER,
                HttpTestClient.getHeader(client.post(buildInitialize(capabilities)), SessionIdCodec.HEADER));
    }

    private static HttpTestClient openSession() {
        return openSession(createClient(SERVER, "alice"), ELICITATION);
    }

    private static String buildCall(String tool, Map<String, ?> arguments) {
        return buildRequest(1, "tools/call", Map.of("name", tool, "arguments", arguments));
    }

    private static String buildResponse(JsonNode request, String key, Object value) {
        return JsonWriter.serialize(
                Map.of("jsonrpc", "2.0", "id", request.get("id").asString(), key, value));
    }

    private static List<String> buildStdioCommand() {
        var command = new ArrayList<>(JsonRpcMessages.buildPosternCommand());
        command.set(command.size() - 1, InputTestTools.class.getName());
        return command;
    }

    private static HttpResponse<String> postStatelessCall(
            HttpTestClient client, String tool, Map<String, ?> capabilities, Map<String, ?> extraParams) {
        var params = new HashMap<String, Object>(Map.of("name", tool, "arguments", ARGUMENTS));
        params.put(
                "_meta",
                Map.of(
                        "io.modelcontextprotocol/protocolVersion",
                        JsonRpcMessages.STATELESS_REVISION,
                        "io.modelcontextprotocol/clientCapabilities",
                        capabilities));
        params.putAll(extraParams);
        return client.withStatelessHeaders("tools/call", tool).post(buildRequest(1, "tools/call", params));
    }

    /** The params that repeat a call of {@code require_input} with a response. */
    private static Map<String, Object> obtainRetryParams(HttpTestClient client) {
        JsonNode result = parseJsonBody(postStatelessCall(client, "require_input", ELICITATION, Map.of()))
                .get("result");
        assertThat(result.get("resultType").asString()).isEqualTo("input_required");
        return new HashMap<>(Map.of(
                "requestState", result.get("requestState").asString(), "inputResponses", Map.of("approve", ACCEPT)));
    }

    private static void assertResponseIsMissing(JsonNode callResponse) {
        assertThat(parseToolResult(callResponse).toString()).isEqualTo("{\"response\":null}");
    }

    private static void assertAccepted(JsonNode callResponse) {
        assertThat(parseToolResult(callResponse).at("/response/action").asString())
                .isEqualTo("accept");
    }

    private static void assertStateIsRejected(HttpResponse<String> response) {
        assertThat(parseJson(response.body()).at("/error/message").asString())
                .isEqualTo("Invalid or expired requestState");
    }

    @ParameterizedTest
    @CsvSource({"stdio,legacy", "stdio,auto", "http,legacy", "http,auto", "sse,legacy"})
    void obtainsInputFromOfficialClient(String transport, String mode) {
        Map<String, Object> scriptInput = Map.of(
                "transport", transport,
                "revision", mode,
                "tools", List.of("require_input", "send_request"),
                "command", buildStdioCommand(),
                "url", SERVER.getUrl(),
                "token", ISSUER.issueToken());

        JsonNode output =
                parseJson(NodeRunner.runScript(JsonWriter.serialize(scriptInput), ".ci/clients/input-requests.mjs")
                        .requireSuccess());

        boolean isLegacy = mode.equals("legacy");
        assertThat(output.get("errors")).isEmpty();
        assertThat(output.get("revision").asString()).isEqualTo(isLegacy ? "2025-11-25" : "2026-07-28");
        assertThat(output.at("/prompts/0").asString()).isEqualTo("Run require_input?");
        assertThat(output.get("prompts")).hasSize(isLegacy ? 2 : 1);
        assertThat(output.at("/results/0/response/content/yes").asBoolean()).isTrue();
        assertThat(output.at("/results/0/state").asString()).isEqualTo(InputTestTools.STATE);
        assertThat(output.at("/results/1/response").has("action")).isEqualTo(isLegacy);
    }

    @Test
    void ignoresResponseFromOtherSessionOrCaller() {
        HttpTestClient session = openSession();
        try (var call = StreamedCall.start(session, buildCall("require_input", ARGUMENTS))) {
            JsonNode request = call.readMessage();
            String decline = buildResponse(request, "result", Map.of("action", "decline"));

            assertThat(openSession().post(decline).statusCode()).isEqualTo(202);
            assertThat(createClient(SERVER, "alice").post(decline).statusCode()).isEqualTo(202);
            assertThat(session.withToken(ISSUER.issueToken("sub", "bob"))
                            .post(decline)
                            .statusCode())
                    .isEqualTo(404);
            assertThat(session.post(buildResponse(request, "result", ACCEPT)).statusCode())
                    .isEqualTo(202);

            assertAccepted(call.readMessage());
            assertThat(call.events()).isExhausted();
        }
    }

    @Test
    void ignoresResponseFromOtherSseSession() {
        HttpTestClient client = createClient(SERVER, "alice");
        try (var stream = client.openSse();
                var otherStream = client.openSse()) {
            client.post(stream.endpoint, buildCall("send_request", ARGUMENTS));
            JsonNode request = parseJson(stream.readEventData());

            client.post(otherStream.endpoint, buildResponse(request, "result", Map.of("action", "decline")));
            client.post(stream.endpoint, buildResponse(request, "result", ACCEPT));

            assertAccepted(parseJson(stream.readEventData()));
        }
    }

    @Test
    void cancelsRequestAfterTimeout() {
        try (var call =
                StreamedCall.start(openSession(), buildCall("send_request", Map.of("message", "?", "timeoutMs", 1)))) {
            JsonNode request = call.readMessage();

            assertThat(call.readMessage().at("/params/requestId")).isEqualTo(request.get("id"));
            assertResponseIsMissing(call.readMessage());
        }
    }

    @Test
    void cancelsRequestWhenClientCancelsCall() {
        HttpTestClient session = openSession();
        try (var call = StreamedCall.start(session, buildCall("require_input", ARGUMENTS))) {
            JsonNode request = call.readMessage();

            session.post(JsonRpcMessages.buildCancelNotification(1));

            assertThat(call.readMessage().at("/params/requestId")).isEqualTo(request.get("id"));
            assertThat(call.events()).isExhausted();
        }
    }

    @Test
    void repeatsCallWithoutCapabilitiesAfterErrorResponse() {
        HttpTestClient session = openSession();
        try (var call = StreamedCall.start(session, buildCall("require_input", ARGUMENTS))) {
            session.post(buildResponse(call.readMessage(), "error", Map.of("code", -32601, "message", "No.")));

            assertResponseIsMissing(call.readMessage());
        }
    }

    @Test
    void sendsNoRequestToClientThatCannotReceiveIt() {
        String call = buildCall("require_input", ARGUMENTS);
        HttpTestClient client = createClient(SERVER, "alice");
        HttpTestClient urlOnlySession = openSession(client, Map.of("elicitation", Map.of("url", Map.of())));

        assertResponseIsMissing(parseJsonBody(urlOnlySession.post(call)));
        assertResponseIsMissing(parseJsonBody(
                openSession().withHeader("Accept", "application/json").post(call)));
        assertThat(parseJsonBody(openSession(client, Map.of()).post(buildCall("always_require_input", ARGUMENTS)))
                        .at("/error/message")
                        .asString())
                .contains("requires input");
    }

    @Test
    void servesSessionOfOtherReplicaWithoutCapabilities() {
        try (HttpServer replica = startServer()) {
            var session = new HttpTestClient(replica.getUrl(), openSession().headers());

            assertResponseIsMissing(parseJsonBody(session.post(buildCall("require_input", ARGUMENTS))));
        }
    }

    @Test
    void releasesConnectionPermitWhileWaiting() {
        try (HttpServer server = startServer("PG_POOL_SIZE", "1")) {
            HttpTestClient session = openSession(createClient(server, "alice"), ELICITATION);
            try (var call = StreamedCall.start(session, buildCall("require_input", ARGUMENTS))) {
                JsonNode request = call.readMessage();

                assertThat(session.queryValue("SELECT 'free' AS v")).isEqualTo("free");

                session.post(buildResponse(request, "result", ACCEPT));
                assertAccepted(call.readMessage());
            }
        }
    }

    @Test
    void cancelsWaitingCallWhenClientDisconnects() {
        try (HttpServer server = startServer()) {
            HttpTestClient session = openSession(createClient(server, "alice"), ELICITATION);
            try (var call = StreamedCall.start(session, buildCall("require_input", ARGUMENTS))) {
                assertThat(call.readMessage().get("method").asString()).isEqualTo("elicitation/create");
            }

            Polling.waitUntilAsserted(() -> assertThat(session.get("/metrics").body())
                    .contains("postern_calls_seconds_count{outcome=\"cancelled\",tool=\"require_input\"} 1"));
        }
    }

    @Test
    void endsWaitAtShutdown() {
        HttpServer server = startServer();
        try (var call = StreamedCall.start(
                openSession(createClient(server, "alice"), ELICITATION), buildCall("require_input", ARGUMENTS))) {
            JsonNode request = call.readMessage();

            server.close(Duration.ofMinutes(10));

            assertThat(call.readMessage().at("/params/requestId")).isEqualTo(request.get("id"));
            assertResponseIsMissing(call.readMessage());
        }
    }

    @Test
    void endsWaitAtEndOfStandardInput() throws Exception {
        Process process = new ProcessBuilder(buildStdioCommand())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try (var output = process.inputReader(UTF_8)) {
            try (var input = process.outputWriter(UTF_8)) {
                input.append(buildInitialize(ELICITATION) + "\n" + buildCall("require_input", ARGUMENTS) + "\n")
                        .flush();
                assertThat(output.readLine()).contains("serverInfo");
                assertThat(output.readLine()).contains("elicitation/create");
            }

            assertResponseIsMissing(parseJson(output.lines().toList().getLast()));
            assertThat(process.waitFor()).isZero();
        } finally {
            process.destroyForcibly();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"subject", "tool", "arguments", "signature"})
    void rejectsRequestStateAfterChange(String changedPart) {
        Map<String, Object> params = obtainRetryParams(createClient(SERVER, "alice"));
        assertAccepted(
                parseJsonBody(postStatelessCall(createClient(SERVER, "alice"), "require_input", ELICITATION, params)));
        if (changedPart.equals("arguments")) {
            params.put("arguments", Map.of("message", "Drop?"));
        } else if (changedPart.equals("signature")) {
            params.put("requestState", "x" + params.get("requestState"));
        }

        assertStateIsRejected(postStatelessCall(
                createClient(SERVER, changedPart.equals("subject") ? "bob" : "alice"),
                changedPart.equals("tool") ? "send_request" : "require_input",
                ELICITATION,
                params));
    }

    @Test
    void ignoresInputResponsesWithoutRequestState() {
        JsonNode response = parseJsonBody(postStatelessCall(
                createClient(SERVER, "alice"),
                "require_input",
                ELICITATION,
                Map.of("inputResponses", Map.of("approve", ACCEPT))));

        assertThat(response.at("/result/resultType").asString()).isEqualTo("input_required");
    }

    @Test
    void acceptsRequestStateOnReplicaWithSameAuditKey(@TempDir Path auditDirectory) {
        String[] overrides = {"AUDIT_LOG", auditDirectory.toString(), "AUDIT_KEY", "a-key-for-these-tests"};
        try (HttpServer server = startServer(overrides);
                HttpServer replica = startServer(overrides)) {
            Map<String, Object> params = obtainRetryParams(createClient(server, "alice"));

            assertAccepted(parseJsonBody(
                    postStatelessCall(createClient(replica, "alice"), "require_input", ELICITATION, params)));
            assertStateIsRejected(
                    postStatelessCall(createClient(SERVER, "alice"), "require_input", ELICITATION, params));
        }
    }

    @Test
    void reportsMissingCapabilityToStatelessClient() {
        HttpResponse<String> response =
                postStatelessCall(createClient(SERVER, "alice"), "always_require_input", Map.of(), Map.of());

        assertThat(response.statusCode()).isEqualTo(400);
        assertThat(parseJson(response.body()).at("/error/code").asInt()).isEqualTo(-32021);
        assertThat(parseJson(response.body())
                        .at("/error/data/requiredCapabilities")
                        .has("elicitation"))
                .isTrue();
    }

    @Test
    void passesScopesAndClaimsToTool() {
        long expiry = FakeOAuthIssuer.getEpochSecondsFromNow(60);
        String token = ISSUER.issueToken("scope", "db:read reports", "exp", expiry, "org", Map.of("id", 7));

        JsonNode identity = parseToolResult(parseJsonBody(
                new HttpTestClient(SERVER.getUrl()).withToken(token).post(buildCall("get_identity", ARGUMENTS))));

        assertThat(identity.get("scopes"))
                .extracting(JsonNode::asString)
                .containsExactlyInAnyOrder("db:read", "reports");
        assertThat(identity.at("/claims/org/id").asInt()).isEqualTo(7);
        assertThat(identity.at("/claims/exp").asLong()).isEqualTo(expiry);
    }
}
