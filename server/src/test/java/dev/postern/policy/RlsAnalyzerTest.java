package dev.postern.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.admin.check.PolicyChecker;
import dev.postern.admin.check.PolicyFinding;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.loader.RolePrivilegesLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.guard.FunctionPatterns;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checks the analyzer against PostgreSQL: each rejected relation leaks rows until its remedy is applied. */
class RlsAnalyzerTest {
    private static final MultiTenantFixture FIXTURE = MultiTenantFixture.create(3, 9);
    private static final Database DATABASE = new Database(FIXTURE.createSettings());
    private static final String ERROR_ORACLE_SUBQUERY = "(SELECT * FROM x.v WHERE 1 / (id - 2) = 7) s";

    static {
        FIXTURE.runScript(
                "CREATE ROLE :role_owner; CREATE FOREIGN DATA WRAPPER stub_wrapper; CREATE SERVER stub_server FOREIGN DATA WRAPPER stub_wrapper");
    }

    @AfterAll
    static void closeDatabase() {
        DATABASE.close();
    }

    @BeforeEach
    void resetSchema() {
        FIXTURE.runScript("""
                DROP SCHEMA IF EXISTS x CASCADE; CREATE SCHEMA x; GRANT USAGE ON SCHEMA x TO PUBLIC;
                ALTER ROLE :role NOBYPASSRLS INHERIT; REVOKE :role_owner FROM :role;
                ALTER DEFAULT PRIVILEGES IN SCHEMA x GRANT SELECT ON TABLES TO PUBLIC;
                CREATE TABLE x.t AS SELECT id, tenant_id, id > 5 AS shared FROM api.orders;
                ALTER TABLE x.t ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON x.t USING (%s);
                CREATE FUNCTION x.setting() RETURNS text LANGUAGE plpgsql STABLE
                  AS $$BEGIN RETURN current_setting('app.tenant_id'); END$$;
                CREATE FUNCTION x.tenant() RETURNS text STABLE RETURN x.setting();
                """.formatted(MultiTenantFixture.TENANT_PREDICATE));
    }

    private static EffectivePolicy loadEffectivePolicy(String relation, String exemptTables) {
        Settings settings = FIXTURE.createSettings(
                "ALLOWED_TABLES",
                relation,
                "ALLOWED_COLUMNS",
                null,
                "MASKED_COLUMNS",
                null,
                "RLS_EXEMPT_TABLES",
                exemptTables);
        return new EffectivePolicy(
                new PolicyConfig(settings),
                SecurityCatalogLoader.load(DATABASE, TransactionContext.ADMINISTRATIVE, new CancellationToken()));
    }

    private static RlsViolation findViolation(String relation, String exemptTables) {
        return loadEffectivePolicy(relation, exemptTables)
                .getRelations()
                .getFirst()
                .violation();
    }

