package dev.postern.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testkit.Polling;
import dev.postern.util.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Builds JSON-RPC requests and parses responses for the transport tests. */
public final class JsonRpcMessages {
    public static final String STATELESS_REVISION = "2026-07-28";

    private static final JsonMapper JSON = new JsonMapper();

    private JsonRpcMessages() {}

    public static JsonNode parseJson(String json) {
        return JSON.readTree(json);
    }

    public static String buildRequest(Object id, String method, Map<String, ?> params) {
        return JSON.writeValueAsString(new JsonObject()
                .put("jsonrpc", "2.0")
                .putIfNotNull("id", id)
                .put("method", method)
                .putIfNotNull("params", params)
                .asMap());
    }

    public static String buildInitialize(String revision) {
        Map<String, String> client = Map.of("name", "test client", "version", "1");
        return buildRequest(
                0, "initialize", Map.of("protocolVersion", revision, "capabilities", Map.of(), "clientInfo", client));
    }

    public static String buildQueryCall(Object id, String sql) {
        return buildRequest(id, "tools/call", buildCallParams("query", sql));
    }

    /** Returns a {@code query} call with its line terminator, as input for the stdio transport. */
    public static String buildQueryLine(int id, String sql) {
        return buildQueryCall(id, sql) + "\n";
    }

    public static Map<String, Object> buildCallParams(String tool, String sql) {
        return Map.of("name", tool, "arguments", Map.of("sql", sql));
    }

    public static String buildCancelNotification(Object id) {
        return buildRequest(null, "notifications/cancelled", Map.of("requestId", id));
    }

    /** Returns a copy of {@code params} with the {@code _meta} that the stateless revision requires. */
    public static Map<String, Object> withStatelessMeta(Map<String, ?> params) {
        var paramsWithMeta = new HashMap<String, Object>(params);
        String prefix = "io.modelcontextprotocol/";
        paramsWithMeta.put(
                "_meta",
                Map.of(prefix + "protocolVersion", STATELESS_REVISION, prefix + "clientCapabilities", Map.of()));
        return paramsWithMeta;
    }

    /** The command that starts Postern from the classes under test. */
    public static List<String> buildPosternCommand(String... arguments) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        var command = new ArrayList<>(List.of(java, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "dev.postern.cli.Main"));
        command.addAll(List.of(arguments));
        return command;
    }

    /** Parses the text content of a tool result as JSON. */
    public static JsonNode parseToolResult(JsonNode response) {
        assertThat(response.at("/result/content/0/text").isString())
                .as("%s", response)
                .isTrue();
        return parseJson(response.at("/result/content/0/text").asString());
    }

    /** The first row's column {@code v}. */
    public static String getFirstValue(JsonNode response) {
        assertThat(parseToolResult(response).has("rows")).as("%s", response).isTrue();
        return parseToolResult(response).at("/rows/0/v").asString();
    }

    /** Waits until exactly {@code expectedCount} statements are running {@code pg_sleep}. */
    public static void awaitSleepingStatements(TestDatabase database, int expectedCount) {
        String sql =
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        Polling.waitUntilAsserted(() -> assertThat(database.queryValue(sql))
                .as("sleeping statements")
                .isEqualTo(String.valueOf(expectedCount)));
    }
}
