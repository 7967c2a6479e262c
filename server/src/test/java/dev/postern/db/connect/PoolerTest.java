package dev.postern.db.connect;

import static dev.postern.testing.ToolCallHelpers.queryErrorCode;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.TransportKind;
import dev.postern.testing.PgBouncer;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolCallHelpers;
import dev.postern.testing.ToolClient;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Uses PgBouncer in transaction mode with one server connection, so another client observes any leaked state. */
class PoolerTest {
    private static final String SESSION_STATE_QUERY = """
            SELECT concat_ws(' | ', pg_backend_pid(), current_user, current_setting('transaction_read_only'),
              nullif(current_setting('app.tenant_id', true), ''),
              (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings
                WHERE setting <> reset_val AND name <> 'application_name'),
              (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
              (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
              (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_cursors))""";

    @AutoClose
    private static PgBouncer pooler;

    private final TestDatabase database = TestDatabase.create("""
            CREATE SCHEMA shop;
            CREATE TABLE shop.orders (tenant_id text, total int);
            INSERT INTO shop.orders VALUES ('a', 1), ('b', 20);
            CREATE SEQUENCE shop.numbers;
            GRANT USAGE ON SCHEMA shop TO pooled, pooled_clerk;
            GRANT ALL ON shop.orders, shop.numbers TO pooled, pooled_clerk;
            """);
    private final String url = pooler.getUrl(database, "pooled", "secret");

    @BeforeAll
    static void startPooler() throws Exception {
        pooler = new PgBouncer(Map.of("pooled", "secret", "pooled_admin", "secret"), "default_pool_size = 1");
        new TestDatabase("postgres").runScript("""
                CREATE ROLE pooled_clerk;
                CREATE ROLE pooled LOGIN PASSWORD 'secret' IN ROLE pooled_clerk;
                CREATE ROLE pooled_admin LOGIN SUPERUSER PASSWORD 'secret'""");
    }

    private String queryStateAsOtherClient() throws SQLException {
        String jdbcUrl =
                "jdbc:postgresql://127.0.0.1:%d/%s?preferQueryMode=simple".formatted(pooler.getPort(), database.name());
        try (Connection otherConnection = DriverManager.getConnection(jdbcUrl, "pooled", "secret")) {
            return ConnectionAssertions.queryValue(otherConnection, SESSION_STATE_QUERY);
        }
    }

    @Test
    void appliesReadSettingsWithoutLeakingThem() throws Exception {
        String initialState = queryStateAsOtherClient();
        try (ToolClient client = ToolClient.of(
                url + "?options=-c%20search_path%3Dshop",
                "PGTZ",
                "Asia/Tokyo",
                "PG_ROLE",
                "pooled_clerk",
                "PG_STATEMENT_TIMEOUT",
                "1500")) {
            assertThat(client.queryValue("SELECT sum(total)::int FROM orders WHERE total > $1", 0))
                    .isEqualTo("21");
            assertThat(client.queryValue("SELECT user || ' ' || current_setting('timezone')"))
                    .contains("pooled_clerk Asia/Tokyo");
            assertThat(queryErrorCode(client, "WITH deleted AS (DELETE FROM orders RETURNING 1) SELECT * FROM deleted"))
                    .isEqualTo("25006");
            assertThat(queryErrorCode(client, "SELECT 1 / 0")).isEqualTo("22012");
            assertThat(client.queryError("SELECT pg_sleep(100)").path("message").asString())
                    .contains("statement timeout");

            assertThat(queryStateAsOtherClient()).isEqualTo(initialState);
        }
    }

    @Test
    void usesDatabaseTimeZoneRegardlessOfOtherClients() throws Exception {
        database.runScript("ALTER DATABASE " + database.name() + " SET timezone = 'Asia/Kathmandu'");
        var _ = queryStateAsOtherClient();
        try (ToolClient client = ToolClient.of(url)) {
            assertThat(client.queryValue("SHOW timezone")).isEqualTo("\"Asia/Kathmandu\"");
        }
    }

