package dev.postern.sql;

import static dev.postern.sql.CharacterClasses.foldCase;
import static dev.postern.sql.CharacterClasses.isDigit;
import static dev.postern.sql.CharacterClasses.isNamePart;
import static dev.postern.sql.CharacterClasses.isNameStart;
import static dev.postern.sql.CharacterClasses.isNewline;
import static dev.postern.sql.CharacterClasses.isSpace;
import static dev.postern.sql.CharacterClasses.truncateName;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token.Kind;
import java.util.ArrayList;
import java.util.List;

/**
 * Splits SQL into tokens as PostgreSQL does with {@code standard_conforming_strings=on}, in linear time.
 *
 * <p>INVARIANT: text that any of PostgreSQL 13 to 18 accepts is accepted, with the same string and comment boundaries
 * as in that version. The read guard depends on this, because the text that it allows is sent unchanged.
 */
final class Lexer {
    private final String sql;
    private final List<Token> tokens = new ArrayList<>(64);
    private int position;

    private Lexer(String sql) {
        this.sql = sql;
    }

    /**
     * Returns the tokens of {@code sql} without comments, followed by one {@code END} token.
     *
     * @throws ProblemException a syntax error, with its position
     */
    static List<Token> tokenize(String sql) {
        return new Lexer(sql).readTokens(false);
    }

    /** Like {@link #tokenize}, but stops after the first token that is not a semicolon. */
    static List<Token> tokenizeStart(String sql) {
        return new Lexer(sql).readTokens(true);
    }

    private List<Token> readTokens(boolean stopsAfterFirst) {
        int invalidIndex = CharacterClasses.findInvalidCharacter(sql);
        if (invalidIndex >= 0) {
            throw createUnexpectedCharacterError(invalidIndex);
        }
        for (skipWhitespaceAndComments(); position < sql.length(); skipWhitespaceAndComments()) {
            if (CharacterClasses.isOperator(charAt(position))) {
                scanOperators();
            } else {
                tokens.add(scanToken());
            }
            if (stopsAfterFirst && !tokens.getLast().isSymbol(";")) {
                break;
            }
        }
        tokens.add(consumeToken(Kind.END, "", position));
        return tokens;
    }

    private Token scanToken() {
        char c = charAt(position);
        if (isAtString()) {
            return scanString();
        }
        if (isNameStart(c)) {
            return scanWordOrPrefixedQuote();
        }
        if (isDigit(c) || (c == '.' && isDigit(charAt(position + 1)))) {
            return consumeSourceToken(Kind.NUMBER, findNumberEnd());
        }
        if (c == '"') {
            int start = position;
            return new Token(Kind.QUOTED_NAME, truncateName(scanQuotedName()), start, position);
        }
        if (c == '$') {
            int end = findDigitsEnd(position + 1, 10, false);
            return consumeToken(Kind.PARAMETER, sql.substring(position + 1, end), end);
        }
        String punctuation = switch (c) {
            case ',' -> ",";
            case '(' -> "(";
            case ')' -> ")";
            case '[' -> "[";
            case ']' -> "]";
            case ';' -> ";";
            case '.' -> charAt(position + 1) == '.' ? ".." : ".";
            case ':' -> charAt(position + 1) == ':' ? "::" : charAt(position + 1) == '=' ? ":=" : ":";
            default -> throw createUnexpectedCharacterError(position);
        };
        return consumeToken(Kind.PUNCTUATION, punctuation, position + punctuation.length());
    }

    private void skipWhitespaceAndComments() {
        while (true) {
            if (isSpace(charAt(position))) {
                position++;
            } else if (isPair(position, '-', '-')) {
                position = findLineEnd(position);
            } else if (isPair(position, '/', '*')) {
                skipBlockComment();
            } else {
                return;
            }
        }
    }

    private int findLineEnd(int from) {
        int end = from;
        while (end < sql.length() && !isNewline(charAt(end))) {
            end++;
        }
        return end;
    }

    private void skipBlockComment() {
        int start = position;
        int depth = 0;
        do {
            if (position >= sql.length()) {
                throw createSyntaxError("unterminated /* comment", start);
            }
            int depthChange = isPair(position, '/', '*') ? 1 : isPair(position, '*', '/') ? -1 : 0;
            depth += depthChange;
            position += depthChange == 0 ? 1 : 2;
        } while (depth > 0);
    }

