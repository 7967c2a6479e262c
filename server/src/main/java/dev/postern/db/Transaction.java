package dev.postern.db;

import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/**
 * A transaction in which each {@code run} is one round trip. Rolled back unless {@link #requestCommit} is called. After
 * an error, it can continue only with {@code ROLLBACK TO} a savepoint.
 */
public final class Transaction {
    private final ConnectionLease lease;
    private final CancellationToken cancellation;
    private boolean commitRequested;

    Transaction(ConnectionLease lease, CancellationToken cancellation) {
        this.lease = lease;
        this.cancellation = cancellation;
    }

    /** Runs {@code statement} to completion, even if {@code limit} discards rows. */
    public QueryResult run(SqlStatement statement, ResultLimit limit) {
        return run(List.of(statement), limit).getFirst();
    }

    /** Runs the statements in one round trip. */
    public List<QueryResult> run(List<SqlStatement> statements, ResultLimit limit) {
        cancellation.throwIfCancelled();
        return runEvenIfCancelled(statements, limit);
    }

    /**
     * Runs even if the call was cancelled. For state that survives a rollback, before a pooler reassigns the session.
     */
    public List<QueryResult> runCleanup(List<SqlStatement> statements) {
        return runEvenIfCancelled(statements, ResultLimit.NONE);
    }

    private List<QueryResult> runEvenIfCancelled(List<SqlStatement> statements, ResultLimit limit) {
        lease.resetDeadline();
        try {
            var _ = lease.protocol.drainResponses();
            return lease.runStatements(statements, limit);
        } catch (IOException e) {
            lease.mustClose = true;
            throw new UncheckedIOException(e);
        }
    }

    /** Requests a commit after the work function returns. A read-only transaction is always rolled back. */
    public void requestCommit() {
        commitRequested = true;
    }

    /** Closes the connection after the call. For session state that survives a rollback. */
    public void discardConnection() {
        lease.mustClose = true;
    }

    boolean isCommitRequested() {
        return commitRequested;
    }
}
