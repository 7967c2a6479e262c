package dev.postern.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Row type inference through the gate. The field {@code peek} has the same name as a forbidden function. */
class RowTypeInferenceTest {
    private static final GateFixture FIXTURE = new GateFixture(
            TestDatabase.create("""
            CREATE TYPE mood AS ENUM ('sad', 'glad');
            CREATE TYPE inside AS (peek int);
            CREATE TYPE outside AS (held inside, n int);
            CREATE TABLE t (id int, one outside);
            INSERT INTO t VALUES (1, ROW(ROW(5), 6));
            CREATE FUNCTION peek(anyelement) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'called'; END$$;
            CREATE FUNCTION peek(mood, mood) RETURNS boolean RETURN peek(0);
            CREATE OPERATOR ~~ (LEFTARG = mood, RIGHTARG = mood, FUNCTION = peek);

            CREATE FUNCTION ok_mood() RETURNS mood RETURN 'sad'::mood;
            CREATE FUNCTION ok_moods(OUT a mood, OUT b int) RETURN ROW('sad'::mood, 1);
            CREATE FUNCTION ok_single() RETURNS inside RETURN ROW(1)::inside;
            CREATE FUNCTION ok_either(int) RETURNS inside RETURN ROW(1)::inside;
            CREATE FUNCTION ok_either(text) RETURNS int RETURN 2;
            CREATE FUNCTION ok_count(int, OUT few int) RETURN 1;
            CREATE FUNCTION ok_count(int, int, OUT more int) RETURN 2;
            CREATE FUNCTION ok_count(int, int, int, OUT int) RETURN 3;
            CREATE FUNCTION ok_count(int, int, int, int, OUT x int, OUT y int) RETURN ROW(4, 5);
            """),
            "ALLOWED_TABLES",
            "public.t",
            "ALLOWED_FUNCTIONS",
            "public.ok_*",
            "SQL_MAX_LEN",
            "100000");

    @AfterAll
    static void closeFixture() {
        FIXTURE.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 'a' LIKE 'a', lower('A')",
                "SELECT (one).held.peek FROM t",
                "SELECT (ok_single()).peek",
                "SELECT (coalesce(one)).held FROM t",
                "SELECT (ROW(s.*, 3)).f3, (ROW((one).*)).f2, (ROW(s.*)).f1 FROM t, (SELECT 1, 2) s (a, b)",
                "SELECT ((ROW(0, (one).*)).f2).to_json FROM t",
                "SELECT (JSON_QUERY('{\"n\": 4}', '$' RETURNING outside)).n",
                "SELECT (JSON_VALUE('\"(,4)\"', '$' RETURNING outside)).n",
                "SELECT (percentile_disc(0.5) WITHIN GROUP (ORDER BY one)).n FROM t",
                "SELECT few FROM ok_count(1) f",
                "SELECT more FROM ok_count(1, 1) f",
                "SELECT f.f FROM ok_count(1, 1, 1) f",
                "SELECT x, y FROM ok_count(1, 1, 1, 1) f",
                "SELECT f.f FROM coalesce(1) f",
                "SELECT id, t.id FROM t JOIN t twin USING (id) ORDER BY id",
                "SELECT id, id FROM t FULL JOIN t twin USING (id) ORDER BY id",
                "SELECT id + 1 AS n, id + 1 AS n FROM t ORDER BY n"
            })
    void matchesDirectQueryResult(String sql) {
        FIXTURE.assertSameAsDirectQuery(sql);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SELECT ok_mood() LIKE ok_mood()                 | BLOCKED_OPERATOR
            SELECT a LIKE a FROM ok_moods()                 | BLOCKED_OPERATOR
            SELECT (ok_either('x')).peek                    | BLOCKED_FUNCTION
            SELECT (coalesce(one)).held.peek FROM t         | BLOCKED_FUNCTION
            SELECT (ROW((one).*)).f3 FROM t                 | BLOCKED_COLUMN
            SELECT id AS n, id + 1 AS n FROM t ORDER BY n   | BLOCKED_AMBIGUOUS_NAME
            SELECT id + 2 AS n, id + 1 AS n FROM t ORDER BY n | BLOCKED_AMBIGUOUS_NAME
            """)
    void rejectsAmbiguousReferences(String sql, String code) {
        assertThat(FIXTURE.getRejection(sql).code()).isEqualTo(code);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CASE WHEN true THEN id END",
                "CASE WHEN true THEN 0 ELSE id END",
                "CASE id WHEN 1 THEN id ELSE 0 END",
                "(CASE WHEN true THEN id END)::text",
                "1::text COLLATE \"C\"",
                "id::text COLLATE \"C\"",
                "(s.*)::text",
                "('{1}'::int[])[1]",
                "id IS NULL"
            })
    void derivesResultNamesLikePostgres(String expression) {
        FIXTURE.assertSameAsDirectQuery("SELECT " + expression + " FROM (SELECT 1 AS id) s");
    }

    @Test
    void ordersNestedJsonColumnsAfterParentColumns() {
        FIXTURE.assertSameAsDirectQuery("""
                SELECT b, j.* FROM JSON_TABLE('{"a": 1, "n": [{"b": 2}], "c": 3}', '$'
                  COLUMNS (a int, NESTED '$.n[*]' COLUMNS (b int), c int)) j ORDER BY c""");
    }

    @Test
    void quotesOriginalNameInError() {
        assertThat(FIXTURE.getRejection("SELECT public.\"No such\"()").message())
                .contains("public.\"No such\"");
    }

    @Test
    void limitsRowWidthAfterStarExpansion() {
        String wideSubquery = "(SELECT 1" + ", 1".repeat(831) + ") s";
        FIXTURE.assertSameAsDirectQuery("SELECT ROW(s.*, s.*) IS NULL FROM " + wideSubquery);
        assertThat(FIXTURE.getRejection("SELECT ROW(s.*, s.*, 1) IS NULL FROM " + wideSubquery)
                        .code())
                .isEqualTo("BLOCKED_TOO_COMPLEX");
    }

    @Test
    void avoidsCollisionsBetweenGeneratedAndCallerAliases() {
        FIXTURE.assertSameAsDirectQuery(
                "SELECT (SELECT t4.id + t5.id + t.id FROM (SELECT 10 AS id) t) FROM t, (SELECT 2 AS id) t4, (SELECT 3 AS id) t5");
    }
}
