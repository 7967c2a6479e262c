package dev.postern.mcp.stdio;

import static dev.postern.mcp.JsonRpcMessages.awaitSleepingStatements;
import static dev.postern.mcp.JsonRpcMessages.buildQueryCall;
import static dev.postern.mcp.JsonRpcMessages.buildRequest;
import static dev.postern.mcp.JsonRpcMessages.getFirstValue;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.mcp.DatabaseRouter;
import dev.postern.mcp.JsonRpcMessage;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ProcessRunner;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StdioServerTest {
    private static final TestDatabase DATABASE = TestDatabase.create("CREATE TABLE log (at serial, n int)");
    private static final Map<String, String> READ_ONLY_SETTINGS = Map.of("DATABASE_URL", DATABASE.getUrl());
    private static final Map<String, String> WRITE_SETTINGS =
            Map.of("DATABASE_URL", DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");
    private static final String PING = buildRequest("ping", "ping", null);

    private static List<JsonNode> runServer(Map<String, String> settings, InputStream in) {
        var out = new ByteArrayOutputStream();
        try (ApplicationRuntime runtime = ApplicationRuntime.open(Settings.of(settings), TransportKind.STDIO)) {
            StdioServer.serve(runtime, in, out);
        }
        return out.toString(UTF_8).lines().map(JsonRpcMessages::parseJson).toList();
    }

    private static List<JsonNode> runServer(Map<String, String> settings, String... lines) {
        return runServer(
                settings, new ByteArrayInputStream(String.join("\n", lines).getBytes(UTF_8)));
    }

    @ParameterizedTest
    @CsvSource({
        "2024-11-05,2024-11-05",
        "2025-03-26,2025-03-26",
        "2025-06-18,2025-06-18",
        "2025-11-25,2025-11-25",
        "2026-07-28,2025-11-25",
        "1999-01-01,2025-11-25"
    })
    void negotiatesRequestedOrLatestLegacyRevision(String requestedRevision, String expectedRevision) {
        List<JsonNode> responses = runServer(
                Map.of(), JsonRpcMessages.buildInitialize(requestedRevision), buildRequest(1, "tools/list", null));

        assertThat(responses.get(0).at("/result/protocolVersion").asString()).isEqualTo(expectedRevision);
        assertThat(responses.get(0).at("/result/serverInfo/name").asString()).isEqualTo("postern");
        assertThat(responses.get(0).at("/result/capabilities").has("tools")).isTrue();
        assertThat(responses.get(1).at("/result/tools/0/name").asString()).isEqualTo("query");
        assertThat(responses.get(1).get("result").has("resultType")).isFalse();
    }

    @Test
    void servesLegacyAndStatelessRevisionsInOneProcess() {
        List<JsonNode> responses = runServer(
                READ_ONLY_SETTINGS,
                buildRequest(1, "server/discover", JsonRpcMessages.withStatelessMeta(Map.of())),
                JsonRpcMessages.buildInitialize("2025-11-25"),
                buildRequest(2, "tools/list", JsonRpcMessages.withStatelessMeta(Map.of())),
                buildRequest(3, "ping", JsonRpcMessages.withStatelessMeta(Map.of())),
                buildRequest(4, "server/discover", JsonRpcMessages.withStatelessMeta(Map.of()))
                        .replace(JsonRpcMessages.STATELESS_REVISION, "1999-01-01"),
                buildRequest(
                        "5",
                        "tools/call",
                        JsonRpcMessages.withStatelessMeta(
                                JsonRpcMessages.buildCallParams("query", "SELECT 'é😀' AS v"))));

        assertThat(responses.get(0).at("/result/supportedVersions/0").asString())
                .isEqualTo(JsonRpcMessages.STATELESS_REVISION);
        assertThat(responses.get(2).at("/result/cacheScope").asString()).isEqualTo("private");
        assertThat(responses.get(3).at("/error/code").asInt()).isEqualTo(-32601);
        assertThat(responses.get(4).at("/error/code").asInt()).isEqualTo(-32022);
        assertThat(responses.get(4).at("/error/data/requested").asString()).isEqualTo("1999-01-01");
        assertThat(responses.get(5).get("id").isString()).isTrue();
        assertThat(responses.get(5).at("/result/resultType").asString()).isEqualTo("complete");
        assertThat(getFirstValue(responses.get(5))).isEqualTo("é😀");
    }

    @Test
    void resolvesDatabaseFromResourceUri() {
        var settings =
                Settings.of(Map.of("DATABASE_URL", DATABASE.getUrl(), "POSTERN_DATABASE_SLOW", DATABASE.getUrl()));
        try (var runtime = ApplicationRuntime.open(settings, TransportKind.STDIO)) {
            assertThat(new DatabaseRouter(runtime.getApplication())
                            .resolveDatabase(new JsonRpcMessage.Request(
                                    1, "resources/read", Map.of("uri", "postern://sl%6Fw/public/t"))))
                    .isEqualTo("slow");
        }
    }

    @Test
    void rejectsNulCharacterAsInvalidParams() {
        Map<String, ?> params = Map.of(
                "ref", Map.of("type", "ref/resource", "uri", "postern://{database}/{schema}/{table}"),
                "argument", Map.of("name", "table", "value", ""),
                "context", Map.of("arguments", Map.of("schema", "a\0b")));
        assertThat(runServer(READ_ONLY_SETTINGS, buildRequest(1, "completion/complete", params))
                        .getFirst()
                        .at("/error/code")
                        .asInt())
                .isEqualTo(-32602);
    }

    @Test
    void usesRevisionSpecificCodeForMissingResource() {
        Map<String, String> missingResource = Map.of("uri", "postern://default/public/absent");

        for (Map<String, ?> params : List.of(missingResource, JsonRpcMessages.withStatelessMeta(missingResource))) {
            JsonNode error = runServer(READ_ONLY_SETTINGS, buildRequest(1, "resources/read", params))
                    .getFirst()
                    .get("error");
            assertThat(error.get("code").asInt()).isEqualTo(params.containsKey("_meta") ? -32602 : -32002);
            assertThat(error.at("/data/uri").asString()).isEqualTo(missingResource.get("uri"));
        }
    }

    @Test
    void disablesResourcesWhenDescribeTableIsDisabled() {
        List<JsonNode> responses = runServer(
                Map.of("POSTERN_TOOLS", "query"),
                JsonRpcMessages.buildInitialize("2025-11-25"),
                buildRequest(1, "server/discover", JsonRpcMessages.withStatelessMeta(Map.of())),
                buildRequest(2, "resources/list", null));

        assertThat(responses.subList(0, 2))
                .allMatch(response ->
                        response.at("/result/capabilities").toString().equals("{\"tools\":{},\"prompts\":{}}"));
        assertThat(responses.get(2).at("/error/code").asInt()).isEqualTo(-32601);
    }

    static Stream<Arguments> createInvalidLines() {
        String prefix = "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"tools/call\",\"params\":";
        return Stream.of(
                arguments("not JSON", "hello", -32700, ""),
                arguments("truncated", prefix, -32700, "7"),
                arguments("truncated in a string", prefix + "\"abc", -32700, "7"),
                arguments("truncated in an array", "[1,", -32700, ""),
                arguments("two messages", PING + PING, -32700, ""),
                arguments("not UTF-8", prefix + "\"\u00ff\"}", -32700, "7"),
                arguments("NUL bytes", "\0\0\0\0\0", -32700, ""),
                arguments("duplicate key", prefix + "{\"name\":\"query\",\"name\":\"execute\"}}", -32700, "7"),
                arguments("exponent overflow", prefix + "1e99999999999}", -32700, "7"),
                arguments("scalar", "null", -32600, ""),
                arguments("no version", "{\"id\":7,\"method\":\"ping\"}", -32600, "7"),
                arguments("no method", "{\"jsonrpc\":\"2.0\",\"id\":7}", -32600, "7"),
                arguments("null id", "{\"jsonrpc\":\"2.0\",\"id\":null,\"method\":\"ping\"}", -32600, ""),
                arguments("batch in unsupported revision", "[" + PING + "]", -32600, ""),
                arguments("too deep", prefix + "[".repeat(100_000), -32600, "7"),
                arguments("too many values", prefix + "[" + "{},".repeat(300_000) + "1]}", -32600, "7"),
                arguments("too many digits", prefix + "9".repeat(200_000) + "}", -32600, "7"),
                arguments("too long", prefix + '"' + "x".repeat(JsonRpcMessage.MAX_BYTES) + "\"}", -32600, "7"),
                arguments("unknown method", buildRequest(7, "a\ud800", null).replace("\ud800", "\\ud800"), -32601, "7"),
                arguments("no params", buildRequest(7, "tools/call", null), -32602, "7"),
                arguments("arguments as array", prefix + "{\"name\":\"query\",\"arguments\":[]}}", -32602, "7"),
                arguments("initialize without params", buildRequest(7, "initialize", null), -32602, "7"),
                arguments(
                        "unknown tool in stateless revision",
                        buildRequest(7, "tools/call", JsonRpcMessages.withStatelessMeta(Map.of("name", "x"))),
                        -32602,
                        "7"),
                arguments("unknown prompt", buildRequest(7, "prompts/get", Map.of("name", "x")), -32602, "7"),
                arguments("unexpected cursor", buildRequest(7, "tools/list", Map.of("cursor", "x")), -32602, "7"));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("createInvalidLines")
    void returnsErrorAndContinuesAfterInvalidLine(String name, String line, int expectedCode, String expectedId) {
        byte[] input = (line + "\n" + PING + "\n").getBytes(ISO_8859_1);
        List<JsonNode> responses = runServer(Map.of(), new ByteArrayInputStream(input));

        assertThat(responses).as(name).hasSize(2).anyMatch(response -> response.has("result"));
        JsonNode error = responses.stream()
                .filter(response -> response.has("error"))
                .findAny()
                .orElseThrow();
        assertThat(error.at("/error/code").asInt()).as("%s", error).isEqualTo(expectedCode);
        assertThat(error.has("id") ? error.get("id").toString() : "").isEqualTo(expectedId);
    }

    @Test
    void ignoresBlankLinesNotificationsAndResponses() {
        String notification = buildRequest(null, "notifications/unknown", null);
        String clientResponse = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}";

        assertThat(runServer(
                        Map.of(),
                        "\uFEFF" + PING + "\r",
                        "",
                        " \r",
                        notification,
                        JsonRpcMessages.buildCancelNotification(9),
                        clientResponse,
                        PING))
                .extracting(response -> response.get("result").toString())
                .containsExactly("{}", "{}");
    }

    @Test
    void acceptsLineOfMaxLength() {
        String line = PING + " ".repeat(JsonRpcMessage.MAX_BYTES - PING.length());

        assertThat(runServer(Map.of(), line, line + " ", PING))
                .extracting(response -> response.has("result"))
                .containsExactly(true, false, true);
    }

    @ParameterizedTest
    @ValueSource(strings = {"9007199254740993", "123456789012345678901234567890", "0.10000000000000000000000001"})
    void preservesNumberPrecision(String number) {
        Map<String, ?> arguments = Map.of("sql", "SELECT $1::numeric AS v", "params", List.of("N"));
        String line = buildRequest(1, "tools/call", Map.of("name", "query", "arguments", arguments));

        assertThat(getFirstValue(runServer(READ_ONLY_SETTINGS, line.replace("\"N\"", number))
                        .getFirst()))
                .isEqualTo(number);
    }

    @Test
    void preservesLongStringParameter() {
        String text = "aé€😀\"\\\n\u0001".repeat(20_000);
        Map<String, ?> arguments = Map.of("sql", "SELECT md5($1) AS v", "params", List.of(text));
        String line = buildRequest(1, "tools/call", Map.of("name", "query", "arguments", arguments));

        assertThat(getFirstValue(runServer(READ_ONLY_SETTINGS, line).getFirst()))
                .isEqualTo(DATABASE.queryValue("SELECT md5(repeat(E'aé€😀\"\\\\\\n\\001', 20000))"));
    }

    @Test
    void staysUnder200MegabytesForMaxLengthLines() throws IOException {
        assumeTrue(Files.exists(Path.of("/proc/self/status")));
        byte[] line = (buildQueryCall(1, "€" + "x".repeat(JsonRpcMessage.MAX_BYTES - 200)) + "\n").getBytes(UTF_8);
        Process server = ProcessRunner.createProcessBuilder(READ_ONLY_SETTINGS, List.of(ProcessRunner.POSTERN))
                .start();
        try (var in = server.getOutputStream()) {
            for (int i = 0; i < 6; i++) {
                in.write(line);
            }
            in.flush();
            assertThat(server.inputReader(UTF_8).lines().limit(6))
                    .hasSize(6)
                    .allMatch(response -> response.contains("SQL_MAX_LEN"));

            String status = Files.readString(Path.of("/proc/" + server.pid() + "/status"));
            assertThat(Integer.parseInt(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1")))
                    .isLessThan(200 << 10);
        }
    }

    @Test
    void returnsOneResponseArrayForBatch() {
        String batch = "["
                + String.join(
                        ",", buildQueryCall(1, "SELECT 5 AS v"), JsonRpcMessages.buildCancelNotification(9), "3", PING)
                + "]";
        JsonNode responses = runServer(READ_ONLY_SETTINGS, JsonRpcMessages.buildInitialize("2025-03-26"), batch)
                .get(1);

        assertThat(responses).hasSize(3);
        assertThat(getFirstValue(responses.get(0))).isEqualTo("5");
        assertThat(responses.at("/1/error/code").asInt()).isEqualTo(-32600);
    }

    @Test
    void completesInFlightCallsAtEndOfInput() {
        String[] lines = IntStream.range(0, 1500)
                .mapToObj(n -> buildQueryCall(n, "SELECT " + n + " AS v"))
                .toArray(String[]::new);

        assertThat(runServer(READ_ONLY_SETTINGS, lines))
                .hasSize(lines.length)
                .allMatch(response ->
                        getFirstValue(response).equals(response.get("id").toString()));
    }

    @Test
    void runsWritesInArrivalOrder() {
        var lines = new ArrayList<>(List.of(buildQueryCall(0, "INSERT INTO log (n) SELECT 0 FROM pg_sleep(0.2)")));
        IntStream.range(1, 40).forEach(n -> lines.add(buildQueryCall(n, "INSERT INTO log (n) VALUES (" + n + ")")));
        runServer(WRITE_SETTINGS, lines.toArray(String[]::new));

        assertThat(DATABASE.queryColumn("SELECT n FROM log ORDER BY at"))
                .isEqualTo(IntStream.range(0, 40).mapToObj(String::valueOf).toList());
    }

    @Test
    void runsWriteWhileAnotherDatabaseIsBlocked() throws IOException {
        Pipe pipe = Pipe.open();
        TestDatabase otherDatabase = TestDatabase.create("CREATE TABLE log (n int)");
        var settings = new HashMap<>(WRITE_SETTINGS);
        settings.put("POSTERN_DATABASE_OTHER", otherDatabase.getUrl());
        var responses =
                CompletableFuture.supplyAsync(() -> runServer(settings, Channels.newInputStream(pipe.source())));
        try (var in = pipe.sink()) {
            Map<String, String> insert = Map.of("sql", "INSERT INTO log VALUES (1)", "database", "other");
            in.write(UTF_8.encode(buildQueryCall(1, "SELECT pg_sleep(300)") + "\n"));
            in.write(
                    UTF_8.encode(buildRequest(2, "tools/call", Map.of("name", "execute", "arguments", insert)) + "\n"));
            Polling.waitUntilAsserted(() ->
                    assertThat(otherDatabase.queryColumn("SELECT n FROM log")).containsExactly("1"));
            awaitSleepingStatements(DATABASE, 1);
            in.write(UTF_8.encode(JsonRpcMessages.buildCancelNotification(1)));
        }
        assertThat(responses.join())
                .extracting(response -> response.get("id").asInt())
                .containsExactly(2);
    }

    @ParameterizedTest
    @CsvSource({"false,3", "true,1"})
    void cancelsRunningAndQueuedCallsWithoutResponse(boolean allowWrite, int concurrentCallCount) throws IOException {
        Pipe pipe = Pipe.open();
        var responses = CompletableFuture.supplyAsync(() ->
                runServer(allowWrite ? WRITE_SETTINGS : READ_ONLY_SETTINGS, Channels.newInputStream(pipe.source())));
        try (var in = pipe.sink()) {
            for (int id = 1; id <= 3; id++) {
                in.write(UTF_8.encode(buildQueryCall(id, "SELECT pg_sleep(300)") + "\n"));
            }
            awaitSleepingStatements(DATABASE, concurrentCallCount);
            in.write(UTF_8.encode(String.join(
                    "\n",
                    PING,
                    JsonRpcMessages.buildCancelNotification(3),
                    JsonRpcMessages.buildCancelNotification(2),
                    JsonRpcMessages.buildCancelNotification(1),
                    "")));
            awaitSleepingStatements(DATABASE, 0);
            in.write(UTF_8.encode(buildQueryCall(4, "SELECT 4 AS v")));
        }

        assertThat(responses.join())
                .extracting(response -> response.get("id").asString())
                .containsExactly("ping", "4");
        assertThat(getFirstValue(responses.join().getLast())).isEqualTo("4");
    }
}
