package dev.postern.tool.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** No tool exhausts the server's shared lock table. */
class LockTableTest {
    @Test
    void checks20000SequencesWhileAnotherSessionReads() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createLatestVersion().start()) {
            cluster.runScript("CREATE TABLE parts (id int) PARTITION BY LIST (id)");
            createObjects(cluster, 30, "CREATE TABLE part_%1$s PARTITION OF parts FOR VALUES IN (%1$s)");
            createObjects(cluster, 20_000, "CREATE SEQUENCE s_%1$s AS int");
            cluster.runScript("SELECT setval('s_1', 2000000000), setval('s_20000', 2000000000)");
            var stopped = new AtomicBoolean();
            CompletableFuture<?> reader = CompletableFuture.runAsync(
                    () -> {
                        try (Connection connection = cluster.connect();
                                Statement statement = connection.createStatement()) {
                            while (!stopped.get()) {
                                statement.execute("SELECT count(*), pg_sleep(0.001) FROM parts");
                            }
                        } catch (Exception e) {
                            throw new IllegalStateException(e);
                        }
                    },
                    Thread.ofPlatform()::start);
            try (var client = ToolClient.of(cluster.getUrl())) {
                JsonNode health = client.callForJson("health", Map.of("checks", List.of("sequences")));
                assertThat(health.get("notChecked")).isEmpty();
                assertThat(health.get("findings").findValuesAsString("object"))
                        .containsExactly("public.s_1", "public.s_20000");
            } finally {
                stopped.set(true);
                reader.join();
            }
        }
    }

    @Test
    void doesNotExhaustMinimalLockTable(@TempDir Path auditDirectory) throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createLatestVersion()
                .appendConfig("max_locks_per_transaction = 10", "max_connections = 10", "autovacuum = off")
                .start()) {
            cluster.runScript("""
                    CREATE ROLE reader LOGIN PASSWORD 'secret';
                    CREATE TABLE parent (id int PRIMARY KEY); GRANT SELECT ON parent TO reader;
                    CREATE TABLE parts (id int, parent_id int REFERENCES parent, code varchar(9)) PARTITION BY LIST (id);
                    CREATE VIEW all_parts AS TABLE parts""");
            createObjects(cluster, 2000, """
                    CREATE TABLE part_%1$s PARTITION OF parts FOR VALUES IN (%1$s);
                    CREATE POLICY p ON part_%1$s USING (EXISTS (SELECT FROM part_%1$s));
                    CREATE FUNCTION f_%1$s() RETURNS bool RETURN EXISTS (SELECT FROM part_%1$s)""");
            try (var directClient = ToolClient.of(cluster.getUrl());
                    var policyClient = ToolClient.of(
                            cluster.getUrl().replace("postgres:" + PostgresCluster.PASSWORD, "reader:secret"),
                            "ALLOWED_TABLES",
                            "public.parent",
                            "SINGLE_TENANT",
                            "true")) {
                assertThat(policyClient.query("SELECT id FROM parent").get("rows"))
                        .isEmpty();
                assertThat(directClient.callForText("health", Map.of())).contains("public.parts (parent_id)");
                assertThat(directClient.callForText("list_tables", Map.of())).contains("\"partitions\":2000");
                assertThat(directClient.callForText("describe_table", Map.of("table", "parts")))
                        .contains("\"partitionCount\":2000");
                assertThat(directClient.callForText("search_schema", Map.of("query", "parts")))
                        .contains("parts (partitioned table)");
                assertThat(directClient.callForText(
                                "advise_indexes", Map.of("queries", List.of("SELECT * FROM parts WHERE id = 1"))))
                        .doesNotContain("skipped");
                for (String sql :
                        List.of("SELECT * FROM parts WHERE id = $1", "SELECT id FROM all_parts WHERE code = 'a'")) {
                    assertThat(directClient
                                    .callForError("advise_indexes", Map.of("queries", List.of(sql)))
                                    .toString())
                            .contains("the lock table is sized for 100");
                    assertThat(directClient
                                    .callForError("explain", Map.of("sql", sql))
                                    .toString())
                            .contains("the lock table is sized for 100");
                }
            }
            cluster.runScript("""
                    ALTER TABLE parts ENABLE ROW LEVEL SECURITY; GRANT SELECT ON parts TO reader;
                    CREATE POLICY own ON parts USING (code = current_setting('app.tenant_id'))""");
            Map<String, String> environment = Map.of(
                    "DATABASE_URL",
                    cluster.getUrl().replace("postgres:" + PostgresCluster.PASSWORD, "reader:secret"),
                    "ALLOWED_TABLES",
                    "public.parts",
                    "APP_TENANT",
                    "a",
                    "AUDIT_LOG",
                    auditDirectory.toString());
            for (String command : List.of("policy check --tenants a,b", "redteam --tenants a,b")) {
                assertThat(ProcessRunner.runPostern(environment, command.split(" ", -1))
                                .stdout())
                        .contains("the lock table is sized for 100");
            }
            assertThat(ProcessRunner.runPostern(environment, "doctor").stdout()).contains("policy-unproven");
            assertThat(Files.readString(cluster.getLogFile())).doesNotContain("out of shared memory");
            assertThatThrownBy(() -> cluster.runScript("TABLE parts")).hasMessageContaining("out of shared memory");
        }
    }

    /** @param template DDL in which {@code %1$s} is the object's number */
    private static void createObjects(PostgresCluster cluster, int count, String template) throws Exception {
        cluster.runScript("""
                DO $do$BEGIN
                  FOR i IN 1..%d LOOP
                    EXECUTE format($ddl$%s$ddl$, i);
                    IF i %% 50 = 0 THEN COMMIT; END IF;
                  END LOOP;
                END$do$""".formatted(count, template));
    }
}
