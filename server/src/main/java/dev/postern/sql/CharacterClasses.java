package dev.postern.sql;

import dev.postern.util.text.TextTruncation;

/** PostgreSQL's character classes and identifier rules. Every non-ASCII character counts as a letter. */
final class CharacterClasses {
    static final int MAX_NAME_BYTES = 63;

    private CharacterClasses() {}

    static boolean isNewline(char c) {
        return c == '\n' || c == '\r';
    }

    static boolean isSpace(char c) {
        return c == ' ' || (c >= '\t' && c <= '\r');
    }

    static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    static boolean isDigit(char c, int radix) {
        return c < 0x80 && Character.digit(c, radix) >= 0;
    }

    static boolean isNameStart(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    static boolean isNamePart(char c) {
        return isNameStart(c) || isDigit(c) || c == '$';
    }

    static boolean isOperator(char c) {
        return "+-*/<>=".indexOf(c) >= 0 || isNonstandardOperator(c);
    }

    /** Whether {@code c} occurs in no standard SQL operator. An operator that contains it may end in + or -. */
    static boolean isNonstandardOperator(char c) {
        return "~!@#%^&|`?".indexOf(c) >= 0;
    }

    static char foldCase(char c) {
        return c >= 'A' && c <= 'Z' ? (char) (c + ('a' - 'A')) : c;
    }

    /** Truncates {@code name} to {@link #MAX_NAME_BYTES} of UTF-8, at a character boundary. */
    static String truncateName(String name) {
        return TextTruncation.truncateUtf8(name, MAX_NAME_BYTES);
    }

    /** The index of the first NUL or unpaired surrogate, or -1. Neither can be sent to the server unchanged. */
    static int findInvalidCharacter(String text) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == 0) {
                return i;
            }
            if (Character.isSurrogate(c)) {
                if (Character.isBmpCodePoint(text.codePointAt(i))) {
                    return i;
                }
                i++;
            }
        }
        return -1;
    }
}
