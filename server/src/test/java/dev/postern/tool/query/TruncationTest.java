package dev.postern.tool.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Results above {@code PG_MAX_RESULT_BYTES}: truncated values, and hints. */
class TruncationTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE t (id int, body text);
            CREATE PROCEDURE produce(INOUT body text) LANGUAGE sql AS $$SELECT repeat('x', 50000)$$""");

    @AutoClose
    private final ToolClient reader = ToolClient.of(DATABASE.getUrl());

    @AutoClose
    private final ToolClient writer = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");

    private static int measureRows(JsonNode response) {
        return (response.get("rows").toString() + response.path("truncatedCells")).getBytes(UTF_8).length;
    }

    @ParameterizedTest
    @CsvSource({"objects, /rows/0/id, /rows/0/body", "compact, /rows/0/0, /rows/0/1"})
    void returnsRowWithLargeValueTruncated(String format, String idPointer, String bodyPointer) {
        JsonNode response =
                reader.callForJson("query", Map.of("sql", "SELECT 1 id, repeat('x', 40000) body", "format", format));
        assertThat(response.at(idPointer).asInt()).isOne();
        assertThat(response.at(bodyPointer).asString()).matches("x{32000,}\\.\\.\\.");
        assertThat(response.get("truncatedCells")).hasToString("[{\"column\":\"body\",\"bytes\":40000}]");
        assertThat(response.get("rowCount").asInt()).isOne();
        assertThat(response.get("truncated").asBoolean()).isTrue();
        assertThat(response.get("hint").asString()).contains("substr").doesNotContain("LIMIT");
        assertThat(measureRows(response)).isLessThanOrEqualTo(32768);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            repeat('😀', $1) => 😀+\\.{3}
            'a' || repeat('中', $1) => a中+\\.{3}
            repeat(chr(1), $1) => \\x01+\\.{3}
            repeat('a', $1)::bytea => \\\\x(?:61)++\\.{3}
            jsonb_build_object('k', repeat('v', $1)) => \\{"k": "v+\\.{3}
            array_fill(7, ARRAY[$1::int]) => \\{[7,]+\\.{3}
            ARRAY[repeat('a b', $1)] => \\{"[ab ]+\\.{3}
            (repeat('9', least($1, 131072)) || '.' || repeat('9', 16383))::numeric => \\(truncated\\) 9+\\.{3}
            """)
    void returnsTruncatedValueOfAnyTypeAsMarkedString(String expression, String pattern) {
        // The smaller value is received whole, and the larger one only as a prefix.
        for (int length : new int[] {33_000, 500_000}) {
            JsonNode response = reader.query("SELECT " + expression + " AS v, NULL n, ARRAY[1] a", length);
            assertThat(response.at("/rows/0/v").asString()).matches(pattern);
            assertThat(response.at("/rows/0/n").isNull()).isTrue();
            assertThat(response.at("/rows/0/a")).hasToString("[1]");
            assertThat(response.at("/truncatedCells/0/bytes").asString())
                    .isEqualTo(reader.queryValue("SELECT octet_length((" + expression + ")::text)", length));
            assertThat(measureRows(response)).isBetween(32_000, 32_768);
        }
    }

    @Test
    void returnsRowsAroundLargeValue() {
        JsonNode response = reader.query("SELECT repeat('x', n) v FROM unnest(ARRAY[1, 20000000, 2]) n");
        assertThat(response.at("/rows/2/v").asString()).isEqualTo("xx");
        assertThat(response.get("rowCount").asInt()).isEqualTo(3);
        assertThat(response.get("truncatedCells")).hasToString("[{\"row\":1,\"column\":\"v\",\"bytes\":20000000}]");
    }

    @Test
    void keepsSmallRowsAfterOversizedRow() {
        JsonNode response = reader.query(
                "SELECT repeat('x', CASE g WHEN 1 THEN 145000 ELSE 100 END) v FROM generate_series(1, 200) g");
        assertThat(response.get("rows")).hasSize(200);
    }

    @Test
    void sharesByteLimitAmongOversizedRows() {
        JsonNode response = reader.query("SELECT g, repeat('x', 200000) v FROM generate_series(1, 1000000) g");
        assertThat(response.get("rows")).hasSizeBetween(10, 20);
        assertThat(response.get("rowCount").isNull()).isTrue();
        assertThat(response.get("rowCountAtLeast").asInt()).isBetween(21, 100);
        assertThat(measureRows(response)).isLessThanOrEqualTo(32768);
    }

    @Test
    void neverTruncatesRowThatFitsAlone() {
        JsonNode response = reader.query("SELECT repeat('x', 20000) v FROM generate_series(1, 2)");
        assertThat(response.get("rows")).hasSize(1);
        assertThat(response.has("truncatedCells")).isFalse();
        assertThat(reader.queryValue("SELECT ('[1' || repeat(' ', 100000) || ']')::json"))
                .isEqualTo("[1]");
    }

    @Test
    void explainsRowWithTooManyColumns() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_MAX_RESULT_BYTES", "1000")) {
            JsonNode response = client.query("SELECT " + "repeat('x', 100), ".repeat(50) + "1");
            assertThat(response.get("rows")).isEmpty();
            assertThat(response.has("truncatedCells")).isFalse();
            assertThat(response.get("hint").asString()).contains("1000 bytes", "fewer columns");
        }
    }

    @Test
    void returnsEveryValueCompleteOrAsListedPrefix() {
        var random = new Random(12);
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_MAX_RESULT_BYTES", "4000")) {
            for (int iteration = 0; iteration < 200; iteration++) {
                int[][] lengths = new int[1 + random.nextInt(8)][1 + random.nextInt(5)];
                var sql = new StringJoiner(",", "VALUES ", "");
                for (int[] row : lengths) {
                    var cells = new StringJoiner(",", "(", ")");
                    for (int column = 0; column < row.length; column++) {
                        row[column] = random.nextInt(1 << random.nextInt(16));
                        cells.add("repeat('é\"', " + row[column] + ")");
                    }
                    sql.add(cells.toString());
                }
                JsonNode response = client.query(sql.toString());
                assertThat(response.get("rows")).as("%s", sql).isNotEmpty();
                assertThat(measureRows(response)).as("%s", sql).isLessThanOrEqualTo(4000);
                assertValuesMatch(response, lengths);
            }
        }
    }

    private static void assertValuesMatch(JsonNode response, int[][] lengths) {
        var listedBytes = new HashMap<String, Integer>();
        for (JsonNode cell : response.path("truncatedCells")) {
            listedBytes.put(
                    "/rows/" + cell.path("row").asInt(0) + "/"
                            + cell.get("column").asString(),
                    cell.get("bytes").asInt());
        }
        for (int row = 0; row < response.get("rows").size(); row++) {
            for (int column = 0; column < lengths[row].length; column++) {
                String pointer = "/rows/" + row + "/column" + (column + 1);
                String expected = "é\"".repeat(lengths[row][column]);
                String actual = response.at(pointer).asString();
                Integer bytes = listedBytes.remove(pointer);
                if (bytes == null) {
                    assertThat(actual).isEqualTo(expected);
                } else {
                    assertThat(bytes).isEqualTo(3 * lengths[row][column]);
                    assertThat(actual).isEqualTo(expected.substring(0, actual.length() - 3) + "...");
                }
            }
        }
        assertThat(listedBytes).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT repeat('x', %d)", "DO $$BEGIN RAISE NOTICE '%%', repeat('x', %d); END$$"})
    void boundsAllocationRegardlessOfValueSize(String sql) {
        var threadMxBean = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        assertThat(writer.callForText("query", ToolClient.createSqlArguments(sql.formatted(1_000_000))))
                .contains("xxx...");
        long allocatedBefore = threadMxBean.getCurrentThreadAllocatedBytes();
        assertThat(writer.callForText("query", ToolClient.createSqlArguments(sql.formatted(100_000_000))))
                .contains("xxx...");
        assertThat(threadMxBean.getCurrentThreadAllocatedBytes() - allocatedBefore)
                .isLessThan(5_000_000);
    }

    @ParameterizedTest
    @CsvSource({"text, 500001", "binary, 1000052"})
    void truncatesLineOfCopy(String format, int expectedBytes) {
        JsonNode response = writer.query("COPY (SELECT repeat('x', 500000)) TO STDOUT (FORMAT " + format + ")");
        assertThat(response.at("/rows/0/copy").asString()).endsWith("...");
        assertThat(response.at("/truncatedCells/0/bytes").asInt()).isEqualTo(expectedBytes);
    }

    @Test
    void truncatesValueInPolicyMode() {
        try (ToolClient client = MultiTenantFixture.create(1, 3).createClient()) {
            JsonNode response = client.query("SELECT $1::text AS body", "x".repeat(400_000));
            assertThat(response.get("truncatedCells")).hasToString("[{\"column\":\"body\",\"bytes\":400000}]");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO t SELECT generate_series(1, 5000) RETURNING id",
                "INSERT INTO t VALUES (1, repeat('x', 50000)) RETURNING body",
                "WITH added AS (INSERT INTO t SELECT generate_series(1, 5000) RETURNING id) TABLE added",
                "COPY (INSERT INTO t SELECT generate_series(1, 5000) RETURNING id) TO STDOUT",
                "CALL produce(NULL)"
            })
    void reportsCommitInHintOfWrite(String sql) {
        for (String tool : new String[] {"query", "execute"}) {
            assertThat(writer.callForJson(tool, ToolClient.createSqlArguments(sql))
                            .get("hint")
                            .asString())
                    .contains("committed", "Do not run it again")
                    .doesNotContain("LIMIT");
        }
    }

    @Test
    void reportsNoCommitInHintOfDryRunOrSelect() {
        String sql = "INSERT INTO t SELECT g, repeat('x', 50000) FROM generate_series(1, 20) g";
        JsonNode dryRun = writer.callForJson("execute", Map.of("sql", sql, "dryRun", true));
        assertThat(dryRun.get("truncatedCells")).hasSize(10);
        assertThat(dryRun.get("hint").asString()).contains("sample").doesNotContain("committed");
        assertThat(writer.query("SELECT generate_series(1, 5000)").get("hint").asString())
                .contains("LIMIT", "running it again")
                .doesNotContain("committed");
    }

    @Test
    void reportsCursorMovementInHintOfFetch() {
        var _ = writer.query("DECLARE k CURSOR WITH HOLD FOR SELECT g, md5(g::text) FROM generate_series(1, 9000) g");
        assertThat(writer.query("/* page */ FETCH 2000 FROM k").get("hint").asString())
                .contains("cursor moved past the omitted rows")
                .doesNotContain("LIMIT");
        assertThat(writer.query("FETCH 1 FROM k").at("/rows/0/g").asInt()).isEqualTo(2001);
    }

    @ParameterizedTest
    @CsvSource({"SHOW ALL, pg_settings", "EXPLAIN TABLE information_schema.columns, EXPLAIN options"})
    void doesNotAdviseLimitForUtilityStatement(String sql, String expectedAdvice) {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "ROW_CAP", "3")) {
            assertThat(client.query(sql).get("hint").asString())
                    .contains("ROW_CAP", expectedAdvice)
                    .doesNotContain("LIMIT");
        }
    }
}
