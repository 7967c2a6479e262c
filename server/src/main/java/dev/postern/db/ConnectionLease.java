package dev.postern.db;

import dev.postern.db.protocol.ProtocolClient;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.CancellationCause;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One call's exclusive use of a connection, with its deadline and its cancel requests.
 *
 * <p>INVARIANT: a delayed cancel request never affects the next call. None is sent after {@link #stopCancelRequests},
 * and the connection is reused only if every request that was sent has cancelled a statement.
 */
final class ConnectionLease {
    /** The server ignores a cancel request that arrives before the statement, so it is resent at this interval. */
    private static final long CANCEL_RETRY_INTERVAL_NANOS =
            Duration.ofMillis(250).toNanos();

    private static final long STALE_CONNECTION_WINDOW_NANOS =
            Duration.ofMillis(200).toNanos();

    /** A proxy may accept cancel requests without forwarding them. After this timeout a read's connection is closed. */
    private static final long READ_CANCEL_TIMEOUT_NANOS = Duration.ofSeconds(2).toNanos();

    private static final long MIN_SAMPLING_WINDOW_NANOS = Duration.ofSeconds(1).toNanos();

    /** The state of the call's work, which determines whether it can be retried after a connection loss. */
    enum RetrySafety {
        REPEATABLE,
        UNCOMMITTED,
        AUTOCOMMITTING,
        COMMITTING
    }

    final PooledConnection connection;
    final ProtocolClient protocol;
    volatile RetrySafety retrySafety = RetrySafety.REPEATABLE;

    /** True if reading stopped before the end of a result. */
    boolean hasUnreadRows;

    /** True if the connection must be closed instead of returned to the pool. */
    boolean mustClose;

    /** The statement timeout that is expected to apply, or 0 if the statement is not monitored. */
    volatile long statementTimeoutNanos;

    /** The cause to report if the statement times out, based on the samples of {@link LockWaitMonitor}. */
    volatile CancellationCause timeoutCause = CancellationCause.UNCLASSIFIED_TIMEOUT;

    private final long responseTimeout;
    private final long startNanos = System.nanoTime();
    private long deadlineNanos;
    private volatile long statementStartNanos;
    private boolean lastSampleWasLockWait;
    private boolean expired;
    private boolean closedToCancel;
    private long firstCancelNanos;
    private boolean cancelRequestsStopped;
    private boolean reuseDecided;
    private int cancelRequestCount;
    private long lastCancelNanos;
    private CompletableFuture<?> pendingCancelRequest = CompletableFuture.completedFuture(null);

    ConnectionLease(PooledConnection connection, Duration responseTimeout) {
        this.connection = connection;
        this.protocol = connection.protocol;
        this.responseTimeout = responseTimeout.toNanos();
        resetDeadline();
    }

    /** Runs {@code statements} to completion as one Sync group in one round trip. Leaves ReadyForQuery unread. */
    List<QueryResult> runStatements(List<SqlStatement> statements, ResultLimit limit) throws IOException {
        for (SqlStatement statement : statements) {
            protocol.queueStatement(statement);
        }
        protocol.queueSync();
        protocol.flush();
        var results = new ArrayList<QueryResult>(statements.size());
        while (results.size() < statements.size()) {
            results.add(protocol.receiveResult(limit, false));
        }
        return results;
    }

    /** Runs {@code statements} and the Sync that commits them. Throws if a statement or the commit fails. */
    List<QueryResult> runAndCommit(List<SqlStatement> statements, ResultLimit limit) throws IOException {
        List<QueryResult> results;
        try {
            results = runStatements(statements, limit);
        } catch (ProblemException statementError) {
            var _ = protocol.drainResponses();
            throw statementError;
        }
        Problem commitProblem = protocol.awaitSync();
        if (commitProblem != null) {
            throw commitProblem.toException();
        }
        return results;
    }

    /** Runs cleanup statements after the call's outcome is known. A failure only sets {@link #mustClose}. */
    void runCleanup(List<SqlStatement> statements) {
        try {
            if (!mustClose) {
                var _ = protocol.drainResponses();
                var _ = runStatements(statements, ResultLimit.NONE);
                mustClose = !protocol.drainResponses();
            }
        } catch (IOException | ProblemException e) {
            mustClose = true;
        }
    }

    /** A connection lost while idle fails within a round trip. A later loss may have been caused by the statement. */
    boolean isInStaleConnectionWindow() {
        return System.nanoTime() - startNanos < Math.max(connection.loginNanos, STALE_CONNECTION_WINDOW_NANOS);
    }

    /** Restarts the response timeout for the next statement. */
    synchronized void resetDeadline() {
        statementStartNanos = System.nanoTime();
        deadlineNanos = statementStartNanos + responseTimeout;
        timeoutCause = CancellationCause.UNCLASSIFIED_TIMEOUT;
        lastSampleWasLockWait = false;
    }

    /** The elapsed time of the current statement. */
    long getStatementNanos() {
        return System.nanoTime() - statementStartNanos;
    }

    /**
     * True within the sampling window around the statement timeout. The window starts early enough for a login, and has
     * an end because the caller's SET can raise the timeout.
     */
    synchronized boolean isNearStatementTimeout() {
        long timeoutNanos = statementTimeoutNanos;
        long windowNanos = Math.max(MIN_SAMPLING_WINDOW_NANOS, 2 * connection.loginNanos);
        long remainingNanos = timeoutNanos - getStatementNanos();
        return timeoutNanos > 0
                && !cancelRequestsStopped
                && cancelRequestCount == 0
                && remainingNanos < Math.min(windowNanos, timeoutNanos / 4 * 3)
                && remainingNanos > -windowNanos;
    }

    /** One sample without a lock wait does not override the previous one: it may show the statement as it aborts. */
    synchronized void recordWaitSample(boolean isLockWait) {
        timeoutCause = isLockWait || lastSampleWasLockWait
                ? CancellationCause.LOCK_WAIT_TIMEOUT
                : CancellationCause.EXECUTION_TIMEOUT;
        lastSampleWasLockWait = isLockWait;
    }

    /** Sends a cancel request, or closes the connection if cancel requests do not work. Does not block. */
    synchronized void cancelStatement() {
        if (cancelRequestsStopped || closedToCancel) {
            return;
        }
        long now = System.nanoTime();
        // No BackendKeyData arrived at login, as with RDS Proxy.
        boolean hasNoCancelKey = connection.getReportedProcessId() == 0;
        boolean readIgnoresCancel = retrySafety == RetrySafety.REPEATABLE
                && cancelRequestCount > 0
                && now - firstCancelNanos > READ_CANCEL_TIMEOUT_NANOS;
        if (hasNoCancelKey || readIgnoresCancel) {
            closedToCancel = true;
            BackgroundThreads.EXECUTOR.execute(connection::abort);
        } else if (pendingCancelRequest.isDone()
                && (cancelRequestCount == 0 || now - lastCancelNanos > CANCEL_RETRY_INTERVAL_NANOS)) {
            if (cancelRequestCount++ == 0) {
                firstCancelNanos = now;
            }
            lastCancelNanos = now;
            pendingCancelRequest = CompletableFuture.runAsync(connection::sendCancel, BackgroundThreads.EXECUTOR);
        }
    }

    /** Called by the pool's watchdog. The deadline also applies to responses that are drained after the call. */
    synchronized void checkDeadline() {
        if (!reuseDecided && !expired && System.nanoTime() - deadlineNanos > 0) {
            expire();
        } else if (cancelRequestCount > 0) {
            cancelStatement();
        }
    }

    /** Cancels the statement and aborts the connection. */
    synchronized void expire() {
        expired = true;
        cancelStatement();
        BackgroundThreads.EXECUTOR.execute(connection::abort);
    }

    synchronized boolean hasExpired() {
        return expired;
    }

    synchronized boolean wasClosedToCancel() {
        return closedToCancel;
    }

    /** Prevents further cancel requests. Returns true if any was sent. */
    synchronized boolean stopCancelRequests() {
        cancelRequestsStopped = true;
        return cancelRequestCount > 0;
    }

    /** Waits for an in-flight cancel request, then checks reusability. Call after {@link #stopCancelRequests}. */
    boolean isConnectionReusable() {
        CompletableFuture<?> lastCancelRequest;
        boolean allCancelsDelivered;
        synchronized (this) {
            reuseDecided = true;
            lastCancelRequest = pendingCancelRequest;
            allCancelsDelivered =
                    protocol.getAndResetCancelledCount() >= cancelRequestCount && !expired && !closedToCancel;
        }
        var _ = lastCancelRequest.exceptionally(_ -> null).join();
        return allCancelsDelivered && !mustClose && !protocol.isInTransaction();
    }
}
