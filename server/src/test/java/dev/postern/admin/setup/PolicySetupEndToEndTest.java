package dev.postern.admin.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.testing.ExternalResources;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Runs the policy commands end to end, from a database without row-level security to a verified policy. */
class PolicySetupEndToEndTest {
    private static final String TENANT_TABLE = """
            CREATE TABLE orders (id int PRIMARY KEY, tenant_id text NOT NULL);
            INSERT INTO orders VALUES (1, 'a'), (2, 'b');
            """;

    @TempDir
    Path directory;

    @Test
    void generatesAppliesAndVerifiesPolicy() throws Exception {
        TestDatabase database = TestDatabase.create(TestFiles.readResource(getClass(), "saas.sql"));
        database.runScript("CREATE ROLE saas_app; GRANT ALL ON ALL TABLES IN SCHEMA public TO saas_app");

        String policyToml = generatePolicyFile(database.getUrl());
        assertThat(policyToml)
                .contains("tenant_column = \"tenant_id\"", "\"public.customers.email:partial\"")
                .contains("# \"public.customers.password_hash\"", "# \"public.api_keys\"", "# \"public.plans\"")
                .contains("# \"public.all_orders\"", "# \"public.totals\"")
                .doesNotContain("events_2025");
        String sql = generatePolicySql(database.getUrl(), "saas_reader");
        assertThat(sql).contains("TO DO: a row that references two tenants");
        assertThat(database.queryValue("SELECT count(*) FROM pg_policy")).isEqualTo("0");
        database.runScript(sql);
        database.runScript(sql);
        database.runScript(generatePolicySql(database.getUrl(), "saas_reader"));
        String url = enableLogin(database, "saas_reader");
        assertThat(database.queryValue("""
                        SELECT concat_ws(' ', rolsuper, rolcreatedb, rolcreaterole, rolinherit, rolconfig)
                        FROM pg_roles WHERE rolname = 'saas_reader'""")).isEqualTo("f f f f {default_transaction_read_only=on,row_security=on}");

        assertThat(runPostern(url, "policy", "check", "--tenants", "1,2").requireSuccess())
                .isEqualTo("PostgreSQL enforces the policy. Relations: 11, failures: 0, warnings: 0.\n");
        JsonNode redTeamReport = parseJsonOutput(runPostern(url, "redteam", "--tenants", "1,2", "--json"));
        assertThat(redTeamReport.path("ok").asBoolean()).isTrue();

        String allTablesSql = """
                SELECT concat_ws(' ', (SELECT title FROM tenants), (SELECT n FROM order_count),
                  (SELECT min(id) FROM orders), (SELECT count(*) FROM lines), (SELECT min(line_id) FROM line_notes),
                  (SELECT id FROM reviews), (SELECT id FROM remarks), (SELECT tenant_id FROM events),
                  (SELECT order_id FROM payments)) AS seen, email FROM customers""";
        assertThat(runQuery(url, "1", allTablesSql).requireSuccess())
                .contains("Tenant 1 300 1 300 1 1 1 1 1", "a***@example.com");
        assertThat(runQuery(url, "2", allTablesSql).requireSuccess()).contains("Tenant 2 300 2 300 2 2 2 2 2");
        assertThat(runQuery(url, "2", "SELECT password_hash FROM customers").toString())
                .contains("BLOCKED_COLUMN");

        JsonNode report = parseJsonOutput(runPostern(url, "audit", "report", "--json"));
        assertThat(report.findValue("calls").asInt())
                .isGreaterThan(redTeamReport.path("probes").asInt());
        assertThat(report.toString()).contains("BLOCKED_COLUMN", "public.orders");

        database.runScript("""
                SET ROLE saas_app;
                INSERT INTO orders VALUES (901, 3, 0), (902, 2, 0);
                UPDATE lines SET coupon_id = 1;
                DELETE FROM orders WHERE id = 902;
                CREATE TEMP TABLE seen AS SELECT (SELECT count(*) FROM orders) + (SELECT count(coupon_id) FROM lines) AS n;
                RESET ROLE;
                CREATE TABLE seen_by_app AS TABLE seen""");
        assertThat(database.queryValue("TABLE seen_by_app")).isEqualTo("1801");
    }

