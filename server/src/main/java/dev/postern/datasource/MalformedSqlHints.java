package dev.postern.datasource;

import dev.postern.problem.Problem;
import dev.postern.sql.Token;
import dev.postern.sql.Token.Kind;
import dev.postern.sql.TokenizedStatement;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Names the cause of an error in SQL that was copied from a document or written for another driver or dialect. It runs
 * only after the statement has failed, and uses nothing but the caller's own text, so it is safe in policy mode.
 */
final class MalformedSqlHints {
    private static final Set<String> SYNTAX_CODES = Set.of("42601", "BLOCKED_SYNTAX");
    private static final Set<String> RESOLUTION_CODES = Set.of(
            "42703",
            "42704",
            "42883",
            "42P01",
            "3F000",
            "BLOCKED_COLUMN",
            "BLOCKED_TABLE",
            "BLOCKED_OPERATOR",
            "BLOCKED_FUNCTION",
            "BLOCKED_TYPE");
    private static final Set<String> KEYWORDS_BEFORE_OPERAND = Set.of("""
            and between by else from ilike in interval is like limit not offset on or select then to values when \
            where""".split(" ", 0));
    private static final String TYPOGRAPHIC_QUOTES = "‘’‚‛“”„‟«»＇＂";

    private MalformedSqlHints() {}

    /** Returns {@code problem} with a hint that names the cause, or empty if no cause is recognized. */
    static Optional<Problem> addHint(Problem problem, @Nullable String sql) {
        boolean isSyntaxError = SYNTAX_CODES.contains(problem.code());
        if (sql == null || !(isSyntaxError || RESOLUTION_CODES.contains(problem.code()))) {
            return Optional.empty();
        }
        var statement = TokenizedStatement.tokenizeLeniently(sql);
        if (statement.getFirstToken().kind() == Kind.END) {
            return Optional.of(problem.withHint("sql contains no statement. Send one, outside any comment."));
        }
        int bracketDepth = 0;
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            bracketDepth += token.isSymbol("[") ? 1 : token.isSymbol("]") ? -1 : 0;
            String hint = switch (token.kind()) {
                case OPERATOR -> describeOperator(statement, i, isSyntaxError);
                case WORD -> isSyntaxError || isQuotedBy(problem, token) ? describeWord(token.value()) : null;
                case STRING -> isSyntaxError ? describeString(sql, token, statement.hasLexicalError()) : null;
                case PUNCTUATION ->
                    isSyntaxError && token.isSymbol(":") && bracketDepth == 0 && isNamedPlaceholder(statement, i)
                            ? describePlaceholder(":" + statement.get(i + 1).value())
                            : null;
                default -> null;
            };
            if (hint != null) {
                return Optional.of(problem.withHint(hint));
            }
        }
        return Optional.empty();
    }

    /** Smart quotes and invisible characters are legal in a name, so they are the cause only if the error quotes it. */
    private static boolean isQuotedBy(Problem problem, Token word) {
        return problem.message().contains(word.value());
    }

    private static @Nullable String describeOperator(TokenizedStatement statement, int index, boolean isSyntaxError) {
        Token token = statement.get(index);
        String symbol = token.value();
        if (symbol.contains("```") || (index == 0 && symbol.startsWith("~~~"))) {
            return "sql contains a Markdown code fence. Send the statement without it.";
        }
        if (symbol.contains("`")) {
            return "PostgreSQL does not quote names with backticks. Use double quotes, or no quotes.";
        }
        // The lexer joins a comparison to the placeholder after it, as in id=?.
        boolean isOperand = symbol.length() == 1
                ? expectsOperand(statement, index)
                : symbol.matches("(?:[=<>!+*-]|<>|[<>!]=|\\|\\|)[?%]") && (isSyntaxError || symbol.startsWith("="));
        Token next = statement.get(index + 1);
        boolean isAdjacent = next.start() == token.end();
        if (isOperand && symbol.endsWith("?")) {
            return describePlaceholder("?");
        }
        if (isOperand
                && symbol.endsWith("%")
                && isAdjacent
                && (next.isSymbol("(") || next.value().matches("[sdf]"))) {
            return describePlaceholder(next.isSymbol("(") ? "%(name)s" : "%" + next.value());
        }
        return null;
    }

    private static boolean isNamedPlaceholder(TokenizedStatement statement, int index) {
        return expectsOperand(statement, index) && statement.get(index + 1).kind() == Kind.WORD;
    }

    private static boolean expectsOperand(TokenizedStatement statement, int index) {
        Token previous = statement.get(index - 1);
        return previous.kind() == Kind.OPERATOR
                || previous.isSymbol("(")
                || previous.isSymbol("[")
                || previous.isSymbol(",")
                || statement.isKeyword(index - 1, KEYWORDS_BEFORE_OPERAND);
    }

    private static String describePlaceholder(String placeholder) {
        return "Placeholders are $1, $2, ..., not " + placeholder + ". Pass their values in params.";
    }

    private static @Nullable String describeWord(String word) {
        for (int i = 0; i < word.length(); i++) {
            char c = word.charAt(i);
            if (TYPOGRAPHIC_QUOTES.indexOf(c) >= 0) {
                return "sql contains smart quotes (" + c + "). Use ' around a string and \" around a name.";
            }
            if (Character.isSpaceChar(c) || Character.getType(c) == Character.FORMAT) {
                String description = c == '\u00A0' ? "a no-break space" : "an invisible character";
                return "sql contains %s (U+%04X), which PostgreSQL reads as part of a name. Replace it with an ASCII space."
                        .formatted(description, (int) c);
            }
        }
        return null;
    }

    /** {@code 'a\'b'} ends at the second quote, so that more text follows the string or another one is left open. */
    private static @Nullable String describeString(String sql, Token string, boolean hasLexicalError) {
        boolean endsAtEscapedQuote = sql.charAt(string.start()) == '\'' && sql.startsWith("\\'", string.end() - 2);
        boolean hasTrailingText = string.end() < sql.length() && Character.isLetterOrDigit(sql.charAt(string.end()));
        return endsAtEscapedQuote && (hasTrailingText || hasLexicalError)
                ? "A backslash does not escape a quote, because Postern requires standard_conforming_strings = on."
                        + " Write 'it''s' or E'it\\'s'."
                : null;
    }
}
