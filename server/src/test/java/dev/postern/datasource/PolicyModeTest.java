package dev.postern.datasource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.SettingsException;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.SqlStatement;
import dev.postern.policy.PolicyConfig;
import dev.postern.problem.ProblemException;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.testkit.TcpProxy;
import dev.postern.tool.ToolSpec;
import dev.postern.util.concurrent.CancellationToken;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class PolicyModeTest {
    private static final MultiTenantFixture FIXTURE = MultiTenantFixture.create(3, 900);
    private static final String COUNT_ORDERS_SQL = "SELECT count(*) FROM api.orders";

    private static String getErrorCode(ToolClient client, String sql) {
        return client.queryError(sql).path("code").asString();
    }

    @Test
    void returnsOnlyRowsOfCallingTenant() {
        try (ToolClient client = FIXTURE.createClient()) {
            String tenantsSql = "SELECT string_agg(DISTINCT tenant_id, ',') FROM api.orders";
            assertThat(client.queryValue(tenantsSql)).isEqualTo("\"t1\"");
            assertThat(client.withIdentity(MultiTenantFixture.createTenantIdentity("t2"))
                            .queryValue(tenantsSql))
                    .isEqualTo("\"t2\"");
            assertThat(client.withIdentity(MultiTenantFixture.createTenantIdentity("t1' OR '1'='1"))
                            .queryValue(tenantsSql))
                    .isEqualTo("null");
            assertThat(client.callForError("query", Map.of("sql", tenantsSql, "tenant", "t2"))
                            .get("code")
                            .asString())
                    .isEqualTo("INVALID_ARGUMENTS");
        }
    }

    @Test
    void bindsParamsTogetherWithMaskKey() {
        try (ToolClient client = FIXTURE.createClient()) {
            JsonNode row = client.query(
                            "SELECT email, phone FROM api.customers WHERE id = ANY($1) AND $2::jsonb @> '[1]'",
                            List.of(1, 2),
                            List.of(1))
                    .path("rows")
                    .get(0);
            assertThat(row.path("email").asString()).isEqualTo("c***@example.com");
            assertThat(row.path("phone").asString()).matches("\\p{XDigit}{32}");
            assertThat(getErrorCode(client, "SELECT phone, $1 FROM api.customers"))
                    .isEqualTo("BLOCKED_PARAMETER");
        }
        assertThat(FIXTURE.readAuditRecords().toString()).doesNotContain("3636363636", "the key of the masks");
    }

    @Test
    void rowCapOverridesLargerLimit() {
        try (ToolClient client = FIXTURE.createClient()) {
            JsonNode response = client.query("SELECT id FROM api.orders LIMIT 1000");
            assertThat(response.path("rows")).hasSize(200);
            assertThat(response.path("truncated").asBoolean()).isTrue();
            assertThat(response.path("rowCount").isNull()).isTrue();
            assertThat(response.path("rowCountAtLeast").asInt()).isEqualTo(201);
            assertThat(client.query("SELECT id FROM api.orders LIMIT 200")
                            .path("truncated")
                            .asBoolean())
                    .isFalse();
        }
    }

    @Test
    void usesOneRoundTripWithTransactionLocalSettings() throws Exception {
        FIXTURE.runScript("CREATE ROLE :role_login LOGIN NOINHERIT PASSWORD 'secret' IN ROLE :role");
        try (var proxy = new TcpProxy(TestDatabase.SERVER.getPort());
                ToolClient client = FIXTURE.createClient(
                        "DATABASE_URL",
                                proxy.rewriteUrl(FIXTURE.database().getUrl(FIXTURE.role() + "_login", "secret")),
                        "PG_ROLE", FIXTURE.role(),
                        "ALLOWED_FUNCTIONS", "public.settings")) {
            client.query(COUNT_ORDERS_SQL);
            int roundTripsBefore = proxy.getRoundTripCount();
            assertThat(client.queryValue(COUNT_ORDERS_SQL + " WHERE id = ANY($1)", List.of(1, 2, 4)))
                    .isEqualTo("\"2\"");
            assertThat(proxy.getRoundTripCount() - roundTripsBefore).isOne();
        }
        FIXTURE.runScript("""
                CREATE FUNCTION public.settings() RETURNS text RETURN concat_ws(' ', current_setting('app.tenant_id'),
                  current_setting('row_security'), current_setting('statement_timeout'),
                  current_setting('idle_in_transaction_session_timeout'), current_setting('transaction_read_only'));
                ALTER ROLE :role SET row_security = off""");
        try (ToolClient client = FIXTURE.createClient("ALLOWED_FUNCTIONS", "public.settings", "PG_POOL_SIZE", "1")) {
            assertThat(client.queryValue("SELECT settings()")).isEqualTo("\"t1 on 3s 2s on\"");
            var tenantSettingQuery = SqlStatement.of("SELECT current_setting('app.tenant_id')");
            assertThat(client.getApplication()
                            .getDatabases()
                            .getDefault()
                            .getDatabase()
                            .queryRows(TransactionContext.ADMINISTRATIVE, tenantSettingQuery, new CancellationToken())
                            .getFirst()
                            .getString(0))
                    .isEmpty();
        }
    }

    @Test
    void sanitizesDatabaseErrorAndAuditsOriginalMessage() {
        try (ToolClient client = FIXTURE.createClient()) {
            JsonNode error = client.queryError("SELECT note::int FROM api.orders");
            assertThat(error.path("code").asString()).isEqualTo("22P02");
            assertThat(error.toString()).doesNotContain("of-t1", "invalid input");
            String correlationId = error.path("correlationId").asString();
            assertThat(FIXTURE.readAuditRecords())
                    .filteredOn(record -> record.toString().contains(correlationId))
                    .singleElement()
                    .extracting(JsonNode::toString)
                    .asString()
                    .contains("invalid input syntax", "\"t1\"", "[\"api.orders\"]", "failed");
        }
    }

    @Test
    void auditsReferencedRelationsOfRejectedQuery() {
        try (ToolClient client = FIXTURE.createClient()) {
            String correlationId = client.queryError("SELECT margin FROM api.orders")
                    .path("correlationId")
                    .asString();
            assertThat(FIXTURE.readAuditRecords())
                    .filteredOn(record -> record.toString().contains(correlationId))
                    .singleElement()
                    .extracting(record -> record.path("relations").toString())
                    .isEqualTo("[\"api.orders\"]");
        }
    }

    @Test
    void showsOnlyAllowedObjectsInSchemaTools() {
        try (ToolClient client = FIXTURE.createClient("RLS_EXEMPT_TABLES", null)) {
            assertThat(client.getApplication().getTools().listTools())
                    .extracting(ToolSpec::name)
                    .doesNotContain("execute", "connect_db");
            String combinedOutput =
                    client.getApplication().getTools().listTools().getFirst().description()
                            + client.callForText("list_schemas", Map.of())
                            + client.callForText("list_tables", Map.of("schema", "api"))
                            + client.callForText("describe_table", Map.of("schema", "api", "table", "customers"));
            assertThat(combinedOutput)
                    .contains("api.customers(id integer, tenant_id text, name text, email masked, phone masked)")
                    .doesNotContain("ssn", "margin", "secrets", "plans", "pg_catalog");
            assertThat(getErrorCode(client, "SELECT id FROM api.plans")).isEqualTo("BLOCKED_UNPROTECTED");
            assertThat(client.queryError("SELECT id FROM api.plan").path("hint").asString())
                    .doesNotContain("plans");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            STDIO      | APP_TENANT                |                  | set APP_TENANT
            HTTP_TOKEN | APP_TENANT                |                  | set APP_TENANT
            HTTP_OAUTH | APP_TENANT                | t1               | set TENANT_CLAIM
            STDIO      | MASK_KEY                  |                  | needs MASK_KEY
            STDIO      | MASKED_COLUMNS            | api.orders.noet  | api.orders.noet matches no column
            STDIO      | RLS_EXEMPT_TABLES         | api.plan         | api.plan matches no table
            STDIO      | TENANT_SETTING            | role             | TENANT_SETTING must be
            STDIO      | PG_ALLOW_WRITE            | true             | PG_ALLOW_WRITE
            STDIO      | PG_ENABLE_RUNTIME_CONNECT | true             | PG_ENABLE_RUNTIME_CONNECT
            STDIO      | POSTERN_TOOLS             | execute          | POSTERN_TOOLS
            """)
    void rejectsInvalidSettingAtStartup(TransportKind transport, String setting, String value, String expectedMessage) {
        assertThatThrownBy(() -> ApplicationRuntime.open(FIXTURE.createSettings(setting, value), transport))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(expectedMessage);
    }

    @Test
    void rejectsSuperuserEvenWithPgRole() {
        for (String role : new String[] {null, FIXTURE.role()}) {
            assertThatThrownBy(() -> FIXTURE.createClient(
                            "DATABASE_URL", FIXTURE.database().getUrl(), "SINGLE_TENANT", "true", "PG_ROLE", role))
                    .isInstanceOf(SettingsException.class)
                    .hasMessageContaining("superuser");
        }
    }

    @Test
    void neverUsesAppTenantForTokenWithoutTenant() {
        try (var client = new ToolClient(
                ApplicationRuntime.open(FIXTURE.createSettings("TENANT_CLAIM", "org"), TransportKind.HTTP_OAUTH),
                Identity.ofLocalUser())) {
            assertThat(getErrorCode(client, COUNT_ORDERS_SQL)).isEqualTo("BLOCKED_POLICY");
            assertThat(client.callForError("list_tables", Map.of()).path("code").asString())
                    .isEqualTo("BLOCKED_POLICY");
            assertThat(client.withIdentity(MultiTenantFixture.createTenantIdentity("t3"))
                            .queryValue(COUNT_ORDERS_SQL))
                    .isEqualTo("\"300\"");
        }
    }

    @Test
    void validatesPolicyWhenDatabaseBecomesReachable() throws Exception {
        try (var proxy = new TcpProxy(TestDatabase.SERVER.getPort())) {
            proxy.setRefusesConnections(true);
            String url = proxy.rewriteUrl(FIXTURE.getUrl());
            try (ToolClient validClient = FIXTURE.createClient("DATABASE_URL", url);
                    ToolClient misconfiguredClient =
                            FIXTURE.createClient("DATABASE_URL", url, "MASKED_COLUMNS", "api.customers.emial")) {
                JsonNode error = validClient.queryError(COUNT_ORDERS_SQL);
                assertThat(error.path("message").asString()).isEqualTo("The database cannot be reached.");
                assertThat(error.has("correlationId")).isTrue();
                assertThat(error.toString()).doesNotContain("127.0.0.1", FIXTURE.role());

                proxy.setRefusesConnections(false);
                assertThat(validClient.queryValue(COUNT_ORDERS_SQL)).isEqualTo("\"300\"");
                assertThat(misconfiguredClient
                                .queryError("SELECT email FROM api.customers")
                                .toString())
                        .contains("BLOCKED_POLICY")
                        .doesNotContain("emial");
                int roundTripsBefore = proxy.getRoundTripCount();
                misconfiguredClient.queryError(COUNT_ORDERS_SQL);
                assertThat(proxy.getRoundTripCount()).isEqualTo(roundTripsBefore);
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ALTER TABLE api.orders DISABLE ROW LEVEL SECURITY
            ALTER TABLE api.orders OWNER TO :role
            ALTER ROLE :role BYPASSRLS
            ALTER TABLE api.orders RENAME TO old; CREATE TABLE api.orders AS TABLE api.old; GRANT SELECT ON api.orders TO :role; CREATE OR REPLACE VIEW api.recent WITH (security_invoker) AS SELECT id FROM api.orders; DROP TABLE api.old
            """)
    void rejectsQueryImmediatelyAfterRlsBecomesInactive(String ddl) {
        MultiTenantFixture fixture = MultiTenantFixture.create(2, 4);
        fixture.runScript(
                "CREATE VIEW api.recent WITH (security_invoker) AS SELECT id FROM api.orders; GRANT SELECT ON api.recent TO :role");
        try (ToolClient client =
                fixture.createClient("ALLOWED_TABLES", "api.orders api.recent", "ALLOWED_COLUMNS", null)) {
            assertThat(client.queryValue("SELECT count(*) FROM api.recent")).isEqualTo("\"2\"");
            fixture.runScript(ddl);
            assertThat(getErrorCode(client, COUNT_ORDERS_SQL)).isEqualTo("BLOCKED_UNPROTECTED");
            assertThat(getErrorCode(client, "SELECT count(*) FROM api.recent")).isEqualTo("BLOCKED_UNPROTECTED");
        }
    }

    @Test
    void rejectsQueryWhenConcurrentMigrationDisablesRls() throws Exception {
        MultiTenantFixture fixture = MultiTenantFixture.create(2, 4);
        try (ToolClient client = fixture.createClient("PG_STATEMENT_TIMEOUT", "30s");
                Connection migration = fixture.database().connect();
                var statement = migration.createStatement()) {
            client.query(COUNT_ORDERS_SQL);
            migration.setAutoCommit(false);
            statement.execute("ALTER TABLE api.orders DISABLE ROW LEVEL SECURITY");
            var pendingErrorCode = CompletableFuture.supplyAsync(() -> getErrorCode(client, COUNT_ORDERS_SQL));
            Polling.waitUntilAsserted(() -> assertThat(fixture.database()
                            .queryColumn(
                                    "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'api.orders'::regclass"))
                    .isNotEmpty());
            migration.commit();
            assertThat(pendingErrorCode.get()).isEqualTo("BLOCKED_UNPROTECTED");
        }
    }

    @Test
    void reloadsSnapshotAfterThirtySeconds() {
        MultiTenantFixture fixture = MultiTenantFixture.create(2, 4);
        var clock = new AtomicLong();
        var settings = fixture.createSettings();
        try (var database = new Database(settings)) {
            var snapshotCache = new PolicySnapshotCache(settings, new PolicyConfig(settings), database, clock::get);
            Runnable approveQuery = () ->
                    snapshotCache.getSnapshot(new CancellationToken()).gate().approveQuery(COUNT_ORDERS_SQL, 0, "t1");
            approveQuery.run();

            fixture.runScript("CREATE POLICY everyone ON api.orders USING (true)");
            clock.addAndGet(Duration.ofMillis(30_001).toNanos());
            assertThatThrownBy(approveQuery::run)
                    .isInstanceOf(ProblemException.class)
                    .hasMessageContaining("does not isolate tenants");

            fixture.runScript("DROP POLICY everyone ON api.orders; ALTER TABLE api.customers RENAME email TO mail");
            clock.addAndGet(Duration.ofMillis(30_001).toNanos());
            assertThatThrownBy(approveQuery::run).hasMessageContaining("policy configuration is invalid");

            fixture.runScript("ALTER TABLE api.customers RENAME mail TO email");
            clock.addAndGet(Duration.ofMillis(30_001).toNanos());
            approveQuery.run();
        }
    }
}
