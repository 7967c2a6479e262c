package dev.postern.analyzer;

import org.jspecify.annotations.Nullable;

/** A query that the analyzer cannot resolve. An expected outcome, so it has no stack trace. */
public class AnalysisException extends RuntimeException {
    public enum Kind {
        UNKNOWN_RELATION,
        /** The qualifier of a column or a star names no FROM item in scope. */
        UNKNOWN_QUALIFIER,
        UNKNOWN_COLUMN,
        /** In {@code (x).name}, x has no fields and no function of that name accepts it. */
        UNKNOWN_FUNCTION,
        /** In {@code (x).*}, the fields of x are not known. */
        UNKNOWN_ROW_TYPE,
        AMBIGUOUS_NAME,
        /** A position, an alias list or a NATURAL JOIN that does not match the visible columns. */
        INVALID_COLUMN_REFERENCE,
        INVALID_SYNTAX,
        TOO_COMPLEX
    }

    private final Kind kind;
    private final int offset;
    private final @Nullable String hint;

    AnalysisException(Kind kind, int offset, String message) {
        this(kind, offset, message, null);
    }

    AnalysisException(Kind kind, int offset, String message, @Nullable String hint) {
        super(message, null, false, false);
        this.kind = kind;
        this.offset = offset;
        this.hint = hint;
    }

    public Kind getKind() {
        return kind;
    }

    /** The char index in the SQL text, or {@code Node.NO_OFFSET}. */
    public int getOffset() {
        return offset;
    }

    public @Nullable String getHint() {
        return hint;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