    @Test
    void isolatesTenantsOnSharedServerConnection(@TempDir Path auditDirectory) throws Exception {
        database.runScript("""
                ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                CREATE POLICY tenant_isolation ON shop.orders USING (tenant_id = current_setting('app.tenant_id', true))""");
        String initialState = queryStateAsOtherClient();
        var tenantTotals = new ArrayList<Future<Set<String>>>();
        for (String tenant : List.of("a", "b")) {
            tenantTotals.add(ConnectionAssertions.runInBackground(
                    () -> queryTotalsAsTenant(tenant, auditDirectory.resolve(tenant))));
        }
        while (!tenantTotals.stream().allMatch(Future::isDone)) {
            assertThat(queryStateAsOtherClient()).isEqualTo(initialState);
        }

        assertThat(tenantTotals.get(0).get()).containsExactly("1");
        assertThat(tenantTotals.get(1).get()).containsExactly("20");
        assertThat(queryStateAsOtherClient()).isEqualTo(initialState);
    }

    private Set<String> queryTotalsAsTenant(String tenant, Path auditDirectory) {
        var totals = new HashSet<String>();
        try (ToolClient client = ToolClient.of(
                url,
                "ALLOWED_TABLES",
                "shop.orders",
                "APP_TENANT",
                tenant,
                "AUDIT_LOG",
                auditDirectory.toString(),
                "PG_STATEMENT_TIMEOUT",
                "60s")) {
            for (int i = 0; i < 25; i++) {
                totals.add(client.queryValue("SELECT sum(total)::int FROM shop.orders"));
                client.queryError("SELECT total / 0 FROM shop.orders");
            }
        }
        return totals;
    }

    @Test
    void cancelsStatementsThroughPooler() throws Exception {
        try (ToolClient client = ToolClient.of(url)) {
            ToolCallHelpers.assertStopsStatements(client, database);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"STDIO", "HTTP_TOKEN"})
    void commitsWritesWithTimeoutWithoutLeakingState(TransportKind transport) throws Exception {
        String initialState = queryStateAsOtherClient();
        try (ToolClient client =
                ToolClient.of(transport, url, "PG_ALLOW_WRITE", "true", "PG_STATEMENT_TIMEOUT", "1500")) {
            client.callForText(
                    "execute", ToolClient.createSqlArguments("INSERT INTO shop.orders VALUES ('a', $1)", 300));
            client.callForText("execute", ToolClient.createSqlArguments("VACUUM shop.orders"));
            assertThat(queryErrorCode(client, "UPDATE shop.orders SET total = 0 FROM pg_sleep(100)"))
                    .isEqualTo("57014");
            assertThat(queryErrorCode(client, "BEGIN")).isEqualTo("25001");
            assertThat(database.queryValue("SELECT sum(total) FROM shop.orders"))
                    .isEqualTo("321");
            assertThat(queryStateAsOtherClient()).isEqualTo(initialState);

            for (String sql : List.of(
                    "SET work_mem = '77MB'",
                    "SET ROLE pooled_clerk",
                    "SELECT 1, set_config('app.tenant_id', 'a', false)",
                    "DO $$ BEGIN CREATE TEMP TABLE scratch (); END $$",
                    "SELECT 1, pg_advisory_lock(1)",
                    "PREPARE leaked_statement AS SELECT 1",
                    "DECLARE leaked_cursor CURSOR WITH HOLD FOR SELECT 1")) {
                var _ = client.callTool("execute", ToolClient.createSqlArguments(sql));
                assertThat(queryStateAsOtherClient()).as(sql).isEqualTo(initialState);
            }
        }
    }

