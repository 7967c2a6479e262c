package dev.postern.tool.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.ExternalResources;
import dev.postern.testing.PgBouncer;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.tuning.UnindexedSchemaFixture;
import dev.postern.util.concurrent.CancellationToken;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Tests {@code advise_indexes} and {@code explain} with HypoPG installed, as a read-only role. */
class HypoPgTest {
    private static final String ORDERS_BY_CUSTOMER_SQL = "SELECT * FROM orders WHERE customer_id = 7";
    private static final String CREATE_INDEX_SQL = "CREATE INDEX ON orders (customer_id)";
    private static final String COUNT_LEAKED_OBJECTS_SQL =
            "SELECT (SELECT count(*) FROM ext.hypopg())::int + (SELECT count(*) FROM pg_prepared_statements)::int";

    private static PostgresCluster cluster;
    private static ToolClient client;

    @BeforeAll
    static void startCluster() throws Exception {
        ExternalResources.requirePath(Path.of("/usr/share/postgresql/15/extension/hypopg.control"));
        cluster = PostgresCluster.create(Path.of("/usr/lib/postgresql/15/bin"))
                .appendConfig("shared_preload_libraries = pg_stat_statements", "autovacuum = off")
                .start();
        cluster.runScript(UnindexedSchemaFixture.SCHEMA + """
                CREATE SCHEMA ext; CREATE EXTENSION hypopg SCHEMA ext; CREATE EXTENSION pg_stat_statements SCHEMA ext;
                CREATE EXTENSION pg_trgm SCHEMA ext;
                CREATE ROLE reader LOGIN PASSWORD 'reader' IN ROLE pg_read_all_data, pg_read_all_stats;
                -- The planner calls it, and it waits only while a hypothetical index exists.
                CREATE FUNCTION stall() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
                    'BEGIN PERFORM pg_sleep(60) FROM ext.hypopg(); RETURN 1; END'""");
        client = ToolClient.of(buildUrl(cluster.getPort()), "PG_POOL_SIZE", "1");
    }

    @AfterAll
    static void stopCluster() throws Exception {
        if (cluster != null) {
            client.close();
            cluster.close();
        }
    }

    @Test
    void reducesBlockReadsOfEveryWorkloadQueryFivefold() throws Exception {
        JsonNode advice = adviseIndexes(UnindexedSchemaFixture.WORKLOAD);
        assertThat(advice.get("costed").asBoolean()).isTrue();
        assertThat(advice.get("indexes"))
                .hasSizeLessThan(UnindexedSchemaFixture.WORKLOAD.size())
                .allSatisfy(index -> {
                    assertThat(index.get("gain").asDouble()).isGreaterThan(2);
                    assertThat(index.get("sizeBytes").asLong()).isBetween(500_000L, 20_000_000L);
                });
        assertThat(client.queryValue(COUNT_LEAKED_OBJECTS_SQL)).isEqualTo("0");
        assertThat(cluster.runScript("SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'"))
                .isEqualTo("3");

        try (Connection connection = cluster.connect()) {
            connection.setAutoCommit(false);
            long[] blocksBefore = measureBlockCounts(connection);
            for (String index : advice.get("indexes").findValuesAsString("sql")) {
                connection.createStatement().execute(index);
            }
            long[] blocksAfter = measureBlockCounts(connection);
            for (int i = 0; i < blocksBefore.length; i++) {
                assertThat(blocksAfter[i] * 5)
                        .as(UnindexedSchemaFixture.WORKLOAD.get(i))
                        .isLessThan(blocksBefore[i]);
            }
            connection.rollback();
        }
    }

    @Test
    void advisesOneIndexForQueriesThatCanShareIt() {
        JsonNode advice = adviseIndexes(List.of(
                ORDERS_BY_CUSTOMER_SQL,
                ORDERS_BY_CUSTOMER_SQL + " AND status = 'paid'",
                "UPDATE orders SET status = $1 WHERE customer_id = $2 RETURNING id",
                "DELETE FROM orders o USING countries WHERE code = 'C1' AND o.customer_id = 3",
                "SELECT id FROM orders WHERE customer_id = $1 FOR UPDATE SKIP LOCKED"));
        assertThat(advice.get("indexes").findValuesAsString("sql"))
                .containsExactly("CREATE INDEX ON public.orders (customer_id)");
        assertThat(advice.at("/indexes/0/queries")).hasToString("[1,2,3,4,5]");
    }

