package dev.postern.http.server;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.postern.auth.Identity;
import dev.postern.config.ConnectionSettings;
import dev.postern.config.HttpSettings;
import dev.postern.config.Settings;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import io.github.bucket4j.Bucket;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Enforces the global and per-caller concurrency limits, and {@code RATE_LIMIT}. */
final class RequestLimiter {
    private static final int MAX_QUEUED_CALLS = 512;
    private static final int MAX_QUEUED_CALLS_PER_CALLER = 128;
    /** Permits reserved for cancellations and pings while every queue is full. */
    private static final int RESERVED_REQUESTS = 32;
    /** Allows a handshake and a first call at any {@code RATE_LIMIT}. */
    private static final int MIN_BURST = 5;

    private static final Duration QUEUE_TIMEOUT = Duration.ofSeconds(10);

    /** Limits requests in progress. Each occupies a thread until its response is sent. */
    final ConcurrencyLimiter concurrencyLimiter;

    final ConcurrencyLimiter largeBodyLimiter =
            new ConcurrencyLimiter(8, 4, "Too many large requests are in progress.");
    final ConcurrencyLimiter sseSessionLimiter = new ConcurrencyLimiter(1000, 100, "Too many /sse sessions are open.");
    /** Separate queues prevent a slow or unavailable database from blocking calls to the others. */
    private final Map<String, DatabaseQueue> queuesByDatabase = new HashMap<>();

    private final int callsPerSecond;
    private final LoadingCache<String, Bucket> bucketsByCaller;

    /**
     * @param callLimiter limits calls that are waiting for a connection or using one
     * @param connectionLimiter limits calls that are using a connection
     */
    private record DatabaseQueue(ConcurrencyLimiter callLimiter, ConcurrencyLimiter connectionLimiter) {}

    RequestLimiter(Settings settings) {
        int totalLimit = 0;
        int perCallerLimit = 0;
        for (Settings database : settings.listDatabases()) {
            int poolSize = database.get(ConnectionSettings.POOL_SIZE);
            int connectionsPerCaller = Math.max(1, poolSize - Math.max(1, poolSize / 4));
            var callLimiter = new ConcurrencyLimiter(
                    poolSize + MAX_QUEUED_CALLS,
                    connectionsPerCaller + MAX_QUEUED_CALLS_PER_CALLER,
                    "Too many calls are queued for the database.");
            queuesByDatabase.put(
                    database.getDatabaseName(),
                    new DatabaseQueue(
                            callLimiter,
                            new ConcurrencyLimiter(
                                    poolSize, connectionsPerCaller, "Timed out waiting for a database connection.")));
            totalLimit += poolSize + MAX_QUEUED_CALLS;
            perCallerLimit += connectionsPerCaller + MAX_QUEUED_CALLS_PER_CALLER;
        }
        concurrencyLimiter = new ConcurrencyLimiter(
                totalLimit + 4 * RESERVED_REQUESTS,
                perCallerLimit + RESERVED_REQUESTS,
                "Too many requests are in progress.");
        callsPerSecond = settings.get(HttpSettings.RATE_LIMIT);
        bucketsByCaller = Caffeine.newBuilder()
                .maximumSize(100_000)
                .expireAfterAccess(Duration.ofMinutes(1))
                .build(_ -> Bucket.builder()
                        .addLimit(limit -> limit.capacity(Math.max(callsPerSecond, MIN_BURST))
                                .refillGreedy(callsPerSecond, Duration.ofSeconds(1)))
                        .build());
    }

    /** @throws HttpErrorException if {@code requestCount} more requests would exceed the caller's rate limit */
    void consumeRateLimit(Identity identity, int requestCount) {
        if (callsPerSecond > 0
                && requestCount > 0
                && !bucketsByCaller.get(identity.subject()).tryConsume(requestCount)) {
            throw new HttpErrorException(
                    Reason.RATE_LIMITED,
                    "RATE_LIMIT exceeded: each caller may send " + callsPerSecond + " calls per second.");
        }
    }

    /** Admits a call to the queue of {@code database}, without waiting. */
    ConcurrencyLimiter.Permit acquireQueuePermit(Identity identity, String database) {
        return getQueue(database).callLimiter().acquirePermit(identity);
    }

    /** Waits until a call that has a queue permit can use a connection of {@code database}. */
    ConcurrencyLimiter.Permit acquireConnectionPermit(Identity identity, String database) {
        return getQueue(database).connectionLimiter().acquirePermit(identity, QUEUE_TIMEOUT);
    }

    private DatabaseQueue getQueue(String database) {
        return Objects.requireNonNull(queuesByDatabase.get(database));
    }

    int countRunningCalls() {
        return queuesByDatabase.values().stream()
                .mapToInt(queue -> queue.connectionLimiter().countAcquiredPermits())
                .sum();
    }

    int countWaitingCalls() {
        return Math.max(
                0,
                queuesByDatabase.values().stream()
                                .mapToInt(queue -> queue.callLimiter().countAcquiredPermits())
                                .sum()
                        - countRunningCalls());
    }
}