    @Test
    void leaksNoStateAfterRolledBackWrite() throws Exception {
        String initialState = queryStateAsOtherClient();
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true")) {
            assertThat(
                            queryErrorCode(
                                    client,
                                    "DO $$ BEGIN PERFORM pg_advisory_lock(1); PREPARE leaked_statement AS SELECT; RAISE 'no'; END $$"))
                    .isEqualTo("P0001");
            assertThat(queryStateAsOtherClient()).isEqualTo(initialState);

            String computedLock = "DO $$ BEGIN EXECUTE 'SELECT pg_advisory' || '_lock(1)'; END $$";
            client.callForText("execute", Map.of("sql", computedLock, "dryRun", true));
            assertThat(queryStateAsOtherClient()).isEqualTo(initialState);
        }
    }

    @Test
    void rejectsSetSessionAuthorization() {
        try (ToolClient client =
                ToolClient.of(pooler.getUrl(database, "pooled_admin", "secret"), "PG_ALLOW_WRITE", "true")) {
            assertThat(queryErrorCode(client, "SET SESSION AUTHORIZATION pooled_clerk"))
                    .isEqualTo("0A000");
            assertThat(client.queryValue("SELECT session_user")).isEqualTo("\"pooled_admin\"");
        }
    }

    @Test
    void doesNotRetryWriteWithNestedVacuum() {
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true")) {
            assertThat(queryErrorCode(client, "DO $$ BEGIN PERFORM nextval('shop.numbers'); EXECUTE 'VACUUM'; END $$"))
                    .isEqualTo("25001");
            assertThat(database.queryValue("SELECT last_value FROM shop.numbers"))
                    .isEqualTo("1");
        }
    }

    @Test
    void reindexesPartitionedTable() {
        database.runScript("""
                CREATE TABLE events (id int PRIMARY KEY) PARTITION BY HASH (id);
                CREATE TABLE part PARTITION OF events FOR VALUES WITH (MODULUS 1, REMAINDER 0)""");
        String filenodeSql = "SELECT pg_relation_filenode('part_pkey')";
        String initialFilenode = database.queryValue(filenodeSql);
        try (ToolClient client =
                ToolClient.of(pooler.getUrl(database, "pooled_admin", "secret"), "PG_ALLOW_WRITE", "true")) {
            client.callForText("execute", ToolClient.createSqlArguments("REINDEX TABLE events"));
        }
        assertThat(database.queryValue(filenodeSql)).isNotEqualTo(initialFilenode);
    }

    @Test
    void rejectsPrepareTransaction() {
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true")) {
            String code = queryErrorCode(client, "PREPARE TRANSACTION 'leaked'");
            assertThat(database.queryValue("SELECT count(*) FROM pg_prepared_xacts WHERE gid = 'leaked'"))
                    .isEqualTo("0");
            assertThat(code).isEqualTo("0A000");
        }
    }

    @Test
    void appliesTransactionDefaultsOfUrlToWrites() {
        String options = "-c default_transaction_read_only=on -c default_transaction_isolation=serializable";
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true", "PGOPTIONS", options)) {
            assertThat(queryErrorCode(client, "DELETE FROM shop.orders")).isEqualTo("25006");
            assertThat(client.callForError("execute", Map.of("sql", "DELETE FROM shop.orders", "maxRows", 5))
                            .toString())
                    .contains("25006");
            assertThat(client.queryValue("SHOW transaction_isolation")).isEqualTo("\"serializable\"");
        }
    }

    @Test
    void appliesSynchronousCommitOfUrlToWrites() {
        database.runScript("ALTER DATABASE " + database.name() + " SET synchronous_commit = off");
        try (ToolClient client =
                ToolClient.of(url, "PG_ALLOW_WRITE", "true", "PGOPTIONS", "-c synchronous_commit=on")) {
            for (int i = 0; i < 20; i++) {
                String insertLsn = client.queryValue(
                        "INSERT INTO shop.orders VALUES ('a', 1) RETURNING pg_current_wal_insert_lsn()");
                assertThat(client.queryValue("SELECT pg_current_wal_flush_lsn() > " + insertLsn.replace('"', '\'')))
                        .isEqualTo("true");
            }
        }
    }

    @Test
    void writesToLatin1Database() {
        database.runScript("CREATE DATABASE pooled_latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'");
        String latin1Url = pooler.getUrl(new TestDatabase("pooled_latin"), "pooled_admin", "secret");
        try (ToolClient client = ToolClient.of(latin1Url, "PG_ALLOW_WRITE", "true")) {
            client.callForText("execute", ToolClient.createSqlArguments("CREATE TABLE words AS SELECT 'é' AS word"));
            assertThat(queryErrorCode(client, "SELECT 1 / 0")).isEqualTo("22012");
            assertThat(client.queryValue("SELECT word || length(word) FROM words"))
                    .isEqualTo("\"é1\"");
        }
    }

    @Test
    void addsLoginHintToPoolerRejection() {
        try (ToolClient client = ToolClient.of(pooler.getUrl(database, "pooled", "wrong"))) {
            assertThat(client.queryError("SELECT 1").path("hint").asString()).contains("PG_PASSWORD");
        }
    }
}
