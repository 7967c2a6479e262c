package dev.postern.db.connect;

import static dev.postern.testing.ToolCallHelpers.queryErrorCode;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PgBouncer;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the oldest supported PostgreSQL version, with and without policy mode. Other tests use the latest. */
class Postgres13Test {
    @AutoClose
    private static PostgresCluster server;

    @BeforeAll
    static void startServer() throws Exception {
        server = PostgresCluster.createVersion13().start();
        server.runScript("""
                CREATE TYPE mood AS ENUM ('ok', 'sad');
                CREATE TABLE orders (id int PRIMARY KEY, tenant_id text, total numeric, moods mood[], at timestamptz);
                INSERT INTO orders VALUES (1, 'a', 1.10, '{ok,sad}', '2025-03-01 00:00:00.000001+09'), (2, 'b', 5, '{}', NULL);
                ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                CREATE POLICY tenant_isolation ON orders USING (tenant_id = current_setting('app.tenant_id', true));
                CREATE ROLE reader LOGIN PASSWORD 'secret';
                GRANT SELECT ON orders TO reader""");
    }

    @Test
    void runsExactBoundedReadOnlyQueries() {
        try (ToolClient client = ToolClient.of(server.getUrl(), "PG_STATEMENT_TIMEOUT", "2s", "PGTZ", "UTC")) {
            assertThat(client.queryValue("SHOW server_version")).startsWith("\"13.");
            assertThat(client.queryValue("SELECT total, moods, at FROM orders WHERE id = $1", 1))
                    .isEqualTo("\"1.10\",[\"ok\",\"sad\"],\"2025-02-28T15:00:00.000001Z\"");
            assertThat(client.query("SELECT generate_series(1, 2000000000)")
                            .path("rowCountAtLeast")
                            .asInt())
                    .isGreaterThan(10_000);
            assertThat(queryErrorCode(client, "WITH deleted AS (DELETE FROM orders RETURNING 1) TABLE deleted"))
                    .isEqualTo("25006");
            assertThat(queryErrorCode(client, "SELECT pg_sleep(100)")).isEqualTo("57014");
            assertThat(client.callForText("describe_table", Map.of("table", "orders")))
                    .contains("moods");
        }
    }

    @Test
    void commitsWritesOnSharedSession() throws Exception {
        try (ToolClient client = ToolClient.of(server.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.callForText("execute", ToolClient.createSqlArguments("CREATE TEMP TABLE draft AS SELECT 7 AS n"));
            client.callForText("execute", ToolClient.createSqlArguments("CREATE TABLE persisted AS TABLE draft"));
            client.callForText("execute", ToolClient.createSqlArguments("RESET ALL"));
            assertThat(client.queryValue("SELECT n || current_setting('statement_timeout') FROM draft"))
                    .isEqualTo("\"730s\"");
            client.callForText(
                    "execute",
                    ToolClient.createSqlArguments(
                            "ALTER TABLE persisted ADD parent int REFERENCES orders ON DELETE SET NULL"));
            assertThat(client.callForText("describe_table", Map.of("table", "persisted")))
                    .contains("orders(id) ON DELETE SET NULL\"");
            client.callForText("execute", ToolClient.createSqlArguments("VACUUM persisted"));
        }
        assertThat(server.runScript("TABLE persisted")).isEqualTo("7");
    }

    /**
     * Unlike 18, PostgreSQL 13 lets a DO block commit after earlier statements of its pipeline, and reports each
     * setting change immediately.
     */
    @Test
    void neverAppliesWriteTwiceBehindPooler() throws Exception {
        server.runScript("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'");
        try (var pooler = new PgBouncer(server.getPort(), Map.of("postgres", PostgresCluster.PASSWORD))) {
            String url = server.getUrl().replace(":" + server.getPort(), ":" + pooler.getPort());
            try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true")) {
                client.callForText("execute", ToolClient.createSqlArguments("CREATE TABLE once (n int)"));
                String code = queryErrorCode(
                        client, "DO $$ BEGIN INSERT INTO once VALUES (1); COMMIT; EXECUTE 'VACUUM'; END $$");
                assertThat(server.runScript("SELECT count(*) FROM once")).isEqualTo("0");
                assertThat(code).isEqualTo("2D000");
            }
            try (ToolClient client = ToolClient.of(url + "?dbname=latin", "PG_ALLOW_WRITE", "true")) {
                assertThat(client.queryValue("SELECT current_database() || chr(233)"))
                        .isEqualTo("\"latiné\"");
            }
        }
    }

    @Test
    void isolatesTenantInPolicyMode(@TempDir Path auditDirectory) {
        try (ToolClient client = ToolClient.of(
                server.getUrl() + "?user=reader&password=secret",
                "ALLOWED_TABLES",
                "public.orders",
                "APP_TENANT",
                "b",
                "AUDIT_LOG",
                auditDirectory.toString())) {
            assertThat(client.queryValue("SELECT sum(total) FROM orders")).isEqualTo("\"5\"");
            assertThat(queryErrorCode(client, "SELECT rolname FROM pg_roles")).startsWith("BLOCKED_");
        }
    }
}
