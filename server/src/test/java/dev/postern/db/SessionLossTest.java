package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.testkit.TcpProxy;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SessionLossTest {
    private final TestDatabase database = TestDatabase.create("""
            CREATE TABLE t AS SELECT generate_series(1, 70) AS id;
            CREATE SCHEMA scratch;
            CREATE TABLE scratch.t AS SELECT 1 AS id;
            CREATE FUNCTION set_tenant(text) RETURNS text LANGUAGE sql AS $$SELECT set_config('app.tenant', $1, false)$$;
            CREATE FUNCTION set_region() RETURNS text RETURN set_config('app.region', 'eu', false);
            CREATE FUNCTION set_option(text) RETURNS text LANGUAGE sql AS $$SELECT set_config('app.' || $1, 'x', false)$$;
            CREATE FUNCTION create_temp() RETURNS void LANGUAGE sql AS 'CREATE TEMP TABLE t ()'""");

    @AutoClose
    private final ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET search_path = scratch",
                "SET ROLE pg_monitor",
                "SET SESSION AUTHORIZATION pg_monitor",
                "SET statement_timeout = '7s'",
                "SET DateStyle = 'SQL, DMY'",
                "SET app.tenant_id = 'a'",
                "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
                "SELECT set_config('app.tenant_id', 'a', false)",
                "SELECT set_config('app.' || 'computed', 'a', false)",
                "SELECT set_tenant('a')",
                "SELECT set_region()",
                "SELECT set_option('color')",
                "SELECT create_temp()",
                "SELECT 1 AS id INTO TEMP t",
                "CREATE FUNCTION pg_temp.f() RETURNS int RETURN 1",
                "DO $$ BEGIN CREATE TEMP TABLE t (); END $$",
                "DO $$ BEGIN EXECUTE format('SET app.%s = 1', 'computed'); END $$",
                "DO $$ BEGIN SET search_path = scratch; COMMIT; RAISE 'failure'; END $$",
                "DO $$ BEGIN PERFORM pg_advisory_lock(1); RAISE 'failure'; END $$",
                "PREPARE p AS SELECT 1",
                "DECLARE c CURSOR WITH HOLD FOR SELECT 1"
            })
    void failsNextCallAfterSessionWithStateEnds(String sql) {
        var _ = client.callTool("execute", ToolClient.createSqlArguments(sql));
        terminateBackend();

        assertThat(getErrorCode(client, "DELETE FROM t")).isEqualTo("SESSION_LOST");
        assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("70");
        assertThat(client.queryValue("SELECT count(*)::int FROM t")).isEqualTo("70");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT t.id FROM public.t",
                "INSERT INTO t VALUES (length('set up'))",
                "DO $$ BEGIN UPDATE t SET id = 0; END $$",
                "SELECT set_config('app.tenant_id', 'a', true), pg_advisory_xact_lock(1)",
                "CREATE TEMP TABLE dropped () ON COMMIT DROP",
                "SET search_path = scratch, 1 / 0",
                "RESET ALL",
                "DISCARD ALL"
            })
    void replacesSessionWithoutStateSilently(String sql) {
        var _ = client.callTool("execute", ToolClient.createSqlArguments(sql));
        terminateBackend();

        assertThat(client.callForText("execute", ToolClient.createSqlArguments("DELETE FROM scratch.t")))
                .contains("\"rowCount\":1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET search_path = scratch",
                "SET ROLE pg_monitor",
                "SET TIME ZONE 'Asia/Tokyo'",
                "SET app.color = 'red'",
                "CREATE TEMP TABLE u ()",
                "PERFORM pg_advisory_lock(1)",
                "PREPARE p AS SELECT 1"
            })
    void tracksStateThatFunctionCreatesAfterFirstCall(String body) {
        client.query("SELECT 1");
        database.runScript(
                "CREATE FUNCTION change_state() RETURNS void LANGUAGE plpgsql AS $$BEGIN " + body + "; END$$");
        client.query("SELECT 2");
        client.query("SELECT change_state()");
        client.query("SELECT 3");
        terminateBackend();

        assertThat(getErrorCode(client, "DELETE FROM t")).isEqualTo("SESSION_LOST");
    }

    @Test
    void dataStatementDoesNotListSettings() {
        client.query("SELECT 1");
        client.query("UPDATE t SET id = 0");

        assertThat(database.queryValue("SELECT query " + buildBackendFilter())).startsWith("SELECT pg_catalog.concat(");
        terminateBackend();
        assertThat(client.queryValue("SELECT 1")).isEqualTo("1");
    }

    @Test
    void ignoresStateThatWasRemovedAndDatabaseDefaults() {
        database.runScript("ALTER DATABASE " + database.name() + " SET app.tenant = 'default'");
        client.query("SET search_path = scratch");
        client.query("CREATE TEMP TABLE u ()");
        client.query("DISCARD ALL");
        terminateBackend();

        assertThat(client.queryValue("SHOW app.tenant")).isEqualTo("\"default\"");
    }

    @Test
    void tracksStateOfWriteWithMaxRows() {
        client.callForText("execute", Map.of("sql", "INSERT INTO t SELECT length(set_tenant('a'))", "maxRows", 1));
        terminateBackend();

        assertThat(getErrorCode(client, "SELECT 1")).isEqualTo("SESSION_LOST");
    }

    @ParameterizedTest
    @ValueSource(strings = {"list_tables", "health"})
    void reportsLossToReadOnlyTool(String tool) {
        client.query("SET search_path = scratch");
        terminateBackend();

        assertThat(client.callForError(tool, Map.of()).path("code").asString()).isEqualTo("SESSION_LOST");
    }

    @Test
    void reportsLossAfterIdleSessionTimeout() {
        client.query("SET idle_session_timeout = 100");
        waitUntilDisconnected();

        assertThat(getErrorCode(client, "DELETE FROM t")).isEqualTo("SESSION_LOST");
    }

    @Test
    void reportsLossAfterPosternClosesConnection() {
        client.query("SET search_path = scratch");
        assertThat(getErrorCode(client, "SET client_encoding = LATIN1")).isEqualTo("08007");

        assertThat(getErrorCode(client, "DELETE FROM t")).isEqualTo("SESSION_LOST");
    }

    @Test
    void queriesStateInRoundTripOfStatement() throws Exception {
        try (var proxy = new TcpProxy(TestDatabase.SERVER.getPort());
                ToolClient proxiedClient =
                        ToolClient.of(proxy.rewriteUrl(database.getUrl()), "PG_ALLOW_WRITE", "true")) {
            proxiedClient.query("SELECT 1");
            int roundTripCount = proxy.getRoundTripCount();
            proxiedClient.query("SELECT t.id FROM public.t");
            proxiedClient.query("RESET ALL");

            assertThat(proxy.getRoundTripCount() - roundTripCount).isEqualTo(2);
        }
    }

    private static String getErrorCode(ToolClient client, String sql) {
        return client.callForError("execute", ToolClient.createSqlArguments(sql))
                .path("code")
                .asString();
    }

    private void terminateBackend() {
        assertThat(database.queryColumn("SELECT pg_terminate_backend(pid) " + buildBackendFilter()))
                .contains("t");
        waitUntilDisconnected();
    }

    private void waitUntilDisconnected() {
        Polling.waitUntilAsserted(() -> assertThat(database.queryColumn("SELECT pid " + buildBackendFilter()))
                .isEmpty());
    }

    private static String buildBackendFilter() {
        return "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
                + " AND backend_type = 'client backend'";
    }
}
