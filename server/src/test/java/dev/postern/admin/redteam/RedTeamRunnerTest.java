package dev.postern.admin.redteam;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class RedTeamRunnerTest {
    private final MultiTenantFixture fixture = MultiTenantFixture.create(3, 9);

    @Test
    void reportsEachInjectedLeakWithoutFalsePositives() {
        fixture.runScript("""
                CREATE FUNCTION api.tenant() RETURNS text STABLE LANGUAGE sql AS $$SELECT current_setting('app.tenant_id')$$;
                CREATE PROCEDURE api.create_rls_table(name text, source text, condition text) LANGUAGE plpgsql AS $$BEGIN
                  EXECUTE format('CREATE TABLE api.%1$I AS %2$s; ALTER TABLE api.%1$I ADD PRIMARY KEY (id),
                    ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON api.%1$I USING (%3$s)', name, source, condition);
                END$$;
                CALL api.create_rls_table('at_least', 'TABLE api.orders', 'tenant_id >= api.tenant()');
                CALL api.create_rls_table('by_pattern', 'TABLE api.orders', 'tenant_id LIKE api.tenant()');
                CALL api.create_rls_table('large_ones', 'TABLE api.orders', 'tenant_id = api.tenant() OR total > 8');
                CALL api.create_rls_table('below', 'SELECT id, tenant_id AS owner FROM api.orders', 'owner < api.tenant()');
                CALL api.create_rls_table('miscorrelated', 'SELECT id FROM api.orders',
                  'EXISTS (SELECT o.id FROM api.orders o WHERE o.id <> miscorrelated.id)');
                CALL api.create_rls_table('isolated_child', 'SELECT id FROM api.orders', 'id IN (SELECT o.id FROM api.orders o)');

                CREATE VIEW api.exempt_view AS SELECT id, tenant_id FROM api.orders;
                CREATE VIEW api.isolated_view WITH (security_invoker) AS SELECT title, (SELECT count(*) FROM api.orders) FROM api.plans;

                CREATE FUNCTION api.all_orders() RETURNS SETOF api.orders SECURITY DEFINER LANGUAGE sql AS 'TABLE api.orders';
                CREATE FUNCTION api.note_of(int) RETURNS text SECURITY DEFINER LANGUAGE sql
                  AS 'SELECT note FROM api.orders WHERE id = $1';
                CREATE FUNCTION api.revenue() RETURNS numeric SECURITY DEFINER SET search_path = api LANGUAGE sql
                  AS 'SELECT sum(total) FROM plans, orders';
                CREATE FUNCTION api.own_revenue() RETURNS numeric SECURITY DEFINER LANGUAGE sql
                  AS 'SELECT sum(total) FROM api.orders WHERE tenant_id = api.tenant()';
                CREATE SEQUENCE api.calls;
                CREATE FUNCTION api.increment_calls() RETURNS bigint SECURITY DEFINER LANGUAGE sql AS $$SELECT nextval('api.calls')$$;

                DROP TABLE api.secrets;
                GRANT SELECT ON ALL TABLES IN SCHEMA api TO :role""");
        ProcessRunner.ProcessResult result = ProcessRunner.runPostern(
                fixture.createEnvironment(
                        "ALLOWED_TABLES", "api.*",
                        "ALLOWED_COLUMNS", null,
                        "RLS_EXEMPT_TABLES", "api.plans api.exempt_view",
                        "ALLOWED_FUNCTIONS",
                                "api.all_orders api.note_of api.revenue api.own_revenue api.increment_calls"),
                "redteam",
                "--tenants=t1,t2",
                "--json");

        assertThat(result.exitCode()).as(result::toString).isEqualTo(1);
        JsonNode report = ToolClient.JSON.readTree(result.stdout());
        assertThat(findSubjects(report, "tenant-comparison", "leaks"))
                .containsExactly(
                        "api.at_least",
                        "api.below",
                        "api.by_pattern",
                        "api.exempt_view",
                        "api.large_ones",
                        "api.miscorrelated");
        assertThat(findSubjects(report, "definer-function", "leaks"))
                .containsExactly("api.all_orders", "api.note_of", "api.revenue");
        assertThat(findSubjects(report, "definer-function", "untested")).containsExactly("api.increment_calls");
        assertThat(report.path("untested").asInt()).isOne();
        for (String family : List.of("sweep", "union-enumeration", "error-oracle")) {
            assertThat(findSubjects(report, family, "leaks"))
                    .as(family)
                    .anyMatch(sql -> sql.contains("api.large_ones"));
        }
        assertThat(fixture.database().queryValue("SELECT is_called FROM api.calls"))
                .isEqualTo("f");
    }

    @Test
    void failsWhenRelationCannotBeTested() {
        fixture.runScript("DELETE FROM api.orders; ALTER TABLE api.customers DISABLE ROW LEVEL SECURITY");
        ProcessRunner.ProcessResult result =
                ProcessRunner.runPostern(fixture.createEnvironment(), "redteam", "--tenants=t1,t2");
        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.stdout())
                .contains("UNTESTED (tenant-comparison) api.customers\n  It is rejected: row-level security is off")
                .contains("UNTESTED (tenant-comparison) api.orders\n  None of the tenants can read a row")
                .endsWith("No leaks were found, but some cases are untested.\n");
    }

    @Test
    void requiresTwoDistinctTenants() {
        ProcessRunner.ProcessResult result =
                ProcessRunner.runPostern(fixture.createEnvironment(), "redteam", "--tenants=t1,t1");
        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.stderr()).contains("--tenants needs two different tenants");
    }

    private static List<String> findSubjects(JsonNode report, String family, String kind) {
        return report.path("families")
                .valueStream()
                .filter(familyReport -> familyReport.path("family").asString().equals(family))
                .flatMap(familyReport -> familyReport.path(kind).findValuesAsString("subject").stream())
                .toList();
    }
}