    @Test
    void supportsQuotedNamesAndUuidTenants() throws Exception {
        TestDatabase database = TestDatabase.create(TestFiles.readResource(getClass(), "awkward.sql"));
        String role = "O'dd \"$do$ role";
        assertThat(generatePolicyFile(database.getUrl())).contains("tenant_column = \"tenantId\"");
        String sql = generatePolicySql(database.getUrl(), role);
        assertThat(sql).doesNotContain("\u001b", "\u200b", Character.toString(0xE0041));
        database.runScript(sql);
        database.runScript(sql);

        database.runScript("CREATE ROLE odd_login NOINHERIT; GRANT \"O'dd \"\"$do$ role\" TO odd_login");
        var environment = createEnvironment(enableLogin(database, "odd_login"));
        environment.put("PG_ROLE", role);
        String tenants = "aaaaaaaa-0000-4000-8000-000000000001,BBBBBBBB-0000-4000-8000-000000000002";
        assertThat(ProcessRunner.runPostern(environment, "policy", "check", "--tenants", tenants)
                        .requireSuccess())
                .contains("Relations: 5, failures: 0, warnings: 0");
        assertThat(ProcessRunner.runPostern(environment, "redteam", "--tenants", tenants)
                        .requireSuccess())
                .contains("No leaks were found.");
    }

    @Test
    void isolatesPagilaByStoreId() throws Exception {
        TestDatabase database =
                TestDatabase.create(Files.readString(ExternalResources.requireDataFile("pagila/pagila-schema.sql")));
        String policyToml = ProcessRunner.runPostern(
                        Map.of("DATABASE_URL", database.getUrl()), "policy", "init", "--tenant-column=store_id")
                .requireSuccess();
        Files.writeString(directory.resolve("postern.toml"), policyToml);
        assertThat(policyToml)
                .contains("# \"public.staff.password\"", "\n  \"public.payment\"", "# \"public.customer_list\"");
        database.runScript(generatePolicySql(database.getUrl(), "store_reader"));
        assertThat(runPostern(enableLogin(database, "store_reader"), "policy", "check")
                        .requireSuccess())
                .contains("Relations: 6, failures: 0");
    }

