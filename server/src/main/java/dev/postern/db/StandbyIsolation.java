package dev.postern.db;

import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.util.List;

/**
 * A standby rejects SERIALIZABLE with 0A000, even if it is only the default. PostgreSQL 13 and poolers do not report at
 * login that the server is a standby, so that error switches the session to REPEATABLE READ.
 */
final class StandbyIsolation {
    private StandbyIsolation() {}

    /**
     * Also retries after {@link AdvisoryLocks#recordDenial}. Each cause is retried once per session.
     *
     * @param begin starts a transaction and applies settings; it must not report errors of the caller's statement
     */
    static <T> T runWithRetry(ConnectionLease lease, LeaseExecutor.Work<T> begin) throws IOException {
        try {
            return begin.run(lease);
        } catch (ProblemException e) {
            if (e.getProblem().hasCode(ErrorCode.NOT_SUPPORTED) && !lease.connection.needsRepeatableRead) {
                lease.connection.needsRepeatableRead = true;
            } else if (!AdvisoryLocks.recordDenial(lease.connection, e)) {
                throw e;
            }
            var _ = lease.protocol.drainResponses();
            var _ = lease.runAndCommit(List.of(SqlStatement.ROLLBACK), ResultLimit.NONE);
            return runWithRetry(lease, begin);
        }
    }
}
