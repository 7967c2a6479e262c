package dev.postern.tool.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.net.URI;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** {@code execute} with {@code dryRun} and {@code maxRows}. */
class GuardedWriteTest {
    private final TestDatabase database = TestDatabase.create("""
            CREATE TABLE parents (id serial PRIMARY KEY, name text);
            CREATE TABLE children (parent int REFERENCES parents ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
            INSERT INTO parents (name) SELECT 'p' || g FROM generate_series(1, 50) g;
            INSERT INTO children SELECT 1 FROM generate_series(1, 30)""");
    private final ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true");

    @AfterEach
    void closeClient() {
        client.close();
    }

    @Test
    void reportsCountAndSampleWithoutCommitInDryRun() {
        JsonNode response = client.callForJson(
                "execute",
                Map.of(
                        "sql",
                        "UPDATE parents SET name = $1 WHERE id > 5; -- all",
                        "params",
                        List.of("x"),
                        "dryRun",
                        true));
        assertThat(response.get("rowCount").asInt()).isEqualTo(45);
        assertThat(response.get("rows").findValuesAsString("name")).hasSize(10).containsOnly("x");
        assertThat(response.get("note").asString()).contains("Rolled back", "sequence");
        assertThat(database.queryValue("SELECT count(*) FROM parents WHERE name = 'x'"))
                .isEqualTo("0");
    }

    @Test
    void keepsReturningClauseAndCountsCascadesInDryRun() {
        JsonNode response = executeDryRun(client, "DELETE FROM parents WHERE id = 1 RETURNING name");
        assertThat(response.get("rows")).hasToString("[{\"name\":\"p1\"}]");
        assertThat(response.get("rowsTouched").asInt()).isEqualTo(31);
        assertThat(getRowCounts()).isEqualTo("50 30");
    }

    @Test
    void omitsAffectedRowCountForNonDmlDryRun() {
        for (String sql : List.of("TRUNCATE children", "DROP TABLE children", "DO 'BEGIN TRUNCATE children; END'")) {
            assertThat(executeDryRun(client, sql).has("rowsTouched")).isFalse();
        }
        assertThat(getRowCounts()).isEqualTo("50 30");
    }

    @Test
    void checksDeferredConstraintsAndRejectsCommitInDryRun() {
        assertThat(getErrorCode("INSERT INTO children VALUES (999)", "dryRun", true))
                .isEqualTo("23503");
        assertThat(getErrorCode("DO 'BEGIN DELETE FROM children; COMMIT; END'", "dryRun", true))
                .isEqualTo("2D000");
        assertThat(getErrorCode("DELETE FROM children; COMMIT", "dryRun", true)).isEqualTo("42601");
        assertThat(getErrorCode("COMMIT", "dryRun", true)).isEqualTo("0A000");
        assertThat(getErrorCode("PREPARE TRANSACTION 'x'", "dryRun", true)).isEqualTo("0A000");
        assertThat(getRowCounts()).isEqualTo("50 30");
    }

    @Test
    void preservesOutcomeWhenSamplingRows() {
        String role = "dry_run_" + database.name();
        database.runScript("""
                CREATE ROLE %1$s LOGIN PASSWORD 'x'; GRANT INSERT ON children TO %1$s; GRANT ALL ON parents TO %1$s;
                ALTER TABLE parents ENABLE ROW LEVEL SECURITY;
                CREATE POLICY reads ON parents FOR SELECT USING (id = 1);
                CREATE POLICY updates ON parents FOR UPDATE USING (true)""".formatted(role));
        try (var restrictedClient = ToolClient.of(database.getUrl(role, "x"), "PG_ALLOW_WRITE", "true")) {
            assertThat(executeDryRun(restrictedClient, "INSERT INTO children VALUES (2)")
                            .get("rowCount")
                            .asInt())
                    .isEqualTo(1);
            assertThat(executeDryRun(restrictedClient, "UPDATE parents SET name = 'x'")
                            .get("rowCount")
                            .asInt())
                    .isEqualTo(50);
        }
    }

    @Test
    void commitsWithinMaxRowsAndRollsBackAbove() {
        assertThat(getErrorCode("DELETE FROM parents WHERE id > 47", "maxRows", 2))
                .isEqualTo("TOO_MANY_ROWS");
        assertThat(getRowCounts()).isEqualTo("50 30");
        client.callForJson("execute", Map.of("sql", "DELETE FROM parents WHERE id > 47", "maxRows", 3));
        client.callForJson("execute", Map.of("sql", "DELETE FROM parents WHERE id > 47", "maxRows", 0));
        assertThat(getRowCounts()).isEqualTo("47 30");
    }

    @Test
    void countsCascadesAndCtesTowardsMaxRows() {
        assertThat(getErrorCode("DELETE FROM parents WHERE id = 1", "maxRows", 30))
                .isEqualTo("TOO_MANY_ROWS");
        assertThat(getErrorCode("WITH deleted AS (DELETE FROM children) SELECT 1", "maxRows", 29))
                .isEqualTo("TOO_MANY_ROWS");
        assertThat(getRowCounts()).isEqualTo("50 30");
    }