    /** Scans a whole run of operator characters at once, so that a long run of signs takes linear time. */
    private void scanOperators() {
        int runEnd = position;
        boolean mayEndInSign = false;
        while (CharacterClasses.isOperator(charAt(runEnd)) && !isPair(runEnd, '-', '-') && !isPair(runEnd, '/', '*')) {
            mayEndInSign |= CharacterClasses.isNonstandardOperator(charAt(runEnd++));
        }
        int end = runEnd;
        while (!mayEndInSign && end > position + 1 && isSign(charAt(end - 1))) {
            end--;
        }
        if (end - position > CharacterClasses.MAX_NAME_BYTES) {
            throw createSyntaxError("operator too long", position);
        }
        String symbol = sql.substring(position, end);
        tokens.add(consumeToken(
                symbol.equals("=>") ? Kind.PUNCTUATION : Kind.OPERATOR, symbol.equals("!=") ? "<>" : symbol, end));
        while (position < runEnd) {
            tokens.add(consumeSourceToken(Kind.OPERATOR, position + 1));
        }
    }

    /**
     * Since version 16 a number may have a radix prefix or underscores, and must not be directly followed by a name.
     * Before 15, a name started at that character: {@code 1_0$a$} is 1 with an alias, not 10 and a dollar quote. So the
     * newer syntax applies only if no identifier character follows it.
     */
    private int findNumberEnd() {
        int radix = charAt(position) == '0' ? getRadix(charAt(position + 1)) : 10;
        int end = radix == 10 ? findDecimalEnd(true) : findDigitsEnd(position + 2, radix, true);
        boolean hasDigits = radix == 10 || end > position + 2;
        return hasDigits && !isNamePart(charAt(end)) ? end : findDecimalEnd(false);
    }

    /** The radix that {@code prefix} selects after a leading zero. */
    static int getRadix(char prefix) {
        return switch (foldCase(prefix)) {
            case 'x' -> 16;
            case 'o' -> 8;
            case 'b' -> 2;
            default -> 10;
        };
    }

    private int findDecimalEnd(boolean allowUnderscores) {
        int end = findDigitsEnd(position, 10, allowUnderscores);
        if (charAt(end) == '.' && charAt(end + 1) != '.') {
            end = isDigit(charAt(end + 1)) ? findDigitsEnd(end + 1, 10, allowUnderscores) : end + 1;
        }
        int exponentStart = isSign(charAt(end + 1)) ? end + 2 : end + 1;
        return foldCase(charAt(end)) == 'e' && isDigit(charAt(exponentStart))
                ? findDigitsEnd(exponentStart, 10, allowUnderscores)
                : end;
    }

    private int findDigitsEnd(int from, int radix, boolean allowUnderscores) {
        int end = from;
        while (isDigit(charAt(end), radix)
                || (allowUnderscores && charAt(end) == '_' && isDigit(charAt(end + 1), radix))) {
            end++;
        }
        return end;
    }

    private Token scanWordOrPrefixedQuote() {
        int start = position;
        char prefix = foldCase(charAt(position));
        if (prefix == 'u' && (isPair(position + 1, '&', '\'') || isPair(position + 1, '&', '"'))) {
            return scanUnicodeQuote();
        }
        if (charAt(position + 1) == '\'' && (prefix == 'b' || prefix == 'x')) {
            position++;
            return new Token(Kind.BIT_STRING, prefix + String.join("", scanStringParts(Quoting.BITS)), start, position);
        }
        // PostgreSQL reads N'text' as the typed literal NCHAR 'text'.
        return charAt(position + 1) == '\'' && prefix == 'n'
                ? consumeToken(Kind.WORD, "nchar", position + 1)
                : scanWord();
    }

    private Token scanWord() {
        int end = position;
        while (isNamePart(charAt(end))) {
            end++;
        }
        char[] foldedChars = new char[end - position];
        for (int i = 0; i < foldedChars.length; i++) {
            foldedChars[i] = foldCase(sql.charAt(position + i));
        }
        return consumeToken(Kind.WORD, truncateName(new String(foldedChars)), end);
    }

    private String scanQuotedName() {
        int start = position;
        String name = scanQuotedText(Quoting.PLAIN);
        if (name.isEmpty()) {
            throw createSyntaxError("zero-length quoted name", start);
        }
        return name;
    }

    private Token scanUnicodeQuote() {
        int start = position;
        position += 2;
        boolean isName = charAt(position) == '"';
        String body = isName ? scanQuotedName() : String.join("", scanStringParts(Quoting.PLAIN));
        String value = new EscapeDecoder(sql, start).decodeUnicodeText(body, scanUnicodeEscapeCharacter());
        return new Token(
                isName ? Kind.QUOTED_NAME : Kind.STRING, isName ? truncateName(value) : value, start, position);
    }

