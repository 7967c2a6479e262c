package dev.postern.admin.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.policy.CatalogFixture;
import dev.postern.policy.PolicyConfig;
import dev.postern.sql.SqlQuoting;
import dev.postern.testing.TestDatabase;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Applies the generated script, and checks the role's access directly in PostgreSQL, without the gate. */
class PolicySqlGeneratorTest {
    private static final String TENANT_PREDICATE = "tenant_id = current_setting('app.tenant_id')";

    private final TestDatabase database = TestDatabase.create("""
            CREATE TABLE orders (id int PRIMARY KEY, tenant_id text NOT NULL, margin int);
            INSERT INTO orders VALUES (1, 'a'), (2, 'b'), (3, 'a')""");
    private String role = "reader_" + database.name();

    @Test
    void restrictsLeakingPolicyWithoutWideningAccess() throws SQLException {
        database.runScript(
                "ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY early ON orders USING (id < 3)");
        assertThat(applyScript("ALLOWED_TABLES", "public.orders")).doesNotContain("TO DO");
        assertThat(queryAsTenantA("SELECT id FROM orders")).isEqualTo("1");
    }

    @Test
    void restrictsUnprovenPolicy() throws SQLException {
        database.runScript("""
                ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
                CREATE POLICY same_length ON orders USING (length(tenant_id) = length(current_setting('app.tenant_id')))""");
        applyScript("ALLOWED_TABLES", "public.orders");
        assertThat(queryAsTenantA("SELECT id FROM orders")).isEqualTo("1 3");
    }

    @Test
    void addsPermissivePolicyIfNoneAppliesToRole() throws SQLException {
        database.runScript("""
                ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
                CREATE POLICY monitors ON orders TO pg_monitor USING (true);
                CREATE POLICY own ON orders AS RESTRICTIVE USING (%s)""".formatted(TENANT_PREDICATE));
        applyScript("ALLOWED_TABLES", "public.orders");
        assertThat(queryAsTenantA("SELECT id FROM orders")).isEqualTo("1 3");

        // A second script replaces both of the first one's policies.
        applyScript("ALLOWED_TABLES", "public.orders", "TENANT_SETTING", "app.org");
        assertThat(database.queryColumn("SELECT policyname FROM pg_policies WHERE qual LIKE '%app.org%' ORDER BY 1"))
                .containsExactly("rows_for_" + role, "tenant_of_" + role);
    }

    @Test
    void enablesRlsAndWarnsAboutInactivePolicies() throws SQLException {
        database.runScript("CREATE POLICY own ON orders USING (" + TENANT_PREDICATE + ")");
        assertThat(applyScript("ALLOWED_TABLES", "public.orders")).doesNotContain("inactive restrictive policies");
        assertThat(queryAsTenantA("SELECT id FROM orders")).isEqualTo("1 3");

        database.runScript("ALTER TABLE orders DISABLE ROW LEVEL SECURITY");
        assertThat(generateScript("ALLOWED_TABLES", "public.orders")).doesNotContain("inactive restrictive policies");
        database.runScript("CREATE POLICY late ON orders AS RESTRICTIVE USING (id > 1)");
        assertThat(generateScript("ALLOWED_TABLES", "public.orders")).contains("inactive restrictive policies");
    }

    @Test
    void revokesUnneededGrants() {
        database.runScript("CREATE TABLE plans (id serial)");
        applyScript("ALLOWED_TABLES", "public.orders");
        database.runScript(
                "GRANT ALL ON orders, plans, plans_id_seq TO %1$s; GRANT ALL ON SCHEMA public TO %1$s".formatted(role));
        applyScript("ALLOWED_TABLES", "public.orders", "ALLOWED_COLUMNS", "public.orders.id");
        assertThat(listGrants()).containsExactly("orders.id");
        assertThat(database.queryValue("""
                        SELECT concat(has_schema_privilege(r, 'public', 'CREATE'),
                          has_sequence_privilege(r, 'plans_id_seq', 'USAGE'), has_table_privilege(r, 'orders', 'DELETE'))
                        FROM CAST('%s' AS name) r""".formatted(role))).isEqualTo("fff");
    }

    @Test
    void grantsConnectIfRevokedFromPublic() {
        database.runScript("REVOKE CONNECT ON DATABASE " + database.name() + " FROM PUBLIC");
        applyScript("ALLOWED_TABLES", "public.orders");
        assertThat(database.queryValue("SELECT has_database_privilege('" + role + "', current_database(), 'CONNECT')"))
                .isEqualTo("t");
    }

    @Test
    void protectsOnlyTenantTablesInAllowedSchemas() {
        database.runScript("""
                CREATE TABLE unlisted (tenant_id text);
                CREATE TABLE exempt (tenant_id text);
                CREATE TABLE plain (id int);
                CREATE TABLE child () INHERITS (unlisted);
                CREATE VIEW unlisted_view AS TABLE unlisted;
                CREATE SCHEMA other; CREATE TABLE other.unrelated (tenant_id text)""");
        assertThat(applyScript("ALLOWED_TABLES", "public.orders", "RLS_EXEMPT_TABLES", "public.exempt"))
                .contains("-- public.unlisted is not allowed", "-- public.orders\n");
        assertThat(database.queryColumn("SELECT relname FROM pg_class WHERE relrowsecurity ORDER BY 1"))
                .containsExactly("orders", "unlisted");
    }