    @Test
    void appliesPolicyAsNonSuperuserOnPostgres13() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createVersion13().start()) {
            cluster.runScript("""
                    CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'secret';
                    ALTER DATABASE postgres OWNER TO admin;
                    ALTER SCHEMA public OWNER TO admin;
                    SET ROLE admin;""" + TENANT_TABLE);
            String url = "postgres://%s:secret@127.0.0.1:" + cluster.getPort() + "/postgres";
            generatePolicyFile(url.formatted("admin"));
            String sql = generatePolicySql(url.formatted("admin"), "postern");
            cluster.runScript("SET ROLE admin;" + sql + sql + "ALTER ROLE postern PASSWORD 'secret'");
            assertThat(runPostern(url.formatted("postern"), "policy", "check", "--tenants", "a,b")
                            .requireSuccess())
                    .contains("REVOKE CREATE ON SCHEMA public FROM PUBLIC;", "failures: 0, warnings: 1");
        }
    }

    @Test
    void hidesChildRowsWhenParentRlsIsDisabled() throws Exception {
        TestDatabase database = TestDatabase.create(TENANT_TABLE + """
                CREATE TABLE lines (order_id int NOT NULL REFERENCES orders);
                INSERT INTO lines VALUES (1), (2)""");
        database.runScript(ProcessRunner.runPostern(
                        Map.of("DATABASE_URL", database.getUrl(), "ALLOWED_TABLES", "public.lines"),
                        "policy",
                        "sql",
                        "--role=child_reader")
                .requireSuccess());
        try (ToolClient client = ToolClient.of(
                enableLogin(database, "child_reader"),
                "ALLOWED_TABLES",
                "public.lines",
                "APP_TENANT",
                "a",
                "AUDIT_LOG",
                directory.toString())) {
            assertThat(client.queryValue("SELECT count(*)::int FROM lines")).isEqualTo("1");
            database.runScript("ALTER TABLE orders DISABLE ROW LEVEL SECURITY");
            assertThat(client.callTool("query", ToolClient.createSqlArguments("SELECT 'row ' || order_id FROM lines"))
                            .text())
                    .doesNotContain("row 2");
        }
    }

    @Test
    void omitsGrantForUnprotectableRelation() {
        TestDatabase database = TestDatabase.create(TENANT_TABLE + """
                CREATE TABLE notes (note text);
                CREATE VIEW all_orders AS TABLE orders;
                CREATE FUNCTION every() RETURNS bigint SECURITY DEFINER RETURN (SELECT count(*) FROM orders);
                CREATE VIEW counted WITH (security_invoker) AS SELECT every()""");
        JsonNode output = parseJsonOutput(ProcessRunner.runPostern(
                Map.of("DATABASE_URL", database.getUrl(), "ALLOWED_TABLES", "public.*", "PG_ROLE", "restricted_reader"),
                "policy",
                "sql",
                "--json"));
        String sql = output.path("sql").asString();
        assertThat(sql)
                .contains(
                        "TO DO: public.notes",
                        "TO DO: public.all_orders",
                        "TO DO: public.counted",
                        "NOLOGIN",
                        "security_invoker");
        database.runScript(sql);
        assertThat(
                        database.queryColumn(
                                "SELECT DISTINCT table_name FROM information_schema.column_privileges WHERE grantee = 'restricted_reader'"))
                .containsExactly("orders");
    }

    @Test
    void rejectsApplicationRoleAndResetsPosternRole() throws Exception {
        TestDatabase database = TestDatabase.create(TENANT_TABLE + """
                CREATE ROLE existing_app; GRANT ALL ON orders TO existing_app;
                CREATE ROLE existing_owner; ALTER TABLE orders OWNER TO existing_owner""");
        generatePolicyFile(database.getUrl());
        assertThat(runPostern(database.getUrl(), "policy", "sql", "--role=existing_owner")
                        .exitCode())
                .isEqualTo(2);
        assertThatThrownBy(() -> database.runScript(generatePolicySql(database.getUrl(), "existing_app")))
                .hasMessageContaining("this one writes");

        String sql = generatePolicySql(database.getUrl(), "reset_reader");
        database.runScript(sql + "GRANT ALL ON orders TO reset_reader; ALTER ROLE reset_reader BYPASSRLS;" + sql);
        assertThat(runPostern(enableLogin(database, "reset_reader"), "policy", "check")
                        .requireSuccess())
                .contains("failures: 0, warnings: 0");
    }

    @Test
    void preservesValidRlsPolicies() {
        MultiTenantFixture fixture = MultiTenantFixture.create(2, 4);
        fixture.runScript(ProcessRunner.runPostern(
                        fixture.createEnvironment(
                                "DATABASE_URL", fixture.database().getUrl()),
                        "policy",
                        "sql",
                        "--role",
                        fixture.role())
                .requireSuccess());
        assertThat(fixture.database().queryColumn("SELECT polname FROM pg_policy"))
                .containsExactly("own", "own");
        ProcessRunner.runPostern(fixture.createEnvironment(), "policy", "check", "--tenants=t1,t2")
                .requireSuccess();
    }

    @Test
    void generatesPolicyForDatabaseWithoutTenants() throws Exception {
        TestDatabase database = TestDatabase.create("CREATE TABLE people (id int, name text, ssn text, born date)");
        assertThat(generatePolicyFile(database.getUrl())).contains("TO DO: no tenant column was found");
        assertThat(runPostern(database.getUrl(), "policy", "init", "--tenant-column=org")
                        .exitCode())
                .isEqualTo(2);
        assertThat(parseJsonOutput(runPostern(database.getUrl(), "policy", "init", "--single-tenant", "--json")))
                .isEqualTo(ToolClient.JSON.readTree("""
                        {"single_tenant": true, "allowed_tables": ["public.people"],
                         "allowed_columns": ["public.people.id", "public.people.name", "public.people.born"],
                         "masked_columns": ["public.people.name:redact", "public.people.born:redact"]}"""));
    }

    private String generatePolicyFile(String url) throws IOException {
        ProcessRunner.ProcessResult result = ProcessRunner.runPostern(Map.of("DATABASE_URL", url), "policy", "init");
        assertThat(result.stderr()).doesNotContain("superuser");
        String policyToml = result.requireSuccess();
        Files.writeString(directory.resolve("postern.toml"), policyToml);
        return policyToml;
    }

    private String generatePolicySql(String url, String role) {
        return runPostern(url, "policy", "sql", "--role", role).requireSuccess();
    }

    private static String enableLogin(TestDatabase database, String role) {
        database.runScript("ALTER ROLE " + role + " LOGIN PASSWORD 'secret'");
        return database.getUrl(role, "secret");
    }

    private ProcessRunner.ProcessResult runQuery(String url, String tenant, String sql) {
        Map<String, String> environment = createEnvironment(url);
        environment.put("APP_TENANT", tenant);
        return ProcessRunner.runPostern(environment, "query", sql);
    }

    private ProcessRunner.ProcessResult runPostern(String url, String... arguments) {
        return ProcessRunner.runPostern(createEnvironment(url), arguments);
    }

    private Map<String, String> createEnvironment(String url) {
        return new HashMap<>(Map.of(
                "DATABASE_URL", url,
                "POSTERN_CONFIG", directory.resolve("postern.toml").toString(),
                "AUDIT_LOG", directory.resolve("audit").toString()));
    }

    private static JsonNode parseJsonOutput(ProcessRunner.ProcessResult result) {
        return ToolClient.JSON.readTree(result.requireSuccess());
    }
}
