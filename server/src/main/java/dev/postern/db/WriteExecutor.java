package dev.postern.db;

import dev.postern.db.ConnectionLease.RetrySafety;
import dev.postern.db.PooledConnection.SettingsState;
import dev.postern.db.protocol.StatementPipeline;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Runs write statements in autocommit mode. Unlike for a read, the settings cannot precede the statement in the same
 * transaction: PostgreSQL would reject VACUUM and a procedure that commits, and the caller's SET would be overridden.
 */
final class WriteExecutor {
    /** A connection that was idle for less than this skips the liveness check, which takes 1 ms. */
    private static final long LIVENESS_CHECK_IDLE_NANOS = 5_000_000;

    private static final SqlStatement BEGIN = SqlStatement.of("BEGIN");
    private static final List<SqlStatement> ROLLBACK = List.of(SqlStatement.ROLLBACK);
    private static final List<SqlStatement> DISCARD_ALL = List.of(SqlStatement.of("DISCARD ALL"));

    /** A function can run LISTEN, and an idle listener prevents the server from truncating its notification queue. */
    private static final SqlStatement UNLISTEN_ALL = SqlStatement.of("UNLISTEN *");

    private final SessionSettings settings;
    private final SessionMode sessionMode;
    private final CustomSettingFinder settingFinder = new CustomSettingFinder();
    private final WriteSessionTracker tracker = new WriteSessionTracker(settingFinder);
    private final TransactionPoolerWriter poolerWriter;

    WriteExecutor(SessionSettings settings, SessionMode sessionMode) {
        this.settings = settings;
        this.sessionMode = sessionMode;
        this.poolerWriter = new TransactionPoolerWriter(settings, settingFinder);
    }

    /** Throws SESSION_LOST if the shared session was replaced while it had state, until that is acknowledged. */
    void verifySession(ConnectionLease lease) throws IOException {
        if (tracker.isReplacement(lease.connection)) {
            prepareConnection(lease);
            tracker.compareWithReplacement(lease);
        }
        tracker.throwIfLossPending();
    }

    void acknowledgeSessionLoss() {
        tracker.acknowledgeLoss();
    }

    QueryResult executeWrite(
            ConnectionLease lease,
            TransactionContext context,
            SessionCommands commands,
            ResultLimit limit,
            CancellationToken cancellation)
            throws IOException {
        SqlStatement statement = commands.getStatement();
        return runAndReset(lease, commands, _ -> {
            boolean isBehindPooler = isBehindPooler(lease);
            if (isBehindPooler && sessionMode != SessionMode.INTERNAL) {
                TransactionPoolerWriter.rejectSessionOnly(commands);
            }
            if (!context.isEmpty()) {
                // A transaction block prevents a procedure from committing and then running on without the context.
                return runTransactionBlock(lease, context, commands, cancellation, transaction -> {
                    transaction.requestCommit();
                    return transaction.run(statement, limit);
                });
            }
            if (!isBehindPooler) {
                lease.retrySafety = RetrySafety.AUTOCOMMITTING;
                return runAndCommit(lease, statement, commands, limit);
            }
            if (sessionMode != SessionMode.INTERNAL) {
                return poolerWriter.executeWrite(lease, commands, limit);
            }
            lease.retrySafety = RetrySafety.AUTOCOMMITTING;
            SqlStatement begin = settings.buildWriteBegin(lease.connection);
            SqlStatement localSettings = settings.buildLocalSettings(lease.connection, context);
            return lease.runAndCommit(List.of(begin, localSettings, statement, SqlStatement.COMMIT), limit)
                    .get(2);
        });
    }

    /** @param commands the classification of the caller's statement, which {@code work} runs */
    <T> T runInTransaction(
            ConnectionLease lease,
            TransactionContext context,
            SessionCommands commands,
            CancellationToken cancellation,
            Function<Transaction, T> work)
            throws IOException {
        return runAndReset(lease, commands, _ -> runTransactionBlock(lease, context, commands, cancellation, work));
    }

    /** Prepares the connection for {@code write}, and resets it afterwards, whatever the outcome. */
    private <T> T runAndReset(ConnectionLease lease, SessionCommands commands, LeaseExecutor.Work<T> write)
            throws IOException {
        commands.rejectUnsupported();
        prepareConnection(lease);
        try {
            return write.run(lease);
        } catch (ProblemException e) {
            throw addReadOnlyHint(e, lease.connection);
        } catch (IOException e) {
            lease.mustClose = true;
            throw e;
        } finally {
            resetConnection(lease);
        }
    }

