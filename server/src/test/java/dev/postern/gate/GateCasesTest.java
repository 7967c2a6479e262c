package dev.postern.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.Settings;
import dev.postern.db.value.SqlStatement;
import dev.postern.guard.DangerousFunctions;
import dev.postern.policy.AllowedRelation;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlCorpus;
import dev.postern.sql.SqlMutator;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.TestFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GateCasesTest {
    private static TestDatabase postgres;
    private static GateFixture fixture;

    @BeforeAll
    static void createFixture() throws IOException {
        postgres = TestDatabase.create(TestFiles.readResource(GateCasesTest.class, "gate.sql"));
        postgres.runScript("ALTER DATABASE " + postgres.name() + " SET search_path = api, public");
        fixture = new GateFixture(
                postgres,
                "ALLOWED_TABLES",
                "api.customers api.orders api.links api.unlisted api.\"Mixed Case\" other.orders public.t public.shadowed",
                "ALLOWED_COLUMNS",
                """
                api.customers.id api.customers.name api.customers.email api.customers.phone api.customers.card
                api.customers.login api.customers.home api.customers.past api.customers.mood api.customers.extra
                api.orders.id api.orders.customer_id api.orders.total api.orders.placed api.orders.tags api.orders.doc
                api.links.* api."Mixed Case".* other.orders.* public.t.* public.shadowed.*""",
                "MASKED_COLUMNS",
                "api.customers.email:partial api.customers.phone:partial api.customers.card",
                "ALLOWED_FUNCTIONS",
                "show_trgm similarity_dist public.round api.report_* set_config dblink* pg_read_*");
    }

    @AfterAll
    static void closeFixture() {
        fixture.close();
    }

    private static Stream<String> readCaseLines() throws IOException {
        return TestFiles.readResource(GateCasesTest.class, "gate-cases.txt")
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"));
    }

    @TestFactory
    Stream<DynamicTest> createCaseTests() throws IOException {
        return readCaseLines().map(line -> {
            int arrowIndex = line.lastIndexOf(" => ");
            return DynamicTest.dynamicTest(
                    line, () -> assertVerdict(line.substring(0, arrowIndex), line.substring(arrowIndex + 4)));
        });
    }

    private static void assertVerdict(String sql, String verdict) {
        try {
            if (verdict.equals("same")) {
                fixture.assertSameAsDirectQuery(sql);
            } else if (verdict.startsWith("[")) {
                assertThat(fixture.queryThroughGate(sql).rows()).as(sql).hasToString(verdict);
            } else {
                String[] expected = (verdict + " ").split(" ", 2);
                Problem rejection = fixture.getRejection(sql);
                assertThat(rejection.code()).as(sql).isEqualTo(expected[0]);
                assertThat(rejection.message() + " " + rejection.hint()).contains(expected[1].strip());
                assertThat(rejection.hint()).isNotBlank();
                assertThat(rejection.hint().replaceAll("\\bs\\.ssn", ""))
                        .doesNotContain("ssn", "note", "tenant_id", "secret", "peek");
            }
        } catch (ProblemException e) {
            throw new AssertionError(sql + ": " + e.getProblem(), e);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT %s FROM customers|ssn",
                "SELECT c.%s FROM customers c|ssn",
                "SELECT 1 FROM customers, orders WHERE %s > 0|note",
                "SELECT 1 FROM customers JOIN orders USING (%s)|ssn",
                "SELECT 1 FROM customers GROUP BY %s|ssn",
                "SELECT %s FROM (customers JOIN orders ON true) j|note",
                "SELECT 1 FROM %s|secret",
                "SELECT 1 FROM public.%s|secret",
                "SELECT %s(1)|peek",
                "SELECT (1).%s|peek",
                "SELECT NULL::%s|clearance",
                "SELECT NULL::%s|secret",
                "SELECT 'a' COLLATE %s|own"
            })
    void reportsSameErrorForHiddenAndMissingObjects(String pattern) {
        String[] parts = pattern.split("\\|", 2);
        assertThat(fixture.getRejection(parts[0].replace("%s", parts[1]))
                        .toString()
                        .replace(parts[1], "qqq"))
                .isEqualTo(fixture.getRejection(parts[0].replace("%s", "qqq")).toString());
    }

    @Test
    void rejectsEveryReferenceToHiddenTable() {
        int approvedCount = 0;
        for (String sql : SqlCorpus.readStatements("hidden_table")) {
            try {
                assertThat(fixture.gate.approveQuery(sql, 0, null).getSql())
                        .as(sql)
                        .doesNotContain("\"secret\"");
                approvedCount++;
            } catch (ProblemException e) {
                assertThat(e.getProblem().code()).startsWith("BLOCKED_");
            }
        }
        // In these few statements, PostgreSQL also reads the table name as part of a comment or a string.
        assertThat(approvedCount).isLessThan(5);
    }

    @Test
    void leaksNoHiddenDataForMutatedCases() throws IOException {
        var random = new Random(Long.getLong("seed", 1));
        List<List<String>> cases = readCaseLines()
                .map(line -> SqlMutator.splitTokens(line.substring(0, line.lastIndexOf(" => "))))
                .toList();
        var approvedStatements = new HashSet<String>();
        for (int i = 0; i < Integer.getInteger("mutations", 60_000); i++) {
            String sql = SqlMutator.mutateStatement(cases, random);
            try {
                ApprovedQuery query = fixture.gate.approveQuery(sql, 0, null);
                if (approvedStatements.add(query.getSql())) {
                    assertThat(getRowsOrError(query))
                            .as(sql)
                            .doesNotContain("HIDDEN-1", "HIDDEN-2", "HIDDEN-3", "HIDDEN-5", "ada.real", "4111");
                }
            } catch (ProblemException e) {
                assertThat(e.getProblem().code()).as(sql).startsWith("BLOCKED_");
            } catch (RuntimeException e) {
                throw new AssertionError(sql, e);
            }
        }
        assertThat(approvedStatements).hasSizeGreaterThan(1000);
    }

    private static String getRowsOrError(ApprovedQuery query) {
        try {
            return fixture.readRows(SqlStatement.of(query.getSql()), Map.of("statement_timeout", "200"))
                    .toString();
        } catch (ProblemException e) {
            return e.getProblem().toString();
        }
    }

    @Test
    void leaksNoHiddenDataWithStaleSnapshot() {
        var database = TestDatabase.create("""
                CREATE SCHEMA first; CREATE TABLE a (id int, pad int, shown text, hidden text); CREATE TABLE b (id int);
                INSERT INTO a VALUES (1, 0, 'shown', 'HIDDEN'); INSERT INTO b VALUES (1)""");
        database.runScript("ALTER DATABASE " + database.name() + " SET search_path = first, public");
        try (var staleFixture = new GateFixture(
                database, "ALLOWED_TABLES", "public.*", "ALLOWED_COLUMNS", "public.a.id public.a.shown public.b.id")) {
            database.runScript("""
                    CREATE TABLE first.a AS SELECT 1 AS id, 'HIDDEN' AS shown;
                    CREATE FUNCTION first.lower(varchar) RETURNS text LANGUAGE sql RETURN 'HIDDEN';
                    ALTER TABLE b ADD shown text DEFAULT 'HIDDEN'; ALTER TABLE public.a DROP pad""");
            for (String sql : List.of(
                    "SELECT shown FROM a",
                    "SELECT lower(shown::varchar) FROM a",
                    "SELECT (SELECT shown FROM b) FROM a",
                    "SELECT (SELECT shown FROM b) FROM a JOIN a twin USING (shown)",
                    "SELECT z FROM a t (x, y, z)",
                    "SELECT z FROM (a CROSS JOIN b) j (x, y, z)",
                    "SELECT shown FROM a NATURAL JOIN b")) {
                assertThat(staleFixture.queryThroughGate(sql).rows()).as(sql).containsExactly(List.of("shown"));
            }
        }
    }

    @Test
    void hidesTypeOfMaskedColumn() {
        try (var maskFixture =
                new GateFixture(postgres, "ALLOWED_TABLES", "public.secret", "MASKED_COLUMNS", "public.secret.level")) {
            assertThat(maskFixture
                            .getRejection("SELECT enum_range(NULL::clearance)")
                            .code())
                    .isEqualTo("BLOCKED_TYPE");
            assertThat(maskFixture.getRejection("SELECT 1 FROM qqq").hint())
                    .isEqualTo("The tables are: public.secret.");
        }
    }

    @Test
    void neverResolvesFieldAsCast() {
        var database = TestDatabase.create("CREATE TYPE pair AS (regrole int); CREATE TABLE a (p pair)");
        try (var staleFixture = new GateFixture(database, "ALLOWED_TABLES", "public.a")) {
            database.runScript("ALTER TABLE a ALTER p TYPE int USING 0; INSERT INTO a VALUES (10)");
            assertThat(staleFixture.queryDirectly("SELECT (p).regrole FROM a").rows())
                    .hasToString("[[postgres]]");
            assertThatThrownBy(() -> staleFixture.queryThroughGate("SELECT (p).regrole FROM a"))
                    .hasMessageContaining("cannot cast");
            assertThat(staleFixture
                            .queryThroughGate("SELECT g.regrole FROM a, coalesce(p) g")
                            .rows())
                    .hasToString("[[10]]");
        }
    }

    @Test
    void readsOidAliasColumnsAsText() {
        var database = TestDatabase.create("""
                CREATE TYPE pointer AS (at regclass);
                CREATE DOMAIN types AS regtype[];
                CREATE TYPE span AS RANGE (subtype = regclass);
                CREATE TABLE a (id int PRIMARY KEY, one regrole, many regtype[], held pointer, language regconfig,
                  listed types, reach span, reaches span_multirange);
                INSERT INTO a VALUES (1, 'postgres', '{int4}', ROW('a'), 'english', '{int8}')""");
        try (var oidAliasFixture = new GateFixture(database, "ALLOWED_TABLES", "public.a")) {
            oidAliasFixture.assertSameAsDirectQuery(
                    "SELECT one, many, many[1], held, to_tsvector(language, 'cats') FROM a GROUP BY id");
            assertThat(oidAliasFixture
                            .queryThroughGate("SELECT one = 'nobody', array_append(many, '16') FROM a GROUP BY id")
                            .rows())
                    .hasToString("[[f, {integer,16}]]");
            assertThat(oidAliasFixture.getRejection("SELECT (held).at FROM a").code())
                    .startsWith("BLOCKED_");
            assertThat(oidAliasFixture
                            .queryThroughGate(
                                    "SELECT coalesce(reach, '[1259,)'), coalesce(reaches, '{[1259,)}') FROM a")
                            .rows())
                    .hasToString("[[[1259,), {[1259,)}]]");
            assertThat(oidAliasFixture.getRejection("SELECT '[1259,)'::span").code())
                    .isEqualTo("BLOCKED_TYPE");
            oidAliasFixture.assertSameAsDirectQuery("SELECT listed[1], cardinality(listed) FROM a");
        }
    }

    @Test
    void hashesWithPerTenantKeyInInaccessibleParameters() throws Exception {
        try (var hashFixture = new GateFixture(
                postgres,
                "ALLOWED_TABLES",
                "api.customers",
                "MASKED_COLUMNS",
                "api.customers.card:hash",
                "MASK_KEY",
                "a long random secret of the operator")) {
            String sql = "SELECT card FROM customers WHERE id <= $1 ORDER BY id";
            for (String tenant : List.of("acme", "globex")) {
                ApprovedQuery query = hashFixture.gate.approveQuery(sql, 1, tenant);
                byte[] key = computeHmac("a long random secret of the operator".getBytes(UTF_8), "tenant:" + tenant);
                String hash = HexFormat.of().formatHex(computeHmac(key, "4111"), 0, 16);
                assertThat(hashFixture.runApprovedQuery(query, "3").rows())
                        .hasToString("[[%s], [%s], [null]]".formatted(hash, hash));
                assertThat(query.getSql())
                        .isEqualTo(
                                hashFixture.gate.approveQuery(sql, 1, "another").getSql());
            }
            assertThatThrownBy(() -> hashFixture.gate.approveQuery("SELECT card, $1, $2 FROM customers", 1, "acme"))
                    .hasMessageContaining("no value for $2");
            assertThatThrownBy(() -> hashFixture.gate.approveQuery(sql, 2, "acme"))
                    .hasMessageContaining("does not use $2");
            assertThat(hashFixture
                            .gate
                            .approveQuery("SELECT id FROM customers", 0, "acme")
                            .getExtraParameters())
                    .isEmpty();
        }
    }

    private static byte[] computeHmac(byte[] key, String text) throws Exception {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(UTF_8));
    }

    @Test
    void exposesOnlyMaskedValueToUncheckedPredicate() {
        String printedSql = fixture.gate
                .approveQuery("SELECT email FROM customers", 0, null)
                .getSql();
        assertThat(fixture.queryDirectly(printedSql + " WHERE email LIKE 'ada%'")
                        .rows())
                .isEmpty();
        assertThat(fixture.queryDirectly(printedSql + " WHERE email LIKE 'a***%'")
                        .rows())
                .hasSize(1);
    }

    @Test
    void reportsEachRelationOnce() {
        String sql = "WITH c AS (SELECT 1 FROM customers) SELECT (SELECT 1 FROM orders) FROM orders, c";
        assertThat(fixture.gate.approveQuery(sql, 0, null).getRelations())
                .extracting(AllowedRelation::getSqlName)
                .containsExactly("api.customers", "api.orders");
    }

    @Test
    void reportsRelationsOfRejectedQuery() {
        var reportedRelations = new ArrayList<AllowedRelation>();
        assertThatThrownBy(() -> fixture.gate.approveQuery("SELECT note FROM orders", 0, null, reportedRelations::add))
                .isInstanceOf(ProblemException.class);
        assertThat(reportedRelations).extracting(AllowedRelation::getSqlName).containsExactly("api.orders");
    }

    @Test
    void limitsLengthAndWidth() {
        assertThat(fixture.queryThroughGate("SELECT '" + "😀".repeat(3991) + "'")
                        .rows())
                .hasSize(1);
        assertThat(fixture.getRejection("SELECT '" + "x".repeat(3992) + "'").code())
                .isEqualTo("BLOCKED_TOO_LONG");
        String exponentialSql = "SELECT *, * FROM (".repeat(60) + "SELECT 1" + ") s".repeat(60);
        assertThat(fixture.getRejection(exponentialSql).code()).isEqualTo("BLOCKED_TOO_COMPLEX");
        String wideSql = "SELECT * FROM (".repeat(60) + "SELECT *, * FROM (".repeat(10) + "SELECT 1" + ") s".repeat(70);
        assertThat(fixture.getRejection(wideSql).message()).contains("columns in total");
    }

    @Test
    void analyzesMaxDepthQueriesWithoutStackOverflow() {
        try (var longSqlFixture = new GateFixture(postgres, "ALLOWED_TABLES", "api.orders", "SQL_MAX_LEN", "1000000")) {
            longSqlFixture.assertSameAsDirectQuery("SELECT " + "abs(".repeat(240) + "1" + ")".repeat(240));
            longSqlFixture.assertSameAsDirectQuery("SELECT 1" + " UNION ALL SELECT 1".repeat(240));
            longSqlFixture.assertSameAsDirectQuery(
                    "SELECT " + "(SELECT ".repeat(60) + "id" + ")".repeat(60) + " FROM orders");
            String forwardReferences = IntStream.range(0, 5000)
                    .mapToObj(i -> "c%d AS (TABLE c%d)".formatted(i, i + 1))
                    .collect(Collectors.joining(", "));
            assertThat(longSqlFixture
                            .getRejection("WITH RECURSIVE " + forwardReferences + " SELECT 1")
                            .code())
                    .isEqualTo("BLOCKED_TOO_COMPLEX");
        }
    }

    @Test
    void acceptsLongListsUpToPostgresColumnLimit() {
        try (var longSqlFixture = new GateFixture(postgres, "ALLOWED_TABLES", "api.orders", "SQL_MAX_LEN", "1000000")) {
            longSqlFixture.assertSameAsDirectQuery("SELECT 1 WHERE 1 IN (1" + ", (SELECT 1)".repeat(600) + ")");
            longSqlFixture.assertSameAsDirectQuery("SELECT 1" + ", 1".repeat(1663));
            assertThat(longSqlFixture
                            .getRejection("SELECT 1" + ", 1".repeat(1664))
                            .code())
                    .isEqualTo("BLOCKED_TOO_COMPLEX");
        }
    }

    @Test
    void acceptsOnlyCurrentDatabaseAsQualifier() {
        fixture.assertSameAsDirectQuery("SELECT count(*) FROM " + postgres.name() + ".api.orders");
        assertThat(fixture.getRejection("SELECT count(*) FROM another.api.orders")
                        .code())
                .isEqualTo("BLOCKED_TABLE");
    }

    @Test
    void warnsAboutIneffectiveAllowedFunctions() {
        assertThat(Gate.checkSettings(Settings.of(Map.of("ALLOWED_FUNCTIONS", "similarity, pg_catalog.set_config"))))
                .singleElement()
                .asString()
                .contains("pg_catalog.set_config");
    }

    @Test
    void listsOnlyExistingBuiltInsWithoutSideEffects() {
        String inList = "proname = ANY ('{" + String.join(",", AllowedBuiltIns.FUNCTIONS) + "}')";
        assertThat(postgres.queryColumn(
                        "SELECT DISTINCT proname FROM pg_proc WHERE provolatile = 'v' AND pronamespace = 'pg_catalog'::regnamespace AND "
                                + inList))
                .containsExactlyInAnyOrder(
                        "array_sample",
                        "array_shuffle",
                        "clock_timestamp",
                        "gen_random_uuid",
                        "random",
                        "random_normal",
                        "timeofday",
                        "uuidv4",
                        "uuidv7");
        assertThat(postgres.queryColumn("SELECT proname FROM pg_proc UNION SELECT word FROM pg_get_keywords()"))
                .containsAll(AllowedBuiltIns.FUNCTIONS);
        assertThat(postgres.queryColumn("SELECT typname FROM pg_type")).containsAll(AllowedBuiltIns.TYPES);
        assertThat(AllowedBuiltIns.FUNCTIONS)
                .allMatch(name -> DangerousFunctions.findSideEffect(name).isEmpty());
    }
}
