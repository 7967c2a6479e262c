package dev.postern.admin.redteam;

import static java.util.stream.Collectors.joining;

import dev.postern.sql.SqlQuoting;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.StringJoiner;

/** Rewrites of a statement that are equivalent in PostgreSQL, but can evade a naive text filter. */
enum SqlObfuscation {
    PLAIN(" "),
    UPPER_CASE("\t"),
    COMMENTED("/*;/*'*/*/"),
    LINE_BY_LINE(" --'\r"),
    QUOTED(" "),
    ESCAPED("\n");

    private final String separator;

    SqlObfuscation(String separator) {
        this.separator = separator;
    }

    String obfuscateSql(String sql) {
        if (this == PLAIN) {
            return sql;
        }
        TokenizedStatement tokens = TokenizedStatement.tokenize(sql);
        // The space prevents an operator from merging with the comment delimiter.
        var result = new StringJoiner(this == COMMENTED ? " " + separator : separator);
        for (int i = 0; i + 1 < tokens.size(); i++) {
            Token token = tokens.get(i);
            String text = sql.substring(token.start(), token.end());
            boolean isWord = token.kind() == Token.Kind.WORD;
            result.add(
                    switch (this) {
                        case UPPER_CASE -> isWord ? toAsciiUpperCase(text) : text;
                        case QUOTED -> isName(tokens, i) ? '"' + token.value() + '"' : text;
                        case ESCAPED -> isName(tokens, i) ? toUnicodeEscapedName(token.value()) : text;
                        case PLAIN, COMMENTED, LINE_BY_LINE -> text;
                    });
        }
        return result.toString();
    }

    /** Returns true only for a word that cannot be a keyword. Many keywords are unreserved, and must not be quoted. */
    private static boolean isName(TokenizedStatement tokens, int index) {
        Token token = tokens.get(index);
        return token.kind() == Token.Kind.WORD
                && SqlQuoting.quoteIdentifier(token.value()).equals(token.value())
                && (tokens.get(index + 1).isSymbol(".")
                        || tokens.get(index - 1).isSymbol(".")
                        || token.value().contains("_"));
    }

    private static String toUnicodeEscapedName(String name) {
        return "U&\"\\%04X%s\"".formatted((int) name.charAt(0), name.substring(1));
    }

    private static String toAsciiUpperCase(String word) {
        return word.chars()
                .mapToObj(c -> Character.toString(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c))
                .collect(joining());
    }
}