    @Test
    void advisesNoIndexWhenNoneReducesCost() {
        JsonNode advice = adviseIndexes(List.of(
                "SELECT * FROM orders WHERE id = 5",
                "SELECT * FROM orders WHERE status <> 'new'",
                "SELECT * FROM countries WHERE code = 'C1'",
                "SELECT * FROM orders WHERE placed_at::timestamptz::date = current_date",
                "SELECT * FROM missing_table"));
        assertThat(advice.get("indexes")).isEmpty();
        assertThat(advice.at("/queries/4/skipped").asString()).contains("missing_table");
    }

    @Test
    void marksGinIndexesAsHeuristic() {
        JsonNode advice = adviseIndexes(List.of(
                "SELECT id FROM customers WHERE tags @> ARRAY['t5']",
                "SELECT id FROM customers WHERE email ILIKE '%user777%'"));
        assertThat(advice.get("indexes").findValuesAsString("sql"))
                .containsExactly(
                        "CREATE INDEX ON public.customers USING gin (tags)",
                        "CREATE INDEX ON public.customers USING gin (email ext.gin_trgm_ops)");
        assertThat(advice.get("indexes").findValuesAsString("costed")).containsOnly("false");
    }

    @Test
    void advisesOnTheRecordedWorkloadWithItsMostCalledQueryFirst() throws Exception {
        cluster.runScript("SELECT ext.pg_stat_statements_reset()");
        cluster.runScript("SELECT * FROM items WHERE product_id = 5; SELECT pg_advisory_lock(1)");
        cluster.runScript(
                "SELECT * FROM orders WHERE coupon = 1 AND placed_at > now() - interval '1 day' AND extract('dow' FROM placed_at) = 2;"
                        .repeat(10));
        JsonNode advice = client.callForJson("advise_indexes", Map.of());
        assertThat(advice.get("indexes").findValuesAsString("sql"))
                .containsExactly("CREATE INDEX ON public.orders (coupon)", "CREATE INDEX ON public.items (product_id)");
        assertThat(advice.get("queries").findValuesAsString("calls")).containsExactlyInAnyOrder("10", "1");
        assertThat(client.queryValue(COUNT_LEAKED_OBJECTS_SQL)).isEqualTo("0");
    }

    @Test
    void advisesOnPartitionsSelectedByParameter() {
        assertThat(adviseIndexes(List.of("SELECT * FROM events WHERE day = $1 AND device = $2"))
                        .get("indexes")
                        .findValuesAsString("sql"))
                .containsExactly("CREATE INDEX ON public.events (device)");
    }

    @Test
    void advisesNoBtreeThatOnlyHypoPgCouldBuild() throws Exception {
        cluster.runScript("""
                CREATE DOMAIN ext.inner_name AS text; CREATE DOMAIN ext.outer_name AS ext.inner_name;
                CREATE TABLE ext.posts AS
                    SELECT md5(g::text)::ext.outer_name AS title, ARRAY['{}'::json] AS parts,
                           CASE WHEN g % 5000 > 0 THEN md5(g::text)
                                ELSE (SELECT string_agg(md5(g || ' ' || n), '') FROM generate_series(1, 300) n) END AS body
                    FROM generate_series(1, 20000) g;
                ANALYZE ext.posts""");
        JsonNode advice = adviseIndexes(List.of(
                "SELECT * FROM ext.posts WHERE parts IS NULL",
                "SELECT * FROM ext.posts WHERE body = 'x' OR body = 'y'",
                "SELECT * FROM ext.posts WHERE lower(body) = 'x'",
                "SELECT * FROM ext.posts ORDER BY body LIMIT 1",
                "SELECT * FROM ext.posts WHERE title LIKE 'abc%'",
                "SELECT * FROM ext.posts WHERE body LIKE '%abcde%'"));
        assertThat(advice.get("indexes").findValuesAsString("sql"))
                .containsExactly(
                        "CREATE INDEX ON ext.posts (title text_pattern_ops)",
                        "CREATE INDEX ON ext.posts USING gin (body ext.gin_trgm_ops)");
    }

    @Test
    void advisesOnRecordedPreparedStatements() throws Exception {
        cluster.runScript("SELECT ext.pg_stat_statements_reset()");
        cluster.runScript("PREPARE one (int) AS SELECT * FROM items WHERE product_id = $1; EXECUTE one(5)");
        assertThat(client.callForJson("advise_indexes", Map.of()).get("indexes").findValuesAsString("sql"))
                .containsExactly("CREATE INDEX ON public.items (product_id)");
    }

    @Test
    void explainsQueryWithHypotheticalIndexes() {
        JsonNode plan = client.callForJson(
                "explain",
                Map.of(
                        "sql",
                        ORDERS_BY_CUSTOMER_SQL,
                        "indexes",
                        List.of(CREATE_INDEX_SQL, "CREATE INDEX ON orders (total);")));
        assertThat(plan.get("indexes").findValuesAsString("used")).containsExactly("true", "false");
        assertThat(plan.get("cost").asLong() * 50)
                .isLessThan(plan.get("costWithoutIndexes").asLong());
        assertThat(plan.get("plan").toString())
                .contains(plan.at("/indexes/0/name").asString());
    }

