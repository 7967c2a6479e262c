package dev.postern.sql;

import dev.postern.sql.Token.Kind;
import dev.postern.util.text.TextTruncation;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/** The parser's cursor over the tokens. A <i>phrase</i> is a space-separated sequence of keywords and symbols. */
final class TokenStream {
    static final int MAX_DEPTH = 250;

    private static final int MAX_EXCERPT_LENGTH = 40;

    private final String sql;
    private final Token[] tokens;
    /** For each opening parenthesis, the index of the matching one, or of END if it is unmatched. */
    private final int[] closingIndexes;

    private int position;
    private int depth;

    TokenStream(String sql) {
        this.sql = sql;
        this.tokens = Lexer.tokenize(sql).toArray(new Token[0]);
        this.closingIndexes = new int[tokens.length];
        int[] openIndexes = new int[tokens.length];
        int count = 0;
        for (int i = 0; i < tokens.length; i++) {
            closingIndexes[i] = tokens.length - 1;
            if (tokens[i].isSymbol("(")) {
                openIndexes[count++] = i;
            } else if (count > 0 && tokens[i].isSymbol(")")) {
                closingIndexes[openIndexes[--count]] = i;
            }
        }
    }

    Token peek() {
        return tokens[position];
    }

    Token peek(int lookahead) {
        return tokens[Math.min(position + lookahead, tokens.length - 1)];
    }

    Token consume() {
        Token token = peek();
        position = Math.min(position + 1, tokens.length - 1);
        return token;
    }

    int getOffset() {
        return peek().start();
    }

    /** The next keyword or symbol. Empty for any other token, so that a string is never mistaken for one. */
    String peekSyntax() {
        return peekSyntax(0);
    }

    String peekSyntax(int lookahead) {
        Token token = peek(lookahead);
        Kind kind = token.kind();
        return kind == Kind.WORD || kind == Kind.PUNCTUATION || kind == Kind.OPERATOR ? token.value() : "";
    }

    boolean isAt(String phrase) {
        return matchPhrase(phrase) > 0;
    }

    boolean accept(String phrase) {
        int length = matchPhrase(phrase);
        position += length;
        return length > 0;
    }

    void expect(String phrase) {
        if (!accept(phrase)) {
            throw createUnexpectedTokenError(phrase.toUpperCase(Locale.ROOT));
        }
    }

    /** The number of tokens that {@code phrase} matches at the current position, or 0 if it does not match. */
    private int matchPhrase(String phrase) {
        int from = 0;
        for (int count = 1; ; count++) {
            String word = peekSyntax(count - 1);
            if (word.isEmpty() || !phrase.startsWith(word, from)) {
                return 0;
            }
            from += word.length();
            if (from == phrase.length()) {
                return count;
            }
            if (phrase.charAt(from++) != ' ') {
                return 0;
            }
        }
    }

    /**
     * Whether the next parenthesis encloses a query, as in {@code ((SELECT 1) UNION ...)} but not in
     * {@code ((SELECT 1) + 1)}. The token after each inner pair decides this without backtracking.
     */
    boolean isAtParenthesizedQuery() {
        int lookahead = 0;
        while (peek(lookahead).isSymbol("(")) {
            if (lookahead > MAX_DEPTH) {
                throw createTooDeepError();
            }
            if (lookahead > 0 && !isQueryContinuation(peekSyntaxAfterParentheses(lookahead))) {
                return false;
            }
            lookahead++;
        }
        return lookahead > 0 && isQueryStart(lookahead);
    }

    /** The keyword or symbol after the parenthesized group that opens at {@code lookahead}. */
    String peekSyntaxAfterParentheses(int lookahead) {
        return peekSyntax(closingIndexes[position + lookahead] + 1 - position);
    }

    boolean isQueryStart(int lookahead) {
        return switch (peekSyntax(lookahead)) {
            case "select", "with", "table" -> true;
            case "values" -> peek(lookahead + 1).isSymbol("(");
            default -> false;
        };
    }

