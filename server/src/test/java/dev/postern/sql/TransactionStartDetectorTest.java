package dev.postern.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.UnitTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@UnitTest
class TransactionStartDetectorTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "```sql\nBEGIN;\n```",
                "```\nSTART TRANSACTION\n```",
                "```BEGIN```",
                "`BEGIN`",
                "\uFEFFBEGIN",
                "\u200BBEGIN",
                "BEGIN\u00A0;",
                "START\u00A0TRANSACTION"
            })
    void detectsStartInMalformedText(String sql) {
        assertThat(TransactionStartDetector.occursIn(sql)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT `start` FROM t", "```sql\nSELECT start FROM t\n```", "SELECT '```begin'"})
    void ignoresKeywordInsideStatement(String sql) {
        assertThat(TransactionStartDetector.occursIn(sql)).isFalse();
    }
}
