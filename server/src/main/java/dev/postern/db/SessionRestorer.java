package dev.postern.db;

import dev.postern.db.SessionState.Kind;
import dev.postern.db.protocol.StatementPipeline;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Returns a server session to the state that it had before one write.
 *
 * <p>INVARIANT: a transaction is open from {@link #beginTransaction} until the state is restored, so a pooler cannot
 * assign the session to another client. If restoration fails, the connection is closed in that transaction, which makes
 * the pooler close the server connection.
 */
final class SessionRestorer {
    private final ConnectionLease lease;
    private final SessionSettings settings;
    private final SqlStatement stateQuery;
    private final SessionState originalState;
    private boolean hasRevertedState;

    private SessionRestorer(
            ConnectionLease lease, SessionSettings settings, SqlStatement stateQuery, SessionState originalState) {
        this.lease = lease;
        this.settings = settings;
        this.stateQuery = stateQuery;
        this.originalState = originalState;
    }

    /** Runs {@code begin} and saves the session's state, including the custom settings that the statement may change. */
    static SessionRestorer beginTransaction(
            ConnectionLease lease,
            SessionSettings settings,
            SqlStatement begin,
            CustomSettingFinder settingFinder,
            SqlStatement statement)
            throws IOException {
        Set<String> names = settingFinder.findNames(statement);
        SqlStatement stateQuery = SessionState.buildQuery(lease.connection, names);
        var statements = new ArrayList<>(List.of(begin, stateQuery));
        if (lease.connection.canReadFunctions) {
            statements.add(settingFinder.buildFunctionsQuery());
        }
        List<QueryResult> results;
        try {
            results = lease.runAndCommit(statements, ResultLimit.NONE);
        } catch (ProblemException e) {
            if (!AdvisoryLocks.recordDenial(lease.connection, e)) {
                throw e;
            }
            var _ = lease.runAndCommit(List.of(SqlStatement.ROLLBACK), ResultLimit.NONE);
            return beginTransaction(lease, settings, begin, settingFinder, statement);
        }
        QueryResult state = results.get(1);
        if (lease.connection.canReadFunctions) {
            settingFinder.updateFunctions(results.getLast());
        }
        if (names.addAll(settingFinder.findNames(statement))) {
            stateQuery = SessionState.buildQuery(lease.connection, names);
            state = lease.runAndCommit(List.of(stateQuery), ResultLimit.NONE).getFirst();
        }
        return new SessionRestorer(lease, settings, stateQuery, SessionState.parseResult(state));
    }

    /** Adds the group that {@link #restoreState} reads. It rolls back what is uncommitted, and queries the state. */
    void addStateQuery(StatementPipeline pipeline) {
        var statements = new ArrayList<>(List.of(SqlStatement.ROLLBACK, settings.buildInternalBegin(lease.connection)));
        statements.addAll(originalState.buildIdentityRestore());
        statements.add(stateQuery);
        pipeline.addGroup(statements);
    }

    /** Whether {@link #restoreState} found a change to the session. */
    boolean hasRevertedState() {
        return hasRevertedState;
    }

    /** Rolls back the transaction and restores the state. Never throws: a failure closes the connection. */
    void rollBack() {
        if (lease.mustClose) {
            return;
        }
        var pipeline = new StatementPipeline(lease.protocol);
        try {
            var _ = lease.protocol.drainResponses();
            addStateQuery(pipeline);
            pipeline.flush();
        } catch (IOException e) {
            lease.mustClose = true;
        }
        restoreState(pipeline);
    }

    /** Never throws, because the outcome of the write is already known. A failure closes the connection. */
    void restoreState(StatementPipeline pipeline) {
        try {
            if (lease.mustClose) {
                return;
            }
            SessionState currentState = SessionState.parseResult(
                    pipeline.receiveGroup(ResultLimit.NONE).getLast());
            // A deallocated statement cannot be restored, and a pooler's statement cache would be stale.
            if (!currentState
                    .getNames(Kind.PREPARED_STATEMENT)
                    .containsAll(originalState.getNames(Kind.PREPARED_STATEMENT))) {
                lease.mustClose = true;
            }
            var statements = new ArrayList<>(originalState.buildRestore(currentState));
            hasRevertedState = !statements.isEmpty();
            if (lease.connection.settingsState == PooledConnection.SettingsState.POOLED) {
                statements.add(SqlStatement.of("DISCARD SEQUENCES"));
            }
            statements.add(SqlStatement.COMMIT);
            lease.runCleanup(statements);
        } catch (IOException | ProblemException e) {
            lease.mustClose = true;
        }
    }
}
