package dev.postern.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.UnitTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@UnitTest
class PasswordRedactorTest {
    /** Each password consists of the letter Z, which occurs nowhere else. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "ALTER ROLE agent PASSWORD 'ZZ''ZZ' VALID UNTIL 'infinity'",
                "create user agent with encrypted password E'ZZ\\'ZZ'",
                "ALTER ROLE agent PASSWORD $tag$ZZ ZZ$tag$",
                "ALTER ROLE agent PASSWORD U&'ZZ\\0041ZZ'",
                "DO $$BEGIN ALTER ROLE agent PASSWORD 'ZZ ZZ'; END$$",
                "DO $body$BEGIN EXECUTE 'ALTER ROLE agent PASSWORD ''ZZ ZZ'''; END$body$",
                "DO 'BEGIN ALTER ROLE agent PASSWORD ''ZZ ZZ''; END'",
                "DO E'BEGIN ALTER ROLE agent PASSWORD \\'ZZ ZZ\\'; END'",
                "CREATE USER MAPPING FOR agent SERVER s OPTIONS (user 'u', password 'ZZZZ', secret_access_key 'ZZ')",
                "CREATE SUBSCRIPTION s CONNECTION 'host=h password=ZZZZ dbname=d' PUBLICATION p",
                "CREATE SUBSCRIPTION s CONNECTION 'host = h password = ZZZZ dbname = d' PUBLICATION p",
                "SELECT dblink_connect('host=h password=''ZZ ZZ'' dbname=d')",
                "SELECT dblink_connect('postgres://agent:ZZZZ@h/d')",
                "INSERT INTO users (name, password) VALUES ('ann', 'ZZZZ'), ('bob', 'ZZZZ')",
                "/* ALTER ROLE agent PASSWORD 'ZZZZ' */ SELECT 1"
            })
    void redactsPasswordAtEveryTruncationLength(String sql) {
        for (int length = 0; length <= sql.length(); length++) {
            String truncated = sql.substring(0, length);
            assertThat(PasswordRedactor.redactStatement(truncated))
                    .as(truncated)
                    .doesNotContain("Z");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"SELECT password FROM users WHERE name = 'ann'", "SELECT key FROM t WHERE note = 'it''s a k"})
    void preservesStatementWithoutPassword(String sql) {
        assertThat(PasswordRedactor.redactStatement(sql)).isEqualTo(sql);
    }
}
