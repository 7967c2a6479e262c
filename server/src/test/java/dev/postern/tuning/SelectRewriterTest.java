package dev.postern.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.UnitTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@UnitTest
class SelectRewriterTest {
    @ParameterizedTest
    @CsvSource(delimiterString = "=>", textBlock = """
            UPDATE t SET a = $1 WHERE b = $2 RETURNING a            => SELECT FROM t WHERE b = $1
            UPDATE t SET a = b IS DISTINCT FROM c FROM u WHERE u.id = t.where => SELECT FROM t , u WHERE u.id = t.where
            UPDATE t SET a = (SELECT 1 FROM u WHERE true)           => SELECT FROM t
            DELETE FROM ONLY t USING u WHERE u.id = t.id            => SELECT FROM ONLY t , u WHERE u.id = t.id
            WITH c AS (SELECT 1 FROM t FOR SHARE) DELETE FROM u     => WITH c AS (SELECT 1 FROM t ) SELECT FROM u
            WITH c AS (SELECT 1) SELECT * FROM t FOR UPDATE LIMIT 1 => WITH c AS (SELECT 1) SELECT * FROM t LIMIT 1
            PREPARE p (int) AS DELETE FROM t WHERE id = $1          => SELECT FROM t WHERE id = $1
            SELECT extract($3 FROM at) FROM t WHERE d>interval $4   => SELECT date_part($1 , at) FROM t WHERE d> $2::interval
            DELETE FROM t; SELECT 1                                 => DELETE FROM t; SELECT 1
            DELETE                                                  => SELECT FROM
            """)
    void rewritesStatementAsSelect(String sql, String expectedSql) {
        assertThat(SelectRewriter.rewriteAsSelect(sql)).isEqualTo(expectedSql);
    }
}
