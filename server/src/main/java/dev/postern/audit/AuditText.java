package dev.postern.audit;

import dev.postern.util.text.TextTruncation;

/** Truncates text in audit records and reports. */
public final class AuditText {
    /** Part of the stored format. */
    static final String TRUNCATION_MARKER = "[cut]";

    private AuditText() {}

    /** Keeps at most {@code maxLength} chars, and appends the marker if any were removed. */
    public static String truncate(String text, int maxLength) {
        return TextTruncation.truncate(text, maxLength, TRUNCATION_MARKER);
    }
}
