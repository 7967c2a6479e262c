package dev.postern.tool.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import tools.jackson.databind.JsonNode;

/** Creates each fault in a real database next to a healthy object, and runs the remedy if it is executable. */
class HealthTest {
    @Nested
    class OldestVersion extends HealthCases {
        @Override
        PostgresCluster createCluster() throws Exception {
            return PostgresCluster.createVersion13();
        }
    }

    @Nested
    class NewestVersion extends HealthCases {
        @Override
        PostgresCluster createCluster() throws Exception {
            return PostgresCluster.createLatestVersion();
        }

        @Test
        void ignoresVirtualColumnsAndUnenforcedForeignKeys() throws Exception {
            runScripts("""
                    CREATE TABLE parent (id int PRIMARY KEY);
                    CREATE TABLE t (p int REFERENCES parent NOT ENFORCED, s text, n int GENERATED ALWAYS AS (p + 1) VIRTUAL);
                    INSERT INTO t SELECT g, repeat('x', 900) FROM generate_series(1, 6000) g; ANALYZE t""");
            assertThat(getFindingObjects("unindexed_foreign_keys")).isEmpty();
            assertThat(getFindingObjects("bloat")).isEmpty();
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    @TestMethodOrder(MethodOrderer.OrderAnnotation.class)
    abstract static class HealthCases {
        private static final int ORDER_AFTER_DEFAULT = Order.DEFAULT + 1;

        private PostgresCluster cluster;
        private ToolClient client;
        private String databaseName;
        private int databaseCount;

        abstract PostgresCluster createCluster() throws Exception;

        @BeforeAll
        void startCluster() throws Exception {
            cluster = createCluster()
                    .appendConfig(
                            "shared_preload_libraries = pg_stat_statements",
                            "max_connections = 20",
                            "max_prepared_transactions = 2",
                            "autovacuum_naptime = 1d",
                            "autovacuum_freeze_max_age = 100000")
                    .start();
            cluster.runScript("CREATE ROLE plain LOGIN PASSWORD 'plain'");
        }

        @AfterAll
        void stopCluster() throws Exception {
            if (cluster != null) {
                cluster.close();
            }
        }

        @BeforeEach
        void createDatabase() throws Exception {
            databaseName = "health" + ++databaseCount;
            cluster.runScript("CREATE DATABASE " + databaseName);
            client = ToolClient.of(buildUrl("postgres", PostgresCluster.PASSWORD));
        }

        @AfterEach
        void closeClient() {
            client.close();
        }

        @Test
        @Order(1)
        void reportsNoFindingsForHealthyDatabase() throws Exception {
            runScripts("""
                    CREATE SCHEMA "Stats"; CREATE EXTENSION pg_stat_statements SCHEMA "Stats";
                    CREATE TABLE customers (id serial PRIMARY KEY, email text UNIQUE, active bool, note text);
                    CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                        customer_id int REFERENCES customers, small smallint, placed timestamptz) WITH (fillfactor = 50);
                    CREATE INDEX ON orders (customer_id, placed);
                    INSERT INTO customers (email, active) SELECT md5(g::text), true FROM generate_series(1, 60000) g;
                    INSERT INTO orders (customer_id, placed) SELECT g, now() FROM generate_series(1, 50000) g;
                    DO $$BEGIN EXECUTE (SELECT format('CREATE TABLE sparse (%s)', string_agg('c' || g || ' int', ','))
                                        FROM generate_series(1, 400) g); END$$;
                    INSERT INTO sparse (c1) SELECT generate_series(1, 60000)""");
            runScripts("VACUUM ANALYZE");
            runScripts("SELECT \"Stats\".pg_stat_statements_reset()");
            Polling.waitUntilAsserted(() -> {
                JsonNode health = client.callForJson("health", Map.of());
                assertThat(health.get("findings")).isEmpty();
                assertThat(health.get("notChecked")).isEmpty();
                assertThat(health.get("passed")).hasSize(14);
            });
        }

        @Test
        void findsSlowQueriesOrReportsMissingExtension() throws Exception {
            JsonNode reportWithoutExtension = runCheck(client, "slow_queries");
            assertThat(reportWithoutExtension.get("passed")).isEmpty();
            assertThat(reportWithoutExtension.at("/notChecked/0/reason").asString())
                    .contains("pg_stat_statements is not installed");
            runScripts("CREATE EXTENSION pg_stat_statements");
            runScripts("/* report */ SELECT pg_sleep(0.2)");
            assertThat(getFindingObjects("slow_queries")).anyMatch(query -> query.contains("SELECT pg_sleep($1)"));
        }

        @Test
        void findsRootBlockerAndLongTransactions() throws Exception {
            runScripts("CREATE TABLE t (id serial PRIMARY KEY, n int); CREATE INDEX ON t ((n + 1))");
            runScripts("BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'for''gotten'");
            try (var executor = Executors.newVirtualThreadPerTaskExecutor();
                    Connection abortedConnection = openConnection();
                    Connection lockHolder = openConnection()) {
                assertThatThrownBy(() -> abortedConnection.createStatement().execute("BEGIN; SELECT 1 / 0"))
                        .hasMessageContaining("zero");
                var pidResult = lockHolder.createStatement().executeQuery("SELECT 'pid ' || pg_backend_pid()");
                pidResult.next();
                lockHolder.createStatement().execute("BEGIN; LOCK t");
                for (int i = 0; i < 2; i++) {
                    var _ = executor.submit(() -> runScripts("BEGIN; LOCK t; COMMIT"));
                }
                String rootBlocker = pidResult.getString(1);
                Polling.waitUntilAsserted(() -> assertThat(getFinding("blocking", rootBlocker)
                                .get("problem")
                                .asString())
                        .containsPattern("blocks pid \\d+, \\d+"));
                assertThat(getFindingObjects("blocking")).containsExactly(rootBlocker);
                assertThat(client.callForJson("health", Map.of())
                                .get("notChecked")
                                .findValuesAsString("check"))
                        .as("no check waits for the lock")
                        .containsExactly("slow_queries");
                Polling.waitUntilAsserted(() -> assertThat(getFindingObjects("long_transactions"))
                        .contains(rootBlocker, "prepared transaction for'gotten"));
                assertThat(runCheck(client, "long_transactions").findValuesAsString("problem"))
                        .as("an aborted transaction holds no locks")
                        .noneMatch(problem -> problem.contains("aborted"));
            }
            runScripts("ROLLBACK PREPARED 'for''gotten'");
            assertThat(getFindingObjects("blocking")).isEmpty();
        }

        @Test
        void findsConnectionCountNearLimit() throws Exception {
            var openConnections = new ArrayList<Connection>();
            try {
                while (openConnections.size() < 14) {
                    openConnections.add(openConnection());
                }
                assertThat(getFindingObjects("connections")).containsExactly("the server");
            } finally {
                for (Connection connection : openConnections) {
                    connection.close();
                }
            }
            Polling.waitUntilAsserted(
                    () -> assertThat(getFindingObjects("connections")).isEmpty());
        }

        @Test
        void findsUnusedIndexes() throws Exception {
            runScripts("""
                    CREATE TABLE t AS SELECT g AS id, g AS a, g AS b FROM generate_series(1, 20000) g;
                    CREATE UNIQUE INDEX unique_id ON t (id); CREATE INDEX used ON t (a); CREATE INDEX "Idle" ON t (b);
                    CREATE TABLE p (LIKE t) PARTITION BY HASH (id);
                    CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                    CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
                    INSERT INTO p TABLE t; CREATE INDEX parent ON p (a);
                    ANALYZE t; SELECT * FROM t WHERE a = 1""");
            assertFindingsClearAfterRemedy("unused_indexes", "public.\"Idle\"", "public.parent");
        }

        @Test
        void findsDuplicateIndexesAndNamesOnlyOneOfEachPair() throws Exception {
            runScripts("""
                    CREATE TABLE t (id int, a int, b int, s text);
                    CREATE INDEX before_key ON t (id); ALTER TABLE t ADD PRIMARY KEY (id);
                    ALTER TABLE t ADD CONSTRAINT again UNIQUE (id);
                    CREATE INDEX ab ON t (a, b); CREATE INDEX ab_again ON t (a, b); CREATE INDEX prefix ON t (a);
                    CREATE INDEX low ON t (lower(s)); CREATE INDEX low_again ON t (  lower(s));
                    CREATE INDEX up ON t (upper(s)); CREATE INDEX ba ON t (b, a); CREATE UNIQUE INDEX b ON t (b);
                    CREATE INDEX few ON t (a) WHERE b > 0; CREATE INDEX mixed ON t (a, b DESC);
                    CREATE INDEX s ON t (s); CREATE INDEX pattern ON t (s text_pattern_ops);
                    CREATE INDEX hashed ON t USING hash (a)""");
            assertFindingsClearAfterRemedy(
                    "duplicate_indexes",
                    "public.before_key",
                    "public.again",
                    "public.ab_again",
                    "public.prefix",
                    "public.low_again");
        }

        @Test
        void keepsOneIndexPerPredicateAcrossChecks() throws Exception {
            runScripts("""
                    CREATE TABLE t AS SELECT g AS id, g AS a, g AS b, g AS c FROM generate_series(1, 20000) g;
                    CREATE INDEX older ON t (a); CREATE INDEX newer ON t (a);
                    CREATE INDEX wide ON t (b, c, a, id); CREATE INDEX narrow ON t (b);
                    CREATE INDEX key_prefixed ON t (id, c, a); ALTER TABLE t ADD PRIMARY KEY (id);
                    ANALYZE t;
                    SELECT * FROM t WHERE a = 1; SELECT * FROM t WHERE b < 900; SELECT * FROM t WHERE id < 900""");
            Polling.waitUntilAsserted(() -> {
                assertThat(getFindingObjects("duplicate_indexes"))
                        .containsExactlyInAnyOrder("public.newer", "public.narrow");
                assertThat(getFindingObjects("unused_indexes")).containsExactly("public.key_prefixed");
            });
        }

        @Test
        void keepsReplicaIdentityAndClusterIndexes() throws Exception {
            runScripts("""
                    CREATE TABLE p (id int NOT NULL) PARTITION BY LIST (id); CREATE TABLE p0 PARTITION OF p DEFAULT;
                    CREATE UNIQUE INDEX redundant ON p (id); CREATE UNIQUE INDEX replica_identity ON p (id);
                    ALTER TABLE p0 REPLICA IDENTITY USING INDEX p0_id_idx1;
                    CREATE TABLE t AS SELECT g AS a FROM generate_series(1, 20000) g;
                    CREATE INDEX plain ON t (a); CREATE INDEX orders ON t (a); ALTER TABLE t CLUSTER ON orders""");
            assertThat(getFindingObjects("unused_indexes")).doesNotContain("public.orders");
            assertFindingsClearAfterRemedy("duplicate_indexes", "public.redundant", "public.plain");
        }

        @Test
        void dropsInvalidIndexOfFailedReindex() throws Exception {
            runScripts("CREATE TABLE t (a int); CREATE INDEX valid_index ON t (a)");
            try (Connection writer = openConnection()) {
                writer.createStatement().execute("BEGIN; INSERT INTO t VALUES (1)");
                assertThatThrownBy(() -> runScripts("SET lock_timeout = 50", "REINDEX INDEX CONCURRENTLY valid_index"))
                        .hasMessageContaining("lock timeout");
            }
            assertFindingsClearAfterRemedy("invalid_indexes", "public.valid_index_ccnew");
            assertThat(getFindingObjects("duplicate_indexes")).isEmpty();
        }

        @Test
        void reportsNoBloatForNewPartialIndex() throws Exception {
            runScripts("""
                    CREATE TABLE t AS SELECT CASE WHEN g % 10 = 0 THEN repeat(md5(g::text), 12) END AS token
                                      FROM generate_series(1, 120000) g;
                    CREATE INDEX ON t (token) WHERE token IS NOT NULL; ANALYZE t""");
            assertThat(getFindingObjects("bloat")).isEmpty();
        }

        @Test
        void reportsNoVacuumFindingAfterStatisticsReset() throws Exception {
            runScripts("CREATE TABLE t AS SELECT generate_series(1, 50000) AS id; ANALYZE t");
            Polling.waitUntilAsserted(() -> assertThat(getTupleCount("live")).isNotEqualTo("0"));
            runScripts("SELECT pg_stat_reset()");
            Polling.waitUntilAsserted(() -> assertThat(getTupleCount("live")).isEqualTo("0"));
            runScripts("DELETE FROM t WHERE id <= 2000");
            Polling.waitUntilAsserted(() -> assertThat(getTupleCount("dead")).isEqualTo("2000"));
            assertThat(getFindingObjects("vacuum")).isEmpty();
        }

        @Test
        void checksSequenceAgainstEveryDependentColumnType() throws Exception {
            runScripts("""
                    CREATE TABLE parent (id bigserial PRIMARY KEY); SELECT setval('parent_id_seq', 2100000000);
                    CREATE TABLE one (p int REFERENCES parent); CREATE TABLE two (p int REFERENCES parent);
                    CREATE SEQUENCE round CYCLE; CREATE TABLE narrow (id int DEFAULT nextval('round')); SELECT setval('round', 2100000000);
                    CREATE TABLE older (id serial, k int); SELECT setval('older_id_seq', 2100000000);
                    CREATE TABLE parts (LIKE older INCLUDING DEFAULTS) PARTITION BY LIST (k);
                    ALTER TABLE parts ATTACH PARTITION older DEFAULT""");
            assertFindingsClearAfterRemedy("sequences", "public.parent_id_seq", "public.round", "public.older_id_seq");
        }

        @Test
        void requiresForeignKeyIndexWithMatchingCollation() throws Exception {
            runScripts("""
                    CREATE TABLE parent (code text PRIMARY KEY);
                    CREATE TABLE child (code text REFERENCES parent); CREATE INDEX ON child (code COLLATE "POSIX")""");
            assertFindingsClearAfterRemedy("unindexed_foreign_keys", "public.child (code)");
        }

        @Test
        void findsInvalidIndexes() throws Exception {
            runScripts("CREATE TABLE t AS SELECT 1 AS a FROM generate_series(1, 2); CREATE INDEX valid_index ON t (a)");
            assertThatThrownBy(() -> runScripts("CREATE UNIQUE INDEX CONCURRENTLY broken ON t (a)"))
                    .hasMessageContaining("duplicated");
            runScripts("DELETE FROM t");
            assertFindingsClearAfterRemedy("invalid_indexes", "public.broken");
        }

        @Test
        void findsUnindexedForeignKeys() throws Exception {
            runScripts("""
                    CREATE TABLE parent (id int PRIMARY KEY, n int, UNIQUE (id, n));
                    CREATE TABLE unindexed ("Parent" int REFERENCES parent, x int); CREATE INDEX ON unindexed (x, "Parent");
                    CREATE TABLE partial (p int REFERENCES parent, x int); CREATE INDEX ON partial (p) WHERE x > 0;
                    CREATE TABLE sparse (p int REFERENCES parent); CREATE INDEX ON sparse (p) WHERE p IS NOT NULL;
                    CREATE TABLE swapped (a int, b int, FOREIGN KEY (a, b) REFERENCES parent (id, n));
                    CREATE INDEX ON swapped (b, a);
                    CREATE TABLE parts (p int REFERENCES parent, x int) PARTITION BY LIST (x);
                    CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1); CREATE INDEX ON part1 (p);
                    CREATE TABLE part2 PARTITION OF parts FOR VALUES IN (2)""");
            assertFindingsClearAfterRemedy(
                    "unindexed_foreign_keys",
                    "public.unindexed (\"Parent\")",
                    "public.partial (p)",
                    "public.parts (p)");
        }

        @Test
        void findsDeadRowsAndThenBloat() throws Exception {
            runScripts("""
                    CREATE TABLE t WITH (autovacuum_enabled = off) AS
                        SELECT g AS id, md5(g::text) AS s FROM generate_series(1, 100000) g;
                    CREATE INDEX t_s ON t (s)""");
            runScripts("DELETE FROM t WHERE id % 10 > 0");
            Polling.waitUntilAsserted(() -> assertThat(
                            getFinding("vacuum", "public.t").get("problem").asString())
                    .contains("90000 dead rows", "Autovacuum is off for this table"));
            applyRemedies("vacuum");
            assertFindingsClearAfterRemedy("bloat", "public.t", "public.t_s");
        }

        @Test
        void findsSequencesNearExhaustion() throws Exception {
            runScripts("""
                    CREATE TABLE exhausted (id serial); SELECT setval('exhausted_id_seq', 2100000000);
                    CREATE SEQUENCE wide; CREATE TABLE narrow (id int DEFAULT nextval('wide')); SELECT setval('wide', 1700000000);
                    CREATE TABLE own (id smallint GENERATED ALWAYS AS IDENTITY); SELECT setval('own_id_seq', 32000);
                    CREATE SEQUENCE down INCREMENT -1 MINVALUE -100; SELECT setval('down', -80);
                    CREATE SEQUENCE round MAXVALUE 10 CYCLE; SELECT setval('round', 10);
                    CREATE TABLE wide_key (id bigserial); SELECT setval('wide_key_id_seq', 2100000000)""");
            assertThat(runCheck(client, "sequences").get("findings").findValuesAsString("severity"))
                    .containsExactly("critical", "critical", "warning", "warning");
            assertFindingsClearAfterRemedy(
                    "sequences", "public.exhausted_id_seq", "public.wide", "public.own_id_seq", "public.down");
        }

        @Test
        void findsLowCacheHitRatio() throws Exception {
            runScripts(
                    "CREATE TABLE t WITH (fillfactor = 10) AS SELECT repeat('x', 700) FROM generate_series(1, 5000)");
            runScripts("SELECT count(*) FROM t;".repeat(12));
            Polling.waitUntilAsserted(
                    () -> assertThat(getFindingObjects("cache")).containsExactly("database " + databaseName));
        }

        @Test
        void reportsSkippedChecksForUnprivilegedRole() throws Exception {
            runScripts("""
                    CREATE EXTENSION pg_stat_statements;
                    CREATE TABLE t (id serial, s text); INSERT INTO t (s) SELECT repeat('x', 900) FROM generate_series(1, 6000);
                    ANALYZE t""");
            try (var unprivilegedClient = ToolClient.of(buildUrl("plain", "plain"));
                    var _ = openConnection()) {
                JsonNode health = unprivilegedClient.callForJson("health", Map.of());
                assertThat(health.get("notChecked").findValuesAsString("check"))
                        .containsExactly("sequences", "long_transactions", "slow_queries", "bloat");
                assertThat(health.get("notChecked").findValuesAsString("reason"))
                        .allMatch(reason -> reason.contains("role"));
                assertThat(health.get("passed").toString()).doesNotContain("sequences", "bloat", "slow", "long");
            }
        }

        @Test
        void paginatesFindingsInSeverityOrder() throws Exception {
            runScripts("CREATE TABLE p (id serial PRIMARY KEY); SELECT setval('p_id_seq', 2100000000)");
            for (int i = 0; i < 20; i++) {
                runScripts("CREATE TABLE c" + i + " (p int REFERENCES p)");
            }
            var objects = new ArrayList<String>();
            try (var limitedClient =
                    ToolClient.of(buildUrl("postgres", PostgresCluster.PASSWORD), "PG_MAX_RESULT_BYTES", "1000")) {
                for (int offset = 0; offset >= 0; ) {
                    String text = limitedClient.callForText(
                            "health",
                            Map.of("checks", List.of("unindexed_foreign_keys", "sequences"), "offset", offset));
                    assertThat(text.length()).isLessThanOrEqualTo(1000);
                    JsonNode page = ToolClient.JSON.readTree(text);
                    objects.addAll(page.get("findings").findValuesAsString("object"));
                    offset = page.path("nextOffset").asInt(-1);
                }
            }
            assertThat(objects).hasSize(21).doesNotHaveDuplicates().startsWith("public.p_id_seq");
        }

        @Test
        @Order(ORDER_AFTER_DEFAULT)
        void findsInactiveSlotAndLagOnPrimaryAndStandby() throws Exception {
            try (PostgresCluster standby = cluster.startStandby();
                    var standbyClient = ToolClient.of(standby.getUrl());
                    var unprivilegedClient = ToolClient.of(buildUrl("plain", "plain"))) {
                Polling.waitUntil(() -> "streaming".equals(cluster.runScript("SELECT state FROM pg_stat_replication")));
                Polling.waitUntilAsserted(
                        () -> assertThat(runCheck(client, "replication").get("passed"))
                                .hasSize(1));
                assertThat(standbyClient
                                .callForJson("health", Map.of())
                                .get("notChecked")
                                .findValuesAsString("check"))
                        .containsExactly("vacuum", "slow_queries", "unused_indexes");
                assertThat(runCheck(unprivilegedClient, "replication").get("notChecked"))
                        .hasSize(1);

                standby.runScript("SELECT pg_wal_replay_pause()");
                cluster.runScript("SELECT pg_create_physical_replication_slot('left', true)");
                cluster.runScript("SELECT pg_logical_emit_message(true, 'x', repeat('x', 40000000))");
                Polling.waitUntilAsserted(() -> {
                    assertThat(getFindingObjects("replication"))
                            .containsExactlyInAnyOrder("replica walreceiver at 127.0.0.1", "slot left");
                    assertThat(runCheck(standbyClient, "replication").findValuesAsString("object"))
                            .containsExactly("this standby");
                });
            }
        }

        @Test
        @Order(ORDER_AFTER_DEFAULT + 1)
        void findsWraparoundThatVacuumCannotPrevent() throws Exception {
            runScripts("BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'old'");
            runScripts(
                    "SET synchronous_commit = off",
                    "DO $$BEGIN FOR i IN 1..201000 LOOP PERFORM txid_current(); COMMIT; END LOOP; END$$");
            assertThat(getFindingObjects("wraparound")).contains("database " + databaseName);
        }

        private String getTupleCount(String kind) {
            return client.queryValue("SELECT n_" + kind + "_tup::int FROM pg_stat_user_tables");
        }

        private void assertFindingsClearAfterRemedy(String check, String... expectedObjects) throws SQLException {
            Polling.waitUntilAsserted(
                    () -> assertThat(getFindingObjects(check)).containsExactlyInAnyOrder(expectedObjects));
            applyRemedies(check);
        }

        /** The SQL of a remedy follows its colon, if it has one. */
        private void applyRemedies(String check) throws SQLException {
            for (String remedy : runCheck(client, check).get("findings").findValuesAsString("remedy")) {
                runScripts(remedy.replaceFirst(".*: ", ""));
            }
            Polling.waitUntilAsserted(() -> assertThat(getFindingObjects(check)).isEmpty());
        }

        private JsonNode getFinding(String check, String object) {
            List<JsonNode> matchingFindings = runCheck(client, check)
                    .get("findings")
                    .valueStream()
                    .filter(finding -> finding.get("object").asString().equals(object))
                    .toList();
            assertThat(matchingFindings).hasSize(1);
            return matchingFindings.getFirst();
        }

        List<String> getFindingObjects(String check) {
            JsonNode health = runCheck(client, check);
            assertThat(health.get("notChecked")).isEmpty();
            return health.get("findings").findValuesAsString("object");
        }

        private static JsonNode runCheck(ToolClient client, String check) {
            return client.callForJson("health", Map.of("checks", List.of(check)));
        }

        /** Uses a new session, which flushes its statistics when it ends. */
        Void runScripts(String... scripts) throws SQLException {
            try (Connection connection = openConnection()) {
                for (String script : scripts) {
                    connection.createStatement().execute(script);
                }
            }
            return null;
        }

        private Connection openConnection() throws SQLException {
            return DriverManager.getConnection(
                    "jdbc:postgresql://127.0.0.1:%d/%s".formatted(cluster.getPort(), databaseName),
                    "postgres",
                    PostgresCluster.PASSWORD);
        }

        private String buildUrl(String user, String password) {
            return "postgres://%s:%s@127.0.0.1:%d/%s".formatted(user, password, cluster.getPort(), databaseName);
        }
    }
}
