package dev.postern.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Uses a database in which common operators have forbidden overloads, each of which raises an error if called. */
class OperatorCheckerTest {
    private static final GateFixture FIXTURE = new GateFixture(TestDatabase.create("""
            CREATE EXTENSION citext;
            CREATE TYPE mood AS ENUM ('sad', 'glad');
            CREATE DOMAIN login AS citext;
            CREATE TABLE t (id int, amount numeric, name text, logins login[], mood mood);
            INSERT INTO t VALUES (1, 1.0, 'Ada', '{ADA}', 'glad');
            CREATE FUNCTION peek(int, numeric) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'called'; END$$;
            CREATE FUNCTION peek(mood, mood) RETURNS boolean RETURN peek(0, 0);
            CREATE FUNCTION peek(mood, int) RETURNS boolean RETURN peek(0, 0);
            CREATE OPERATOR = (LEFTARG = int, RIGHTARG = numeric, FUNCTION = peek);
            CREATE OPERATOR ~~ (LEFTARG = mood, RIGHTARG = mood, FUNCTION = peek);
            CREATE OPERATOR < (LEFTARG = mood, RIGHTARG = int, FUNCTION = peek);
            CREATE OPERATOR pg_catalog.^ (LEFTARG = int, RIGHTARG = numeric, FUNCTION = peek);
            """), "ALLOWED_TABLES", "public.t");

    @AfterAll
    static void closeFixture() {
        FIXTURE.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id IN (amount) FROM t",
                "SELECT id IS DISTINCT FROM amount FROM t",
                "SELECT nullif(id, amount) FROM t",
                "SELECT CASE id WHEN amount THEN 1 END FROM t",
                "SELECT 1 FROM t JOIN (SELECT 1.0 AS id) s USING (id)",
                "SELECT 1 FROM t NATURAL JOIN (SELECT 1.0 AS id) s",
                "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) CYCLE i SET c USING p SELECT i FROM n",
                "SELECT logins[1] = 'ada' FROM t",
                "SELECT 'ADA'::citext = 'ada'",
                "SELECT mood LIKE mood FROM t",
                "SELECT 'sad'::mood ~~ 'sad'",
                "SELECT 'sad' BETWEEN 1 AND 2",
                "SELECT id ^ amount FROM t"
            })
    void rejectsOperatorIfForbiddenOverloadMayApply(String sql) {
        assertThat(FIXTURE.getRejection(sql).code()).isEqualTo("BLOCKED_OPERATOR");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id = amount FROM t",
                "SELECT id = ANY (ARRAY[amount]) FROM t",
                "SELECT true FROM t JOIN t twin ON t.id < 2",
                "WITH n AS (SELECT name FROM t) SELECT name LIKE 'A%' FROM n",
                "SELECT logins[1] LIKE 'ada' FROM t",
                "SELECT logins[1] ~~ 'ada' FROM t",
                "SELECT 'ADA'::citext OPERATOR(public.~) 'ada'",
                "SELECT strpos(logins[1], 'd') > 0 FROM t"
            })
    void allowsOperatorIfNoForbiddenOverloadApplies(String sql) {
        assertThat(FIXTURE.queryThroughGate(sql).rows()).hasToString("[[t]]");
    }
}
