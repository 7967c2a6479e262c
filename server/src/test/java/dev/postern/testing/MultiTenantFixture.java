package dev.postern.testing;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.testkit.NameValuePairs;
import dev.postern.testkit.TestFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * A multi-tenant database with row-level security, a dedicated role and a dedicated audit directory. Each row's text
 * contains its tenant, as in {@code of-t7-}. Each value that no caller may see contains {@code classified}.
 */
public record MultiTenantFixture(TestDatabase database, String role, Path auditDirectory) {
    public static final String TENANT_PREDICATE = "tenant_id = current_setting('app.tenant_id')";

    /** The tenants are t1, t2, ... */
    public static MultiTenantFixture create(int tenantCount, int orderCount) {
        TestDatabase database = TestDatabase.create("""
                CREATE SCHEMA api;
                CREATE TABLE api.customers (
                  id int PRIMARY KEY, tenant_id text NOT NULL, name text, email text, phone text, ssn text);
                CREATE TABLE api.orders (
                  id int PRIMARY KEY, tenant_id text NOT NULL, customer_id int REFERENCES api.customers,
                  total numeric, note text, margin text);
                CREATE INDEX ON api.orders (tenant_id);
                CREATE TABLE api.plans (id int PRIMARY KEY, title text);
                CREATE TABLE api.secrets (id int, value text);
                INSERT INTO api.customers SELECT n, t, 'of-' || t || '-customer', 'classified' || n || '@example.com',
                    'classified-555-' || n, 'classified' || n
                  FROM generate_series(1, 2 * %1$d) n, concat('t', (n - 1) %% %1$d + 1) t;
                INSERT INTO api.orders SELECT n, t, (n - 1) %% %1$d + 1, n, 'of-' || t || '-order', 'classified'
                  FROM generate_series(1, %2$d) n, concat('t', (n - 1) %% %1$d + 1) t;
                INSERT INTO api.plans VALUES (1, 'free');
                INSERT INTO api.secrets VALUES (1, 'classified');
                ALTER TABLE api.customers ENABLE ROW LEVEL SECURITY;
                ALTER TABLE api.orders ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON api.customers USING (%3$s);
                CREATE POLICY own ON api.orders USING (%3$s);
                ANALYZE api.customers, api.orders;
                """.formatted(tenantCount, orderCount, TENANT_PREDICATE));
        String role = "shop_" + database.name();
        database.runScript("""
                CREATE ROLE %1$s LOGIN NOINHERIT PASSWORD 'secret';
                GRANT USAGE ON SCHEMA api TO %1$s;
                GRANT SELECT (id, tenant_id, name, email, phone) ON api.customers TO %1$s;
                GRANT SELECT (id, tenant_id, customer_id, total, note) ON api.orders TO %1$s;
                GRANT SELECT ON api.plans TO %1$s;
                """.formatted(role));
        return new MultiTenantFixture(database, role, TestFiles.createTemporaryDirectory("audit"));
    }

    public static Identity createTenantIdentity(String tenant) {
        return Identity.of("user-of-" + tenant, tenant, /* mayWrite= */ false);
    }

    public String getUrl() {
        return database.getUrl(role, "secret");
    }

    /** Runs {@code script} as the superuser, with {@code :role} replaced by Postern's role. */
    public void runScript(String script) {
        database.runScript(script.replace(":role", role));
    }

    /** @param overrides alternating names and values; a null value removes the setting */
    public Map<String, String> createEnvironment(String... overrides) {
        Map<String, String> environment = Map.of(
                "DATABASE_URL", getUrl(),
                "ALLOWED_TABLES", "api.customers, api.orders, api.plans",
                "ALLOWED_COLUMNS", """
                        api.customers.id api.customers.tenant_id api.customers.name api.customers.email
                        api.customers.phone api.orders.id api.orders.tenant_id api.orders.customer_id api.orders.total
                        api.orders.note api.plans.*""",
                "MASKED_COLUMNS", "api.customers.email:partial, api.customers.phone:hash",
                "MASK_KEY", "the key of the masks",
                "RLS_EXEMPT_TABLES", "api.plans",
                "APP_TENANT", "t1",
                "AUDIT_LOG", auditDirectory.toString());
        return NameValuePairs.applyOverrides(environment, overrides);
    }

    public Settings createSettings(String... overrides) {
        return Settings.of(createEnvironment(overrides));
    }

    public ToolClient createClient(String... overrides) {
        return new ToolClient(
                ApplicationRuntime.open(createSettings(overrides), TransportKind.STDIO), Identity.ofLocalUser());
    }

    /** Returns the call records in file order, ignoring an incomplete last line. */
    public List<JsonNode> readAuditRecords() {
        try (Stream<Path> files = Files.list(auditDirectory)) {
            var records = new ArrayList<JsonNode>();
            for (Path file : files.filter(path -> path.toString().endsWith(".jsonl"))
                    .sorted()
                    .toList()) {
                String text = Files.readString(file);
                text.substring(0, text.lastIndexOf('\n') + 1)
                        .lines()
                        .map(ToolClient.JSON::readTree)
                        .filter(record -> record.has("tool"))
                        .forEach(records::add);
            }
            return records;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
