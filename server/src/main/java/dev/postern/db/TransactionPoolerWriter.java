package dev.postern.db;

import dev.postern.db.ConnectionLease.RetrySafety;
import dev.postern.db.protocol.StatementPipeline;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Runs writes on a server session that a pooler assigns to other clients between transactions. The configured settings
 * are local to the write's transaction, and {@link SessionRestorer} reverts what the write did to the session.
 */
final class TransactionPoolerWriter {
    private static final String ACTIVE_SQL_TRANSACTION = "25001";
    private static final String INVALID_TRANSACTION_TERMINATION = "2D000";
    private static final String POOLER_MODE_HINT =
            "set PG_POOLER_MODE=session if the pooler is in session mode, or connect to PostgreSQL directly.";

    private static final String STATE_REVERTED_WARNING =
            "The session state that this statement created, such as a setting, a"
                    + " temporary table or an advisory lock, ended with the call, because of a transaction pooler.";

    private static final Pattern RESET_ALL = Pattern.compile("(?i)\\breset\\s+all(?:\\s*;|')");

    private final SessionSettings settings;
    private final CustomSettingFinder settingFinder;

    TransactionPoolerWriter(SessionSettings settings, CustomSettingFinder settingFinder) {
        this.settings = settings;
        this.settingFinder = settingFinder;
    }

    /** PgBouncer rejects a transaction in statement mode with 08P01, whose default hint is about parameters. */
    static ProblemException addPoolModeHint(ProblemException exception) {
        Problem problem = exception.getProblem();
        return problem.hasCode(ErrorCode.PARAMETER_MISMATCH)
                        && problem.message().contains("statement pooling mode")
                ? problem.withHint("Postern needs transactions. Set the pooler's pool_mode to transaction or session.")
                        .toException()
                : exception;
    }

    /** Such a statement would have no lasting effect, or would act on the state of the pooler's other clients. */
    static void rejectSessionOnly(SessionCommands commands) {
        if (commands.affectsOnlySession()) {
            throw SessionCommands.createRejection(ErrorCode.NOT_SUPPORTED
                    .createProblem(
                            "A statement that affects only the session is not supported behind a transaction pooler,"
                                    + " where a session ends with its call.")
                    .withHint("Put settings in the connection string's options. Otherwise " + POOLER_MODE_HINT));
        }
    }

    /** For a write with an empty {@link TransactionContext}. */
    QueryResult executeWrite(ConnectionLease lease, SessionCommands commands, ResultLimit limit) throws IOException {
        SqlStatement statement = commands.getStatement();
        SessionRestorer restorer = SessionRestorer.beginTransaction(
                lease, settings, settings.buildWriteBegin(lease.connection), settingFinder, statement);
        try {
            List<SqlStatement> statements = List.of(
                    settings.buildLocalSettings(lease.connection, TransactionContext.ADMINISTRATIVE), statement);
            QueryResult result = commitAndRestoreSession(lease, restorer, statements, statement, limit)
                    .get(1);
            if (restorer.hasRevertedState() && result.notices() != null) {
                result.notices().add("WARNING", "01000", STATE_REVERTED_WARNING);
            }
            return result;
        } catch (ProblemException e) {
            Problem problem = e.getProblem();
            if (problem.code().equals(INVALID_TRANSACTION_TERMINATION)) {
                throw problem.withHint(
                                "A statement cannot commit behind a transaction pooler. Split it, " + POOLER_MODE_HINT)
                        .toException();
            }
            // The error for REINDEX of a partitioned table has a context field although nothing has run.
            boolean hasStarted = lease.protocol.wasLastErrorNested()
                    && !commands.getCommand().equals("reindex");
            if (!problem.code().equals(ACTIVE_SQL_TRANSACTION) || hasStarted || lease.mustClose) {
                throw e;
            }
            if (settings.hasUserSettings()) {
                throw problem.withHint("Behind a transaction pooler, this statement would run without PG_ROLE and the"
                                + " connection string's options. Remove them, " + POOLER_MODE_HINT)
                        .toException();
            }
            // The server rejected the statement before execution, so this is its first run. Only the response timeout
            // applies.
            return lease.runAndCommit(List.of(statement), limit).getFirst();
        }
    }

    /**
     * Runs {@code statements} in the open transaction, commits, and restores the session.
     *
     * @param callerStatement the caller's statement, whether it is in {@code statements} or has already run
     */
    List<QueryResult> commitAndRestoreSession(
            ConnectionLease lease,
            SessionRestorer restorer,
            List<SqlStatement> statements,
            SqlStatement callerStatement,
            ResultLimit limit)
            throws IOException {
        var group = new ArrayList<>(statements);
        // A deferred constraint must fail while the transaction still reserves the server session.
        group.add(SqlStatement.of("SET CONSTRAINTS ALL IMMEDIATE"));
        group.add(SessionSettings.buildSetIfDifferent("client_encoding", "UTF8"));
        group.add(SqlStatement.COMMIT);
        group.add(settings.buildInternalBegin(lease.connection));
        var pipeline = new StatementPipeline(lease.protocol);
        pipeline.addGroup(group);
        restorer.addStateQuery(pipeline);
        lease.retrySafety = RetrySafety.COMMITTING;
        try {
            pipeline.flush();
            List<QueryResult> results = pipeline.receiveGroup(limit);
            // Custom settings with unknown names cannot be restored. The pooler replaces the server connection instead.
            lease.mustClose |= settingFinder.mayComputeName(callerStatement)
                    || RESET_ALL.matcher(callerStatement.sql()).find();
            return results;
        } catch (IOException e) {
            lease.mustClose = true;
            throw e;
        } finally {
            restorer.restoreState(pipeline);
        }
    }
}
