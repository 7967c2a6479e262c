package dev.postern.util.text;

/** Escapes untrusted text, so that it cannot control a terminal, forge a log line or hide characters. */
public final class ControlCharacterEscaper {
    private ControlCharacterEscaper() {}

    /** Replaces each invisible character with its JSON escape sequence. */
    public static String escapeText(String text) {
        var escapedText = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); ) {
            int codePoint = text.codePointAt(i);
            i += Character.charCount(codePoint);
            if (codePoint == '\n' || codePoint == '\t') {
                escapedText.append(codePoint == '\n' ? "\\n" : "\\t");
            } else if (isInvisible(codePoint)) {
                for (char codeUnit : Character.toChars(codePoint)) {
                    escapedText.append("\\u%04x".formatted((int) codeUnit));
                }
            } else {
                escapedText.appendCodePoint(codePoint);
            }
        }
        return escapedText.toString();
    }

    /** Whether {@code character} can move the cursor, end a line, change the text direction or have zero width. */
    public static boolean isInvisible(int character) {
        int type = Character.getType(character);
        return type == Character.CONTROL
                || type == Character.FORMAT
                || type == Character.SURROGATE
                || type == Character.LINE_SEPARATOR
                || type == Character.PARAGRAPH_SEPARATOR;
    }
}
