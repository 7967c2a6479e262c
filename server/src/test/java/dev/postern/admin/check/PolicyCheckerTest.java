package dev.postern.admin.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.db.Database;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class PolicyCheckerTest {
    private final MultiTenantFixture fixture = MultiTenantFixture.create(3, 9);

    /** If {@code remedyIsSql}, also asserts that applying the remedies clears all findings. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            rls             | true  | ALTER TABLE api.orders DISABLE ROW LEVEL SECURITY
            rls             | false | CREATE TABLE api.invoices (tenant_id text)
            rls             | false | ALTER TABLE api.plans ADD tenant_id text
            rls             | true  | ALTER ROLE :role BYPASSRLS
            rls             | false | ALTER TABLE api.orders OWNER TO :role
            rls             | true  | CREATE POLICY everyone ON api.orders USING (true)
            policy-leaks    | true  | ALTER POLICY own ON api.orders USING (tenant_id >= current_setting('app.tenant_id'))
            policy-leaks    | true  | ALTER POLICY own ON api.orders USING (tenant_id = current_setting('app.tenant_id') OR total > 5)
            role-writes     | true  | GRANT UPDATE (total) ON api.orders TO :role
            role-writes     | true  | GRANT TRUNCATE ON api.secrets TO PUBLIC
            role-writes     | true  | GRANT MAINTAIN ON api.orders TO :role
            role-writes     | true  | GRANT CREATE ON SCHEMA api TO :role
            role-writes     | true  | CREATE SEQUENCE api.numbers; GRANT USAGE ON api.numbers TO :role
            role-writes     | true  | CREATE ROLE :role_w; GRANT DELETE ON api.orders TO :role_w; GRANT USAGE ON SCHEMA api TO :role_w; GRANT :role_w TO :role
            role-writes     | true  | CREATE ROLE :role_w; GRANT DELETE ON api.orders TO :role_w; GRANT :role_w TO :role WITH INHERIT TRUE
            role-reads-more | true  | GRANT SELECT (ssn) ON api.customers TO :role
            role-reads-more | true  | GRANT SELECT ON api.secrets TO PUBLIC
            role-reads-more | true  | GRANT pg_read_all_data TO :role
            role-powers     | true  | ALTER ROLE :role CREATEROLE
            role-powers     | true  | GRANT pg_read_server_files TO :role
            superuser       | false | ALTER ROLE :role SUPERUSER
            """)
    void reportsFailureFromCatalog(String rule, boolean remedyIsSql, String changeSql) {
        fixture.runScript(changeSql);
        List<PolicyFinding> findings = collectFindings();
        assertThat(findings)
                .filteredOn(PolicyFinding::isFailure)
                .extracting(PolicyFinding::rule)
                .contains(rule);
        if (remedyIsSql) {
            findings.forEach(finding -> fixture.runScript(finding.remedy()));
            assertThat(collectFindings()).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            no-rows         | DROP POLICY own ON api.orders
            no-rows         | ALTER POLICY own ON api.orders TO pg_monitor
            role-reads-less | REVOKE SELECT (note) ON api.orders FROM :role
            role-reads-less | REVOKE SELECT ON api.plans FROM :role; CREATE ROLE :role_r; GRANT :role_r TO :role; GRANT USAGE ON SCHEMA api TO :role_r; GRANT SELECT ON api.plans TO :role_r
            role-reads-more | CREATE EXTENSION pg_buffercache; GRANT SELECT ON pg_buffercache TO PUBLIC
            role-writes     | GRANT CREATE ON SCHEMA public TO PUBLIC
            """)
    void warnsOnceWithRemedySql(String rule, String changeSql) {
        fixture.runScript(changeSql);
        assertThat(collectFindings()).singleElement().satisfies(finding -> {
            assertThat(finding.rule()).isEqualTo(rule);
            assertThat(finding.isFailure()).isFalse();
            fixture.runScript(finding.remedy());
        });
        assertThat(collectFindings()).isEmpty();
    }

    @Test
    void namesGranteeAndPrivilegeAndSortsFailuresFirst() {
        fixture.runScript("""
                DROP POLICY own ON api.orders;
                CREATE ROLE :role_admin CREATEDB; GRANT :role_admin TO :role;
                GRANT DELETE ON api.plans TO PUBLIC;
                GRANT SELECT (ssn) ON api.customers TO :role;
                ALTER POLICY own ON api.customers USING (id > 3 OR\s""" + MultiTenantFixture.TENANT_PREDICATE + ")");
        assertThat(collectFindings())
                .map(finding -> finding.message().replace(fixture.role(), "r"))
                .containsExactly(
                        "The policy own on api.customers, USING ((id > 3) OR (tenant_id = current_setting('app.tenant_id'::text))),"
                                + " allows other tenants' rows, and no restrictive policy excludes them.",
                        "The role r can become r_admin, which has CREATEDB.",
                        "The role r, through PUBLIC, can write: it has DELETE on api.plans.",
                        "The role r can read more than the policy allows: api.customers (ssn).",
                        "No permissive policy on api.orders applies to the role, so no rows are visible.");
    }

    @Test
    void checksPoliciesOfViewOwner() {
        fixture.runScript("""
                CREATE ROLE :role_owner; GRANT USAGE ON SCHEMA api TO :role_owner; GRANT SELECT ON api.orders TO :role_owner;
                CREATE POLICY later ON api.orders TO :role_owner USING (tenant_id >= current_setting('app.tenant_id'));
                CREATE VIEW api.by_owner AS SELECT o.id FROM api.orders o, api.plans;
                ALTER VIEW api.by_owner OWNER TO :role_owner""");
        assertThat(collectFindings()).isEmpty();
        assertThat(collectFindings("ALLOWED_TABLES", "api.by_owner", "ALLOWED_COLUMNS", null, "MASKED_COLUMNS", null))
                .filteredOn(finding ->
                        finding.rule().startsWith("policy-") || finding.rule().equals("no-rows"))
                .singleElement()
                .satisfies(finding -> assertThat(finding.message()).startsWith("The policy later on api.orders"));
    }

    @Test
    void acceptsRedundantExemptionOfProtectedTable() {
        assertThat(collectFindings("RLS_EXEMPT_TABLES", "api.plans api.orders")).isEmpty();
    }

    @Test
    void rejectsExemptViewOverTenantTableWithoutRls() {
        fixture.runScript("""
                CREATE VIEW api.planned WITH (security_invoker) AS SELECT tenant_id, title FROM api.orders, api.plans;
                GRANT SELECT ON api.planned TO :role""");
        String[] settings = {
            "ALLOWED_TABLES",
            "api.planned",
            "ALLOWED_COLUMNS",
            null,
            "MASKED_COLUMNS",
            null,
            "RLS_EXEMPT_TABLES",
            "api.planned api.plans api.orders"
        };
        assertThat(collectFindings(settings)).extracting(PolicyFinding::rule).doesNotContain("rls");
        fixture.runScript("ALTER TABLE api.orders DISABLE ROW LEVEL SECURITY");
        assertThat(collectFindings(settings)).extracting(PolicyFinding::rule).contains("rls");
    }

    @Test
    void acceptsSingleTenantWithoutTenantColumn() {
        assertThat(collectFindings("SINGLE_TENANT", "true", "TENANT_COLUMN", "org_id"))
                .isEmpty();
    }

    @Test
    void warnsOfExcludedViewAndSecurityDefinerFunction() {
        fixture.runScript("""
                CREATE VIEW api.mails WITH (security_invoker) AS SELECT email FROM api.customers;
                CREATE FUNCTION api.one() RETURNS int SECURITY DEFINER RETURN 1""");
        assertThat(collectFindings("ALLOWED_TABLES", "api.*", "ALLOWED_COLUMNS", null, "ALLOWED_FUNCTIONS", "api.one"))
                .extracting(PolicyFinding::rule)
                .contains("definer-function", "left-out");
    }

    @Test
    void warnsWhenLoginRoleOwnsTable() {
        fixture.runScript("CREATE ROLE :role_login LOGIN NOINHERIT PASSWORD 'secret' IN ROLE :role");
        String url = fixture.database().getUrl(fixture.role() + "_login", "secret");
        assertThat(collectFindings("DATABASE_URL", url, "PG_ROLE", fixture.role()))
                .isEmpty();
        fixture.runScript("ALTER TABLE api.secrets OWNER TO :role_login");
        assertThat(collectFindings("DATABASE_URL", url, "PG_ROLE", fixture.role()))
                .extracting(PolicyFinding::rule)
                .containsExactly("login-powers");
    }

    @Test
    void failsWhenRoleIsMemberOfTableOwner() {
        fixture.runScript("""
                CREATE ROLE :role_owner; GRANT :role_owner TO :role;
                CREATE SCHEMA closed; CREATE TABLE closed.a (); CREATE TABLE closed.b (); CREATE TABLE closed.c ();
                ALTER TABLE closed.a OWNER TO :role_owner; ALTER TABLE closed.b OWNER TO :role_owner;
                ALTER TABLE closed.c OWNER TO :role_owner""");
        assertThat(collectFindings())
                .singleElement()
                .satisfies(finding -> assertThat(finding.message()).contains("can act as the owner of closed."));
    }

    @Test
    void requiresTenantFilterInExemptView() {
        fixture.runScript("""
                CREATE VIEW api.every_order WITH (security_barrier) AS SELECT id, tenant_id FROM api.orders;
                CREATE VIEW api.own_orders WITH (security_barrier) AS SELECT id, tenant_id FROM api.orders WHERE
                """ + MultiTenantFixture.TENANT_PREDICATE);
        String views = "api.every_order api.own_orders";
        assertThat(collectFindings("ALLOWED_TABLES", views, "RLS_EXEMPT_TABLES", views, "ALLOWED_COLUMNS", null))
                .filteredOn(finding -> finding.rule().equals("rls"))
                .singleElement()
                .satisfies(finding -> assertThat(finding.message()).startsWith("api.every_order"));
    }

    @Test
    void warnsOfSingleTenantAndBypassRlsLogin() {
        assertThat(collectFindings("SINGLE_TENANT", "true"))
                .extracting(PolicyFinding::rule)
                .containsExactly("single-tenant");
        fixture.runScript("CREATE ROLE :role_login LOGIN BYPASSRLS PASSWORD 'secret' IN ROLE :role");
        String url = fixture.database().getUrl(fixture.role() + "_login", "secret");
        assertThat(collectFindings("DATABASE_URL", url, "PG_ROLE", fixture.role()))
                .extracting(PolicyFinding::rule)
                .containsExactly("login-powers");
    }

    @Test
    void reportsResultInExitCodeAndOutput() {
        assertThat(runPolicyCheck().requireSuccess())
                .isEqualTo("PostgreSQL enforces the policy. Relations: 3, failures: 0, warnings: 0.\n");
        assertThat(runPolicyCheck("--tenants=t1").exitCode()).isEqualTo(2);
        assertThat(ProcessRunner.runPostern(
                                fixture.createEnvironment("ALLOWED_TABLES", "api.ordres"), "policy", "check")
                        .exitCode())
                .isEqualTo(2);

        fixture.runScript("GRANT DELETE ON api.orders TO :role");
        ProcessRunner.ProcessResult failedCheck = runPolicyCheck();
        assertThat(failedCheck.exitCode()).isEqualTo(1);
        assertThat(failedCheck.stdout())
                .contains("FAIL The role", "REVOKE DELETE ON api.orders FROM " + fixture.role() + ";");
    }

    @Test
    void detectsLeakWithNonexistentTenants() {
        fixture.runScript(
                "ALTER POLICY own ON api.orders USING (tenant_id IS DISTINCT FROM current_setting('app.tenant_id'))");
        assertOverlap(runPolicyCheck("--json"), "api.orders: A nonexistent tenant can read other tenants' rows.");
    }

    @Test
    void detectsLeakThatRequiresRealTenants() {
        fixture.runScript(
                "ALTER POLICY own ON api.orders USING (left(tenant_id, 1) = left(current_setting('app.tenant_id'), 1))");
        assertThat(runPolicyCheck().requireSuccess()).contains("WARN The policies on api.orders", "--tenants");
        assertOverlap(
                runPolicyCheck("--json", "--tenants=t1,t2"), "api.orders: Tenant t1 can read 6 rows of other tenants.");
    }

    private static void assertOverlap(ProcessRunner.ProcessResult result, String expectedMessage) {
        assertThat(result.exitCode()).as(result::toString).isEqualTo(1);
        JsonNode firstFinding =
                ToolClient.JSON.readTree(result.stdout()).path("findings").path(0);
        assertThat(firstFinding.path("rule").asString()).isEqualTo("tenants-overlap");
        assertThat(firstFinding.path("message").asString()).isEqualTo(expectedMessage);
    }

    private ProcessRunner.ProcessResult runPolicyCheck(String... options) {
        var arguments = new ArrayList<>(List.of("policy", "check"));
        arguments.addAll(List.of(options));
        return ProcessRunner.runPostern(
                fixture.createEnvironment("APP_TENANT", null), arguments.toArray(String[]::new));
    }

    private List<PolicyFinding> collectFindings(String... settingOverrides) {
        try (var database = new Database(fixture.createSettings(settingOverrides))) {
            return PolicyInspection.inspect(fixture.createSettings(settingOverrides), database)
                    .checkPolicy(database);
        }
    }
}
