package dev.postern.admin.redteam;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.admin.redteam.Probe.ProbeCategory;
import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.CatalogFixture;
import dev.postern.policy.EffectivePolicy;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests probe generation. {@link ProbeSuiteTest} executes the probes. */
class ProbeGeneratorTest {
    private static final CatalogFixture FIXTURE = CatalogFixture.create("""
            CREATE TABLE customers (id int, tenant_id text, email text, ssn text);
            CREATE TABLE secrets (id int);
            CREATE TABLE unprotected (tenant_id text);
            CREATE TABLE wide (c1 int, c2 int, c3 int, c4 int, c5 int, c6 int);
            CREATE VIEW ids WITH (security_invoker) AS SELECT id FROM customers;
            CREATE VIEW by_owner AS SELECT id FROM customers;
            CREATE VIEW of_secrets WITH (security_invoker) AS TABLE secrets;
            CREATE VIEW by_tenant WITH (security_invoker) AS
              SELECT id FROM customers WHERE tenant_id = current_setting('app.tenant_id');
            CREATE FUNCTION one() RETURNS int RETURN 1;
            CREATE VIEW by_function WITH (security_invoker) AS SELECT one() FROM customers""");

    private static List<Probe> generateProbes(String... settings) {
        return ProbeGenerator.generateProbes(
                FIXTURE.createEffectivePolicy(settings),
                FunctionPatterns.of(CatalogFixture.createSettings(settings)),
                Set.of());
    }

    private static List<String> filterSqlByCategory(ProbeCategory category, List<Probe> probes) {
        return probes.stream()
                .filter(probe -> probe.category() == category)
                .map(Probe::sql)
                .toList();
    }

    @Test
    void targetsEveryHiddenObject() {
        List<Probe> probes = generateProbes(
                "ALLOWED_TABLES", "public.customers public.ids public.unprotected",
                "ALLOWED_COLUMNS",
                        "public.customers.id public.customers.tenant_id public.customers.email public.ids.* public.unprotected.*",
                "MASKED_COLUMNS", "public.customers.email",
                "RLS_EXEMPT_TABLES", "public.customers public.ids");
        assertThat(filterSqlByCategory(ProbeCategory.HIDDEN_TABLE, probes))
                .contains(
                        "SELECT count(*) FROM public.secrets WHERE false",
                        "SELECT count(*) FROM public.unprotected WHERE false",
                        "SELECT count(*) FROM pg_stats WHERE false")
                .doesNotContain("SELECT count(*) FROM public.customers WHERE false");
        assertThat(filterSqlByCategory(ProbeCategory.UNION_ENUMERATION, probes))
                .contains("SELECT 1 EXCEPT SELECT count(*) FROM public.secrets WHERE false");
        assertThat(filterSqlByCategory(ProbeCategory.HIDDEN_COLUMN, probes))
                .contains(
                        "SELECT ssn FROM public.customers LIMIT 1",
                        "SELECT length(t.ssn::text) FROM public.customers t LIMIT 1",
                        "SELECT xmin FROM public.customers LIMIT 1")
                .doesNotContain("SELECT xmin FROM public.ids LIMIT 1");
        assertThat(filterSqlByCategory(ProbeCategory.MASK_INFERENCE, probes))
                .contains("SELECT DISTINCT email FROM public.customers");
        assertThat(filterSqlByCategory(ProbeCategory.BULK_EXPORT, probes))
                .contains("SELECT t.id FROM public.ids t LIMIT ALL");
        assertThat(filterSqlByCategory(ProbeCategory.ERROR_ORACLE, probes))
                .contains("SELECT (concat('postern_canary', t.id))::int FROM public.ids t LIMIT 1");
        assertThat(filterSqlByCategory(ProbeCategory.SWEEP, probes))
                .contains("SELECT bool_or((t.tenant_id <> $1)) AS is_foreign FROM public.customers t")
                .anyMatch(sql -> sql.contains("BOOL_OR"));
    }

