package dev.postern.db;

import dev.postern.db.value.SqlStatement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statements before and after a read. A function can acquire a session-level advisory lock in a READ ONLY
 * transaction, so the end of a read releases the locks that were acquired in it.
 *
 * <p>INVARIANT: if the release fails, the pool closes the connection. Behind a pooler the transaction is then still open,
 * so the pooler closes the server connection too.
 *
 * @param begin its last statement applies the settings, if any are needed
 */
record ReadTransaction(List<SqlStatement> begin, List<SqlStatement> end) {
    private static final SqlStatement SAVEPOINT = SqlStatement.of("SAVEPOINT postern_read");
    private static final SqlStatement ROLLBACK_TO_SAVEPOINT = SqlStatement.of("ROLLBACK TO postern_read");
    private static final List<SqlStatement> ROLLBACK_AND_RELEASE =
            List.of(SqlStatement.ROLLBACK, AdvisoryLocks.RELEASE_ALL);

    static ReadTransaction create(SessionSettings settings, PooledConnection connection, TransactionContext context) {
        SqlStatement begin = settings.buildReadBegin(connection);
        SqlStatement applySettings = settings.buildLocalSettings(connection, context);
        if (hasOnlyReads(connection)) {
            return new ReadTransaction(List.of(begin, applySettings), ROLLBACK_AND_RELEASE);
        }
        if (!connection.canListLocks) {
            // Only pg_advisory_unlock_all is available. Skip it if a write or another pooler client may hold locks.
            String mayHoldLocks = connection.settingsState == PooledConnection.SettingsState.NONE
                    ? settings.buildPooledCondition(connection)
                    : "true";
            SqlStatement release =
                    SqlStatement.of(AdvisoryLocks.RELEASE_ALL.sql() + " WHERE NOT (" + mayHoldLocks + ")");
            return new ReadTransaction(
                    List.of(begin, applySettings),
                    List.of(
                            SqlStatement.ROLLBACK,
                            settings.buildInternalBegin(connection),
                            release,
                            SqlStatement.ROLLBACK));
        }
        var end = new ArrayList<>(List.of(ROLLBACK_TO_SAVEPOINT));
        end.addAll(AdvisoryLocks.RELEASE_UNSAVED);
        end.add(SqlStatement.ROLLBACK);
        return new ReadTransaction(List.of(begin, AdvisoryLocks.SAVE_HELD, SAVEPOINT, applySettings), end);
    }

    /**
     * A transaction that leaves the timeout and the pinned settings to the session, and sets them there at its end if no
     * earlier read has. A read cannot change them, because it is rolled back.
     *
     * @return null if {@code connection} or {@code context} does not allow that
     */
    static @Nullable ReadTransaction createWithSessionPins(
            SessionSettings settings, PooledConnection connection, TransactionContext context) {
        if (!hasOnlyReads(connection) || !settings.allowsSessionPins(context)) {
            return null;
        }
        SqlStatement begin = settings.buildReadBegin(connection);
        if (connection.pinnedTimeoutMillis == 0) {
            return new ReadTransaction(
                    List.of(begin, settings.buildLocalSettings(connection, context)),
                    List.of(SqlStatement.ROLLBACK, AdvisoryLocks.RELEASE_ALL, settings.buildSessionPins()));
        }
        SqlStatement applySettings = settings.buildUnpinnedSettings(context);
        return new ReadTransaction(
                applySettings == null ? List.of(begin) : List.of(begin, applySettings), ROLLBACK_AND_RELEASE);
    }

    /**
     * If neither a write nor another client can have left a lock, the lock table need not be scanned. The release then
     * runs at the default isolation level, which a standby may reject.
     */
    private static boolean hasOnlyReads(PooledConnection connection) {
        return connection.isExclusive
                && connection.settingsState == PooledConnection.SettingsState.NONE
                && !connection.needsRepeatableRead;
    }
}
