package dev.postern.http.server;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.NodeRunner;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** Calls every tool with {@code @modelcontextprotocol/client}, which validates responses against the MCP schema. */
class OfficialClientTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE customers (id int PRIMARY KEY);
            CREATE TABLE orders (id serial PRIMARY KEY, customer_id int REFERENCES customers, total numeric)""");

    /** A tool without an entry is called with no arguments. */
    private static final Map<String, Object> ARGUMENTS_BY_TOOL = Map.ofEntries(
            entry("query", ToolClient.createSqlArguments("SELECT $1::int8 + 1 AS v", "9007199254740992")),
            entry(
                    "execute",
                    ToolClient.createSqlArguments("INSERT INTO orders (total) VALUES ($1) RETURNING total AS v", 1.5)),
            entry("describe_table", Map.of("table", "orders")),
            entry("search_schema", Map.of("query", "total")),
            entry("find_joins", Map.of("tables", List.of("orders", "customers"))),
            entry("explain", Map.of("sql", "TABLE orders")),
            entry("advise_indexes", Map.of("queries", List.of("SELECT id FROM orders WHERE total = 1"))),
            entry(
                    "connect_db",
                    Map.of(
                            "host", "127.0.0.1",
                            "port", TestDatabase.SERVER.getPort(),
                            "user", "postgres",
                            "password", TestDatabase.SERVER.getPassword(),
                            "database", DATABASE.name())));

    @ParameterizedTest
    @CsvSource({
        "stdio,legacy,2025-11-25",
        "stdio,auto,2026-07-28",
        "http,legacy,2025-11-25",
        "http,auto,2026-07-28",
        "sse,legacy,2025-11-25"
    })
    void callsEveryToolWithOfficialClient(String transport, String mode, String expectedRevision) {
        Map<String, String> settings = Map.of(
                "DATABASE_URL", DATABASE.getUrl(), "PG_ALLOW_WRITE", "true", "PG_ENABLE_RUNTIME_CONNECT", "true");
        Map<String, Object> scriptInput =
                new HashMap<>(Map.of("transport", transport, "revision", mode, "calls", ARGUMENTS_BY_TOOL));
        JsonNode scriptOutput;
        try (HttpServer server = TestServers.startServer(settings, "POSTERN_TOKEN", TestServers.TOKEN)) {
            scriptInput.putAll(Map.of(
                    "command",
                    JsonRpcMessages.buildPosternCommand(),
                    "env",
                    settings,
                    "url",
                    server.getUrl(),
                    "token",
                    TestServers.TOKEN));
            scriptOutput = JsonRpcMessages.parseJson(
                    NodeRunner.runScript(ToolClient.JSON.writeValueAsString(scriptInput), ".ci/clients/every-tool.mjs")
                            .requireSuccess());
        }

        assertThat(scriptOutput.get("errors")).isEmpty();
        assertThat(scriptOutput.get("revision").asString()).isEqualTo(expectedRevision);
        assertThat(scriptOutput.get("instructions").asString()).contains("PostgreSQL");
        JsonNode tools = scriptOutput.get("tools");
        assertThat(tools.propertyNames()).contains("query", "execute", "list_schemas", "list_tables", "describe_table");
        assertThat(tools.has("connect_db")).isEqualTo(transport.equals("stdio"));
        assertThat(tools).noneMatch(result -> result.has("isError"));
        assertThat(tools.at("/query/content/0/text").asString()).contains("\"v\":\"9007199254740993\"");
        assertThat(tools.at("/execute/content/0/text").asString()).contains("\"v\":\"1.5\"");
        assertThat(scriptOutput.at("/failure/isError").asBoolean()).isTrue();
        assertThat(scriptOutput.at("/failure/content/0/text").asString()).contains("42703");
        assertThat(scriptOutput.get("resources").toString()).contains("orders");
        assertThat(scriptOutput.at("/completion/completion/values").toString()).isEqualTo("[\"orders\"]");
        assertThat(scriptOutput.get("prompts"))
                .isNotEmpty()
                .allMatch(prompt -> !prompt.get("messages").isEmpty());
    }
}