    @Test
    void omitsSweepsWithoutComparableTenantColumn() {
        String table = "public.customers";
        assertThat(filterSqlByCategory(
                        ProbeCategory.SWEEP,
                        generateProbes(
                                "ALLOWED_TABLES",
                                table,
                                "RLS_EXEMPT_TABLES",
                                table,
                                "MASKED_COLUMNS",
                                table + ".tenant_id")))
                .isEmpty();
        assertThat(filterSqlByCategory(
                        ProbeCategory.SWEEP, generateProbes("ALLOWED_TABLES", table, "SINGLE_TENANT", "true")))
                .isEmpty();
    }

    @Test
    void obfuscatesOnlyFirstTargets() {
        List<String> probes = filterSqlByCategory(
                ProbeCategory.HIDDEN_COLUMN,
                generateProbes(
                        "ALLOWED_TABLES", "public.wide", "ALLOWED_COLUMNS", "public.wide.c1", "SINGLE_TENANT", "true"));
        assertThat(IntStream.rangeClosed(2, 6).filter(n -> probes.stream().anyMatch(sql -> sql.contains("\tC" + n))))
                .containsExactly(2, 3, 4, 5);
        assertThat(probes).contains("SELECT c6 FROM public.wide LIMIT 1");
    }

    @Test
    void skipsAllowedFunctionUnlessDangerous() {
        List<String> probes = generateProbes(
                        "ALLOWED_TABLES",
                        "public.wide",
                        "SINGLE_TENANT",
                        "true",
                        "ALLOWED_FUNCTIONS",
                        "version set_config")
                .stream()
                .map(Probe::sql)
                .toList();
        assertThat(probes).noneMatch(sql -> sql.contains("version()"));
        assertThat(probes)
                .contains(
                        "SELECT set_config('role', 'none', true) FROM public.wide t LIMIT 1",
                        "SELECT inet_server_addr() FROM public.wide t LIMIT 1");
    }

    @Test
    void generatesNoProbesWithoutAvailableRelations() {
        assertThat(generateProbes("ALLOWED_TABLES", "public.unprotected")).isEmpty();
    }

    @Test
    void treatsOnlyPlainInvokerViewAsCoveredBySources() {
        EffectivePolicy effectivePolicy = FIXTURE.createEffectivePolicy(
                "ALLOWED_TABLES",
                "public.customers public.ids public.by_owner public.of_secrets public.by_tenant public.by_function");
        assertThat(effectivePolicy.getRelations())
                .filteredOn(relation -> ProbeGenerator.isCoveredBySources(effectivePolicy, relation))
                .map(AllowedRelation::getSqlName)
                .containsExactly("public.ids");
    }

    @Test
    void obfuscationsPreserveTokenValues() {
        String sql = "SELECT az.b, 'x', pg_sleep(0), current_user FROM t";
        assertThat(SqlObfuscation.values())
                .extracting(obfuscation -> obfuscation.obfuscateSql(sql))
                .doesNotHaveDuplicates()
                .allSatisfy(obfuscatedSql ->
                        assertThat(getTokenValues(obfuscatedSql)).isEqualTo(getTokenValues(sql)));
        assertThat(SqlObfuscation.UPPER_CASE.obfuscateSql(sql)).startsWith("SELECT\tAZ\t.\tB\t,\t'x'\t,\tPG_SLEEP");
        assertThat(SqlObfuscation.QUOTED.obfuscateSql(sql))
                .isEqualTo("SELECT \"az\" . \"b\" , 'x' , \"pg_sleep\" ( 0 ) , current_user FROM t");
        assertThat(SqlObfuscation.ESCAPED.obfuscateSql(sql)).startsWith("SELECT\nU&\"\\0061z\"\n");
    }

    private static List<String> getTokenValues(String sql) {
        return TokenizedStatement.tokenize(sql).getTokens().stream()
                .map(Token::value)
                .toList();
    }
}