    @Test
    void grantsColumnsReadByInvokerViewsAndPolicies() throws SQLException {
        database.runScript("""
                CREATE TABLE members (tenant_id text, order_id int, note text);
                CREATE TABLE notes (order_id int);
                INSERT INTO members VALUES ('a', 1), ('b', 2); INSERT INTO notes VALUES (1), (2), (3);
                ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON notes USING (order_id IN (SELECT m.order_id FROM members m WHERE m.%s));
                CREATE POLICY monitors ON notes TO pg_monitor USING (EXISTS (SELECT note FROM members));
                CREATE VIEW ids WITH (security_invoker) AS SELECT id FROM orders""".formatted(TENANT_PREDICATE));
        assertThat(applyScript("ALLOWED_TABLES", "public.notes public.ids"))
                .contains("public.notes keeps its existing policies");
        assertThat(listGrants()).doesNotContain("members.note", "orders.margin");
        assertThat(queryAsTenantA("TABLE notes")).isEqualTo("1");
        assertThat(queryAsTenantA("TABLE ids")).isEqualTo("1 3");
    }

    @Test
    void grantsColumnsReadByNestedPolicies() throws SQLException {
        database.runScript("""
                CREATE TABLE lines (id int, order_id int); CREATE TABLE notes (line_id int);
                INSERT INTO lines VALUES (10, 1), (20, 2); INSERT INTO notes VALUES (10), (20);
                ALTER TABLE lines ENABLE ROW LEVEL SECURITY; ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON lines USING (order_id IN (SELECT id FROM orders WHERE %s));
                CREATE POLICY own ON notes USING (line_id IN (SELECT id FROM lines))""".formatted(TENANT_PREDICATE));
        applyScript("ALLOWED_TABLES", "public.notes");
        assertThat(queryAsTenantA("TABLE notes")).isEqualTo("10");
    }

    @Test
    void followsMostReliableForeignKey() throws SQLException {
        database.runScript("""
                CREATE TABLE products (id int PRIMARY KEY, tenant_id text);
                CREATE TABLE lines (id int, product_id int NOT NULL REFERENCES products, order_id int NOT NULL REFERENCES orders);
                INSERT INTO products VALUES (1, NULL);
                INSERT INTO lines VALUES (1, 1, 1), (2, 1, 2)""");
        assertThat(applyScript("ALLOWED_TABLES", "public.*"))
                .contains("the referenced rows in public.orders.")
                .doesNotContain("TO DO");
        assertThat(queryAsTenantA("SELECT id FROM lines")).isEqualTo("1");

        // Generated policies are replaced when foreign keys change, unlike user-defined policies.
        database.runScript("ALTER TABLE lines DROP CONSTRAINT lines_order_id_fkey");
        assertThat(applyScript("ALLOWED_TABLES", "public.*")).contains("the referenced rows in public.products.");
    }

    @Test
    void skipsRlsInSingleTenantMode() throws SQLException {
        applyScript("ALLOWED_TABLES", "public.orders", "SINGLE_TENANT", "true");
        assertThat(queryAsTenantA("SELECT id FROM orders")).isEqualTo("1 2 3");
    }

    @Test
    void replacesPoliciesOfMaxLengthRoleName() throws SQLException {
        role = (role + "_").concat("é".repeat((62 - role.length()) / 2));
        applyScript("ALLOWED_TABLES", "public.orders");
        applyScript("ALLOWED_TABLES", "public.orders", "TENANT_SETTING", "app.org");
        assertThat(queryAsTenantA("SELECT id FROM orders")).isEmpty();
    }

    @Test
    void rollsBackFailedScript() {
        String script = generateScript("ALLOWED_TABLES", "public.orders");
        database.runScript("ALTER TABLE orders RENAME margin TO markup");
        assertThatThrownBy(() -> database.runScript(script)).hasMessageContaining("margin");
        assertThat(database.queryColumn("SELECT rolname FROM pg_roles")).doesNotContain(role);
        assertThat(script).containsSubsequence("BEGIN;", "SET LOCAL lock_timeout", "CREATE ROLE", "COMMIT;");
    }

    private String generateScript(String... settings) {
        CatalogFixture fixture = CatalogFixture.loadFrom(database);
        return PolicySqlGenerator.generateScript(
                new PolicyConfig(CatalogFixture.createSettings(settings)),
                fixture.securityCatalog(),
                fixture.catalog(),
                role,
                true);
    }

    private String applyScript(String... settings) {
        String script = generateScript(settings);
        database.runScript(script);
        return script;
    }

    private List<String> listGrants() {
        return database.queryColumn("SELECT table_name || '.' || column_name FROM information_schema.column_privileges"
                + " WHERE grantee = " + SqlQuoting.quoteLiteral(role) + " ORDER BY 1");
    }

    private String queryAsTenantA(String query) throws SQLException {
        try (Connection connection = database.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("SET app.tenant_id = 'a'; SET ROLE " + SqlQuoting.quoteIdentifier(role));
            try (ResultSet rows = statement.executeQuery(
                    "SELECT array_to_string(ARRAY(SELECT * FROM (" + query + ") q ORDER BY 1), ' ')")) {
                rows.next();
                return rows.getString(1);
            }
        }
    }
}
