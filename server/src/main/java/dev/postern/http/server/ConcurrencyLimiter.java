package dev.postern.http.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.postern.auth.Identity;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import java.time.Duration;
import java.util.concurrent.Semaphore;

/** A fair semaphore with {@code totalLimit} permits, of which one caller can hold at most {@code perCallerLimit}. */
final class ConcurrencyLimiter {
    /** Must be closed exactly once. */
    interface Permit extends AutoCloseable {
        Permit NONE = () -> {};

        @Override
        void close();

        default Permit combineWith(Permit other) {
            return () -> {
                close();
                other.close();
            };
        }
    }

    final int totalLimit;
    private final Semaphore totalPermits;
    /** The values are weak. Each permit references its caller's semaphore, so only unused ones are evicted. */
    private final LoadingCache<String, Semaphore> permitsByCaller;

    private final String busyMessage;

    ConcurrencyLimiter(int totalLimit, int perCallerLimit, String busyMessage) {
        this.totalLimit = totalLimit;
        this.totalPermits = new Semaphore(totalLimit, true);
        this.permitsByCaller = Caffeine.newBuilder()
                .weakValues()
                .executor(Runnable::run)
                .build(_ -> new Semaphore(perCallerLimit, true));
        this.busyMessage = busyMessage;
    }

    Permit acquirePermit(Identity identity) {
        return acquirePermit(identity, Duration.ZERO);
    }

    /** @throws HttpErrorException if no permit becomes available within {@code timeout} */
    Permit acquirePermit(Identity identity, Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        Semaphore callerPermits = permitsByCaller.get(identity.subject());
        if (tryAcquireUntil(callerPermits, deadline)) {
            if (tryAcquireUntil(totalPermits, deadline)) {
                return () -> {
                    totalPermits.release();
                    callerPermits.release();
                };
            }
            callerPermits.release();
        }
        throw new HttpErrorException(Reason.BUSY, busyMessage);
    }

    int countAcquiredPermits() {
        return totalLimit - totalPermits.availablePermits();
    }

    private static boolean tryAcquireUntil(Semaphore semaphore, long deadline) {
        try {
            return semaphore.tryAcquire(deadline - System.nanoTime(), NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
