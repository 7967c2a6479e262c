package dev.postern.audit;

import java.util.Locale;

/** The outcome of a call. */
public enum Verdict {
    /** The call ran and returned a result. In an intent record, it is about to run. */
    ALLOWED,
    /** Postern rejected the call. */
    REFUSED,
    /** The call failed with an error. */
    FAILED;

    private final String label = name().toLowerCase(Locale.ROOT);

    /** Returns the value that is stored in records. */
    @Override
    public String toString() {
        return label;
    }
}