    private <T> T runTransactionBlock(
            ConnectionLease lease,
            TransactionContext context,
            SessionCommands commands,
            CancellationToken cancellation,
            Function<Transaction, T> work)
            throws IOException {
        boolean isBehindPooler = isBehindPooler(lease);
        SqlStatement statement = commands.getStatement();
        SqlStatement begin = isBehindPooler ? settings.buildWriteBegin(lease.connection) : BEGIN;
        var restorer = SessionRestorer.beginTransaction(lease, settings, begin, settingFinder, statement);
        var transaction = new Transaction(lease, cancellation);
        T result;
        boolean shouldCommit = false;
        try {
            if (isBehindPooler || !context.isEmpty()) {
                var _ = transaction.run(settings.buildLocalSettings(lease.connection, context), ResultLimit.NONE);
            }
            lease.retrySafety = RetrySafety.UNCOMMITTED;
            result = work.apply(transaction);
            shouldCommit = transaction.isCommitRequested();
        } finally {
            if (!shouldCommit) {
                restorer.rollBack();
            }
        }
        if (shouldCommit) {
            var _ = lease.protocol.drainResponses();
            lease.retrySafety = RetrySafety.COMMITTING;
            if (isBehindPooler) {
                var _ = poolerWriter.commitAndRestoreSession(lease, restorer, List.of(), statement, ResultLimit.NONE);
            } else if (!"COMMIT"
                    .equals(runAndCommit(lease, SqlStatement.COMMIT, commands, ResultLimit.NONE)
                            .commandTag())) {
                throw new IllegalStateException("requestCommit() was called on a failed transaction.");
            }
        }
        return result;
    }

    /**
     * Runs a statement that commits. On the shared session, the same round trip reapplies the settings that Postern
     * depends on and queries the session's state.
     */
    private QueryResult runAndCommit(
            ConnectionLease lease, SqlStatement statement, SessionCommands commands, ResultLimit limit)
            throws IOException {
        if (sessionMode != SessionMode.SHARED) {
            return lease.runAndCommit(List.of(statement), limit).getFirst();
        }
        SqlStatement callerStatement = commands.getStatement();
        var pipeline = new StatementPipeline(lease.protocol);
        pipeline.addGroup(List.of(statement));
        var reapplyStatements = new ArrayList<>(List.of(UNLISTEN_ALL));
        reapplyStatements.addAll(settings.buildReapply(lease.connection, commands.mayResetSettings()));
        pipeline.addGroup(reapplyStatements);
        tracker.addStateQuery(pipeline, lease.connection, callerStatement, commands.getCommand());
        pipeline.flush();
        QueryResult result;
        try {
            result = pipeline.receiveGroup(limit).getFirst();
        } catch (ProblemException e) {
            receiveSessionState(pipeline, lease, callerStatement);
            throw e;
        }
        tracker.invalidateState(lease.connection);
        receiveSessionState(pipeline, lease, callerStatement);
        return result;
    }

    /** Never throws, because the outcome of the write is already known. A failure closes the connection. */
    private void receiveSessionState(StatementPipeline pipeline, ConnectionLease lease, SqlStatement callerStatement) {
        try {
            var _ = pipeline.receiveGroup(ResultLimit.NONE);
            tracker.receiveState(pipeline, lease, callerStatement);
        } catch (IOException | ProblemException e) {
            lease.mustClose = true;
        }
    }

    /** Applies the configured settings, and detects a dead connection while the call can still be retried. */
    private void prepareConnection(ConnectionLease lease) throws IOException {
        PooledConnection connection = lease.connection;
        if (connection.settingsState == SettingsState.NONE) {
            List<QueryResult> results = StandbyIsolation.runWithRetry(
                    lease,
                    _ -> lease.runAndCommit(
                            List.of(
                                    settings.buildInternalBegin(connection),
                                    settings.buildSessionSettings(connection),
                                    SqlStatement.COMMIT),
                            ResultLimit.NONE));
            settings.recordSessionSettings(connection, results.get(1));
        } else if (System.nanoTime() - connection.idleSinceNanos > LIVENESS_CHECK_IDLE_NANOS) {
            lease.protocol.checkAlive();
        }
    }

    /** Whether the connection goes through a transaction pooler. Valid only after {@link #prepareConnection}. */
    private static boolean isBehindPooler(ConnectionLease lease) {
        return lease.connection.settingsState == SettingsState.POOLED;
    }

    /** Writes are enabled here, so a READ_ONLY error is caused by the server or its settings. */
    private static ProblemException addReadOnlyHint(ProblemException exception, PooledConnection connection) {
        if (!exception.getProblem().hasCode(ErrorCode.READ_ONLY)) {
            return exception;
        }
        String hint = connection.isStandby
                ? "The server is a standby, which accepts no writes. Connect to the primary."
                : "PostgreSQL made the transaction read-only. Check default_transaction_read_only on the session, the"
                        + " connection string, the role and the database.";
        return exception.getProblem().withHint(hint).toException();
    }

    private void resetConnection(ConnectionLease lease) {
        if (lease.protocol.isInTransaction()) {
            lease.runCleanup(ROLLBACK);
        }
        if (sessionMode != SessionMode.POOLED || isBehindPooler(lease)) {
            return;
        }
        if (settings.isBehindSessionPooler()) {
            // DISCARD ALL would also drop what the pooler set at login, such as a role or a custom setting, and those
            // cannot all be listed. A disconnect inside a transaction makes the pooler replace the server connection.
            lease.runCleanup(List.of(settings.buildInternalBegin(lease.connection)));
            lease.mustClose = true;
        } else {
            lease.connection.settingsState = SettingsState.NONE;
            lease.connection.pinnedTimeoutMillis = 0;
            lease.runCleanup(DISCARD_ALL);
        }
    }
}
