package dev.postern.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token.Kind;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;

/** Decodes the escapes in one {@code E''}, {@code U&''} or {@code U&""} token. */
final class EscapeDecoder {
    private final String sql;
    private final int start;
    private final ByteArrayOutputStream decodedBytes = new ByteArrayOutputStream();
    private String text = "";
    private int position;

    /** @param start the offset of the token in {@code sql} */
    EscapeDecoder(String sql, int start) {
        this.sql = sql;
        this.start = start;
    }

    /** @param parts the quoted segments of the string. An escape cannot span two, but a character's bytes can */
    Token decodeBackslashString(List<String> parts, int end) {
        for (String part : parts) {
            text = part;
            position = 0;
            while (copyUntilEscape('\\')) {
                decodeBackslashEscape();
            }
        }
        String value = decodedBytes.toString(UTF_8);
        boolean isValidUtf8 = Arrays.equals(value.getBytes(UTF_8), decodedBytes.toByteArray());
        return new Token(isValidUtf8 ? Kind.STRING : Kind.NON_UTF8_STRING, value, start, end);
    }

    String decodeUnicodeText(String body, char escape) {
        text = body;
        while (copyUntilEscape(escape)) {
            if (accept(escape)) {
                decodedBytes.write(escape);
            } else {
                int first = readHex(accept('+') ? 6 : 4);
                writeCodePoint(first, isHighSurrogate(first) && accept(escape) ? readHex(accept('+') ? 6 : 4) : 0);
            }
        }
        return decodedBytes.toString(UTF_8);
    }

    private void decodeBackslashEscape() {
        char c = text.charAt(position);
        int controlIndex = "bfnrtv".indexOf(c);
        if (controlIndex >= 0) {
            decodedBytes.write("\b\f\n\r\t\013".charAt(controlIndex));
            position++;
        } else if (c == 'u' || c == 'U') {
            int first = readUnicodeEscape();
            writeCodePoint(first, isHighSurrogate(first) && accept('\\') ? readUnicodeEscape() : 0);
        } else if (countDigits(position, 8, 3) > 0) {
            writeByte(readNumber(8, countDigits(position, 8, 3)));
        } else if (c == 'x' && countDigits(position + 1, 16, 2) > 0) {
            position++;
            writeByte(readNumber(16, countDigits(position, 16, 2)));
        } else if (accept('\\')) {
            decodedBytes.write('\\');
        } // Any other escaped character is literal, and is copied with the following text.
    }

    private int readUnicodeEscape() {
        return accept('u') ? readHex(4) : accept('U') ? readHex(8) : 0;
    }

    /** Copies text up to the next {@code escape}, which it skips. Returns false if there is none. */
    private boolean copyUntilEscape(char escape) {
        int escapeIndex = text.indexOf(escape, position);
        decodedBytes.writeBytes(text.substring(position, escapeIndex < 0 ? text.length() : escapeIndex)
                .getBytes(UTF_8));
        position = escapeIndex + 1;
        return escapeIndex >= 0;
    }

    private boolean accept(char c) {
        boolean matches = position < text.length() && text.charAt(position) == c;
        if (matches) {
            position++;
        }
        return matches;
    }

    private int countDigits(int from, int radix, int maxDigits) {
        int count = 0;
        while (count < maxDigits
                && from + count < text.length()
                && CharacterClasses.isDigit(text.charAt(from + count), radix)) {
            count++;
        }
        return count;
    }

    private int readHex(int digitCount) {
        if (countDigits(position, 16, digitCount) < digitCount) {
            throw createSyntaxError("invalid Unicode escape");
        }
        return readNumber(16, digitCount);
    }

    private int readNumber(int radix, int digitCount) {
        position += digitCount;
        return Integer.parseUnsignedInt(text, position - digitCount, position, radix);
    }

    private void writeByte(int value) {
        if ((byte) value == 0) {
            throw createSyntaxError("a string cannot contain a zero byte");
        }
        decodedBytes.write(value);
    }

    /** @param second the escape after a high surrogate, or 0 */
    private void writeCodePoint(int first, int second) {
        boolean isSurrogatePair = second >= Character.MIN_LOW_SURROGATE && second <= Character.MAX_LOW_SURROGATE;
        int codePoint = isSurrogatePair ? Character.toCodePoint((char) first, (char) second) : first;
        if (codePoint == 0 || !Character.isValidCodePoint(codePoint)) {
            throw createSyntaxError("invalid Unicode escape value");
        }
        if (Character.getType(codePoint) == Character.SURROGATE) {
            throw createSyntaxError("invalid Unicode surrogate pair");
        }
        decodedBytes.writeBytes(Character.toString(codePoint).getBytes(UTF_8));
    }

    private static boolean isHighSurrogate(int value) {
        return value >= Character.MIN_HIGH_SURROGATE && value <= Character.MAX_HIGH_SURROGATE;
    }

    private ProblemException createSyntaxError(String message) {
        return ErrorCode.SYNTAX_ERROR
                .createProblem(message)
                .withPositionAtIndex(sql, start)
                .toException();
    }
}
