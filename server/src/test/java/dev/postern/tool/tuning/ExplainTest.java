package dev.postern.tool.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import dev.postern.tool.ToolSpec;
import dev.postern.tuning.UnindexedSchemaFixture;
import dev.postern.util.json.JsonWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

/**
 * Tests {@code explain} and {@code advise_indexes} without extensions. Uses write mode to verify that they never write.
 */
class ExplainTest {
    @Nested
    class OldestVersion extends ExplainCases {
        @Override
        PostgresCluster createCluster() throws Exception {
            return PostgresCluster.createVersion13();
        }
    }

    @Nested
    class NewestVersion extends ExplainCases {
        @Override
        PostgresCluster createCluster() throws Exception {
            return PostgresCluster.createLatestVersion();
        }

        @Test
        void countsRowsOnceWhenLoadedAndAnalyzedInOneSession() throws Exception {
            cluster.runScript("""
                    BEGIN; CREATE TABLE seeded AS SELECT generate_series(1, 20000) AS n; COMMIT;
                    ANALYZE seeded; SELECT pg_stat_force_next_flush()""");
            Map<String, String> arguments = Map.of("sql", "SELECT * FROM seeded WHERE n = 4");
            assertThat(cluster.runScript("SELECT pg_stat_get_live_tuples('seeded'::regclass)"))
                    .isEqualTo("40000");
            assertThat(client.callForText("explain", arguments)).contains("Reads about 20000 rows");
            cluster.runScript("INSERT INTO seeded SELECT generate_series(1, 20000); SELECT pg_stat_force_next_flush()");
            assertThat(client.callForText("explain", arguments)).containsPattern("Reads about (39|40)\\d{3} rows");
        }

