package dev.postern.util.concurrent;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The {@link System#nanoTime} value at which an operation, such as connecting, times out. */
public record Deadline(long nanoTime) {
    public static Deadline after(Duration timeout) {
        return new Deadline(System.nanoTime() + timeout.toNanos());
    }

    /** Never returns zero, which sockets interpret as no timeout. */
    public int getRemainingMillis() {
        return Math.clamp(Math.ceilDiv(nanoTime - System.nanoTime(), 1_000_000), 1, Integer.MAX_VALUE);
    }

    /**
     * Divides the remaining time by {@code attemptCount}, so that an unresponsive host leaves time for the other hosts.
     */
    public Deadline divideAmong(int attemptCount) {
        return after(Duration.ofMillis(getRemainingMillis() / attemptCount));
    }

    public Deadline limitTo(Duration timeout) {
        return timeout.toMillis() < getRemainingMillis() ? after(timeout) : this;
    }

    /**
     * Runs {@code work}, which has no timeout itself, on a new thread. After a timeout it keeps running until the
     * caller closes the resource that it is blocked on.
     */
    public <T> T runWithTimeout(Callable<T> work) throws IOException {
        var task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().name("connect").start(task);
        try {
            return task.get(getRemainingMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException _) {
            throw new SocketTimeoutException();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        } catch (ExecutionException e) {
            switch (e.getCause()) {
                case IOException failure -> throw failure;
                case RuntimeException failure -> throw failure;
                case null, default -> throw new IllegalStateException(e);
            }
        }
    }
}
