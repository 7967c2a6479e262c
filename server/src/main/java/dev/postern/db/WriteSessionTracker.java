package dev.postern.db;

import dev.postern.db.SessionState.Kind;
import dev.postern.db.protocol.StatementPipeline;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the state of the session that calls share on stdio, and detects the loss of that state. The state is queried
 * in the round trip of each write, or only its {@link SessionFingerprint} if that is sufficient and has not changed. When
 * the connection is replaced, for whatever reason, the last state is compared with that of the new session.
 *
 * <p>Only the holder of the one lease calls this class, except for {@link #acknowledgeLoss}.
 */
final class WriteSessionTracker {
    private final CustomSettingFinder settingFinder;
    private @Nullable PooledConnection trackedConnection;

    /** Null if the query for it failed. */
    private @Nullable SessionState state;

    /** The value of {@link SessionFingerprint} when {@link #state} was queried. */
    private String fingerprint = "";

    private boolean isStateCurrent;
    private boolean isFingerprintOnly;

    private Set<String> customSettingNames = new HashSet<>();
    private boolean hasComputedSetting;
    private boolean hasUnlistedLock;
    private volatile boolean isLossPending;

    WriteSessionTracker(CustomSettingFinder settingFinder) {
        this.settingFinder = settingFinder;
    }

    boolean isReplacement(PooledConnection connection) {
        return trackedConnection != null && trackedConnection != connection;
    }

    /** Compares the last state with that of a replacement session, which must have the configured settings. */
    void compareWithReplacement(ConnectionLease lease) throws IOException {
        boolean isStateEqual = state != null
                && isStateCurrent
                && !hasComputedSetting
                && !hasUnlistedLock
                && state.equals(SessionState.parseResult(runFullQueries(lease).get(1)));
        isLossPending = !isStateEqual;
        trackedConnection = null;
        state = null;
        hasComputedSetting = false;
        hasUnlistedLock = false;
        customSettingNames = new HashSet<>();
    }

    void throwIfLossPending() {
        if (isLossPending) {
            throw ErrorCode.SESSION_LOST.createException(
                    "The database session ended, and its state is lost: settings, role,"
                            + " temporary tables, prepared statements, cursors and advisory locks. This call did not run.");
        }
    }

    void acknowledgeLoss() {
        isLossPending = false;
    }

    /** Adds the group that {@link #receiveState} reads. */
    void addStateQuery(
            StatementPipeline pipeline, PooledConnection connection, SqlStatement statement, String command) {
        customSettingNames.addAll(settingFinder.findNames(statement));
        isFingerprintOnly = state != null && SessionFingerprint.isSufficientFor(statement, command);
        pipeline.addGroup(
                isFingerprintOnly
                        ? List.of(SessionFingerprint.buildQuery(connection, customSettingNames))
                        : buildFullQueries(connection));
    }

    /** Records that the statement has committed, so the state is unknown until {@link #receiveState} succeeds. */
    void invalidateState(PooledConnection connection) {
        trackedConnection = connection;
        isStateCurrent = false;
    }

    void receiveState(StatementPipeline pipeline, ConnectionLease lease, SqlStatement statement) throws IOException {
        SessionState currentState;
        try {
            currentState = readState(pipeline, lease, statement);
        } catch (ProblemException e) {
            // The session is still usable. An unknown state counts as lost if the connection is replaced.
            state = isStateCurrent ? state : null;
            return;
        }
        trackedConnection = lease.connection;
        state = currentState;
        isStateCurrent = true;
        hasComputedSetting |= settingFinder.mayComputeName(statement);
        hasUnlistedLock |= !lease.connection.canListLocks
                && statement.sql().toLowerCase(Locale.ROOT).contains("advisory_lock");
        customSettingNames.retainAll(currentState.getNames(Kind.SETTING));
        String timeout = currentState.getSetting("statement_timeout");
        if (timeout != null) {
            lease.connection.statementTimeoutMillis = Long.parseLong(timeout);
        }
    }

    private SessionState readState(StatementPipeline pipeline, ConnectionLease lease, SqlStatement statement)
            throws IOException {
        List<QueryResult> results;
        try {
            results = pipeline.receiveGroup(ResultLimit.NONE);
            if (isFingerprintOnly) {
                if (state != null
                        && SessionFingerprint.recordResult(lease.connection, results.getFirst())
                                .equals(fingerprint)) {
                    return state;
                }
                invalidateState(lease.connection);
                results = runFullQueries(lease);
            }
        } catch (ProblemException e) {
            if (!AdvisoryLocks.recordDenial(lease.connection, e)) {
                throw e;
            }
            results = runFullQueries(lease);
        }
        if (lease.connection.canReadFunctions) {
            settingFinder.updateFunctions(results.getLast());
        }
        if (customSettingNames.addAll(settingFinder.findNames(statement))) {
            results = runFullQueries(lease);
        }
        fingerprint = SessionFingerprint.recordResult(lease.connection, results.getFirst());
        return SessionState.parseResult(results.get(1));
    }

    /** The fingerprint, the state and, if they are readable, the functions. */
    private List<SqlStatement> buildFullQueries(PooledConnection connection) {
        var statements = new ArrayList<>(List.of(
                SessionFingerprint.buildQuery(connection, customSettingNames),
                SessionState.buildQuery(connection, customSettingNames)));
        if (connection.canReadFunctions) {
            statements.add(settingFinder.buildFunctionsQuery());
        }
        return statements;
    }

    private List<QueryResult> runFullQueries(ConnectionLease lease) throws IOException {
        try {
            return lease.runAndCommit(buildFullQueries(lease.connection), ResultLimit.NONE);
        } catch (ProblemException e) {
            if (!AdvisoryLocks.recordDenial(lease.connection, e)) {
                throw e;
            }
            return runFullQueries(lease);
        }
    }
}