    private static boolean leaksRows(String relation) {
        var foreignRowsQuery = SqlStatement.of("SELECT FROM " + relation + " WHERE tenant_id <> 't1'");
        return DATABASE.executeRead(
                                new TransactionContext(null, null, Map.of("app.tenant_id", "t1")),
                                foreignRowsQuery,
                                ResultLimit.NONE,
                                new CancellationToken())
                        .receivedRowCount()
                > 0;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            x.t | bypasses row-level security | ALTER ROLE :role BYPASSRLS
            x.t | FORCE is off                | ALTER TABLE x.t OWNER TO :role
            x.t | FORCE is off                | ALTER TABLE x.t OWNER TO :role_owner; GRANT :role_owner TO :role
            x.t | is off on x.t               | ALTER TABLE x.t DISABLE ROW LEVEL SECURITY
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (true)
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t FOR SELECT TO :role USING (shared)
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t TO :role_owner USING (true); GRANT :role_owner TO :role
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (tenant_id = x.tenant() OR 1 = 1)
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (current_setting('app.tenant_id') <> '')
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (tenant_id <> coalesce(current_setting('app.tenant_id2', true), ''))
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (true); CREATE POLICY r ON x.t AS RESTRICTIVE USING (id > 0)
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (true); CREATE POLICY r ON x.t AS RESTRICTIVE FOR DELETE USING (tenant_id = x.tenant())
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (EXISTS (SELECT FROM api.plans WHERE plans.id <= t.id))
            x.t | the policy p on x.t         | CREATE POLICY p ON x.t USING (EXISTS (SELECT FROM api.orders o WHERE o.tenant_id = tenant_id))
            x.t | the policy p on x.t         | CREATE TABLE x.u AS TABLE x.t; ALTER TABLE x.u ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON x.u USING (true); CREATE POLICY p ON x.t USING (id IN (SELECT id FROM x.u))
            x.t | the policy p on x.t         | CREATE FUNCTION x.tenant_id(required boolean = true) RETURNS text RETURN x.tenant(); CREATE FUNCTION x.owned(r x.t) RETURNS boolean LANGUAGE sql AS 'SELECT r.tenant_id IS NOT NULL'; CREATE POLICY p ON x.t USING (x.owned(t))
            x.v | which sets app.tenant_id    | CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql SET App.Tenant_Id = 't2' AS 'TABLE x.t'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.f() RETURNS SETOF x.u LANGUAGE sql SET search_path = x AS 'SELECT u.* FROM (SELECT WHERE true) one, u'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.f() RETURNS SETOF x.u LANGUAGE sql SET search_path = x AS 'SELECT u.* FROM (u CROSS JOIN t)'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | runs with its owner's       | CREATE VIEW x.v AS TABLE x.t
            x.v | runs with its owner's       | ALTER TABLE x.t OWNER TO :role_owner; CREATE VIEW x.v AS TABLE x.t; ALTER VIEW x.v OWNER TO :role_owner
            x.v | x.w runs with its owner's   | CREATE VIEW x.w AS TABLE x.t; CREATE VIEW x.v WITH (security_invoker) AS TABLE x.w
            x.v | SECURITY DEFINER            | CREATE FUNCTION x.f() RETURNS SETOF x.t SECURITY DEFINER LANGUAGE sql AS 'TABLE x.t'; CREATE VIEW x.v WITH (security_invoker) AS SELECT * FROM x.f()
            x.v | SECURITY DEFINER            | CREATE FUNCTION x.f() RETURNS SETOF x.t SECURITY DEFINER LANGUAGE sql AS 'TABLE x.t'; CREATE FUNCTION x.g() RETURNS SETOF x.t LANGUAGE sql AS 'SELECT * FROM x.f()'; CREATE VIEW x.v AS SELECT * FROM x.g()
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.f() RETURNS SETOF x.u LANGUAGE sql AS 'SELECT * FROM x.u'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.last(x.t) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE FUNCTION x.f() RETURNS text LANGUAGE sql SET search_path = x AS 'SELECT t.last FROM t'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.last(int) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE FUNCTION x.f() RETURNS text LANGUAGE sql SET search_path = x AS 'SELECT (1).last'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.shared(anyelement) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE FUNCTION x.f() RETURNS text LANGUAGE sql SET search_path = x AS 'SELECT a.shared FROM (SELECT id FROM t a) a'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.shared(anyelement) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE FUNCTION x.f() RETURNS text LANGUAGE sql SET search_path = x AS 'SELECT a.shared FROM t a (b, c, d)'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.shared(anyelement) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE FUNCTION x.f() RETURNS text LANGUAGE sql SET search_path = x AS 'WITH t AS (SELECT 1) SELECT a.shared FROM t a'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.last() RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE FUNCTION x.f(a text = x.last()) RETURNS text LANGUAGE sql AS 'SELECT a'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.last(text, int) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE AGGREGATE x.f(int) (SFUNC = x.last, STYPE = text); CREATE VIEW x.v AS SELECT x.f(1) AS tenant_id
            x.v | is off on x.u               | CREATE TABLE x.u AS TABLE x.t; CREATE FUNCTION x.last(int) RETURNS text LANGUAGE sql AS 'SELECT max(tenant_id) FROM x.u'; CREATE AGGREGATE x.g(int) (SFUNC = int4pl, STYPE = int, FINALFUNC = x.last); CREATE FUNCTION x.f() RETURNS text LANGUAGE sql AS 'SELECT x.g(1)'; CREATE VIEW x.v AS SELECT x.f() AS tenant_id
            x.c | parent's policies do not    | CREATE TABLE x.c () INHERITS (x.t); INSERT INTO x.c TABLE x.t
            """)
    void rejectsLeakingRelationUntilRemedyIsApplied(String relation, String expectedReason, String setupSql) {
        FIXTURE.runScript(setupSql);
        assertThat(leaksRows(relation)).isTrue();
        RlsViolation violation = findViolation(relation, null);
        assertThat(violation.reason()).contains(expectedReason);

        FIXTURE.runScript(violation.remedy());
        assertThat(findViolation(relation, null)).isNull();
        assertThat(leaksRows(relation)).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            x.t | ALTER TABLE x.t OWNER TO :role, FORCE ROW LEVEL SECURITY
            x.t | CREATE POLICY p ON x.t TO :role_owner USING (true)
            x.t | CREATE POLICY p ON x.t FOR UPDATE USING (true); CREATE POLICY q ON x.t WITH CHECK (true)
            x.t | CREATE POLICY p ON x.t USING (false)
            x.t | CREATE POLICY p ON x.t USING (true); CREATE POLICY r ON x.t AS RESTRICTIVE USING (tenant_id = x.tenant())
            x.t | CREATE POLICY p ON x.t USING (id > 0 AND (SELECT current_setting('APP.Tenant_ID', true)) = tenant_id)
            x.t | CREATE POLICY p ON x.t USING (tenant_id IS NULL OR tenant_id = ANY (ARRAY[x.tenant()]))
            x.t | CREATE FUNCTION x.is_tenant_row(x.t) RETURNS boolean RETURN $1.tenant_id = x.tenant(); CREATE POLICY p ON x.t USING (x.is_tenant_row(t))
            x.v | CREATE TABLE x.shared (); CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql AS 'SELECT id, tenant_id, shared FROM x.t WHERE (shared) ORDER BY id, shared'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql AS 'SELECT CASE WHEN call.execute THEN call.id ELSE reset END, tenant_id, execute FROM x.t call (id, tenant_id, execute), abs(1) reset'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | CREATE FUNCTION x.shared(bigint) RETURNS boolean SECURITY DEFINER RETURN true; CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql AS 'SELECT a.* FROM x.t a JOIN x.t AS b USING (id), x.t WHERE a.shared AND b.shared AND t.shared'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | CREATE FUNCTION x.shared(bigint) RETURNS boolean SECURITY DEFINER RETURN true; CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql RETURN (SELECT ROW(id, tenant_id, shared)::x.t FROM x.t LIMIT 1); CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | CREATE FUNCTION x.shared(bigint) RETURNS boolean SECURITY DEFINER RETURN true; CREATE DOMAIN x.shared AS boolean; CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql AS 'SELECT * FROM x.t WHERE true::x.shared'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | ALTER TABLE x.t ADD http int; CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE sql AS 'SELECT * FROM x.t WHERE t.http IS NULL'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.v | CREATE VIEW x.v WITH (security_invoker = yes) AS TABLE x.t
            x.v | CREATE VIEW x.v AS TABLE x.t; ALTER VIEW x.v OWNER TO :role_owner
            x.v | CREATE VIEW x.w WITH (security_invoker) AS TABLE x.t; CREATE VIEW x.v AS TABLE x.w
            """)
    void allowsProtectedRelation(String relation, String setupSql) {
        FIXTURE.runScript(setupSql);
        assertThat(findViolation(relation, null)).isNull();
        assertThat(leaksRows(relation)).isFalse();
        assertThat(loadEffectivePolicy(relation, null).getRelations().getFirst().guardedTables())
                .extracting(SecurityCatalog.SecuredRelation::name)
                .containsExactly("t");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            materialized view  | CREATE MATERIALIZED VIEW x.v AS TABLE x.t
            foreign table      | CREATE FOREIGN TABLE x.v (id int) SERVER stub_server
            system data        | CREATE VIEW x.v AS SELECT relname, reltuples FROM pg_class
            calls query_to_xml | CREATE VIEW x.v AS SELECT query_to_xml('SELECT 1', true, true, '')
            calls x.f          | CREATE FUNCTION x.f() RETURNS text LANGUAGE sql AS $$SELECT set_config(concat('app.', 'tenant_id'), 't2', true)$$; CREATE VIEW x.v AS SELECT x.f()
            calls x.f          | CREATE FUNCTION x.f() RETURNS SETOF x.t LANGUAGE plpgsql AS $$BEGIN RETURN QUERY EXECUTE 'TABLE x.u'; END$$; CREATE VIEW x.v AS SELECT * FROM x.f()
            calls x.f          | CREATE FUNCTION x.f() RETURNS int LANGUAGE plpgsql AS $$BEGIN SET LOCAL app.tenant_id = 't2'; RETURN 1; END$$; CREATE VIEW x.v AS SELECT x.f()
            calls x.f          | CREATE FUNCTION x.f() RETURNS text LANGUAGE sql AS $$SELECT ('SELECT to_tsvector(tenant_id) FROM x.t'::text).ts_stat::text$$; CREATE VIEW x.v AS SELECT x.f()
            calls x.f          | CREATE FUNCTION x.f(q text) RETURNS int LANGUAGE plpgsql AS $$BEGIN IF true THEN EXECUTE (q); END IF; RETURN 1; END$$; CREATE VIEW x.v AS SELECT x.f('')
            calls x.f          | CREATE PROCEDURE x.p() LANGUAGE sql AS ''; CREATE FUNCTION x.f() RETURNS int LANGUAGE plpgsql AS $$BEGIN IF true THEN CALL x.p(); END IF; RETURN 1; END$$; CREATE VIEW x.v AS SELECT x.f()
            calls x.f          | CREATE PROCEDURE x.p(INOUT int) LANGUAGE sql AS 'SELECT 1'; CREATE FUNCTION x.f(OUT n int) LANGUAGE plpgsql AS $$BEGIN FOR n IN CALL x.p(1) LOOP END LOOP; END$$; CREATE VIEW x.v AS SELECT x.f()
            system data        | CREATE FUNCTION x.f() RETURNS real LANGUAGE sql AS 'SELECT sum(reltuples) FROM pg_class'; CREATE VIEW x.v AS SELECT x.f()
            system data        | CREATE FUNCTION x.f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM information_schema.tables'; CREATE VIEW x.v AS SELECT x.f()
            calls x.f          | CREATE TRUSTED LANGUAGE other HANDLER plpgsql_call_handler; CREATE FUNCTION x.f() RETURNS int LANGUAGE other AS 'BEGIN RETURN 1; END'; CREATE VIEW x.v AS SELECT x.f()
            no policy of its   | CREATE TABLE x.v () INHERITS (x.t); ALTER TABLE x.v ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON x.v TO :role_owner USING (true)
            no policy of its   | CREATE TABLE x.v () INHERITS (x.t); ALTER TABLE x.v ENABLE ROW LEVEL SECURITY
            """)
    void rejectsUnprotectableRelationUnlessExempt(String expectedReason, String setupSql) {
        FIXTURE.runScript(setupSql);
        assertThat(findViolation("x.v", null).reason()).contains(expectedReason);
        assertThat(findViolation("x.v", "x.v")).isNull();
    }

    @Test
    void guardsTableReadByPolicy() {
        FIXTURE.runScript("ALTER POLICY own ON x.t USING (EXISTS (SELECT FROM api.orders o WHERE o.id = t.id))");
        assertThat(findViolation("x.t", null)).isNull();
        assertThat(leaksRows("x.t")).isFalse();
        assertThat(loadEffectivePolicy("x.t", null).getRelations().getFirst().guardedTables())
                .extracting(SecurityCatalog.SecuredRelation::name)
                .containsExactly("t", "orders");
    }

    @Test
    void guardsTableReadByPolicyThroughView() {
        FIXTURE.runScript("""
                CREATE VIEW x.w WITH (security_invoker) AS SELECT id FROM api.orders;
                ALTER POLICY own ON x.t USING (EXISTS (SELECT FROM x.w WHERE w.id = t.id AND x.tenant() <> ''))""");
        assertThat(findViolation("x.t", null)).isNull();
        assertThat(loadEffectivePolicy("x.t", null).getRelations().getFirst().guardedTables())
                .extracting(SecurityCatalog.SecuredRelation::name)
                .containsExactly("t", "orders");
    }

    @Test
    void inheritsExemptionOnlyIfChildAddsNoColumn() {
        FIXTURE.runScript("CREATE TABLE x.p (id int); CREATE TABLE x.c () INHERITS (x.p)");
        assertThat(findViolation("x.c", "x.p")).isNull();
        FIXTURE.runScript("ALTER TABLE x.c ADD tenant_id text");
        assertThat(findViolation("x.c", "x.p").reason()).contains("is off on x.c");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            x.u | CREATE VIEW x.v AS SELECT * FROM x.u WHERE tenant_id = x.tenant()
            x.u | CREATE VIEW x.v WITH (security_invoker) AS SELECT * FROM x.u WHERE id IN (SELECT id FROM x.t)
            x.u | CREATE FUNCTION x.f() RETURNS SETOF x.u STABLE LANGUAGE sql AS 'TABLE x.u'; CREATE VIEW x.v AS SELECT * FROM x.f() WHERE tenant_id = x.tenant()
            x.u | CREATE FUNCTION x.f() RETURNS SETOF x.u STABLE LANGUAGE sql AS 'SELECT * FROM x.u WHERE tenant_id = x.tenant()'; CREATE VIEW x.v AS SELECT * FROM x.f()
            x.u | CREATE FUNCTION x.is_tenant_row(bigint) RETURNS boolean STABLE RETURN $1 IN (SELECT id FROM x.t); CREATE VIEW x.v AS SELECT * FROM x.u WHERE x.is_tenant_row(id)
            x.u | CREATE FUNCTION x.f() RETURNS SETOF x.t STABLE LANGUAGE sql AS 'TABLE x.t'; CREATE VIEW x.w AS SELECT * FROM x.f(); CREATE VIEW x.v AS SELECT * FROM x.u WHERE id IN (SELECT id FROM x.w)
            x.u | CREATE FUNCTION x.claim(text) RETURNS text STABLE LANGUAGE plpgsql AS $$BEGIN RETURN current_setting(concat('app.', $1)); END$$; CREATE VIEW x.v AS SELECT * FROM x.u WHERE tenant_id = x.claim('tenant_id')
            x.u | CREATE FUNCTION x.get_tenant(name text = current_setting('app.tenant_id')) RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN name; END'; CREATE VIEW x.v AS SELECT * FROM x.u WHERE tenant_id = x.get_tenant()
            x.v | CREATE VIEW x.w WITH (security_barrier) AS SELECT x.tenant(); CREATE VIEW x.v AS SELECT * FROM x.u WHERE tenant_id IN (TABLE x.w)
            x.v | CREATE VIEW x.w WITH (security_invoker) AS TABLE x.t; CREATE VIEW x.v AS SELECT * FROM x.u WHERE id IN (SELECT id FROM x.w)
            """)
    void requiresBarrierIfErrorRevealsForeignRow(String exemptTables, String setupSql) {
        FIXTURE.runScript("CREATE TABLE x.u AS TABLE x.t; " + setupSql);
        assertThatThrownBy(() -> leaksRows(ERROR_ORACLE_SUBQUERY)).hasMessageContaining("division by zero");
        RlsViolation violation = findViolation("x.v", exemptTables);
        assertThat(violation.remedy()).isEqualTo("ALTER VIEW x.v SET (security_barrier = true);");

        FIXTURE.runScript(violation.remedy());
        assertThat(findViolation("x.v", exemptTables)).isNull();
        assertThat(leaksRows(ERROR_ORACLE_SUBQUERY)).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            api.plans | CREATE VIEW x.v WITH (security_invoker) AS SELECT title, tenant_id FROM x.t JOIN api.plans USING (id)
            api.plans | CREATE VIEW x.w AS TABLE api.plans; CREATE VIEW x.v WITH (security_invoker) AS SELECT title FROM x.t JOIN x.w USING (id)
            api.plans | CREATE VIEW x.w WITH (security_invoker) AS SELECT * FROM x.t WHERE tenant_id = x.tenant(); CREATE VIEW x.v AS SELECT title FROM x.w, api.plans
            api.plans | CREATE FUNCTION x.title(bigint) RETURNS text RETURN (SELECT title FROM api.plans WHERE id = $1); CREATE VIEW x.v WITH (security_invoker) AS SELECT x.title(id) FROM x.t WHERE tenant_id = x.tenant()
            x.v       | CREATE VIEW x.w AS TABLE x.t; CREATE VIEW x.v AS SELECT count(*) FROM x.w, x.t
            """)
    void requiresNoBarrierIfViewDoesNotFilterTenantRows(String exemptTables, String setupSql) {
        FIXTURE.runScript(setupSql);
        assertThat(findViolation("x.v", exemptTables)).isNull();
    }

    @Test
    void requiresBarrierOnViewReadByFunction() {
        FIXTURE.runScript("""
                CREATE TABLE x.u AS TABLE x.t;
                CREATE VIEW x.w AS SELECT * FROM x.u WHERE id IN (SELECT id FROM x.t); ALTER VIEW x.w OWNER TO :role_owner;
                CREATE FUNCTION x.f() RETURNS SETOF x.w STABLE LANGUAGE sql AS 'TABLE x.w';
                CREATE VIEW x.v AS SELECT * FROM x.f()""");
        assertThatThrownBy(() -> leaksRows(ERROR_ORACLE_SUBQUERY)).hasMessageContaining("division by zero");

        FIXTURE.runScript(findViolation("x.v", "x.u").remedy());
        assertThat(findViolation("x.v", "x.u")).isNull();
        assertThat(leaksRows(ERROR_ORACLE_SUBQUERY)).isFalse();
    }

    @Test
    void requiresBarrierOnEveryFilteringExemptView() {
        FIXTURE.runScript("""
                CREATE VIEW x.w WITH (security_invoker) AS SELECT * FROM x.t WHERE tenant_id = x.tenant();
                CREATE VIEW x.v WITH (security_barrier) AS TABLE x.w""");
        assertThat(findViolation("x.v", "x.w").reason()).startsWith("x.w filters by tenant");
    }

    @Test
    void requiresBarrierOnFilteringSourceOfExemptView() {
        FIXTURE.runScript(
                "CREATE VIEW x.w AS SELECT * FROM x.t WHERE tenant_id = x.tenant(); CREATE VIEW x.v AS TABLE x.w");
        RlsViolation violation = findViolation("x.v", "x.v");
        assertThat(violation.remedy()).isEqualTo("ALTER VIEW x.w SET (security_barrier = true);");
        FIXTURE.runScript(violation.remedy());
        assertThat(findViolation("x.v", "x.v")).isNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
                            | tenant_id = nullif(current_setting('app.tenant_id', true), '')
                            | tenant_id IS NULL OR tenant_id::varchar = (SELECT current_setting('app.tenant_id'))
            policy-leaks    | tenant_id <> current_setting('app.tenant_id')
            policy-leaks    | x.tenant() <= tenant_id
            policy-leaks    | tenant_id = current_setting('app.tenant_id') OR shared
            policy-leaks    | tenant_id = current_setting('app.tenant_id') OR tenant_id IS NOT NULL
            policy-leaks    | tenant_id = current_setting('app.tenant_id') OR shared IS NULL
            policy-unproven | id::text = current_setting('app.tenant_id')
            policy-unproven | tenant_id = x.tenant()
            policy-unproven | tenant_id LIKE current_setting('app.tenant_id')
            policy-unproven | tenant_id = current_setting('app.tenant_id')::varchar(2)
            """)
    void classifiesPolicyCondition(String expectedRule, String condition) {
        FIXTURE.runScript("ALTER POLICY own ON x.t USING (" + condition + ")");
        List<PolicyFinding> findings = PolicyChecker.checkPolicy(
                loadEffectivePolicy("x.t", null),
                RolePrivilegesLoader.load(DATABASE, TransactionContext.ADMINISTRATIVE, new CancellationToken()),
                new FunctionPatterns(List.of()));
        assertThat(findings.stream().map(PolicyFinding::rule).filter(ruleName -> !ruleName.startsWith("role-")))
                .isEqualTo(expectedRule == null ? List.of() : List.of(expectedRule));
    }
}
