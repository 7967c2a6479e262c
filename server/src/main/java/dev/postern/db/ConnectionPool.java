package dev.postern.db;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.time.Duration;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A connection pool. A connection is reused only if it has no open transaction and no pending cancel request.
 *
 * <p>If no connection is idle, the calling thread opens one, so logins run concurrently and a rejected login is
 * reported immediately. There is no validation query, which would double the round trips of a read.
 */
final class ConnectionPool implements AutoCloseable {
    private static final long WATCHDOG_INTERVAL_MILLIS = 100;

    /**
     * Delays the cancel request for an abandoned result: the remaining rows have often arrived already, and each cancel
     * request forks a server process.
     */
    private static final long CANCEL_DELAY_MILLIS = 2;

    /** The backends of rejected or closed connections count against a limit until they exit, so one retry is too few. */
    private static final int MAX_EMPTY_POOL_REJECTIONS = 2;

    private final Supplier<PooledConnection> connectionSupplier;
    private final int maxSize;
    private final Duration acquireTimeout;
    private final Duration maxIdleTime;
    private final Semaphore permits;
    private final Deque<PooledConnection> idleConnections = new ConcurrentLinkedDeque<>();
    private final Set<ConnectionLease> leases = ConcurrentHashMap.newKeySet();
    private final AtomicReference<@Nullable CompletableFuture<PooledConnection>> preopenedConnection =
            new AtomicReference<>();
    private final LoginThrottle loginThrottle = new LoginThrottle();
    /** Passes a returned connection to a call that waits at a connection limit, ahead of later calls. */
    private final SynchronousQueue<PooledConnection> handoff = new SynchronousQueue<>(true);

    private final LockWaitMonitor lockWaitMonitor;
    private final Future<?> watchdog;
    private volatile boolean closed;

    /**
     * @param monitorConnectionSupplier opens the connection of {@link LockWaitMonitor}
     * @param acquireTimeout the timeout for acquiring a connection, and for each subsequent response
     */
    ConnectionPool(
            Supplier<PooledConnection> connectionSupplier,
            Supplier<PooledConnection> monitorConnectionSupplier,
            int maxSize,
            Duration acquireTimeout,
            Duration maxIdleTime) {
        this.connectionSupplier = connectionSupplier;
        this.maxSize = maxSize;
        this.acquireTimeout = acquireTimeout;
        this.maxIdleTime = maxIdleTime;
        this.permits = new Semaphore(maxSize, true);
        this.lockWaitMonitor = new LockWaitMonitor(monitorConnectionSupplier, leases);
        this.watchdog = BackgroundThreads.SCHEDULER.scheduleWithFixedDelay(
                this::runWatchdog, WATCHDOG_INTERVAL_MILLIS, WATCHDOG_INTERVAL_MILLIS, MILLISECONDS);
    }

    /** Opens a connection in the background for the first call. */
    void preopenConnection() {
        preopenedConnection.set(CompletableFuture.supplyAsync(connectionSupplier, BackgroundThreads.EXECUTOR));
    }

