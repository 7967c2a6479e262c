package dev.postern.util.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.problem.ErrorCode;
import dev.postern.testing.UnitTest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
@UnitTest
class SnapshotCacheTest {
    private static final CancellationToken NOT_CANCELLED = new CancellationToken();

    private final AtomicLong clock = new AtomicLong(-5);
    private final AtomicInteger loadCount = new AtomicInteger();
    private final Semaphore loadPermits = new Semaphore(0);
    private volatile boolean isDatabaseDown;
    private final SnapshotCache<Integer> cache = new SnapshotCache<>(this::loadSnapshot, clock::get);

    private Integer loadSnapshot(CancellationToken cancellation) {
        int loadNumber = loadCount.incrementAndGet();
        loadPermits.acquireUninterruptibly();
        if (isDatabaseDown) {
            throw ErrorCode.ECONNREFUSED.createException("down");
        }
        return loadNumber;
    }

    private void advanceClock(int seconds) {
        clock.addAndGet(Duration.ofSeconds(seconds).toNanos());
    }

    @Test
    void sharesOneLoadWhenOneCallerCancels() {
        var pendingCalls = Stream.generate(
                        () -> CompletableFuture.supplyAsync(() -> cache.get(NOT_CANCELLED), Thread::startVirtualThread))
                .limit(20)
                .toList();
        var cancelledToken = new CancellationToken();
        cancelledToken.cancel();
        assertThatThrownBy(() -> cache.get(cancelledToken)).hasMessageContaining("cancelled");
        assertThat(cache.getWithin(Duration.ofMillis(1))).isEmpty();

        loadPermits.release(20);
        assertThat(pendingCalls).allSatisfy(call -> assertThat(call.join()).isEqualTo(1));
    }

    @Test
    void servesCachedSnapshotDuringRefresh() {
        loadPermits.release();
        assertThat(cache.get(NOT_CANCELLED)).isEqualTo(1);
        advanceClock(25);
        assertThat(cache.get(NOT_CANCELLED)).isEqualTo(1);
        assertThat(cache.get(NOT_CANCELLED)).isEqualTo(1);
        advanceClock(29);
        loadPermits.release();
        // Only a load that started at 25 s has not expired.
        assertThat(cache.getWithoutRefresh(NOT_CANCELLED)).isEqualTo(2);
        advanceClock(2);
        loadPermits.release();
        assertThat(cache.get(NOT_CANCELLED)).isEqualTo(3);
    }

    @Test
    void neverServesExpiredSnapshot() {
        loadPermits.release(9);
        cache.get(NOT_CANCELLED);
        advanceClock(31);
        isDatabaseDown = true;
        assertThatThrownBy(() -> cache.get(NOT_CANCELLED)).hasMessageContaining("down");
        assertThat(cache.getWithin(Duration.ofSeconds(30))).isEmpty();
        isDatabaseDown = false;
        assertThat(cache.get(NOT_CANCELLED)).isEqualTo(4);
    }

    @Test
    void discardsLoadStartedBeforeInvalidation() {
        assertThat(cache.getWithin(Duration.ZERO)).isEmpty();
        advanceClock(1);
        cache.invalidate();
        advanceClock(1);
        loadPermits.release(9);
        assertThat(cache.get(NOT_CANCELLED)).isEqualTo(2);
    }
}