    @Test
    void validatesIndexStatementWithReadGuard() {
        for (String index : List.of(
                CREATE_INDEX_SQL + "; DROP TABLE orders",
                "DROP TABLE orders",
                "",
                "CREATE INDEX ON orders (pg_read_file(status))")) {
            JsonNode error =
                    client.callForError("explain", Map.of("sql", ORDERS_BY_CUSTOMER_SQL, "indexes", List.of(index)));
            assertThat(error.get("code").asString()).isIn("42601", "42501", "INVALID_ARGUMENTS");
        }
    }

    @Test
    void leaksNoSessionStateOnDirectConnection() throws Exception {
        assertNoLeakedSessionState(client);
    }

    @Test
    void leaksNoSessionStateBehindPooler() throws Exception {
        try (var pooler = new PgBouncer(cluster.getPort(), Map.of("reader", "reader"), "default_pool_size = 1");
                var pooledClient = ToolClient.of(buildUrl(pooler.getPort()))) {
            assertNoLeakedSessionState(pooledClient);
        }
    }

    @Test
    void keepsHypotheticalIndexesCreatedInWriteMode() {
        try (var writer = ToolClient.of(cluster.getUrl(), "PG_ALLOW_WRITE", "true")) {
            writer.query("SELECT ext.hypopg_create_index('CREATE INDEX ON items (order_id)')");
            writer.callForJson("explain", Map.of("sql", ORDERS_BY_CUSTOMER_SQL, "indexes", List.of(CREATE_INDEX_SQL)));
            assertThat(writer.queryValue("SELECT table_name FROM ext.hypopg_list_indexes"))
                    .isEqualTo("\"items\"");
        }
    }

    private static void assertNoLeakedSessionState(ToolClient client) throws Exception {
        client.callForJson(
                "explain",
                Map.of("sql", "SELECT * FROM orders WHERE customer_id = $1", "indexes", List.of(CREATE_INDEX_SQL)));
        assertThat(client.queryValue(COUNT_LEAKED_OBJECTS_SQL))
                .as("after success")
                .isEqualTo("0");

        client.callForError(
                "explain",
                Map.of(
                        "sql",
                        ORDERS_BY_CUSTOMER_SQL,
                        "indexes",
                        List.of(CREATE_INDEX_SQL, "CREATE INDEX ON orders (missing_column)")));
        assertThat(client.queryValue(COUNT_LEAKED_OBJECTS_SQL))
                .as("after a bad index")
                .isEqualTo("0");

        client.callForError("explain", Map.of("sql", "SELECT $1::int, 1 / 0"));
        assertThat(client.queryValue(COUNT_LEAKED_OBJECTS_SQL))
                .as("after a failed plan")
                .isEqualTo("0");

        var cancellation = new CancellationToken();
        Map<String, ?> blockingArguments =
                Map.of("sql", "SELECT $1::int, stall()", "indexes", List.of(CREATE_INDEX_SQL));
        var pendingResult =
                CompletableFuture.supplyAsync(() -> client.callTool("explain", blockingArguments, cancellation));
        Polling.waitUntil(
                () -> cluster.runScript("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != null);
        cancellation.cancel();
        assertThat(pendingResult.get().text()).contains("57014");
        assertThat(client.queryValue(COUNT_LEAKED_OBJECTS_SQL))
                .as("after a cancellation")
                .isEqualTo("0");
    }

    /** Returns the number of blocks that each query accesses, which is deterministic, unlike execution time. */
    private static long[] measureBlockCounts(Connection connection) throws SQLException {
        var blockCounts = new long[UnindexedSchemaFixture.WORKLOAD.size()];
        for (int i = 0; i < blockCounts.length; i++) {
            var rows = connection
                    .createStatement()
                    .executeQuery("EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) "
                            + UnindexedSchemaFixture.WORKLOAD.get(i));
            rows.next();
            JsonNode plan = ToolClient.JSON.readTree(rows.getString(1)).at("/0/Plan");
            blockCounts[i] = plan.get("Shared Hit Blocks").asLong()
                    + plan.get("Shared Read Blocks").asLong();
        }
        return blockCounts;
    }

    private static JsonNode adviseIndexes(List<String> queries) {
        return client.callForJson("advise_indexes", Map.of("queries", queries));
    }

    private static String buildUrl(int port) {
        return "postgres://reader:reader@127.0.0.1:%d/postgres".formatted(port);
    }
}
