package dev.postern.db;

import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Determines whether a statement that is about to time out is waiting for a lock, which PostgreSQL's error does not
 * report. Samples pg_stat_activity on one temporary connection outside the pool, so other statements have no overhead.
 * A lock_timeout below the statement timeout would miss a late wait, and would change the caller's session.
 */
final class LockWaitMonitor {
    private static final long SAMPLE_INTERVAL_NANOS = Duration.ofMillis(50).toNanos();
    private static final Duration SAMPLE_TIMEOUT = Duration.ofSeconds(5);

    /**
     * $1 is the reported process ID of the statement's connection, and $2 that of the monitor connection. A pooler
     * reports synthetic IDs, so behind one every active session of the role is a candidate, and a sample counts only if
     * all candidates agree.
     */
    private static final String SAMPLE_SQL = """
            SELECT DISTINCT coalesce(wait_event_type OPERATOR(pg_catalog.=) 'Lock', false) AS is_lock_wait
            FROM pg_catalog.pg_stat_activity
            WHERE state OPERATOR(pg_catalog.=) 'active'
              AND backend_type OPERATOR(pg_catalog.=) 'client backend'
              AND usename OPERATOR(pg_catalog.=) session_user
              AND datname OPERATOR(pg_catalog.=) pg_catalog.current_database()
              AND pid OPERATOR(pg_catalog.<>) pg_catalog.pg_backend_pid()
              AND (pid OPERATOR(pg_catalog.=) $1::pg_catalog.int4
                OR pg_catalog.pg_backend_pid() OPERATOR(pg_catalog.<>) $2::pg_catalog.int4)""";

    private final Supplier<PooledConnection> connectionSupplier;
    private final Collection<ConnectionLease> leases;
    private final AtomicBoolean running = new AtomicBoolean();
    private volatile @Nullable ConnectionLease monitorLease;

    /** @param leases a live view of the pool's leases */
    LockWaitMonitor(Supplier<PooledConnection> connectionSupplier, Collection<ConnectionLease> leases) {
        this.connectionSupplier = connectionSupplier;
        this.leases = leases;
    }

    /** The pool's watchdog calls this. Starts sampling in the background if a statement is near its timeout. */
    void checkLeases() {
        ConnectionLease lease = monitorLease;
        if (lease != null) {
            lease.checkDeadline();
        }
        if (hasStatementNearTimeout() && !running.getAndSet(true)) {
            BackgroundThreads.EXECUTOR.execute(this::runSampling);
        }
    }

    private boolean hasStatementNearTimeout() {
        for (ConnectionLease lease : leases) {
            if (lease.isNearStatementTimeout()) {
                return true;
            }
        }
        return false;
    }

    private void runSampling() {
        try {
            sampleOnNewConnection();
        } catch (IOException | ProblemException e) {
            // The cause stays unclassified. Waiting prevents repeated logins for the same statements.
            while (hasStatementNearTimeout()) {
                LockSupport.parkNanos(SAMPLE_INTERVAL_NANOS);
            }
        } finally {
            running.set(false);
        }
    }

    private void sampleOnNewConnection() throws IOException {
        var monitor = new ConnectionLease(connectionSupplier.get(), SAMPLE_TIMEOUT);
        monitorLease = monitor;
        try {
            while (hasStatementNearTimeout()) {
                for (ConnectionLease lease : leases) {
                    if (lease.isNearStatementTimeout()) {
                        takeSample(monitor, lease);
                    }
                }
                LockSupport.parkNanos(SAMPLE_INTERVAL_NANOS);
            }
        } finally {
            monitorLease = null;
            monitor.connection.close();
        }
    }

    private static void takeSample(ConnectionLease monitor, ConnectionLease lease) throws IOException {
        var statement = SqlStatement.of(
                SAMPLE_SQL,
                Integer.toString(lease.connection.getReportedProcessId()),
                Integer.toString(monitor.connection.getReportedProcessId()));
        monitor.resetDeadline();
        List<Row> rows = monitor.runAndCommit(List.of(statement), ResultLimit.NONE)
                .getFirst()
                .rows();
        if (rows.size() == 1) {
            lease.recordWaitSample(rows.getFirst().getBoolean("is_lock_wait"));
        }
    }
}
