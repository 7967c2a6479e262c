package dev.postern.tool.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.tool.ToolResult;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class QueryTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE numbers WITH (parallel_workers = 2) AS SELECT n FROM generate_series(1, 50000) n;
            ANALYZE numbers;
            CREATE FUNCTION in_worker(leader int) RETURNS boolean PARALLEL SAFE LANGUAGE plpgsql
              AS $$ BEGIN RETURN pg_backend_pid() <> leader; END $$""");
    private static final ToolClient CLIENT = ToolClient.of(DATABASE.getUrl());

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @Test
    void returnsNpmCompatibleResponse() {
        assertThat(CLIENT.callForText("query", Map.of("sql", "SELECT 1 AS a")))
                .isEqualTo("{\"rows\":[{\"a\":1}],\"rowCount\":1,\"returnedRows\":1,\"truncated\":false}");
        assertThat(CLIENT.callForText("query", Map.of("sql", "SELECT 1 WHERE false")))
                .isEqualTo("{\"rows\":[],\"rowCount\":0,\"returnedRows\":0,\"truncated\":false}");
        assertThat(CLIENT.query("SELECT").get("rows")).hasToString("[{}]");
        assertThat(CLIENT.query("SHOW statement_timeout").get("rowCount").asInt())
                .isOne();
    }

    @Test
    void listsColumnsAndTypesOnceInCompactFormat() {
        assertThat(CLIENT.callForText("query", Map.of("sql", "SELECT 1 a, 'x' a, '{}'::point[]", "format", "compact")))
                .isEqualTo("{\"columns\":[\"a\",\"a_2\",\"point\"],\"types\":[\"integer\",\"text\",\"point[]\"],"
                        + "\"rows\":[[1,\"x\",[]]],\"rowCount\":1,\"returnedRows\":1,\"truncated\":false}");
        try (ToolClient compactClient = ToolClient.of(DATABASE.getUrl(), "RESULT_FORMAT", "Compact")) {
            assertThat(compactClient.query("SELECT 1").get("rows")).hasToString("[[1]]");
            assertThat(compactClient
                            .callForJson("query", Map.of("sql", "SELECT 1 a", "format", "objects"))
                            .get("rows"))
                    .hasToString("[{\"a\":1}]");
        }
    }

    @Test
    void reportsExactCountForTenThousandRows() {
        JsonNode response = CLIENT.query("select g from generate_series(1,10000) g");
        assertThat(response.propertyNames()).containsExactly("rows", "rowCount", "returnedRows", "truncated", "hint");
        assertThat(response.get("rowCount").asInt()).isEqualTo(10_000);
        assertThat(response.get("returnedRows").asInt()).isEqualTo(3079);
        assertThat(response.get("hint").asString()).contains("3079 of 10000", "32768", "LIMIT");
    }

    @Test
    void cancelsUnboundedResultWithoutAffectingNextCall() {
        for (int i = 0; i < 30; i++) {
            JsonNode response = CLIENT.query("/* endless */ SELECT generate_series(1, 2000000000)");
            assertThat(response.get("rowCount").isNull()).isTrue();
            assertThat(response.get("rowCountAtLeast").asInt()).isGreaterThan(10_000);
            assertThat(response.get("hint").asString()).contains("at least");
            // This query completes at about the time that its cancel request arrives.
            assertThat(CLIENT.query("SELECT generate_series(1, $1::int)", 10_001 + 1000 * i)
                            .get("rows"))
                    .isNotEmpty();
            assertThat(CLIENT.queryValue("SELECT 1 FROM pg_sleep(0.01)")).isEqualTo("1");
        }
        Polling.waitUntilAsserted(() -> assertThat(DATABASE.queryValue(
                        "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '/* endless%'"))
                .isEqualTo("0"));
    }

    @Test
    void returnsAllRowsWithinLargeByteLimit() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_MAX_RESULT_BYTES", "1000000")) {
            JsonNode response = client.query("SELECT n FROM numbers");
            assertThat(response.get("rows")).hasSize(50_000);
            assertThat(response.get("truncated").asBoolean()).isFalse();
        }
    }

    @Test
    void readsOneRowBeyondRowCap() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "ROW_CAP", "5")) {
            JsonNode response = client.query("SELECT n FROM numbers LIMIT 100");
            assertThat(response.get("rows")).hasSize(5);
            assertThat(response.get("rowCountAtLeast").asInt()).isEqualTo(6);
            assertThat(response.get("hint").asString()).contains("ROW_CAP");
            assertThat(client.query("SELECT n FROM numbers LIMIT 5")
                            .get("truncated")
                            .asBoolean())
                    .isFalse();
        }
    }

    @Test
    void preservesParallelExecution() {
        String options = "-c parallel_setup_cost=0 -c parallel_tuple_cost=0 -c parallel_leader_participation=off";
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PGOPTIONS", options)) {
            assertThat(client.queryValue("SELECT bool_or(in_worker((SELECT pg_backend_pid()) + n - n)) FROM numbers"))
                    .isEqualTo("true");
        }
    }

    @Test
    void usesIsolationLevelFromStartupOptions() {
        String options = "-c default_transaction_isolation=Serializable -c default_transaction_deferrable=yes"
                + " -c default_transaction_read_only=off";
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PGOPTIONS", options)) {
            assertThat(client.queryValue("SHOW transaction_isolation")).isEqualTo("\"serializable\"");
            assertThat(client.queryValue("SHOW transaction_deferrable")).isEqualTo("\"on\"");
            assertThat(client.queryValue("SHOW transaction_read_only")).isEqualTo("\"on\"");
        }
    }

    @Test
    void includesPositionHintAndDetailInErrors() {
        JsonNode columnError = CLIENT.queryError("SELECT 'é😀', nn FROM numbers");
        assertThat(columnError.get("code").asString()).isEqualTo("42703");
        assertThat(columnError.get("position").asInt()).isEqualTo(14);
        assertThat(columnError.get("hint").asString()).contains("numbers.n");
        assertThat(CLIENT.queryError("SELECT '{'::json").get("detail").asString())
                .contains("ended unexpectedly");
        assertThat(CLIENT.queryError("SELECT $1, $2", 1).get("code").asString()).isEqualTo("08P01");
        assertThat(CLIENT.queryError("SELECT 1", 1).get("code").asString()).isEqualTo("08P01");
    }

    @Test
    void truncatesErrorWithLargeValueToByteLimit() {
        ToolResult result =
                CLIENT.callTool("query", ToolClient.createSqlArguments("SELECT repeat(E'\\x01é', 5000000)::int"));
        assertThat(result.text().getBytes(UTF_8).length).isLessThanOrEqualTo(32768);
        assertThat(ToolClient.JSON.readTree(result.text()).get("code").asString())
                .isEqualTo("22P02");
    }

    @Test
    void namesInvalidArgumentInError() {
        assertThat(CLIENT.callForError("query", Map.of()).get("message").asString())
                .isEqualTo("MCP error -32602: Invalid arguments for tool query: sql is required and must be a string.");
        assertThat(CLIENT.callForError("query", Map.of("sql", "SELECT", "params", "one"))
                        .get("message")
                        .asString())
                .contains("params must be an array");
        assertThat(CLIENT.callForError("connect_db", Map.of()).get("message").asString())
                .startsWith("MCP error -32602: Tool connect_db not found");
        assertThat(CLIENT.queryError("SELECT 1" + " ".repeat(1_000_000))
                        .get("hint")
                        .asString())
                .contains("SQL_MAX_LEN");
    }
}
