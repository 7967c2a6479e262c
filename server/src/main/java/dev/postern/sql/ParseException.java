package dev.postern.sql;

import org.jspecify.annotations.Nullable;

/** The text is not a single supported read-only SELECT. An expected outcome, so it has no stack trace. */
public final class ParseException extends RuntimeException {
    public enum Kind {
        SYNTAX,
        NOT_A_SELECT,
        MULTIPLE_STATEMENTS,
        /** INSERT, UPDATE, DELETE or MERGE inside or after WITH. */
        DATA_MODIFICATION,
        SELECT_INTO,
        ROW_LOCKING,
        XML_SYNTAX,
        TOO_DEEP
    }

    private final Kind kind;
    private final @Nullable Integer position;

    ParseException(Kind kind, String message, @Nullable Integer position) {
        super(message, null, false, false);
        this.kind = kind;
        this.position = position;
    }

    public Kind getKind() {
        return kind;
    }

    /** The 1-based position in the SQL text, in code points as PostgreSQL reports it. */
    public @Nullable Integer getPosition() {
        return position;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