    void awaitPreopenedConnection(Duration timeout) {
        CompletableFuture<PooledConnection> preopenedFuture = preopenedConnection.get();
        try {
            if (preopenedFuture != null) {
                var _ = preopenedFuture.get(timeout.toMillis(), MILLISECONDS);
            }
        } catch (ExecutionException | TimeoutException ignored) {
            // The first call reports the failure, or continues to wait.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    ConnectionLease acquireLease(CancellationToken cancellation) {
        long deadlineNanos = System.nanoTime() + acquireTimeout.toNanos();
        try {
            do {
                throwIfCannotWait(cancellation, deadlineNanos);
            } while (!permits.tryAcquire(WATCHDOG_INTERVAL_MILLIS, MILLISECONDS));
            return createLease(cancellation, deadlineNanos);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw ErrorCode.CANCELLED.createException("The call was interrupted.");
        }
    }

    /** The caller holds a permit, which is released on failure. */
    private ConnectionLease createLease(CancellationToken cancellation, long deadlineNanos)
            throws InterruptedException {
        try {
            var lease = new ConnectionLease(acquireConnection(cancellation, deadlineNanos), acquireTimeout);
            leases.add(lease);
            return lease;
        } catch (Throwable e) {
            permits.release();
            throw e;
        }
    }

    /** Cleans up in the background if the server may still be busy, so that the call's response is not delayed. */
    void releaseLease(ConnectionLease lease) {
        if (lease.hasUnreadRows) {
            var _ = BackgroundThreads.SCHEDULER.schedule(lease::cancelStatement, CANCEL_DELAY_MILLIS, MILLISECONDS);
            BackgroundThreads.EXECUTOR.execute(() -> returnConnection(lease));
        } else if (lease.stopCancelRequests()) {
            BackgroundThreads.EXECUTOR.execute(() -> returnConnection(lease));
        } else {
            returnConnection(lease);
        }
    }

    /** Called after a connection loss, whose cause usually affects the idle connections too. */
    void closeIdleConnections() {
        drainIdleConnections(connection -> BackgroundThreads.EXECUTOR.execute(connection::close));
    }

    /** Cancels the running statements and closes all connections. */
    @Override
    public void close() {
        closed = true;
        watchdog.cancel(false);
        leases.forEach(ConnectionLease::expire);
        var preopenedFuture = preopenedConnection.getAndSet(null);
        if (preopenedFuture != null) {
            var _ = preopenedFuture.thenAccept(PooledConnection::close);
        }
        if (tryAcquirePermits(maxSize, 1000)) {
            permits.release(maxSize);
        }
        drainIdleConnections(PooledConnection::close);
    }

    private void drainIdleConnections(Consumer<PooledConnection> action) {
        for (PooledConnection connection = idleConnections.poll();
                connection != null;
                connection = idleConnections.poll()) {
            action.accept(connection);
        }
    }

    /** Returns an idle or a new connection. At a connection limit, waits for another call to return one. */
    private PooledConnection acquireConnection(CancellationToken cancellation, long deadlineNanos)
            throws InterruptedException {
        long initialRejectionCount = loginThrottle.getEmptyPoolRejectionCount();
        while (true) {
            PooledConnection connection = idleConnections.pollFirst();
            if (connection == null) {
                connection = loginThrottle.tryLogin(this::openConnection, isEmpty());
            }
            if (connection == null) {
                connection = handoff.poll(WATCHDOG_INTERVAL_MILLIS, MILLISECONDS);
            }
            if (connection != null) {
                return connection;
            }
            Problem limitError = loginThrottle.getLimitError();
            long rejectionCount = loginThrottle.getEmptyPoolRejectionCount() - initialRejectionCount;
            if (limitError != null && isEmpty() && rejectionCount >= MAX_EMPTY_POOL_REJECTIONS) {
                throw limitError.toException();
            }
            throwIfCannotWait(cancellation, deadlineNanos);
        }
    }

    boolean isClosed() {
        return closed;
    }

    private boolean isEmpty() {
        return leases.isEmpty() && idleConnections.isEmpty();
    }

    private void throwIfCannotWait(CancellationToken cancellation, long deadlineNanos) {
        cancellation.throwIfCancelled();
        if (closed) {
            throw ErrorCode.CONNECTION_LOST.createException("The connections to this database were closed.");
        }
        if (System.nanoTime() - deadlineNanos > 0) {
            Problem limitError = loginThrottle.getLimitError();
            throw limitError == null
                    ? ErrorCode.POOL_EXHAUSTED.createException(
                            "All %d connections were in use for %d ms.".formatted(maxSize, acquireTimeout.toMillis()))
                    : limitError
                            .withDetail(
                                    "No connection became available within %d ms.".formatted(acquireTimeout.toMillis()))
                            .toException();
        }
    }

    private boolean tryAcquirePermits(int permitCount, long timeoutMillis) {
        try {
            return permits.tryAcquire(permitCount, timeoutMillis, MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw ErrorCode.CANCELLED.createException("The call was interrupted.");
        }
    }

    private PooledConnection openConnection() {
        CompletableFuture<PooledConnection> preopenedFuture = preopenedConnection.getAndSet(null);
        if (preopenedFuture == null || preopenedFuture.isCompletedExceptionally()) {
            return connectionSupplier.get();
        }
        try {
            PooledConnection connection = preopenedFuture.join();
            connection.wasIdle = true; // It may have become stale since it was opened.
            return connection;
        } catch (CompletionException e) {
            throw e.getCause() instanceof ProblemException problem ? problem : e;
        }
    }

    private void returnConnection(ConnectionLease lease) {
        PooledConnection connection = lease.connection;
        try {
            if (!lease.mustClose) {
                if (lease.hasUnreadRows) {
                    // An abandoned result may end in an error, unlike the cleanup statements that follow it.
                    var _ = lease.protocol.awaitSync();
                }
                lease.mustClose = !lease.protocol.drainResponses();
            }
        } catch (IOException e) {
            lease.mustClose = true;
        } finally {
            var _ = lease.stopCancelRequests();
            if (lease.isConnectionReusable() && !closed) {
                connection.wasIdle = true;
                connection.idleSinceNanos = System.nanoTime();
                if (!handoff.offer(connection)) {
                    idleConnections.addFirst(connection);
                }
            } else {
                BackgroundThreads.EXECUTOR.execute(connection::abort);
            }
            leases.remove(lease);
            permits.release();
        }
    }

    private void runWatchdog() {
        leases.forEach(ConnectionLease::checkDeadline);
        lockWaitMonitor.checkLeases();
        PooledConnection oldestConnection = idleConnections.peekLast();
        if (oldestConnection != null
                && exceedsMaxIdleTime(oldestConnection)
                && idleConnections.removeLastOccurrence(oldestConnection)) {
            BackgroundThreads.EXECUTOR.execute(oldestConnection::close);
        }
        CompletableFuture<PooledConnection> preopenedFuture = preopenedConnection.get();
        if (preopenedFuture != null
                && preopenedFuture.state() == Future.State.SUCCESS
                && exceedsMaxIdleTime(preopenedFuture.resultNow())
                && preopenedConnection.compareAndSet(preopenedFuture, null)) {
            BackgroundThreads.EXECUTOR.execute(preopenedFuture.resultNow()::close);
        }
    }

    private boolean exceedsMaxIdleTime(PooledConnection connection) {
        return Duration.ofNanos(System.nanoTime() - connection.idleSinceNanos).compareTo(maxIdleTime) > 0;
    }
}
