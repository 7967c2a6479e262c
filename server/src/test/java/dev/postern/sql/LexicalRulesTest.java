package dev.postern.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.postern.problem.ProblemException;
import dev.postern.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Compares keywords, quoting and name truncation with PostgreSQL's. */
class LexicalRulesTest {
    private final TestDatabase postgres = new TestDatabase("postgres");

    @Test
    void matchesPostgresKeywordCategories() {
        // The grammar is that of version 18. The keywords that 19 added are unreserved, so they need no quotes.
        String withoutNewerKeywords =
                " AND NOT (catcode = 'U' AND word IN ('ignore', 'lsn', 'repack', 'respect', 'wait'))";
        Map.of(
                        "catcode = 'R'",
                        KeywordCategories.RESERVED,
                        "catcode = 'C'",
                        KeywordCategories.COLUMN_NAMES,
                        "catcode = 'T'",
                        KeywordCategories.FUNCTION_NAMES,
                        "catcode = 'U'",
                        KeywordCategories.UNRESERVED,
                        "NOT barelabel",
                        KeywordCategories.REQUIRES_AS)
                .forEach((kind, words) -> assertThat(postgres.queryColumn(
                                "SELECT word FROM pg_get_keywords() WHERE " + kind + withoutNewerKeywords))
                        .hasSameElementsAs(words));
    }

    @Test
    void quotesAsPostgresDoes() {
        for (String text : List.of(
                "", "az", "orders", "Orders", "user", "left", "int", "name", "_a1", "1a", "a$", "é", "a\"b",
                "it's \\")) {
            String literal = SqlQuoting.quoteLiteral(text);
            assertThat(postgres.queryValue("SELECT " + literal)).isEqualTo(text);
            assertThat(SqlQuoting.quoteIdentifier(text))
                    .isEqualTo(postgres.queryValue("SELECT quote_ident(" + literal + ")"));
        }
        assertThrows(ProblemException.class, () -> SqlQuoting.quoteLiteral("a\0b"));
        assertThrows(ProblemException.class, () -> SqlQuoting.quoteIdentifier("\0"));
    }

    @Test
    void truncatesNamesLikePostgres() {
        // Code points at the boundaries of the UTF-8 sequence lengths.
        for (int codePoint : new int[] {0x80, 0x7FF, 0x800, 0xFFFD, 0x10000}) {
            String name = Character.toString(codePoint).repeat(64);
            assertThat(Lexer.tokenize(name).getFirst().value())
                    .isEqualTo(postgres.queryValue("SELECT '" + name + "'::name"));
        }
    }
}
