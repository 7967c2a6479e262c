package dev.postern.db;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Limits a pool's logins after one was rejected for a connection limit, until one succeeds. They then run one at a
 * time, because PostgreSQL counts concurrent logins against each other and can reject them all.
 */
final class LoginThrottle {
    private static final long RETRY_NANOS = Duration.ofSeconds(1).toNanos();
    private static final long EMPTY_POOL_RETRY_NANOS = Duration.ofMillis(100).toNanos();

    /** PgBouncer and Supavisor report their limits under a generic SQLSTATE. */
    private static final List<String> POOLER_LIMIT_MESSAGES =
            List.of("no more connections allowed", "client connections exceeded", "max client", "maxclients");

    private @Nullable Problem limitError;
    private int loginsInProgress;
    private long lastRejectionNanos;
    private long emptyPoolRejectionCount;

    /** A new connection, or null if the login was rejected for a connection limit or may not be tried yet. */
    @Nullable
    PooledConnection tryLogin(Supplier<PooledConnection> connectionSupplier, boolean poolIsEmpty) {
        boolean isRetry;
        synchronized (this) {
            isRetry = limitError != null;
            long intervalNanos = poolIsEmpty ? EMPTY_POOL_RETRY_NANOS : RETRY_NANOS;
            if (isRetry && (loginsInProgress > 0 || System.nanoTime() - lastRejectionNanos < intervalNanos)) {
                return null;
            }
            loginsInProgress++;
        }
        Problem rejection = null;
        try {
            return connectionSupplier.get();
        } catch (ProblemException e) {
            if (!isConnectionLimit(e.getProblem())) {
                throw e;
            }
            rejection =
                    ErrorCode.TOO_MANY_CONNECTIONS.createProblem(e.getProblem().message());
            return null;
        } finally {
            recordLogin(rejection, isRetry && poolIsEmpty);
        }
    }

    /** How many logins were rejected although the pool had no connection and no other login in progress. */
    synchronized long getEmptyPoolRejectionCount() {
        return emptyPoolRejectionCount;
    }

    /** The last login's error, if that was a connection limit. */
    synchronized @Nullable Problem getLimitError() {
        return limitError;
    }

    private synchronized void recordLogin(@Nullable Problem rejection, boolean retriedWithEmptyPool) {
        loginsInProgress--;
        limitError = rejection;
        if (rejection != null) {
            lastRejectionNanos = System.nanoTime();
            emptyPoolRejectionCount += retriedWithEmptyPool ? 1 : 0;
        }
    }

    private static boolean isConnectionLimit(Problem problem) {
        String message = problem.message().toLowerCase(Locale.ROOT);
        return problem.hasCode(ErrorCode.TOO_MANY_CONNECTIONS)
                || POOLER_LIMIT_MESSAGES.stream().anyMatch(message::contains);
    }
}
