package dev.postern.db;

import dev.postern.problem.CancellationCause;
import dev.postern.problem.Problem;
import java.time.Duration;

/** Chooses the hint for PostgreSQL's 57014, which is the code of both a timeout and a cancel request. */
final class CancellationHints {
    private CancellationHints() {}

    /** @param configuredTimeout the value of PG_STATEMENT_TIMEOUT */
    static Problem addHint(
            Problem problem, ConnectionLease lease, boolean cancelledByClient, Duration configuredTimeout) {
        boolean reachedConfiguredTimeout = lease.getStatementNanos() >= configuredTimeout.toNanos();
        // Only the message distinguishes the causes, and lc_messages can translate it.
        if (!problem.message().contains("statement timeout")) {
            if (cancelledByClient) {
                return problem.withCancellationCause(CancellationCause.CLIENT_CANCELLED);
            }
            if (problem.message().contains("user request")) {
                return problem.withCancellationCause(CancellationCause.SERVER_CANCELLED);
            }
            if (!reachedConfiguredTimeout) {
                return problem.withCancellationCause(CancellationCause.UNKNOWN);
            }
        }
        CancellationCause cause = lease.timeoutCause;
        if (cause == CancellationCause.LOCK_WAIT_TIMEOUT) {
            return problem.withCancellationCause(cause);
        }
        long knownTimeoutMillis = lease.connection.statementTimeoutMillis;
        boolean hasStricterTimeout = !reachedConfiguredTimeout
                || (knownTimeoutMillis > 0 && knownTimeoutMillis < configuredTimeout.toMillis());
        return problem.withCancellationCause(cause)
                .withHint(cause.getHint()
                        + (hasStricterTimeout
                                ? " The limit is a statement_timeout of the role, the database, the connection string or the"
                                        + " session. Setting PG_STATEMENT_TIMEOUT overrides the first three."
                                : " To allow more time, raise PG_STATEMENT_TIMEOUT."));
    }
}
