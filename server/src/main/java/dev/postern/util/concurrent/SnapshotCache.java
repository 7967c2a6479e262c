package dev.postern.util.concurrent;

import dev.postern.problem.ErrorCode;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Caches a value loaded from the database, up to a maximum age. One load runs at a time, on a dedicated thread, and all
 * waiting callers share its result. Loads start only on demand.
 */
public final class SnapshotCache<T> {
    /** Measured from the start of the load. */
    private static final long MAX_AGE_NANOS = Duration.ofSeconds(30).toNanos();

    private static final long REFRESH_AGE_NANOS = Duration.ofSeconds(20).toNanos();
    private static final long MIN_REFRESH_DELAY_NANOS = Duration.ofSeconds(1).toNanos();

    /** Limits background refreshes to about one tenth of the elapsed time. */
    private static final int REFRESH_DELAY_FACTOR = 10;

    private static final long CANCEL_CHECK_MILLIS = 50;

    private record Snapshot<T>(T value, long startNanos) {}

    private final Function<CancellationToken, T> loader;
    private final LongSupplier clock;
    private @Nullable Snapshot<T> latestSnapshot;
    private @Nullable CompletableFuture<Snapshot<T>> pendingLoad;
    private long validFromNanos;
    private long nextRefreshNanos;

    public SnapshotCache(Function<CancellationToken, T> loader) {
        this(loader, System::nanoTime);
    }

    /** @param clock returns the time in nanoseconds */
    public SnapshotCache(Function<CancellationToken, T> loader, LongSupplier clock) {
        this.loader = loader;
        this.clock = clock;
        this.validFromNanos = clock.getAsLong();
        this.nextRefreshNanos = validFromNanos;
    }

    /**
     * Returns an unexpired snapshot, and starts a background refresh if it is older than {@code REFRESH_AGE_NANOS}.
     * Propagates a loader exception instead of returning an expired snapshot.
     */
    public T get(CancellationToken cancellation) {
        T value = getWithoutRefresh(cancellation);
        refreshIfAging();
        return value;
    }

    /** As {@link #get}, but starts no background refresh, which would occupy a connection that other calls wait for. */
    public T getWithoutRefresh(CancellationToken cancellation) {
        long minStartNanos = computeMinStartNanos();
        while (true) {
            Snapshot<T> snapshot = awaitLoad(getOrStartLoad(minStartNanos), cancellation);
            if (snapshot.startNanos() - minStartNanos >= 0) {
                return snapshot.value();
            }
        }
    }

    /**
     * Returns an unexpired snapshot if one is available within {@code timeout}. Never throws, and does not cancel the
     * load.
     */
    public Optional<T> getWithin(Duration timeout) {
        long minStartNanos = computeMinStartNanos();
        Optional<T> value = getOrStartLoad(minStartNanos)
                .handle((snapshot, failure) -> failure == null && snapshot.startNanos() - minStartNanos >= 0
                        ? Optional.of(snapshot.value())
                        : Optional.<T>empty())
                .completeOnTimeout(Optional.empty(), timeout.toNanos(), TimeUnit.NANOSECONDS)
                .join();
        if (value.isPresent()) {
            refreshIfAging();
        }
        return value;
    }

    /** Invalidates the cached snapshot and any load that has already started. */
    public synchronized void invalidate() {
        validFromNanos = clock.getAsLong() + 1;
    }

    private synchronized long computeMinStartNanos() {
        long now = clock.getAsLong();
        return now - Math.min(MAX_AGE_NANOS, now - validFromNanos);
    }

    private synchronized CompletableFuture<Snapshot<T>> getOrStartLoad(long minStartNanos) {
        if (latestSnapshot != null && latestSnapshot.startNanos() - minStartNanos >= 0) {
            return CompletableFuture.completedFuture(latestSnapshot);
        }
        return pendingLoad != null ? pendingLoad : startLoad(false);
    }

    private synchronized void refreshIfAging() {
        long now = clock.getAsLong();
        if (pendingLoad == null
                && latestSnapshot != null
                && now - latestSnapshot.startNanos() >= REFRESH_AGE_NANOS
                && now - nextRefreshNanos >= 0) {
            var _ = startLoad(true);
        }
    }

    private synchronized CompletableFuture<Snapshot<T>> startLoad(boolean isRefresh) {
        var load = new CompletableFuture<Snapshot<T>>();
        pendingLoad = load;
        long now = clock.getAsLong();
        long startNanos = now + Math.max(0, validFromNanos - now);
        // A virtual thread would occupy its carrier thread while it indexes a large catalog.
        Thread.ofPlatform().daemon().name("snapshot").start(() -> {
            try {
                var snapshot = new Snapshot<>(loader.apply(new CancellationToken()), startNanos);
                finishLoad(snapshot, startNanos, isRefresh);
                load.complete(snapshot);
            } catch (RuntimeException | Error e) {
                finishLoad(null, startNanos, isRefresh);
                load.completeExceptionally(e);
            }
        });
        return load;
    }

    private synchronized void finishLoad(@Nullable Snapshot<T> snapshot, long startNanos, boolean isRefresh) {
        pendingLoad = null;
        if (snapshot != null) {
            latestSnapshot = snapshot;
        }
        if (isRefresh) {
            long now = clock.getAsLong();
            nextRefreshNanos = now
                    + Math.clamp(
                            REFRESH_DELAY_FACTOR * (now - startNanos), MIN_REFRESH_DELAY_NANOS, REFRESH_AGE_NANOS / 2);
        }
    }

    /** {@code cancellation} ends only this caller's wait, not the shared load. */
    private Snapshot<T> awaitLoad(CompletableFuture<Snapshot<T>> load, CancellationToken cancellation) {
        while (true) {
            try {
                return load.get(CANCEL_CHECK_MILLIS, TimeUnit.MILLISECONDS);
            } catch (TimeoutException e) {
                cancellation.throwIfCancelled();
            } catch (ExecutionException e) {
                throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw ErrorCode.CANCELLED.createException("The call was interrupted.");
            }
        }
    }
}