    @Test
    void rejectsMaxRowsWhenRowsCannotBeCounted() {
        database.runScript("""
                CREATE FUNCTION empty() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN TRUNCATE children; RETURN NULL; END';
                CREATE TRIGGER empty AFTER INSERT ON parents EXECUTE FUNCTION empty()""");
        assertThat(getErrorCode("TRUNCATE children", "maxRows", 1)).isEqualTo("0A000");
        assertThat(getErrorCode("INSERT INTO parents DEFAULT VALUES", "maxRows", 1))
                .isEqualTo("0A000");
        client.query("SET track_counts = off");
        assertThat(getErrorCode("DELETE FROM parents WHERE id = 1", "maxRows", 1))
                .isEqualTo("0A000");
        assertThat(getErrorCode("DELETE FROM parents", "maxRows", -1)).isEqualTo("INVALID_ARGUMENTS");
        assertThat(getRowCounts()).isEqualTo("50 30");
    }

    @Test
    void rejectsMaxRowsWhenExistingTableIsDropped() {
        database.runScript("""
                CREATE FUNCTION run() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN EXECUTE NEW.name; RETURN NULL; END';
                CREATE TRIGGER run AFTER INSERT ON parents FOR EACH ROW EXECUTE FUNCTION run()""");
        assertThat(getErrorCode("INSERT INTO parents (name) VALUES ('DROP TABLE children')", "maxRows", 1))
                .isEqualTo("0A000");
        String tempTableSql = "INSERT INTO parents (name) VALUES ('CREATE TEMP TABLE s (); DROP TABLE s')";
        client.callForJson("execute", Map.of("sql", tempTableSql, "maxRows", 1));
        assertThat(getRowCounts()).isEqualTo("51 30");
    }

    @Test
    void countsMaterializedViewRefreshTowardsMaxRows() {
        database.runScript("""
                CREATE MATERIALIZED VIEW latest AS SELECT max(name) FROM parents;
                CREATE FUNCTION refresh() RETURNS trigger LANGUAGE plpgsql
                  AS 'BEGIN REFRESH MATERIALIZED VIEW latest; RETURN NULL; END';
                CREATE TRIGGER refresh AFTER INSERT ON parents EXECUTE FUNCTION refresh()""");
        JsonNode response =
                client.callForJson("execute", Map.of("sql", "INSERT INTO parents (name) VALUES ('z')", "maxRows", 2));
        assertThat(response.get("rowsTouched").asInt()).isEqualTo(2);
        assertThat(database.queryValue("TABLE latest")).isEqualTo("z");
    }

    @Test
    void countsForeignTableOnlyWhenItIsSoleTarget() {
        URI server = URI.create(database.getUrl());
        database.runScript(
                """
                CREATE EXTENSION postgres_fdw;
                CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s');
                CREATE USER MAPPING FOR CURRENT_USER SERVER loopback OPTIONS (user 'postgres', password '%s');
                CREATE FOREIGN TABLE remote_children (parent int) SERVER loopback OPTIONS (table_name 'children');
                CREATE FUNCTION empty() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM remote_children; RETURN NULL; END';
                CREATE TRIGGER empty AFTER INSERT ON parents EXECUTE FUNCTION empty()""".formatted(server.getHost(), server.getPort(), database.name(), TestDatabase.SERVER.getPassword()));
        assertThat(getErrorCode("DELETE FROM remote_children", "maxRows", 29)).isEqualTo("TOO_MANY_ROWS");
        assertThat(getErrorCode("INSERT INTO parents DEFAULT VALUES", "maxRows", 1))
                .isEqualTo("0A000");
        assertThat(getRowCounts()).isEqualTo("50 30");
    }

    @Test
    void rejectsDryRunOfIrreversibleStatement() {
        client.query("DECLARE held CURSOR WITH HOLD FOR SELECT id FROM parents ORDER BY id");
        for (String sql :
                List.of("FETCH held", "MOVE held", "CLOSE held", "ANALYZE parents", "COPY parents TO '/dev/null'")) {
            assertThat(getErrorCode(sql, "dryRun", true)).as(sql).isEqualTo("0A000");
        }
        assertThat(client.queryValue("FETCH held")).isEqualTo("1");
    }

    @Test
    void requiresWriteModeForDryRun() {
        try (var reader = ToolClient.of(database.getUrl())) {
            assertThat(reader.callTool("execute", Map.of("sql", "DELETE FROM children", "dryRun", true))
                            .text())
                    .contains("25006");
        }
    }

    private static JsonNode executeDryRun(ToolClient client, String sql) {
        return client.callForJson("execute", Map.of("sql", sql, "dryRun", true));
    }

    private String getErrorCode(String sql, String option, Object value) {
        return client.callForError("execute", Map.of("sql", sql, option, value))
                .get("code")
                .asString();
    }

    private String getRowCounts() {
        return database.queryValue("SELECT (SELECT count(*) FROM parents) || ' ' || (SELECT count(*) FROM children)");
    }
}
