package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.TransportKind;
import dev.postern.testing.PgBouncer;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.TcpProxy;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** PgBouncer has one server connection, so every change to its session reaches the other client. */
class PoolerSessionTest {
    private static final String USER = "pooler_session";
    private static final String CONNECT_QUERY =
            "SET search_path=app,public; SET statement_timeout=5000; SET app.region=eu; SET ROLE pooler_limited";
    private static final String SETTINGS_QUERY = """
            SELECT concat_ws(' | ', session_user, current_user, current_setting('app.region'),
              nullif(current_setting('app.tenant', true), ''), nullif(current_setting('app.other', true), ''),
              (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings
                WHERE setting <> reset_val AND name <> 'application_name'))""";
    private static final String OBJECTS_QUERY = """
            SELECT concat_ws(' | ', pg_backend_pid(),
              ARRAY(SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
              ARRAY(SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
              ARRAY(SELECT proname FROM pg_proc WHERE pronamespace = pg_my_temp_schema()),
              ARRAY(SELECT name FROM pg_prepared_statements), ARRAY(SELECT name FROM pg_cursors),
              ARRAY(SELECT pg_listening_channels()))""";

    private final TestDatabase database = TestDatabase.create(AdvisoryLocksTest.CREATE_TAKE_LOCKS + """
            CREATE TABLE t (id int);
            CREATE SCHEMA app AUTHORIZATION pooler_limited;
            CREATE TABLE app.t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
            GRANT ALL ON app.t TO pooler_limited;
            CREATE FUNCTION set_tenant() RETURNS text LANGUAGE sql AS $$SELECT set_config('app.tenant', 'a', false)$$""");

    @BeforeAll
    static void createRoles() {
        new TestDatabase("postgres")
                .runScript("CREATE ROLE pooler_limited; CREATE ROLE pooler_session LOGIN SUPERUSER PASSWORD 'secret'");
    }

    @Test
    void restoresServerSessionAfterEachCall() throws Exception {
        try (PgBouncer pooler = startPooler("transaction");
                ToolClient writeClient = ToolClient.of(getUrl(pooler), "PG_ALLOW_WRITE", "true");
                ToolClient readClient = ToolClient.of(getUrl(pooler))) {
            runAsOtherClient(pooler, """
                    SELECT pg_advisory_lock(7); PREPARE s1 AS SELECT 1; CREATE TEMP TABLE other_client_table ();
                    DECLARE other_client_cursor CURSOR WITH HOLD FOR SELECT 1""");
            String settings = runAsOtherClient(pooler, SETTINGS_QUERY);
            String objects = runAsOtherClient(pooler, OBJECTS_QUERY);
            assertThat(settings).contains("pooler_limited", "search_path=app");

            for (String sql : List.of(
                    "INSERT INTO t VALUES (1)",
                    "INSERT INTO t VALUES (2)",
                    "INSERT INTO t SELECT take_locks() + 1",
                    "SELECT take_locks()",
                    "SELECT 1 / take_locks()",
                    "INSERT INTO jobs VALUES (1, true)",
                    "SELECT set_tenant()",
                    "SELECT 1, set_config('app.region', 'us', false), set_config('app.other', 'x', false)",
                    "SELECT 1, set_config('role', 'none', false), set_config('search_path', 'public', false)",
                    "SELECT 1, set_config('work_mem', '77MB', false), set_config('datestyle', 'German', false)",
                    "DO $$ BEGIN CREATE TEMP TABLE \"My table\" (id serial PRIMARY KEY); END $$",
                    "DO $$ BEGIN CREATE FUNCTION pg_temp.f(int, text) RETURNS int RETURN 1; END $$",
                    "DO $$ BEGIN SET SESSION AUTHORIZATION pg_monitor; LISTEN ch; RESET statement_timeout; END $$",
                    "DO $$ BEGIN PREPARE \"P\" AS SELECT; EXECUTE 'DECLARE c CURSOR WITH HOLD FOR SELECT'; END $$",
                    "DO $$ BEGIN PREPARE p AS SELECT; RAISE 'failure'; END $$",
                    "RESET ALL",
                    "DISCARD ALL",
                    "DEALLOCATE ALL",
                    "CLOSE ALL",
                    "COMMIT")) {
                var _ = readClient.callTool("query", ToolClient.createSqlArguments(sql));
                var _ = writeClient.callTool("execute", Map.of("sql", sql, "dryRun", true));
                var _ = writeClient.callTool("execute", ToolClient.createSqlArguments(sql));

                assertThat(runAsOtherClient(pooler, SETTINGS_QUERY)).as(sql).isEqualTo(settings);
                assertThat(runAsOtherClient(pooler, OBJECTS_QUERY)).as(sql).isEqualTo(objects);
            }
            writeClient.callForText(
                    "execute", Map.of("sql", "INSERT INTO t SELECT 2 + length(set_tenant())", "maxRows", 1));

            assertThat(runAsOtherClient(pooler, SETTINGS_QUERY)).isEqualTo(settings);
            assertThat(database.queryColumn("SELECT id FROM app.t ORDER BY id")).containsExactly("1", "2", "3");
            assertThat(writeClient.callForText("query", ToolClient.createSqlArguments("SELECT take_locks()")))
                    .contains("ended with the call")
                    .doesNotContain("own a lock");
            assertThat(writeClient.callForText(
                            "query", ToolClient.createSqlArguments("SELECT 'set up', 'reset all filters'")))
                    .doesNotContain("notices");
            assertThat(runAsOtherClient(pooler, OBJECTS_QUERY)).isEqualTo(objects);
            assertThat(readClient.queryValue("SHOW statement_timeout")).isEqualTo("\"5s\"");
            assertThat(writeClient.queryValue("SHOW statement_timeout")).isEqualTo("\"5s\"");
        }
    }

