package dev.postern.bench.soak;

import dev.postern.bench.harness.HttpServerProcess;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.StreamableHttpClient;
import dev.postern.bench.harness.TimedResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** Runs workers that keep sending calls regardless of errors, and counts the outcomes. */
final class LoadGenerator {
    private static final Duration CALL_INTERVAL = Duration.ofMillis(10);
    private static final int REQUIRED_CONSECUTIVE_SUCCESSES = 10;
    private static final int CONCURRENT_CALLS = 3;
    private static final int CALLS_PER_CONNECTION = 100;

    /** The outcomes of the calls during one type of fault. */
    static final class OutcomeCounts {
        final Map<String, Integer> outcomes = new TreeMap<>();
        double slowestMillis;
    }

    /** A call, and the token to send it with. */
    record AuthenticatedRequest(SoakRequest call, String token) {}

    private interface WorkerIteration {
        void run(Worker worker) throws IOException;
    }

    private final Duration callTimeout;
    private final Violations violations;
    private final SplittableRandom seeds;
    private final List<Worker> workers = new ArrayList<>();
    private final List<Thread> threads = new ArrayList<>();
    private OutcomeCounts outcomeCounts = new OutcomeCounts();
    private volatile boolean running;

    LoadGenerator(Duration callTimeout, Violations violations, SplittableRandom seeds) {
        this.callTimeout = callTimeout;
        this.violations = violations;
        this.seeds = seeds;
    }

    void addStdioWorker(
            MonitoredServer monitoredServer,
            StdioClient client,
            Function<RandomGenerator, SoakRequest> requestGenerator) {
        workers.add(new Worker(monitoredServer, worker -> {
            List<SoakRequest> calls = Stream.generate(() -> requestGenerator.apply(worker.random))
                    .limit(CONCURRENT_CALLS)
                    .toList();
            List<TimedResponse> responses = client.callConcurrently(
                    calls.stream().map(SoakRequest::toRequest).toList());
            // Write mode executes calls serially, so the time spent waiting for the previous call is subtracted.
            double queuedMillis = 0;
            for (int i = 0; i < CONCURRENT_CALLS; i++) {
                worker.handleResponse(
                        calls.get(i), responses.get(i), responses.get(i).getLatencyMillis() - queuedMillis);
                queuedMillis = calls.get(i).isWrite() ? responses.get(i).getLatencyMillis() : 0;
            }
        }));
    }

    /** Each call on a connection may come from another tenant, as behind a gateway. */
    void addHttpWorker(
            MonitoredServer monitoredServer,
            HttpServerProcess server,
            Function<RandomGenerator, AuthenticatedRequest> requestGenerator) {
        workers.add(new Worker(monitoredServer, worker -> {
            var token = new StringBuilder();
            try (StreamableHttpClient client = server.connect(token::toString)) {
                for (int i = 0, status = 200; i < CALLS_PER_CONNECTION && status == 200 && running; i++) {
                    AuthenticatedRequest nextRequest = requestGenerator.apply(worker.random);
                    token.replace(0, token.length(), nextRequest.token());
                    TimedResponse response = client.call(nextRequest.call().toRequest());
                    worker.handleResponse(nextRequest.call(), response, response.getLatencyMillis());
                    status = response.getStatus();
                }
            }
        }));
    }

    void start() {
        running = true;
        workers.forEach(worker -> threads.add(Thread.ofPlatform().daemon().start(worker::run)));
    }

    /** Waits for the running calls to complete. */
    void stop() throws InterruptedException {
        running = false;
        for (Thread thread : threads) {
            thread.join();
        }
        threads.clear();
    }

    synchronized void setOutcomeCounts(OutcomeCounts newCounts) {
        outcomeCounts = newCounts;
    }

    private synchronized void recordOutcome(String outcome, double latencyMillis) {
        outcomeCounts.outcomes.merge(outcome, 1, Integer::sum);
        outcomeCounts.slowestMillis = Math.max(outcomeCounts.slowestMillis, latencyMillis);
    }

    /**
     * Waits until every worker has {@link #REQUIRED_CONSECUTIVE_SUCCESSES} new consecutive successes. Returns the
     * servers that have not recovered after {@code timeout}.
     */
    List<String> awaitRecovery(Duration timeout) throws InterruptedException {
        workers.forEach(worker -> worker.consecutiveSuccesses.set(0));
        long deadlineNanos = System.nanoTime() + timeout.toNanos();
        while (!listUnrecoveredServers().isEmpty() && System.nanoTime() - deadlineNanos < 0) {
            Thread.sleep(CALL_INTERVAL);
        }
        return listUnrecoveredServers();
    }

    private List<String> listUnrecoveredServers() {
        return workers.stream()
                .filter(worker -> worker.consecutiveSuccesses.get() < REQUIRED_CONSECUTIVE_SUCCESSES)
                .map(worker -> worker.monitoredServer.name + " (" + worker.lastError + ")")
                .distinct()
                .toList();
    }

    private final class Worker {
        final MonitoredServer monitoredServer;
        final WorkerIteration iteration;
        final RandomGenerator random = seeds.split();
        final AtomicInteger consecutiveSuccesses = new AtomicInteger();
        volatile String lastError = "";

        Worker(MonitoredServer monitoredServer, WorkerIteration iteration) {
            this.monitoredServer = monitoredServer;
            this.iteration = iteration;
        }

        void run() {
            try {
                while (running) {
                    iteration.run(this);
                }
            } catch (IOException | RuntimeException e) {
                consecutiveSuccesses.set(0);
                violations.add("a call received no response", monitoredServer.name + ": " + e);
            }
        }

        void handleResponse(SoakRequest call, TimedResponse response, double latencyMillis) {
            String outcome = monitoredServer.classifyResponse(call, response);
            recordOutcome(outcome, latencyMillis);
            if (latencyMillis > callTimeout.toMillis()) {
                violations.add(
                        "a call exceeded its timeout",
                        monitoredServer.name + ": " + Math.round(latencyMillis) + " ms for " + response);
            }
            if (!outcome.equals(MonitoredServer.AS_EXPECTED)) {
                lastError = outcome;
                consecutiveSuccesses.set(0);
            } else if (call.expectedErrorCode() == null) {
                consecutiveSuccesses.incrementAndGet();
            }
            LockSupport.parkNanos(CALL_INTERVAL.toNanos());
        }
    }
}
