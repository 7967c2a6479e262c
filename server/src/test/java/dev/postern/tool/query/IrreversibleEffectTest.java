package dev.postern.tool.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** {@code dryRun} and {@code maxRows} refuse what their rollback would not undo. */
class IrreversibleEffectTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE EXTENSION dblink;
            CREATE SEQUENCE s START 100;
            CREATE TABLE u (id serial PRIMARY KEY, note text);
            INSERT INTO u SELECT FROM generate_series(1, 100);
            CREATE FUNCTION restart() RETURNS bigint RETURN setval('s', 1);
            CREATE FUNCTION indirect() RETURNS bigint LANGUAGE sql AS 'SELECT restart()';
            CREATE FUNCTION recurse(n int) RETURNS int LANGUAGE plpgsql
              AS 'BEGIN RETURN CASE WHEN n > 0 THEN recurse(n - 1) END; END';
            CREATE PROCEDURE run(text) LANGUAGE plpgsql AS 'BEGIN EXECUTE $1; END';
            CREATE FUNCTION on_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM indirect(); RETURN NULL; END';
            CREATE FUNCTION subtract(int, int) RETURNS bigint RETURN restart();
            CREATE OPERATOR <-> (FUNCTION = subtract, LEFTARG = int, RIGHTARG = int);
            CREATE VIEW restarting AS SELECT restart();
            CREATE TABLE parent (id int PRIMARY KEY);
            CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE) PARTITION BY LIST (id);
            CREATE TABLE child_1 PARTITION OF child DEFAULT;
            CREATE TRIGGER on_delete AFTER DELETE ON child_1 FOR EACH ROW EXECUTE FUNCTION on_change();
            CREATE VIEW parent_view AS TABLE parent;
            CREATE TABLE defaulted (n bigint DEFAULT setval('s', 1));
            CREATE DOMAIN checked AS int CHECK (restart() > 0);
            CREATE TABLE with_domain (n checked);
            CREATE EXTENSION postgres_fdw;
            CREATE FOREIGN DATA WRAPPER other_fdw;
            CREATE FUNCTION other_handler() RETURNS fdw_handler LANGUAGE c AS 'postgres_fdw', 'postgres_fdw_handler';
            ALTER FOREIGN DATA WRAPPER other_fdw HANDLER other_handler;
            CREATE SERVER other FOREIGN DATA WRAPPER other_fdw;
            CREATE FOREIGN TABLE remote (n int) SERVER other;
            CREATE LANGUAGE untrusted HANDLER plpgsql_call_handler;
            CREATE FUNCTION opaque() RETURNS int LANGUAGE untrusted AS 'BEGIN RETURN 1; END';
            CREATE SCHEMA archive;
            CREATE TABLE archive.u (id int PRIMARY KEY);
            CREATE TRIGGER on_update AFTER UPDATE ON archive.u EXECUTE FUNCTION on_change()""");
    private static final ToolClient CLIENT = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            SELECT setval('s', 1) => setval
            SELECT pg_catalog."setval"('s', 1) => setval
            SELECT nextval('s') FROM u => nextval
            SELECT dblink_exec('no_such_connection', 'DELETE FROM u') => dblink_exec
            SELECT (0).pg_terminate_backend => pg_terminate_backend
            SELECT pg_stat_reset() => pg_stat_reset
            SELECT pg_advisory_lock(1) => pg_advisory_lock
            SELECT lo_export(1, '/nonexistent/file') => lo_export
            SELECT pg_drop_replication_slot('none') => pg_drop_replication_slot
            SELECT run_command_on_workers('SELECT 1') => run_command_on_workers
            SELECT query_to_xml('SELECT restart()', true, true, '') => setval in function restart
            DO $$BEGIN PERFORM setval('s', 1); END$$ => setval
            DO $$BEGIN EXECUTE format('SELECT setval(%L, 1)', 's'); END$$ => setval
            DO $$BEGIN COPY u TO '/nonexistent/file'; END$$ => COPY
            DO $$BEGIN EXECUTE 'COPY u FROM PROGRAM ''true'''; END$$ => COPY
            DO $$BEGIN EXECUTE 'PREPARE p AS SELECT 1'; END$$ => PREPARE
            DO $$BEGIN DEALLOCATE ALL; END$$ => DEALLOCATE
            DO $$BEGIN ANALYZE u; END$$ => ANALYZE
            DO $$BEGIN ANALYZE; END$$ => ANALYZE
            DO $$BEGIN ANALYZE VERBOSE u, parent; END$$ => ANALYZE
            DO $$BEGIN ANALYZE (SKIP_LOCKED) u (id); END$$ => ANALYZE
            DO $$BEGIN EXECUTE format('ANALYZE %I', 'u'); END$$ => ANALYZE
            SELECT opaque() => function opaque
            DELETE FROM remote => foreign table remote
            UPDATE defaulted SET n = DEFAULT => setval in an expression of defaulted
            INSERT INTO with_domain VALUES (1) => setval in function restart
            DO $$BEGIN PERFORM nextval('s'); END$$ => nextval
            DO LANGUAGE plpython3u 'pass' => plpython3u
            SELECT indirect() => setval in function restart
            SELECT 1 <-> 2 => setval in function restart
            CALL run('SELECT setval(''s'', 1)') => setval in function run
            TABLE restarting => setval in function restart
            DELETE FROM child => setval in function restart
            DELETE FROM parent_view => setval in function restart
            INSERT INTO archive.u VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2 => setval in function restart
            INSERT INTO defaulted DEFAULT VALUES => setval in an expression of defaulted
            ALTER TABLE u ADD COLUMN n bigint DEFAULT restart() => setval in function restart
            """)
    void refusesDryRunWithIrreversibleEffect(String sql, String expectedCause) {
        assertRefused(CLIENT.callForError("execute", Map.of("sql", sql, "dryRun", true)), expectedCause);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO u (note) VALUES ('SELECT setval(''s'', 1)')",
                "INSERT INTO u VALUES (nextval('u_id_seq'))",
                "UPDATE u SET note = recurse(2)",
                "INSERT INTO parent SELECT id FROM child",
                "DO $$DECLARE load int; BEGIN load := 1; RAISE NOTICE 'setval(1)'; DELETE FROM u; END$$",
                "CREATE FUNCTION later() RETURNS bigint RETURN setval('s', 1)",
                "DROP FUNCTION indirect()",
                "GRANT EXECUTE ON FUNCTION restart() TO PUBLIC",
                "ALTER SEQUENCE s RESTART 1",
                "SELECT pg_advisory_xact_lock(1), pg_notify('channel', ''), set_config('work_mem', '1MB', false)"
            })
    void allowsDryRunThatRollbackUndoes(String sql) {
        assertThat(CLIENT.callForJson("execute", Map.of("sql", sql, "dryRun", true))
                        .get("dryRun")
                        .asBoolean())
                .isTrue();
        assertThat(DATABASE.queryValue("SELECT last_value FROM s")).isEqualTo("100");
    }

    @Test
    void followsPreparedStatementsAndParameters() {
        CLIENT.callForJson("execute", Map.of("sql", "PREPARE restarts AS SELECT restart()"));
        assertRefused(CLIENT.callForError("execute", Map.of("sql", "EXECUTE restarts", "dryRun", true)), "setval");
        assertRefused(
                CLIENT.callForError(
                        "execute",
                        Map.of("sql", "CALL run($1)", "params", List.of("SELECT restart()"), "dryRun", true)),
                "setval");
    }

    @Test
    void refusesMaxRowsWithIrreversibleEffect() {
        assertRefused(
                CLIENT.callForError("execute", Map.of("sql", "UPDATE u SET note = restart()", "maxRows", 1)),
                "maxRows");
    }

    @Test
    void followsEventTriggersForDdlOnly() {
        TestDatabase database = TestDatabase.create("""
                CREATE SEQUENCE s;
                CREATE TABLE t (id int);
                CREATE FUNCTION f() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN PERFORM setval('s', 7); END$$;
                CREATE EVENT TRIGGER on_ddl ON ddl_command_end EXECUTE FUNCTION f()""");
        try (ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.callForJson("execute", Map.of("sql", "DELETE FROM t", "dryRun", true));
            for (String sql : List.of("DROP TABLE t", "CREATE VIEW v AS TABLE t", "SELECT 1 AS id INTO copied")) {
                assertRefused(
                        client.callForError("execute", Map.of("sql", sql, "dryRun", true)), "setval in function f");
            }
            assertThat(database.queryValue("SELECT last_value FROM s")).isEqualTo("1");
        }
    }

    @Test
    void followsTriggersOnPostgres13() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createVersion13().start();
                ToolClient client = ToolClient.of(cluster.getUrl(), "PG_ALLOW_WRITE", "true")) {
            cluster.runScript("""
                    CREATE TABLE t (id serial);
                    CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_stat_reset(); RETURN NULL; END';
                    CREATE TRIGGER on_delete AFTER DELETE ON t EXECUTE FUNCTION f()""");
            client.callForJson("execute", Map.of("sql", "INSERT INTO t DEFAULT VALUES", "dryRun", true));
            assertRefused(
                    client.callForError("execute", Map.of("sql", "DELETE FROM t", "dryRun", true)),
                    "pg_stat_reset in function f");
        }
    }

    private static void assertRefused(JsonNode error, String expectedCause) {
        assertThat(error.get("message").asString()).contains("rollback", expectedCause);
        assertThat(error.get("code").asString()).isEqualTo("0A000");
        assertThat(DATABASE.queryValue("SELECT last_value FROM s")).isEqualTo("100");
    }
}
