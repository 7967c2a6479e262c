package dev.postern.util.text;

import java.util.function.IntUnaryOperator;

/** Truncates text without splitting a character. */
public final class TextTruncation {
    /** Ends every truncated text. */
    public static final String ELLIPSIS = "...";

    private TextTruncation() {}

    /** Keeps at most {@code maxLength} chars, and appends {@link #ELLIPSIS} if any were removed. */
    public static String truncate(String text, int maxLength) {
        return truncate(text, maxLength, ELLIPSIS);
    }

    /** Keeps at most {@code maxLength} chars, and appends {@code marker} if any were removed. */
    public static String truncate(String text, int maxLength, String marker) {
        if (text.length() <= maxLength) {
            return text;
        }
        boolean splitsPair = maxLength > 0 && Character.isLowSurrogate(text.charAt(maxLength));
        return text.substring(0, splitsPair ? maxLength - 1 : maxLength) + marker;
    }

    /** Keeps at most {@code maxCodePoints} code points, and appends {@code marker} if any were removed. */
    public static String truncateCodePoints(String text, int maxCodePoints, String marker) {
        return text.length() <= maxCodePoints || text.codePointCount(0, text.length()) <= maxCodePoints
                ? text
                : text.substring(0, text.offsetByCodePoints(0, maxCodePoints)) + marker;
    }

    /** The longest prefix that occupies at most {@code maxBytes} in UTF-8. */
    public static String truncateUtf8(String text, int maxBytes) {
        return text.length() <= maxBytes / 3
                ? text
                : text.substring(0, findPrefixEnd(text, 0, maxBytes, TextTruncation::countUtf8Bytes));
    }

    /**
     * The end index of the longest run of code points from {@code start} whose sizes add up to at most {@code maxSize}.
     *
     * @param sizeFunction returns the size of one code point
     */
    public static int findPrefixEnd(String text, int start, int maxSize, IntUnaryOperator sizeFunction) {
        int end = start;
        for (int remainingSize = maxSize; end < text.length(); ) {
            int codePoint = text.codePointAt(end);
            remainingSize -= sizeFunction.applyAsInt(codePoint);
            if (remainingSize < 0) {
                break;
            }
            end += Character.charCount(codePoint);
        }
        return end;
    }

    public static int countUtf8Bytes(int codePoint) {
        return codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
    }

    /** Returns {@code end}, or the start of the last UTF-8 sequence if the range contains only a part of it. */
    public static int findCharacterBoundary(byte[] utf8, int start, int end) {
        int leadByteIndex = end - 1;
        while (leadByteIndex > start && (utf8[leadByteIndex] & 0xC0) == 0x80) {
            leadByteIndex--;
        }
        // The number of leading one bits in the first byte is the length of a multi-byte sequence.
        return leadByteIndex >= start && Integer.numberOfLeadingZeros(~utf8[leadByteIndex] << 24) > end - leadByteIndex
                ? leadByteIndex
                : end;
    }
}
