package dev.postern.http.server;

import dev.postern.app.ApplicationRuntime;
import java.time.Duration;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Checks that a database is reachable. {@code /readyz} is unauthenticated, so the check runs on one thread at a time
 * and at most once per second.
 */
final class ReadinessProbe {
    private static final long PROBE_INTERVAL_NANOS = Duration.ofSeconds(1).toNanos();

    private final ApplicationRuntime runtime;
    private final Lock probeLock = new ReentrantLock();
    private long lastProbeNanos = System.nanoTime() - PROBE_INTERVAL_NANOS;
    private volatile boolean ready;

    ReadinessProbe(ApplicationRuntime runtime) {
        this.runtime = runtime;
    }

    boolean isReady() {
        if (probeLock.tryLock()) {
            try {
                if (System.nanoTime() - lastProbeNanos >= PROBE_INTERVAL_NANOS) {
                    ready = runtime.getApplication().isReady();
                    lastProbeNanos = System.nanoTime();
                }
            } finally {
                probeLock.unlock();
            }
        }
        return ready;
    }
}