    @Test
    void replacesServerConnectionWhenSettingCannotBeRestored() throws Exception {
        try (PgBouncer pooler = startPooler("transaction");
                ToolClient client = ToolClient.of(getUrl(pooler), "PG_ALLOW_WRITE", "true")) {
            String settings = runAsOtherClient(pooler, SETTINGS_QUERY);
            for (String sql :
                    List.of("SELECT 1, set_config('app.' || 'other', 'x', false)", "DO 'BEGIN RESET ALL; END'")) {
                client.query(sql);

                assertThat(runAsOtherClient(pooler, SETTINGS_QUERY)).as(sql).isEqualTo(settings);
            }
        }
    }

    @Test
    void readTakesOneRoundTrip() throws Exception {
        try (PgBouncer pooler = startPooler("transaction");
                var proxy = new TcpProxy(pooler.getPort());
                ToolClient client = ToolClient.of(proxy.rewriteUrl(getUrl(pooler)))) {
            client.query("SELECT 1");
            int roundTripCount = proxy.getRoundTripCount();
            client.query("SELECT take_locks()");

            assertThat(proxy.getRoundTripCount() - roundTripCount).isEqualTo(1);
        }
    }

    @Test
    void sessionModeKeepsStateOnlyWhenConfigured() throws Exception {
        try (PgBouncer pooler = startPooler("session")) {
            String url = getUrl(pooler) + "?options=-c%20work_mem%3D8MB";
            try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true")) {
                for (String sql : List.of(
                        "SET search_path = app",
                        "SELECT set_config('search_path', 'app', false)",
                        "CREATE TEMP TABLE t ()",
                        "VACUUM t",
                        "DO 'BEGIN COMMIT; END'")) {
                    assertThat(client.queryError(sql).path("hint").asString()).contains("PG_POOLER_MODE=session");
                }
            }
            try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true", "PG_POOLER_MODE", "session")) {
                client.query("SET search_path = app");
                client.query("VACUUM t");

                assertThat(client.queryValue("SHOW search_path")).isEqualTo("\"app\"");
            }
        }
    }

    @Test
    void sessionModeOverHttpStartsEachCallWithSettingsOfConnectQuery() throws Exception {
        try (PgBouncer pooler = startPooler("session");
                ToolClient client = ToolClient.of(
                        TransportKind.HTTP_TOKEN,
                        getUrl(pooler),
                        "PG_ALLOW_WRITE",
                        "true",
                        "PG_POOLER_MODE",
                        "session")) {
            client.query("INSERT INTO t VALUES (1)");
            client.query("SELECT 1, set_config('app.' || 'region', 'us', false), set_config('role', 'none', false)");
            client.callForText("execute", Map.of("sql", "INSERT INTO t VALUES (9)", "dryRun", true));
            client.callForText("execute", Map.of("sql", "INSERT INTO t VALUES (2)", "maxRows", 1));
            client.queryError("INSERT INTO t VALUES (2)");
            client.query("DO 'BEGIN INSERT INTO t VALUES (3); COMMIT; END'");

            assertThat(database.queryColumn("SELECT id FROM app.t ORDER BY id")).containsExactly("1", "2", "3");
            assertThat(client.queryValue("SELECT current_user || ' ' || current_setting('app.region')"))
                    .isEqualTo("\"pooler_limited eu\"");
        }
    }

    @Test
    void transactionModeOverridesDetection() {
        try (ToolClient client =
                ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true", "PG_POOLER_MODE", "transaction")) {
            client.query("SELECT 1, set_config('search_path', 'app', false)");

            assertThat(client.queryValue("SHOW search_path")).contains("public");
        }
    }

    @Test
    void statementModeErrorNamesPoolMode() throws Exception {
        try (PgBouncer pooler = startPooler("statement")) {
            for (String allowWrite : List.of("false", "true")) {
                try (ToolClient client = ToolClient.of(getUrl(pooler), "PG_ALLOW_WRITE", allowWrite)) {
                    assertThat(client.queryError("SELECT 1").path("hint").asString())
                            .contains("pool_mode");
                }
            }
        }
    }

    private PgBouncer startPooler(String poolMode) throws Exception {
        return new PgBouncer(
                Map.of(USER, "secret"),
                "[databases]",
                "%s = host=127.0.0.1 port=%d pool_size=1 pool_mode=%s connect_query='%s'"
                        .formatted(database.name(), TestDatabase.SERVER.getPort(), poolMode, CONNECT_QUERY));
    }

    private String getUrl(PgBouncer pooler) {
        return pooler.getUrl(database, USER, "secret");
    }

    /** Returns the first value of the script's first statement. */
    private String runAsOtherClient(PgBouncer pooler, String script) throws SQLException {
        String url =
                "jdbc:postgresql://127.0.0.1:%d/%s?preferQueryMode=simple".formatted(pooler.getPort(), database.name());
        try (Connection connection = DriverManager.getConnection(url, USER, "secret");
                var statement = connection.createStatement()) {
            statement.execute(script);
            try (ResultSet rows = statement.getResultSet()) {
                rows.next();
                return rows.getString(1);
            }
        }
    }
}
