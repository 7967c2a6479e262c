package dev.postern.datasource;

import dev.postern.sql.SessionSetup;
import dev.postern.sql.TransactionStartDetector;

/** The effect of a statement on later calls that share its session. */
public enum SessionEffect {
    NONE,
    /** BEGIN, START TRANSACTION or SAVEPOINT. */
    STARTS_TRANSACTION,
    /** Such as SET or CREATE TEMP TABLE. */
    SETS_UP_SESSION;

    public static SessionEffect classifyStatement(String sql) {
        if (TransactionStartDetector.occursIn(sql)) {
            return STARTS_TRANSACTION;
        }
        return SessionSetup.occursIn(sql) ? SETS_UP_SESSION : NONE;
    }
}
