package dev.postern.db;

import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import java.util.List;

/** SQL that lists and releases session-level advisory locks, which a rollback does not release. */
final class AdvisoryLocks {
    /** An expression that identifies a row of {@link #HELD_LOCKS}. */
    static final String LOCK_ID = "pg_catalog.concat_ws(' ', classid, objid, objsubid, mode)";

    /** A FROM item and WHERE clause. Calls the function that pg_locks wraps, because some servers revoke the view. */
    static final String HELD_LOCKS =
            "pg_catalog.pg_lock_status() WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()";

    static final SqlStatement RELEASE_ALL = SqlStatement.of("SELECT pg_catalog.pg_advisory_unlock_all()");

    /** Stores the held locks in a transaction-local setting, so that their release needs no second round trip. */
    static final SqlStatement SAVE_HELD =
            SqlStatement.of("SELECT pg_catalog.set_config('postern.advisory_locks', ARRAY(SELECT " + LOCK_ID + " FROM "
                    + HELD_LOCKS + ")::pg_catalog.text, true)");

    /** A lock can be held several times and PostgreSQL does not show the count, so each is released until that fails. */
    private static final String RELEASE_SQL = "WITH RECURSIVE acquired AS ("
            + "SELECT classid, objid, objsubid, mode, true AS released FROM " + HELD_LOCKS + " AND " + LOCK_ID + """
             <> ALL (COALESCE($1, pg_catalog.current_setting('postern.advisory_locks', true))::pg_catalog.text[])
              UNION ALL
              SELECT classid, objid, objsubid, mode, CASE
                WHEN objsubid = 1 AND mode = 'ShareLock'
                  THEN pg_catalog.pg_advisory_unlock_shared(classid::bigint << 32 | objid::bigint)
                WHEN objsubid = 1 THEN pg_catalog.pg_advisory_unlock(classid::bigint << 32 | objid::bigint)
                WHEN mode = 'ShareLock' THEN pg_catalog.pg_advisory_unlock_shared(classid::integer, objid::integer)
                ELSE pg_catalog.pg_advisory_unlock(classid::integer, objid::integer) END
              FROM acquired WHERE released)
            SELECT pg_catalog.count(*) FROM acquired""";

    /** The last attempt on each lock raises a warning, which must not appear in the caller's notices. */
    private static final SqlStatement SUPPRESS_WARNINGS = SqlStatement.of("SET LOCAL client_min_messages = error");

    /** Releases every lock that {@link #SAVE_HELD} did not store. */
    static final List<SqlStatement> RELEASE_UNSAVED =
            List.of(SUPPRESS_WARNINGS, SqlStatement.of(RELEASE_SQL, new String[] {null}));

    private AdvisoryLocks() {}

    /**
     * Clears {@link PooledConnection#canListLocks} if {@code exception} denies {@link #HELD_LOCKS}. PostgreSQL checks the
     * privilege before it evaluates any condition, so a statement cannot skip the function by itself.
     *
     * @return whether the failed statements should be built and run again
     */
    static boolean recordDenial(PooledConnection connection, ProblemException exception) {
        boolean isDenial = connection.canListLocks
                && exception.getProblem().code().equals("42501")
                && exception.getProblem().message().contains("pg_lock_status");
        connection.canListLocks &= !isDenial;
        return isDenial;
    }

    /** Statements that release every lock whose {@link #LOCK_ID} is not in {@code lockIds}. */
    static List<SqlStatement> buildReleaseExcept(List<String> lockIds) {
        return List.of(SUPPRESS_WARNINGS, SqlStatement.of(RELEASE_SQL, ArrayLiteral.formatLiteral(lockIds)));
    }
}
