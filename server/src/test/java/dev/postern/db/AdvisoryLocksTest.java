package dev.postern.db;

import static dev.postern.mcp.JsonRpcMessages.awaitSleepingStatements;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AdvisoryLocksTest {
    static final String CREATE_TAKE_LOCKS = """
            CREATE FUNCTION take_locks() RETURNS int LANGUAGE sql AS $$
              SELECT pg_advisory_lock(42), pg_advisory_lock(42), pg_advisory_lock_shared(42),
                pg_advisory_lock(-9000000000), pg_advisory_lock(-1, -2), pg_advisory_lock_shared(3, 4);
              SELECT 0 $$;
            -- A dry run rejects the statements that visibly call a lock function.
            CREATE FUNCTION take_computed_lock() RETURNS int LANGUAGE plpgsql AS $$
              BEGIN EXECUTE 'SELECT pg_advisory' || '_lock(42)'; RETURN 0; END $$;
            CREATE TABLE jobs (id int, is_valid bool CHECK (is_valid), lock_result int DEFAULT take_computed_lock());
            GRANT ALL ON jobs TO PUBLIC;
            """;
    static final String LIST_LOCKS = """
            SELECT objid FROM pg_locks
            WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""";

    private final TestDatabase database = TestDatabase.create(CREATE_TAKE_LOCKS);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT take_locks()",
                "SELECT 1 / take_locks()",
                "SELECT take_locks(), pg_sleep(60)",
                "SELECT take_locks() UNION ALL SELECT generate_series(1, 50000000)"
            })
    void readReleasesLocksOnFirstAndLaterUseOfConnection(String sql) {
        try (ToolClient client = ToolClient.of(database.getUrl(), "PG_POOL_SIZE", "1", "PG_STATEMENT_TIMEOUT", "1s")) {
            for (int i = 0; i < 2; i++) {
                var _ = client.callTool("query", ToolClient.createSqlArguments(sql));
                Polling.waitUntilAsserted(
                        () -> assertThat(database.queryColumn(LIST_LOCKS)).isEmpty());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "transaction"})
    void cancelledReadReleasesLocks(String poolerMode) {
        try (ToolClient client = ToolClient.of(database.getUrl(), "PG_POOL_SIZE", "1", "PG_POOLER_MODE", poolerMode)) {
            client.query("SELECT 1");
            var cancellation = new CancellationToken();
            var arguments = ToolClient.createSqlArguments("SELECT take_locks(), pg_sleep(60)");
            var result = CompletableFuture.supplyAsync(
                    () -> client.callTool("query", arguments, cancellation), Thread::startVirtualThread);
            awaitSleepingStatements(database, 1);
            Polling.waitUntilAsserted(
                    () -> assertThat(database.queryColumn(LIST_LOCKS)).contains("42"));
            cancellation.cancel();

            assertThat(result.join().text()).contains("57014", "client cancelled");
            Polling.waitUntilAsserted(
                    () -> assertThat(database.queryColumn(LIST_LOCKS)).isEmpty());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "transaction"})
    void readsAndWritesWithoutPrivilegeOnLockTable(String poolerMode) {
        String url = createLoginWithoutLockTable();
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true", "PG_POOLER_MODE", poolerMode)) {
            client.query("INSERT INTO jobs VALUES (2, true, 0)");
            assertThat(client.callForText("describe_table", Map.of("table", "jobs")))
                    .contains("is_valid");
        }
        try (ToolClient client = ToolClient.of(url, "PG_POOLER_MODE", poolerMode)) {
            assertThat(client.queryValue("SELECT id FROM jobs")).isEqualTo("2");
        }
    }

    @Test
    void readReleasesLocksWithoutPrivilegeOnLockTable() {
        try (ToolClient client = ToolClient.of(createLoginWithoutLockTable(), "PG_POOL_SIZE", "1")) {
            for (int i = 0; i < 2; i++) {
                assertThat(client.queryValue("SELECT take_locks()")).isEqualTo("0");
                Polling.waitUntilAsserted(
                        () -> assertThat(database.queryColumn(LIST_LOCKS)).isEmpty());
            }
        }
    }

    @Test
    void readKeepsLocksOfWriteSessionWithoutPrivilegeOnLockTable() {
        try (ToolClient client = ToolClient.of(createLoginWithoutLockTable(), "PG_ALLOW_WRITE", "true")) {
            client.query("SELECT pg_advisory_lock(7)");
            client.callForText("list_tables", Map.of());
            client.query("SELECT 1");

            assertThat(database.queryColumn(LIST_LOCKS)).containsExactly("7");
        }
    }

    private String createLoginWithoutLockTable() {
        String role = database.name() + "_login";
        database.runScript("CREATE ROLE " + role + " LOGIN PASSWORD 'secret';" + """
                REVOKE EXECUTE ON FUNCTION pg_lock_status() FROM PUBLIC;
                ALTER TABLE jobs ENABLE ROW LEVEL SECURITY;
                CREATE POLICY valid_jobs ON jobs USING (is_valid)""");
        return database.getUrl(role, "secret");
    }

    @Test
    void policyModeReadReleasesLocks() {
        MultiTenantFixture shop = MultiTenantFixture.create(1, 1);
        shop.runScript("""
                CREATE FUNCTION api.take_job() RETURNS bool STABLE LANGUAGE plpgsql AS
                  $$ BEGIN RETURN pg_try_advisory_lock(42); END $$""");
        try (ToolClient client = shop.createClient("ALLOWED_FUNCTIONS", "api.take_job", "PG_POOL_SIZE", "1")) {
            assertThat(client.queryValue("SELECT api.take_job()")).isEqualTo("true");

            assertThat(shop.database().queryColumn(LIST_LOCKS)).isEmpty();
        }
    }

    @Test
    void readAndDryRunKeepOnlyLocksOfWriteSession() {
        try (ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.query("SELECT pg_advisory_lock(7)");

            client.callForText("explain", Map.of("sql", "SELECT take_locks()", "analyze", true));
            client.callForText("list_tables", Map.of());
            assertThat(client.callForText(
                            "execute", Map.of("sql", "INSERT INTO jobs VALUES (1, true)", "dryRun", true)))
                    .doesNotContain("notices");
            assertThat(client.callForError(
                                    "execute", Map.of("sql", "INSERT INTO jobs VALUES (1, false)", "dryRun", true))
                            .path("code")
                            .asString())
                    .isEqualTo("23514");

            assertThat(database.queryColumn(LIST_LOCKS)).isEqualTo(List.of("7"));
        }
    }
}