        @Test
        void advisesNoIndexForVirtualColumn() throws Exception {
            cluster.runScript("""
                    CREATE TABLE virtual_columns (n int, doubled int GENERATED ALWAYS AS (2 * n) VIRTUAL);
                    INSERT INTO virtual_columns SELECT generate_series(1, 20000); ANALYZE virtual_columns""");
            assertThat(getAdvisedIndexes("SELECT * FROM virtual_columns WHERE doubled = 4"))
                    .isEmpty();
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class ExplainCases {
        PostgresCluster cluster;
        ToolClient client;

        abstract PostgresCluster createCluster() throws Exception;

        @BeforeAll
        void startCluster() throws Exception {
            cluster = createCluster()
                    .appendConfig("work_mem = 1MB", "autovacuum = off")
                    .start();
            cluster.runScript(UnindexedSchemaFixture.SCHEMA + """
                    CREATE FUNCTION delete_countries() RETURNS int LANGUAGE sql AS 'DELETE FROM countries RETURNING 1'""");
            client = ToolClient.of(cluster.getUrl(), "PG_ALLOW_WRITE", "true");
        }

        @AfterAll
        void stopCluster() throws Exception {
            if (cluster != null) {
                client.close();
                cluster.close();
            }
        }

        @Test
        void reportsNoFindingsForEfficientPlan() {
            JsonNode plan = client.callForJson(
                    "explain",
                    Map.of("sql", "SELECT * FROM orders o WHERE id = $1;", "params", List.of(5), "analyze", true));
            assertThat(plan.get("findings")).isEmpty();
            assertThat(plan.at("/plan/0").asString())
                    .matches("Index Scan using orders_pkey on public.orders o \\(cost=8 rows=1 actual=1 ms=[\\d.]+\\);"
                            + " Index Cond: \\(o.id = 5\\)");
            for (boolean analyze : List.of(false, true)) {
                assertThat(getFindingKinds("SELECT * FROM orders LIMIT 5", analyze))
                        .isEmpty();
                assertThat(getFindingKinds("SELECT * FROM countries WHERE code = 'C1'", analyze))
                        .isEmpty();
            }
        }

        @Test
        void findsLargeScansWithoutRunningTheQuery() {
            JsonNode plan = client.callForJson(
                    "explain", Map.of("sql", "SELECT pg_sleep(100) FROM orders WHERE customer_id = $1"));
            assertThat(plan.at("/findings/0/problem").asString())
                    .isEqualTo(
                            "Reads about 100000 rows of public.orders with a sequential scan, and discards most of them with the filter (orders.customer_id = $1).");
            assertThat(plan.has("executionMs")).isFalse();
        }

        @Test
        void collapsesPartitionScans() {
            JsonNode plan = client.callForJson("explain", Map.of("sql", "SELECT * FROM events WHERE device = 1"));
            assertThat(plan.get("findings").findValuesAsString("problem"))
                    .singleElement()
                    .asString()
                    .startsWith("Reads about 100000 rows of public.events ");
            assertThat(plan.get("plan")).hasSize(7);
            assertThat(plan.at("/plan/6").asString()).startsWith(" and 15 more scans");
        }

        @Test
        void findsSpillsMisestimatesAndLateFilters() {
            assertThat(getFindingKinds("SELECT * FROM customers ORDER BY name", true))
                    .containsExactly("sequential_scan", "spill");
            assertThat(getFindingKinds("SELECT * FROM orders WHERE id < 5000 AND id + 0 = id", true))
                    .containsExactly("bad_estimate");
            assertThat(getFindingKinds("SELECT * FROM orders WHERE id < 12000 AND coupon = 5", true))
                    .containsExactly("late_filter");
        }

        @Test
        void neverWritesDuringAnalysis() throws Exception {
            for (String sql : List.of(
                    "DELETE FROM countries",
                    "WITH deleted AS (DELETE FROM countries RETURNING 1) SELECT * FROM deleted",
                    "SELECT delete_countries()",
                    "SELECT * INTO copy FROM countries",
                    "CREATE TABLE copy AS SELECT 1",
                    "SELECT pg_advisory_lock(1)")) {
                assertThat(client.callForError("explain", Map.of("sql", sql, "analyze", true))
                                .get("code")
                                .asString())
                        .as(sql)
                        .isEqualTo("25006");
            }
            client.callForError("explain", Map.of("sql", "SELECT 1; DELETE FROM countries", "analyze", true));
            client.callForError("advise_indexes", Map.of("queries", List.of("SELECT 1; DELETE FROM countries")));
            client.callForError(
                    "advise_indexes", Map.of("queries", List.of("UPDATE orders SET id = 1; DELETE FROM items")));
            client.callForJson(
                    "advise_indexes", Map.of("queries", List.of("DELETE FROM countries", "SELECT delete_countries()")));
            assertThat(cluster.runScript("SELECT count(*) || ' ' || (to_regclass('copy') IS NULL) FROM countries"))
                    .isEqualTo("50 true");
        }

        @Test
        void reportsErrorPositionInOriginalSqlAndCause() {
            assertThat(client.callForError("explain", Map.of("sql", "SELECT missing_column FROM orders"))
                            .get("position")
                            .asInt())
                    .isEqualTo(8);
            assertThat(client.callForError("explain", Map.of("sql", "SELECT $1, missing_column"))
                            .get("position")
                            .asInt())
                    .isEqualTo(12);
            assertThat(client.callTool("explain", Map.of("sql", "EXPLAIN SELECT 1"))
                            .text())
                    .contains("no EXPLAIN");
            assertThat(client.callTool(
                                    "explain",
                                    Map.of("sql", "SELECT 1", "indexes", List.of("CREATE INDEX ON orders (total)")))
                            .text())
                    .contains("require HypoPG");
            assertThat(client.callTool("advise_indexes", Map.of()).text())
                    .contains("pg_stat_statements is not installed", "pass the statements in queries");
            for (String invalidSql : List.of("", "UPDATE", "DELETE", "DELETE FROM", "UPDATE SET FROM WHERE")) {
                assertThat(client.callTool("advise_indexes", Map.of("queries", List.of(invalidSql)))
                                .text())
                        .doesNotContain("INTERNAL_ERROR")
                        .contains("\"code\"");
            }
        }

        @Test
        void reportsSqlStateInsteadOfGateCodeForUnparsableQuery() throws Exception {
            Map.of(
                            "SELECT FROM WHERE",
                            "42601",
                            "SELECT id FROM missing_table WHERE xmlelement(name a) IS NULL",
                            "42P01",
                            "SELECT 1" + " + 1".repeat(300),
                            "0A000",
                            "WITH deleted AS (DELETE FROM countries RETURNING 1) SELECT * FROM deleted",
                            "25006")
                    .forEach((sql, code) -> assertThat(
                                    client.callForError("advise_indexes", Map.of("queries", List.of(sql)))
                                            .get("code")
                                            .asString())
                            .as(sql)
                            .isEqualTo(code));
            assertThat(cluster.runScript("SELECT count(*) FROM countries")).isEqualTo("50");
        }

        @Test
        void keepsTuningToolSpecsWithinSizeLimit() {
            int totalBytes = 0;
            for (ToolSpec spec : client.getApplication().getTools().listTools()) {
                if (List.of("explain", "advise_indexes", "health").contains(spec.name())) {
                    totalBytes += JsonWriter.measureBytes(Map.of(
                            "name",
                            spec.name(),
                            "title",
                            spec.title(),
                            "description",
                            spec.description(),
                            "inputSchema",
                            spec.buildInputSchema(),
                            "annotations",
                            spec.buildAnnotations()));
                }
            }
            assertThat(totalBytes).isBetween(1, 2100);
        }

        @Test
        void paginatesLargePlan() {
            String sql = "SELECT random()" + " UNION ALL SELECT random()".repeat(99);
            var lines = new ArrayList<JsonNode>();
            try (var limitedClient = ToolClient.of(cluster.getUrl(), "PG_MAX_RESULT_BYTES", "500")) {
                for (int offset = 0; offset >= 0; ) {
                    String text = limitedClient.callForText("explain", Map.of("sql", sql, "offset", offset));
                    assertThat(text.length()).isLessThanOrEqualTo(500);
                    ToolClient.JSON.readTree(text).get("plan").forEach(lines::add);
                    offset = ToolClient.JSON.readTree(text).path("nextOffset").asInt(-1);
                }
            }
            assertThat(lines).hasSize(101);
        }

        @Test
        void marksAdviceAsHeuristicWithoutHypoPg() throws Exception {
            JsonNode advice = client.callForJson("advise_indexes", Map.of("queries", UnindexedSchemaFixture.WORKLOAD));
            assertThat(advice.get("costed").asBoolean()).isFalse();
            assertThat(advice.get("note").asString()).contains("no cost estimates");
            List<String> indexes = advice.get("indexes").findValuesAsString("sql");
            assertThat(indexes)
                    .contains(
                            "CREATE INDEX ON public.orders (customer_id, status, placed_at)",
                            "CREATE INDEX ON public.customers (lower(email))",
                            "CREATE INDEX ON public.items (order_id)",
                            "CREATE INDEX ON public.events (device)")
                    .noneMatch(index -> index.endsWith("(id)") || index.endsWith("(customer_id)"));
            cluster.runScript("BEGIN; " + String.join(";", indexes) + "; ROLLBACK");
        }

        @Test
        void countsRowsOfAllWorkersInParallelScan() {
            try (var parallelClient = ToolClient.of(cluster.getUrl(), "PG_ALLOW_WRITE", "true")) {
                parallelClient.query("SET parallel_setup_cost = 0");
                parallelClient.query("SET min_parallel_table_scan_size = 0");
                JsonNode plan = parallelClient.callForJson(
                        "explain", Map.of("sql", "SELECT count(*) FROM items WHERE quantity = 1"));
                assertThat(plan.get("plan").toString()).contains("Parallel Seq Scan", "Partial Aggregate");
                assertThat(plan.get("findings").findValuesAsString("problem"))
                        .containsExactly("Reads about 200000 rows of public.items with a sequential scan.");
            }
        }

        @Test
        void estimatesScannedRowsUnderLimit() {
            assertThat(getFindingKinds("SELECT * FROM orders WHERE status = 'paid' LIMIT 5", false))
                    .isEmpty();
            assertThat(getFindingProblems("SELECT * FROM orders OFFSET 49995 LIMIT 5", false))
                    .containsExactly("Reads about 50000 rows of public.orders with a sequential scan.");
            assertThat(getFindingProblems("SELECT * FROM orders WHERE customer_id = 7 LIMIT 50", false))
                    .singleElement()
                    .asString()
                    .startsWith("Reads about 100000 rows");
            assertThat(getFindingProblems(
                            "SELECT * FROM countries WHERE length(code) NOT IN (SELECT id FROM customers WHERE country < 'C2')",
                            false))
                    .containsExactly("Reads about 50000 rows of public.customers with a sequential scan.");
        }

        @Test
        void doesNotPruneAllPartitionsForUnboundParameter() {
            String sql = "SELECT * FROM events WHERE day = $1 AND device = $2";
            assertThat(getAdvisedIndexes(sql))
                    .singleElement()
                    .asString()
                    .startsWith("CREATE INDEX ON public.events (device");
            JsonNode plan = client.callForJson("explain", Map.of("sql", sql));
            assertThat(plan.get("plan").toString()).contains("Seq Scan on public.events_");
            assertThat(plan.get("note").asString()).contains("all partitions");
            assertThat(client.callForJson(
                                    "explain", Map.of("sql", "SELECT * FROM events WHERE day = 3 AND device = $1"))
                            .get("plan"))
                    .hasSize(1);
        }

        @Test
        void attributesSpillToNodeThatWroteIt() {
            String sortedQuery = "SELECT name FROM customers ORDER BY name, email";
            for (String sql : List.of(
                    "WITH c AS MATERIALIZED (SELECT max(name) FROM (" + sortedQuery + ") s) SELECT * FROM countries, c",
                    "SELECT count(*) FROM countries WHERE code < (SELECT max(name) FROM (" + sortedQuery + ") s)")) {
                assertThat(getFindingProblems(sql, true))
                        .filteredOn(problem -> problem.contains("temporary"))
                        .singleElement()
                        .asString()
                        .startsWith("Sort wrote");
            }
        }

        @Test
        void reportsLateFilterOnlyIfSelectiveAndIndexable() {
            assertThat(getFindingKinds("SELECT order_id FROM items GROUP BY order_id HAVING count(*) > 9", true))
                    .doesNotContain("late_filter");
            // Each loop returns 1/3 row on average, which rounds to 0.
            assertThat(getFindingKinds(
                            "SELECT (SELECT total FROM orders WHERE id = c.id AND status = 'paid') FROM customers c",
                            true))
                    .doesNotContain("late_filter");
        }

        @Test
        void advisesOnlyValidAndUsedHeuristicIndexes() throws Exception {
            cluster.runScript("""
                    CREATE SCHEMA edge_cases; CREATE EXTENSION pg_trgm;
                    CREATE TABLE edge_cases.t AS
                        SELECT g AS n, '{}'::json AS doc, jsonb_build_object('n', g) AS bin, box(point(0, 0), point(g, g)) AS area,
                               md5(g::text)::char(32) AS fixed, md5(g::text)::varchar AS varying_text, md5(g::text)::bytea AS raw,
                               md5(g::text) AS sorted, CASE WHEN g > 9 THEN 1 ELSE 2 END AS kind,
                               ARRAY[g] AS list
                        FROM generate_series(1, 20000) g;
                    CREATE INDEX ON edge_cases.t (sorted text_pattern_ops);
                    CREATE TABLE edge_cases.p (n int) PARTITION BY RANGE (n); CREATE TABLE edge_cases.p0 PARTITION OF edge_cases.p DEFAULT;
                    INSERT INTO edge_cases.p SELECT n FROM edge_cases.t; ANALYZE edge_cases.t, edge_cases.p""");
            var softly = new SoftAssertions();
            for (String condition : List.of(
                    "doc IS NULL",
                    "area = box '(0,0),(1,1)'",
                    "bin <@ '{}'",
                    "'{}' @> bin",
                    "kind NOT IN (1, 3)",
                    "kind <> ANY ('{1}')",
                    "raw LIKE '%abc%'",
                    "n = 5 OR n % 1000 = 7")) {
                softly.assertThat(getAdvisedIndexes("SELECT * FROM edge_cases.t WHERE " + condition))
                        .as(condition)
                        .isEmpty();
            }
            for (String sql : List.of(
                    "t WHERE fixed LIKE 'abc%'",
                    "t WHERE varying_text LIKE 'abc%'",
                    "t WHERE varying_text LIKE '%abcde%'",
                    "t WHERE sorted < '001'",
                    "t WHERE list <@ '{5}' AND list && '{5}'",
                    "t WHERE '{\"n\": 5}' <@ bin",
                    "t WHERE n = ANY ('{1, 2}')",
                    "t WHERE n = 5 OR (varying_text LIKE 'abc%' OR fixed IS NULL)",
                    "p0 WHERE n = 5")) {
                softly.assertThatCode(() -> assertThat(explainWithAdvisedIndexes("SELECT * FROM edge_cases." + sql))
                                .contains("Index Cond"))
                        .as(sql)
                        .doesNotThrowAnyException();
            }
            softly.assertThat(getAdvisedIndexes("SELECT * FROM edge_cases.t WHERE fixed LIKE '%abcde%'"))
                    .isEmpty();
            softly.assertAll();
        }

        @Test
        void warnsThatConcurrentlyFailsOnPartitionedTable() {
            assertThat(client.callForJson(
                                    "advise_indexes",
                                    Map.of("queries", List.of("SELECT * FROM events WHERE device = 1")))
                            .get("note")
                            .asString())
                    .contains("CONCURRENTLY fails on a partitioned table");
        }

        @Test
        void plansWriteAfterWithClauseAsSelect() {
            assertThat(getAdvisedIndexes(
                            "WITH due AS (SELECT 7 AS id) UPDATE orders SET status = 'x' WHERE coupon = (TABLE due)"))
                    .containsExactly("CREATE INDEX ON public.orders (coupon)");
        }

        List<String> getAdvisedIndexes(String sql) {
            return client.callForJson("advise_indexes", Map.of("queries", List.of(sql)))
                    .get("indexes")
                    .findValuesAsString("sql");
        }

        private String explainWithAdvisedIndexes(String sql) throws SQLException {
            try (Connection connection = cluster.connect()) {
                connection.setAutoCommit(false);
                connection.createStatement().execute(String.join(";", getAdvisedIndexes(sql)));
                var plan = connection.createStatement().executeQuery("EXPLAIN (FORMAT JSON) " + sql);
                plan.next();
                return plan.getString(1);
            }
        }

        private List<String> getFindingProblems(String sql, boolean analyze) {
            JsonNode plan = client.callForJson("explain", Map.of("sql", sql, "analyze", analyze));
            return plan.get("findings").findValuesAsString("problem");
        }

        private List<String> getFindingKinds(String sql, boolean analyze) {
            JsonNode plan = client.callForJson("explain", Map.of("sql", sql, "analyze", analyze));
            return plan.get("findings").findValuesAsString("kind");
        }
    }
}
