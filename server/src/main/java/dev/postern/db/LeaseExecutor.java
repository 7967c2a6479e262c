package dev.postern.db;

import dev.postern.db.ConnectionLease.RetrySafety;
import dev.postern.db.connect.ConnectionFactory;
import dev.postern.db.protocol.ProtocolClient;
import dev.postern.problem.CancellationCause;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.text.ControlCharacterEscaper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Objects;
import org.slf4j.LoggerFactory;

/** Runs work on a leased connection, retries once if that is safe, and maps a lost connection to a {@link Problem}. */
final class LeaseExecutor {
    interface Work<T> {
        T run(ConnectionLease lease) throws IOException;
    }

    private final ConnectionPool pool;
    private final ConnectionFactory connectionFactory;
    private final Duration responseTimeout;
    private final Duration statementTimeout;

    /** @param statementTimeout the value of PG_STATEMENT_TIMEOUT */
    LeaseExecutor(
            ConnectionPool pool,
            ConnectionFactory connectionFactory,
            Duration responseTimeout,
            Duration statementTimeout) {
        this.statementTimeout = statementTimeout;
        this.pool = pool;
        this.connectionFactory = connectionFactory;
        this.responseTimeout = responseTimeout;
    }

    <T> T runWithLease(CancellationToken cancellation, Work<T> work) {
        for (boolean mayRetry = true; ; mayRetry = false) {
            ConnectionLease lease = pool.acquireLease(cancellation);
            long knownTimeoutMillis = lease.connection.statementTimeoutMillis;
            lease.statementTimeoutNanos =
                    (knownTimeoutMillis > 0 ? Duration.ofMillis(knownTimeoutMillis) : statementTimeout).toNanos();
            boolean isStateUnknown = true;
            try {
                cancellation.registerCallback(lease::cancelStatement);
                T result = work.run(lease);
                isStateUnknown = false;
                return result;
            } catch (ProblemException e) {
                isStateUnknown = false;
                throw e.getProblem().hasCode(ErrorCode.CANCELLED)
                        ? CancellationHints.addHint(e.getProblem(), lease, cancellation.isCancelled(), statementTimeout)
                                .toException()
                        : e;
            } catch (IOException | UncheckedIOException e) {
                if (!lease.wasClosedToCancel()) {
                    pool.closeIdleConnections();
                }
                IOException cause = e instanceof UncheckedIOException uncheckedException
                        ? Objects.requireNonNull(uncheckedException.getCause())
                        : (IOException) e;
                if (!mayRetry || !canRetryAfterStaleConnection(lease, cause)) {
                    throw createConnectionLostProblem(lease, cause).toException();
                }
            } finally {
                cancellation.unregisterCallback();
                lease.mustClose |= isStateUnknown;
                pool.releaseLease(lease);
            }
        }
    }

    /** True if the connection appears to have been lost while idle, and a retry cannot repeat a side effect. */
    private static boolean canRetryAfterStaleConnection(ConnectionLease lease, IOException cause) {
        boolean isRetrySafe = switch (lease.retrySafety) {
            case REPEATABLE ->
                cause instanceof ProtocolClient.FatalErrorException fatalError
                        ? !fatalError.hasParsedStatement()
                        : lease.isInStaleConnectionWindow();
            case AUTOCOMMITTING ->
                cause instanceof ProtocolClient.FatalErrorException fatalError && fatalError.isBeforeExecution();
            case UNCOMMITTED, COMMITTING -> false;
        };
        return isRetrySafe && lease.connection.wasIdle && !lease.hasExpired() && !lease.wasClosedToCancel();
    }

    private Problem createConnectionLostProblem(ConnectionLease lease, IOException cause) {
        String lossDescription = describeLoss(lease, cause);
        if (lease.retrySafety == RetrySafety.AUTOCOMMITTING || lease.retrySafety == RetrySafety.COMMITTING) {
            Problem unknownOutcome = ErrorCode.OUTCOME_UNKNOWN.createProblem(
                    lossDescription + ", so the outcome of the statement is unknown.");
            // A cancelled call gets no response, and the audit log may be off.
            LoggerFactory.getLogger(LeaseExecutor.class)
                    .warn("{}", ControlCharacterEscaper.escapeText(unknownOutcome.message()));
            return connectionFactory
                    .findTunnelFailure()
                    .map(tunnelProblem -> unknownOutcome.withDetail(tunnelProblem.message()))
                    .orElse(unknownOutcome);
        }
        if (lease.hasExpired() && !pool.isClosed()) {
            return ErrorCode.CANCELLED
                    .createProblem(lossDescription + ".")
                    .withCancellationCause(CancellationCause.RESPONSE_TIMEOUT);
        }
        if (lease.hasExpired() || lease.wasClosedToCancel()) {
            return ErrorCode.CANCELLED
                    .createProblem(lossDescription + ".")
                    .withCancellationCause(CancellationCause.CLIENT_CANCELLED);
        }
        return cause instanceof ProtocolClient.FatalErrorException fatalError
                ? fatalError.getProblem()
                : connectionFactory
                        .findTunnelFailure()
                        .orElseGet(() -> ErrorCode.CONNECTION_LOST.createProblem(lossDescription + "."));
    }

    private String describeLoss(ConnectionLease lease, IOException cause) {
        if (lease.hasExpired()) {
            return pool.isClosed()
                    ? "The connection was closed at shutdown"
                    : "The database did not respond within " + responseTimeout.toMillis() + " ms";
        }
        if (lease.wasClosedToCancel()) {
            return "The connection was closed because the server does not accept cancel requests";
        }
        return "The connection to the database was lost"
                + (cause.getMessage() == null ? "" : " (" + cause.getMessage() + ")");
    }
}
