package dev.postern.http.server;

import dev.postern.testing.TestDatabase;
import dev.postern.testkit.FakeOAuthIssuer;
import java.util.Map;

/** A database in which each tenant has one invoice, behind row-level security. */
public final class TenantFixture {
    public static final String VISIBLE_TENANTS_SQL = "SELECT string_agg(tenant_id, ',') AS v FROM api.invoices";

    static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE ROLE http_reader LOGIN PASSWORD 'reader';
            CREATE SCHEMA api;
            CREATE TABLE api.invoices (id serial PRIMARY KEY, tenant_id text NOT NULL);
            INSERT INTO api.invoices (tenant_id) VALUES ('acme'), ('globex'), ('42'), ('müller'), ('o''hara');
            ALTER TABLE api.invoices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY own ON api.invoices USING (tenant_id = current_setting('app.tenant_id', true));
            GRANT USAGE ON SCHEMA api TO http_reader;
            GRANT SELECT ON api.invoices TO http_reader""");

    private TenantFixture() {}

    public static Map<String, String> createSettings(String issuerUrl, String claimName, Object auditLog) {
        return Map.of(
                "DATABASE_URL",
                DATABASE.getUrl("http_reader", "reader"),
                "ALLOWED_TABLES",
                "api.invoices",
                "OAUTH_ISSUER",
                issuerUrl,
                "OAUTH_AUDIENCE",
                FakeOAuthIssuer.AUDIENCE,
                "TENANT_CLAIM",
                claimName,
                "AUDIT_LOG",
                auditLog.toString());
    }
}
