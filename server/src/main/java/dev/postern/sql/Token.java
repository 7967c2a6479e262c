package dev.postern.sql;

import java.util.Set;

/**
 * One SQL token, from char index {@code start} (inclusive) to {@code end} (exclusive).
 *
 * @param value the normalized text, as documented for each {@link Kind}
 */
public record Token(Kind kind, String value, int start, int end) {
    public enum Kind {
        /** A keyword or an unquoted name, folded and truncated. */
        WORD,
        /** A name in double quotes, decoded and truncated. */
        QUOTED_NAME,
        /** A string in any kind of quotes, decoded. */
        STRING,
        /**
         * An {@code E''} string whose byte escapes are not UTF-8. Only the server can decode it; the value is lossy.
         */
        NON_UTF8_STRING,
        /** {@code B'10'} or {@code X'1F'}, with the value {@code b10} or {@code x1F}. */
        BIT_STRING,
        /** As written. */
        NUMBER,
        /** The digits after the dollar sign. */
        PARAMETER,
        /** As written, except that {@code !=} becomes {@code <>}. Every {@code *} has this kind. */
        OPERATOR,
        /** One of {@code , ( ) [ ] . ; : :: := => ..} */
        PUNCTUATION,
        END
    }

    /** Whether this is the unquoted {@code word}, given in lower case. */
    public boolean isWord(String word) {
        return kind == Kind.WORD && value.equals(word);
    }

    /** Whether this is one of the unquoted {@code words}, given in lower case. */
    public boolean isAnyWord(Set<String> words) {
        return kind == Kind.WORD && words.contains(value);
    }

    /** Whether this is the operator or punctuation {@code symbol}. */
    public boolean isSymbol(String symbol) {
        return (kind == Kind.PUNCTUATION || kind == Kind.OPERATOR) && value.equals(symbol);
    }

    /** Whether this is a string constant, decodable or not. */
    public boolean isString() {
        return kind == Kind.STRING || kind == Kind.NON_UTF8_STRING;
    }

    /** Whether this can be a name, quoted or not. */
    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }
}