    private char scanUnicodeEscapeCharacter() {
        int quoteEnd = position;
        skipWhitespaceAndComments();
        if (!scanWord().isWord("uescape")) {
            position = quoteEnd;
            return '\\';
        }
        skipWhitespaceAndComments();
        if (!isAtString()) {
            throw createSyntaxError("UESCAPE must be followed by a simple string", position);
        }
        Token string = scanString();
        char escape = string.value().length() == 1 ? string.value().charAt(0) : ' ';
        if (isDigit(escape, 16) || isSpace(escape) || "+'\"".indexOf(escape) >= 0 || escape >= 0x80) {
            throw createSyntaxError("invalid Unicode escape character", string.start());
        }
        return escape;
    }

    private boolean isAtString() {
        char c = charAt(position);
        return c == '\''
                || (foldCase(c) == 'e' && charAt(position + 1) == '\'')
                || (c == '$' && !isDigit(charAt(position + 1)));
    }

    private Token scanString() {
        int start = position;
        if (charAt(position) == '$') {
            return scanDollarString();
        }
        if (charAt(position) == '\'') {
            return new Token(Kind.STRING, String.join("", scanStringParts(Quoting.PLAIN)), start, position);
        }
        position++;
        return new EscapeDecoder(sql, start).decodeBackslashString(scanStringParts(Quoting.BACKSLASHES), position);
    }

    private Token scanDollarString() {
        int tagEnd = position + 1;
        while (isNameStart(charAt(tagEnd)) || isDigit(charAt(tagEnd))) {
            tagEnd++;
        }
        if (charAt(tagEnd) != '$') {
            throw createUnexpectedCharacterError(position);
        }
        String tag = sql.substring(position, tagEnd + 1);
        int closingTagIndex = sql.indexOf(tag, tagEnd + 1);
        if (closingTagIndex < 0) {
            throw createSyntaxError("unterminated dollar-quoted string", position);
        }
        return consumeToken(Kind.STRING, sql.substring(tagEnd + 1, closingTagIndex), closingTagIndex + tag.length());
    }

    private enum Quoting {
        /** A doubled quote represents one quote. */
        PLAIN,
        /** Like {@link #PLAIN}, and a backslash escapes the next character. */
        BACKSLASHES,
        /** The first quote ends the string. */
        BITS
    }

    private List<String> scanStringParts(Quoting quoting) {
        var parts = new ArrayList<String>(1);
        do {
            parts.add(scanQuotedText(quoting));
        } while (skipToContinuation());
        return parts;
    }

    /** A string continues, with the same quoting, after whitespace and line comments that contain a line break. */
    private boolean skipToContinuation() {
        int end = position;
        boolean hasNewline = false;
        while (isSpace(charAt(end)) || isPair(end, '-', '-')) {
            hasNewline |= isNewline(charAt(end));
            end = charAt(end) == '-' ? findLineEnd(end) : end + 1;
        }
        boolean continues = hasNewline && charAt(end) == '\'';
        if (continues) {
            position = end;
        }
        return continues;
    }

    /** Returns the text up to the closing quote, without decoding backslash escapes. */
    private String scanQuotedText(Quoting quoting) {
        int start = position++;
        char quote = charAt(start);
        var body = new StringBuilder();
        while (position < sql.length()) {
            char c = charAt(position++);
            if (c == quote) {
                if (quoting == Quoting.BITS || charAt(position) != quote) {
                    return body.toString();
                }
                position++;
            }
            body.append(c);
            if (c == '\\' && quoting == Quoting.BACKSLASHES) {
                body.append(charAt(position++));
            }
        }
        throw createSyntaxError(quote == '"' ? "unterminated quoted name" : "unterminated quoted string", start);
    }

    private Token consumeSourceToken(Kind kind, int end) {
        return consumeToken(kind, sql.substring(position, end), end);
    }

    private Token consumeToken(Kind kind, String value, int end) {
        var token = new Token(kind, value, position, end);
        position = end;
        return token;
    }

    /** Returns NUL past the end. Valid SQL text never contains NUL. */
    private char charAt(int index) {
        return index < sql.length() ? sql.charAt(index) : '\0';
    }

    private boolean isPair(int index, char first, char second) {
        return charAt(index) == first && charAt(index + 1) == second;
    }

    private static boolean isSign(char c) {
        return c == '+' || c == '-';
    }

    private ProblemException createUnexpectedCharacterError(int index) {
        char c = charAt(index);
        String description = c > ' ' && c < 0x7F ? "\"" + c + "\"" : "character U+%04X".formatted((int) c);
        return createSyntaxError("syntax error at or near " + description, index);
    }

    private ProblemException createSyntaxError(String message, int index) {
        return ErrorCode.SYNTAX_ERROR
                .createProblem(message)
                .withPositionAtIndex(sql, index)
                .toException();
    }
}
