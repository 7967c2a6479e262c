package dev.postern.db.value;

import org.jspecify.annotations.Nullable;

/**
 * The properties of a PostgreSQL type that JSON encoding needs.
 *
 * @param elementType the element type of an array, otherwise null
 * @param delimiter the separator between values of this type in an array literal
 */
public record PgType(String name, Kind kind, @Nullable PgType elementType, char delimiter) {
    public static final int BYTEA_OID = 17;
    public static final int TEXT_OID = 25;

    /** For a type that was dropped or that cannot be looked up. */
    public static final PgType UNKNOWN = createScalar("unknown", Kind.TEXT);

    /** How the server's text becomes JSON. */
    public enum Kind {
        TEXT,
        BOOLEAN,
        /** Always fits a double. Wider numbers are TEXT, as a JSON reader would round them. */
        INTEGER,
        FLOAT,
        JSON,
        TIMESTAMP,
        TIMESTAMPTZ,
        INTERVAL,
        ARRAY
    }

    public static PgType createScalar(String name, Kind kind) {
        return new PgType(name, kind, null, ',');
    }
}