    private static boolean isQueryContinuation(String word) {
        return switch (word) {
            case ")", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for" -> true;
            default -> false;
        };
    }

    boolean isAtColumnName() {
        return peek().kind() == Kind.QUOTED_NAME
                || (peek().kind() == Kind.WORD && KeywordCategories.canNameColumn(peek().value()));
    }

    boolean isAtFunctionName() {
        return peek().kind() == Kind.QUOTED_NAME
                || (peek().kind() == Kind.WORD && KeywordCategories.canNameFunction(peek().value()));
    }

    /** Parses an identifier that is valid as a column or table name. */
    String parseColumnName() {
        return parseNameIf(isAtColumnName());
    }

    /** Parses an identifier in a position that also accepts reserved words. */
    String parseLabel() {
        return parseNameIf(peek().isName());
    }

    String parseNameIf(boolean isName) {
        if (!isName) {
            throw createUnexpectedTokenError(
                    peek().isName() ? "a name, which needs double quotes if it is a keyword" : "a name");
        }
        return consume().value();
    }

    /** Parses the remainder of a qualified name whose {@code firstPart} has been consumed. */
    QualifiedName parseRemainingName(int offset, String firstPart) {
        if (!isAt(".")) {
            return QualifiedName.of(offset, firstPart);
        }
        var parts = new ArrayList<String>(3);
        parts.add(firstPart);
        while (isAt(".") && peek(1).isName()) {
            consume();
            parts.add(parseLabel());
        }
        return new QualifiedName(parts, offset);
    }

    QualifiedName parseQualifiedName() {
        return parseRemainingName(getOffset(), parseColumnName());
    }

    int parseInteger() {
        if (peek().kind() == Kind.NUMBER) {
            try {
                int value = Integer.parseInt(peek().value());
                consume();
                return value;
            } catch (NumberFormatException e) {
                throw createUnexpectedTokenError("a smaller integer");
            }
        }
        throw createUnexpectedTokenError("an integer");
    }

    <T> List<T> parseList(Supplier<T> itemParser) {
        var items = new ArrayList<T>(4);
        do {
            items.add(itemParser.get());
        } while (accept(","));
        return items;
    }

    /** Parses the list after {@code phrase}. Returns an empty list if {@code phrase} is not next. */
    <T> List<T> parseListAfter(String phrase, Supplier<T> itemParser) {
        return accept(phrase) ? parseList(itemParser) : List.of();
    }

    <T> List<T> parseParenthesizedList(Supplier<T> itemParser) {
        expect("(");
        return expectClosingParenthesis(parseList(itemParser));
    }

    /** Consumes a closing parenthesis and returns {@code result}. */
    <T> T expectClosingParenthesis(T result) {
        expect(")");
        return result;
    }

    /** Every recursive grammar rule must call this, and then {@link #exitNesting}. */
    void enterNesting() {
        if (++depth > MAX_DEPTH) {
            throw createTooDeepError();
        }
    }

    <T> T exitNesting(T result) {
        depth--;
        return result;
    }

    ParseException createTooDeepError() {
        return createError(
                ParseException.Kind.TOO_DEEP, "the query nests or chains more than " + MAX_DEPTH + " levels deep");
    }

    ParseException createXmlUnsupportedError() {
        return createError(ParseException.Kind.XML_SYNTAX, "XML syntax is not supported");
    }

    ParseException createUnexpectedTokenError(String expected) {
        Token token = peek();
        String text = TextTruncation.truncateCodePoints(
                sql.substring(token.start(), token.end()), MAX_EXCERPT_LENGTH, TextTruncation.ELLIPSIS);
        String location = token.kind() == Kind.END ? "at end of input" : "at or near \"" + text + "\"";
        return createSyntaxError("syntax error " + location + ": expected " + expected);
    }

    ParseException createSyntaxError(String message) {
        return createError(ParseException.Kind.SYNTAX, message);
    }

    ParseException createError(ParseException.Kind kind, String message) {
        return new ParseException(kind, message, sql.codePointCount(0, getOffset()) + 1);
    }
}
