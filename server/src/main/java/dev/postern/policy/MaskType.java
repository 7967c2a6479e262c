package dev.postern.policy;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The transformation that is applied to the values of a masked column. */
public enum MaskType {
    REDACT,
    PARTIAL,
    HASH;

    /** The name used in {@code MASKED_COLUMNS}. */
    public String getConfigName() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Two different masks combine to {@code REDACT}, because each could reveal data that the other hides. */
    static @Nullable MaskType combineMasks(@Nullable MaskType first, @Nullable MaskType second) {
        if (first == null || second == null) {
            return first == null ? second : first;
        }
        return first == second ? first : REDACT;
    }
}
