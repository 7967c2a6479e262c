package dev.postern.db;

import dev.postern.db.protocol.ProtocolClient;
import java.sql.SQLException;
import org.postgresql.core.QueryExecutor;
import org.postgresql.jdbc.PgConnection;
import org.slf4j.LoggerFactory;

/** An open connection. Only the holder of its {@link ConnectionLease} accesses its fields. */
final class PooledConnection {
    /** How the configured settings are applied for writes. */
    enum SettingsState {
        NONE,
        /** Set at session level. */
        APPLIED,
        /** Set in each transaction, because a pooler shares the server session with other clients. */
        POOLED
    }

    final ProtocolClient protocol;

    /** The duration of the login, which takes several round trips. */
    final long loginNanos;

    SettingsState settingsState = SettingsState.NONE;
    boolean wasIdle;

    /** Whether the server session is known to serve only this connection, unlike behind a transaction pooler. */
    boolean isExclusive;

    /** The statement_timeout that a read set for the session with the pinned settings, or 0 if none has. */
    long pinnedTimeoutMillis;

    /** See {@link StandbyIsolation}. */
    boolean needsRepeatableRead;

    /** False once the server has denied the function behind pg_locks. See {@link AdvisoryLocks#recordDenial}. */
    boolean canListLocks = true;

    /** See {@link SessionFingerprint#recordResult}. */
    boolean hasTemporarySchema;

    // These three are set before the first write.
    boolean isStandby;
    boolean canReadFunctions;
    long configuredTimeoutMillis;

    /** The statement_timeout of the latest statement, or 0 if it is unknown or disabled. */
    volatile long statementTimeoutMillis;

    volatile long idleSinceNanos = System.nanoTime();

    // A strong reference, because pgjdbc closes a connection object that is garbage collected.
    private final PgConnection driverConnection;

    PooledConnection(PgConnection driverConnection, long loginNanos) {
        this.loginNanos = loginNanos;
        this.driverConnection = driverConnection;
        this.protocol = new ProtocolClient(getQueryExecutor(), BackgroundThreads.EXECUTOR);
    }

    /** The backend process ID from BackendKeyData. A pooler reports a synthetic one. */
    int getReportedProcessId() {
        return getQueryExecutor().getBackendPID();
    }

    /** The value that the server reported for {@code settingName} at login, or an empty string. */
    String getReportedSetting(String settingName) {
        return getQueryExecutor().getParameterStatuses().getOrDefault(settingName, "");
    }

    /** Blocks until the server has received the cancel request. Thread-safe. */
    void sendCancel() {
        try {
            getQueryExecutor().sendQueryCancel();
        } catch (SQLException e) {
            LoggerFactory.getLogger(PooledConnection.class).warn("Could not cancel a statement: {}", e.getMessage());
        }
    }

    /** Closes the socket, which unblocks a reader. Thread-safe. */
    void abort() {
        getQueryExecutor().abort();
    }

    /** Sends Terminate before closing, so that the server does not log an unexpected disconnect. */
    void close() {
        getQueryExecutor().close();
    }

    private QueryExecutor getQueryExecutor() {
        return driverConnection.getQueryExecutor();
    }
}
