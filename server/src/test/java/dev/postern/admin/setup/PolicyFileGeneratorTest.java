package dev.postern.admin.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.SettingsException;
import dev.postern.policy.CatalogFixture;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.dataformat.toml.TomlMapper;

class PolicyFileGeneratorTest {
    private static PolicyFileGenerator createDraft(String script) {
        CatalogFixture fixture = CatalogFixture.create(script);
        return new PolicyFileGenerator(fixture.securityCatalog(), fixture.catalog(), null, false);
    }

    @Test
    void classifiesColumnsByNameAndType() {
        PolicyFileGenerator draft = createDraft("""
                CREATE TABLE customers (
                  tenant_id text, name text, "apiKey" text, card_number bigint, token int, password_set boolean,
                  pin_changed timestamptz, token_expires date, email text, email_id int, email_count int,
                  email_confirmed boolean, birth_date date, last_seen_from inet, "firstName" text, title text);
                CREATE TABLE products (tenant_id text, name text)""");
        assertThat(draft.toToml()).contains("""
                allowed_columns = [
                  "public.customers.tenant_id",
                  "public.customers.name",
                  # "public.customers.\\"apiKey\\"",  # probably a secret
                  # "public.customers.card_number",  # probably a secret
                  "public.customers.token",
                  "public.customers.password_set",
                  "public.customers.pin_changed",
                  "public.customers.token_expires",
                """);
        assertThat(draft.toSettings().get("masked_columns"))
                .isEqualTo(List.of(
                        "public.customers.name:redact",
                        "public.customers.email:partial",
                        "public.customers.birth_date:redact",
                        "public.customers.last_seen_from:redact",
                        "public.customers.\"firstName\":redact"));
        assertThat(new TomlMapper().readValue(draft.toToml(), Map.class)).isEqualTo(draft.toSettings());
    }

    @Test
    void excludesUnsafeRelationsWithReason() {
        PolicyFileGenerator draft = createDraft("""
                CREATE EXTENSION pg_buffercache; CREATE EXTENSION file_fdw;
                CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
                CREATE FOREIGN TABLE imported (tenant_id text) SERVER files OPTIONS (filename 'none');
                CREATE TABLE orders (id int PRIMARY KEY, tenant_id text NOT NULL, phone text);
                CREATE TABLE old_orders () INHERITS (orders);
                CREATE TABLE lines (order_id int NOT NULL REFERENCES orders);
                CREATE TABLE plans (id int);
                CREATE TABLE sessions (id int PRIMARY KEY, tenant_id text);
                CREATE TABLE visits (session_id int NOT NULL REFERENCES sessions);
                CREATE FUNCTION total() RETURNS bigint SECURITY DEFINER RETURN 1;
                CREATE VIEW v_definer WITH (security_invoker) AS SELECT total();
                CREATE VIEW v_owner AS SELECT id FROM orders;
                CREATE VIEW v_phones WITH (security_invoker) AS SELECT id FROM orders WHERE phone > '1';
                CREATE VIEW v_plans WITH (security_invoker) AS TABLE plans;
                CREATE VIEW v_safe WITH (security_invoker) AS SELECT id FROM orders;
                CREATE MATERIALIZED VIEW v_stored AS SELECT id FROM orders;
                CREATE VIEW v_system WITH (security_invoker) AS SELECT relname FROM pg_class""");
        assertThat(draft.toToml()).contains("""
                allowed_tables = [
                  # "public.imported",  # cannot have row-level security
                  "public.lines",  # tenant derived from public.orders
                  "public.orders",
                  # "public.plans",  # has no tenant; see rls_exempt_tables
                  # "public.sessions",  # probably internal
                  # "public.v_definer",  # runs with its owner's privileges
                  # "public.v_owner",  # runs with its owner's privileges
                  # "public.v_phones",  # uses personal or secret columns
                  # "public.v_plans",  # reads public.plans, which has no tenant; see rls_exempt_tables
                  "public.v_safe",
                  # "public.v_stored",  # cannot have row-level security
                  # "public.v_system",  # probably internal
                  # "public.visits",  # has no tenant; see rls_exempt_tables
                ]
                """);
    }

    @Test
    void selectsMostCommonTenantColumn() {
        assertThat(createDraft("""
                        CREATE TABLE a (org_id int, "teamId" int, company text);
                        CREATE TABLE b ("teamId" int, company text);
                        CREATE TABLE c (company text)""").toSettings()).containsEntry("tenant_column", "teamId");
        assertThat(createDraft("CREATE TABLE a (org_id int, tenant_id int); CREATE TABLE b (org_id int)")
                        .toSettings())
                .containsEntry("tenant_column", "tenant_id")
                .doesNotContainKey("masked_columns");
    }

    @Test
    void neverMasksTheTenantColumn() {
        CatalogFixture fixture = CatalogFixture.create("CREATE TABLE notes (email text, phone text)");
        assertThat(new PolicyFileGenerator(fixture.securityCatalog(), fixture.catalog(), "Email", false).toSettings())
                .containsEntry("masked_columns", List.of("public.notes.phone:partial"));
    }

    @Test
    void writesSingleTenantSetting() {
        CatalogFixture fixture =
                CatalogFixture.create("CREATE TABLE notes (tenant_id text); CREATE TABLE plans (id int)");
        assertThat(new TomlMapper()
                        .readValue(
                                new PolicyFileGenerator(fixture.securityCatalog(), fixture.catalog(), null, true)
                                        .toToml(),
                                Map.class))
                .isEqualTo(Map.of(
                        "single_tenant", true,
                        "allowed_tables", List.of("public.notes", "public.plans"),
                        "allowed_columns", List.of("public.notes.tenant_id", "public.plans.id")));
    }

    @Test
    void rejectsDatabaseWithoutAllowableTables() {
        assertThatThrownBy(() -> createDraft("CREATE TABLE api_keys (id int)"))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining("has no table to allow");
    }
}
