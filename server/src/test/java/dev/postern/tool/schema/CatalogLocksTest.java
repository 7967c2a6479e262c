package dev.postern.tool.schema;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.tool.ToolResult;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The schema tools and {@code health} while other transactions hold locks or run DDL. */
class CatalogLocksTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE ROLE locks_reader LOGIN PASSWORD 'secret';
            CREATE TABLE t (id int PRIMARY KEY, tenant_id text);
            CREATE TABLE u (id serial PRIMARY KEY, tenant_id text, n int CHECK (n > 0) REFERENCES t);
            CREATE INDEX ON u (n) WHERE n IS NOT NULL;
            INSERT INTO t VALUES (1, 'a'), (2, 'b'); INSERT INTO u VALUES (1, 'a', 1), (2, 'b', 2);
            ALTER TABLE t ENABLE ROW LEVEL SECURITY; ALTER TABLE u ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON t USING (tenant_id = current_setting('app.tenant_id'));
            CREATE POLICY own ON u USING (tenant_id = current_setting('app.tenant_id'));
            CREATE FUNCTION count_u() RETURNS bigint STABLE RETURN (SELECT count(*) FROM u);
            CREATE VIEW u_count WITH (security_invoker) AS SELECT count_u() AS n;
            GRANT SELECT ON t, u, u_count TO locks_reader""");

    @Test
    void waitsOnlyWhenDescribingLockedTable() throws Exception {
        try (Connection lockHolder = DATABASE.connect();
                var client = ToolClient.of(DATABASE.getUrl(), "PG_LOCK_TIMEOUT", "100ms")) {
            lockHolder.createStatement().execute("BEGIN; LOCK u; ALTER SEQUENCE u_id_seq RESTART");
            JsonNode error = client.callForError("describe_table", Map.of("table", "u"));
            assertThat(error.get("code").asString()).isEqualTo("55P03");
            assertThat(error.get("message").asString()).contains("lock");
            assertSchemaToolsSucceed(client);
            JsonNode health = client.callForJson("health", Map.of());
            assertThat(health.get("passed").toString()).contains("unindexed_foreign_keys");
            assertThat(health.get("notChecked").toString())
                    .contains("locked 1 of the sequences, such as public.u_id_seq")
                    .doesNotContain("timeout");
        }
    }

    @Test
    void rejectsOnlyDependentsOfLockedTableInPolicyMode() throws Exception {
        try (Connection lockHolder = DATABASE.connect()) {
            lockHolder.createStatement().execute("BEGIN; LOCK u");
            try (var client = ToolClient.of(
                    DATABASE.getUrl("locks_reader", "secret"),
                    "ALLOWED_TABLES",
                    "public.t, public.u, public.u_count",
                    "TENANT_SETTING",
                    "app.tenant_id",
                    "APP_TENANT",
                    "a")) {
                assertThat(client.callForText("list_tables", Map.of())).contains("[\"t\"]");
                assertThat(client.callForText("describe_table", Map.of("table", "t")))
                        .contains("tenant_id");
                assertThat(client.queryValue("SELECT id FROM t")).isEqualTo("1");
                assertThat(client.callForError("describe_table", Map.of("table", "u"))
                                .toString())
                        .contains("holds a lock");
                for (String sql : List.of("SELECT n FROM u", "SELECT n FROM u_count")) {
                    assertThat(client.queryError(sql).get("message").asString()).contains("holds a lock");
                }
                lockHolder.createStatement().execute("ROLLBACK");
                assertThat(client.queryValue("SELECT n FROM u")).isEqualTo("1");
                assertThat(client.queryValue("SELECT n FROM u_count")).isEqualTo("\"1\"");
            }
        }
    }

    @Test
    void lockExposesNothingThatPolicyModeRefusesWithoutIt() throws Exception {
        TestDatabase database = TestDatabase.create("""
                CREATE ROLE violations_reader LOGIN PASSWORD 'secret';
                CREATE TABLE open_rows (tenant_id text, unlisted_column int);
                CREATE TABLE tenants (id text);
                CREATE TABLE members (id int, tenant_id text);
                CREATE TABLE notes (member_id int, body text);
                CREATE FUNCTION get_tenant() RETURNS text STABLE
                  RETURN (SELECT id FROM tenants WHERE id = current_setting('app.tenant_id'));
                ALTER TABLE open_rows ENABLE ROW LEVEL SECURITY; ALTER TABLE members ENABLE ROW LEVEL SECURITY;
                CREATE POLICY every_row ON open_rows USING (true);
                CREATE POLICY own ON members USING (tenant_id = get_tenant());
                CREATE VIEW own_notes WITH (security_invoker) AS SELECT body FROM notes JOIN members ON id = member_id;
                GRANT SELECT ON ALL TABLES IN SCHEMA public TO violations_reader""");
        for (String lock : List.of("SELECT", "LOCK open_rows, tenants")) {
            try (Connection lockHolder = database.connect()) {
                lockHolder.createStatement().execute("BEGIN; " + lock);
                try (var client = ToolClient.of(
                        database.getUrl("violations_reader", "secret"),
                        "ALLOWED_TABLES",
                        "public.open_rows, public.own_notes",
                        "RLS_EXEMPT_TABLES",
                        "public.own_notes",
                        "TENANT_SETTING",
                        "app.tenant_id",
                        "APP_TENANT",
                        "a")) {
                    assertThat(client.callForJson("list_tables", Map.of()).get("tables"))
                            .isEmpty();
                    assertThat(client.callForError("describe_table", Map.of("table", "open_rows"))
                                    .toString())
                            .doesNotContain("unlisted_column");
                    // The view is no security barrier, which matters only because get_tenant() reads the tenant.
                    assertThat(client.queryError("SELECT body FROM own_notes")
                                    .get("code")
                                    .asString())
                            .isEqualTo("BLOCKED_UNPROTECTED");
                }
            }
        }
    }

    @Test
    void returnsResultOrUndefinedTableDuringConcurrentDrop() throws Exception {
        TestDatabase database =
                TestDatabase.create("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int REFERENCES t)");
        var stopped = new AtomicBoolean();
        CompletableFuture<?> ddl = CompletableFuture.runAsync(
                () -> {
                    try (Connection connection = database.connect();
                            Statement statement = connection.createStatement()) {
                        while (!stopped.get()) {
                            statement.execute("""
                            CREATE TABLE churn (id serial PRIMARY KEY, n int CHECK (n > 0));
                            CREATE INDEX ON churn ((n + 1)); CREATE POLICY p ON churn USING (n > 1)""");
                            statement.execute("DROP TABLE churn");
                        }
                    } catch (Exception e) {
                        throw new IllegalStateException(e);
                    }
                },
                Thread.ofPlatform()::start);
        try (var client = ToolClient.of(database.getUrl())) {
            for (int iteration = 0; iteration < 100; iteration++) {
                ToolResult result = client.callTool("describe_table", Map.of("table", "churn"));
                assertThat(result.text()).contains(result.isError() ? "42P01" : "churn_pkey");
                if (iteration % 10 == 0) {
                    assertSchemaToolsSucceed(client);
                    assertThat(client.callForText("health", Map.of("checks", List.of("sequences"))))
                            .doesNotContain("OID");
                }
            }
        } finally {
            stopped.set(true);
            ddl.join();
        }
    }

    private static void assertSchemaToolsSucceed(ToolClient client) {
        assertThat(client.callForText("list_tables", Map.of())).contains("\"t\",\"u\"");
        assertThat(client.callForText("describe_table", Map.of("table", "t"))).contains("referencedBy");
        assertThat(client.callForText("search_schema", Map.of("query", "id"))).contains("t.id");
        assertThat(client.callForText("find_joins", Map.of("tables", List.of("t", "u"))))
                .contains("JOIN u");
    }
}
