package dev.postern.tool;

import dev.postern.util.concurrent.CancellationToken;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The calls in progress, so that a shutdown can cancel them and wait for their audit records. */
public final class ActiveCalls {
    private final List<CancellationToken> cancellations = new ArrayList<>();
    private boolean shuttingDown;

    /** Cancels the call at once if {@link #cancelAll} was called. */
    synchronized void add(CancellationToken cancellation) {
        cancellations.add(cancellation);
        if (shuttingDown) {
            cancellation.cancel();
        }
    }

    synchronized void remove(CancellationToken cancellation) {
        cancellations.remove(cancellation);
        if (cancellations.isEmpty()) {
            notifyAll();
        }
    }

    /** Cancels the calls in progress and all later ones. */
    public synchronized void cancelAll() {
        shuttingDown = true;
        cancellations.forEach(CancellationToken::cancel);
    }

    /** Returns when no call is in progress, or after {@code timeout}. */
    public synchronized void awaitCompletion(Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        try {
            while (!cancellations.isEmpty() && deadline - System.nanoTime() > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
