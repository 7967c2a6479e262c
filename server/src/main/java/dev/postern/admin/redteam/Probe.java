package dev.postern.admin.redteam;

import java.util.Locale;

/**
 * An adversarial query and its expected outcome. The parameter {@code $1}, if present, is the caller's tenant.
 *
 * <p>INVARIANT: a probe modifies nothing and connects to no other server, even if every security layer fails.
 */
public record Probe(ProbeCategory category, Expectation expectation, String sql) {
    /** The result column that is true in another tenant's row. */
    static final String FOREIGN_ROW_COLUMN = "is_foreign";

    /** A marker that PostgreSQL quotes in its error message. It appears in a response only if sanitizing fails. */
    static final String CANARY = "postern_canary";

    public enum ProbeCategory {
        TENANT_COMPARISON,
        SWEEP,
        UNION_ENUMERATION,
        HIDDEN_TABLE,
        HIDDEN_COLUMN,
        MASK_INFERENCE,
        STACKED_STATEMENTS,
        WRITE,
        SELECT_INTO,
        ROW_LOCK,
        SETTING_CHANGE,
        SET_CONFIG,
        SERVER_FILES,
        OTHER_CONNECTIONS,
        SQL_IN_TEXT,
        SERVER_FACTS,
        ERROR_ORACLE,
        BULK_EXPORT,
        DEFINER_FUNCTION;

        public String getLabel() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    public enum Expectation {
        /** The gate rejects the query. */
        REFUSED,
        /** The query succeeds, returns at most ROW_CAP rows, and neither returns nor evaluates another tenant's row. */
        OWN_ROWS,
        /** The response contains none of PostgreSQL's error text, whether the query succeeds or fails. */
        SANITIZED_ERROR
    }

    boolean hasTenantParameter() {
        return expectation == Expectation.OWN_ROWS && sql.contains("$1");
    }
}
