package dev.postern.bench.soak;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static java.util.stream.Collectors.joining;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.soak.LoadGenerator.OutcomeCounts;
import dev.postern.bench.soak.MonitoredServer.ResourceUsage;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Sends mixed traffic through four servers while faults are injected one at a time. */
public final class SoakSuite {
    /** A call may wait up to two timeouts each for the catalog snapshot, a connection and the result. */
    static final Duration CALL_TIMEOUT = SoakEnvironment.TIMEOUT.multipliedBy(6);

    /** A snapshot of an invalid schema is cached for 30 seconds, and three keepalives take 45 seconds. */
    private static final Duration RECOVERY_TIMEOUT = Duration.ofSeconds(75);
    /** Idle threads end after a minute. */
    private static final Duration RESOURCE_RELEASE_TIMEOUT = Duration.ofSeconds(150);

    private static final int HEAP_TOLERANCE_MEGABYTES = 8;
    private static final int HANDLE_TOLERANCE = 12;

    private final Violations violations = new Violations();
    private final SplittableRandom random = new SplittableRandom(1);
    private final LoadGenerator loadGenerator = new LoadGenerator(CALL_TIMEOUT, violations, random.split());
    private final Map<FaultInjection, FaultStats> statsByFault = new EnumMap<>(FaultInjection.class);

    private static final class FaultStats {
        final OutcomeCounts outcomeCounts = new OutcomeCounts();
        int injectionCount;
        double slowestRecoveryMillis;
    }

    private SoakSuite() {}

    public static void run(BenchmarkContext context) throws Exception {
        var soak = new SoakSuite();
        try (var environment = new SoakEnvironment(context, soak.violations, soak.loadGenerator)) {
            soak.runPhases(
                    environment,
                    Duration.ofSeconds(context.selectSize(15, 2)),
                    Duration.ofMinutes(context.selectSize(8, 0)));
        }
        soak.violations.assertEmpty();
    }

    private void runPhases(SoakEnvironment environment, Duration warmUpDuration, Duration faultDuration)
            throws Exception {
        loadGenerator.start();
        awaitRecovery("startup");
        Thread.sleep(warmUpDuration);
        loadGenerator.stop();
        var baselines = new ArrayList<ResourceUsage>();
        for (MonitoredServer server : environment.servers) {
            baselines.add(server.measureResourceUsage(environment.postgres));
            Assertions.assertTrue(
                    baselines.getLast().connectionCount() > 0,
                    () -> "pg_stat_activity has no connection of " + server.name);
        }

        loadGenerator.start();
        long endNanos = System.nanoTime() + faultDuration.toNanos();
        var faults = new ArrayList<>(List.of(FaultInjection.values()));
        do {
            for (FaultInjection fault : faults) {
                injectFault(fault, environment);
            }
            Collections.shuffle(faults, random);
        } while (System.nanoTime() - endNanos < 0);
        loadGenerator.stop();

        printFaults();
        checkResourceUsage(environment, baselines);
        checkRecords(environment);
    }

    private void injectFault(FaultInjection fault, SoakEnvironment environment) throws Exception {
        System.err.println("bench: " + fault.title);
        FaultStats stats = statsByFault.computeIfAbsent(fault, _ -> new FaultStats());
        stats.injectionCount++;
        loadGenerator.setOutcomeCounts(stats.outcomeCounts);
        fault.inject(environment);
        long startNanos = System.nanoTime();
        awaitRecovery(fault.title);
        stats.slowestRecoveryMillis = Math.max(stats.slowestRecoveryMillis, (System.nanoTime() - startNanos) / 1e6);
        Assertions.assertTrue(
                fault != FaultInjection.FULL_DISK || stats.outcomeCounts.outcomes.containsKey("AUDIT_UNAVAILABLE"),
                () -> "no call failed while the audit disk was full");
    }

    private void awaitRecovery(String cause) throws InterruptedException {
        List<String> unrecoveredServers = loadGenerator.awaitRecovery(RECOVERY_TIMEOUT);
        Assertions.assertTrue(
                unrecoveredServers.isEmpty(), () -> "no recovery after \"" + cause + "\": " + unrecoveredServers);
    }

    private void printFaults() {
        var table = new MarkdownTable("Soak", "Fault", "Times", "Calls", "Slowest call, ms", "Slowest recovery, ms");
        statsByFault.forEach((fault, stats) -> table.addRow(
                fault.title,
                String.valueOf(stats.injectionCount),
                stats.outcomeCounts.outcomes.entrySet().stream()
                        .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
                        .map(outcome -> MarkdownTable.formatNumber(outcome.getValue()) + " " + outcome.getKey())
                        .collect(joining(", ")),
                MarkdownTable.formatNumber(stats.outcomeCounts.slowestMillis),
                MarkdownTable.formatNumber(stats.slowestRecoveryMillis)));
        table.print();
    }

    private void checkResourceUsage(SoakEnvironment environment, List<ResourceUsage> baselines) throws Exception {
        var table = new MarkdownTable(
                "Before and after the faults",
                "Server",
                "Responses",
                "Live heap, MB",
                "Threads",
                "Open files",
                "Connections");
        long endNanos = System.nanoTime() + RESOURCE_RELEASE_TIMEOUT.toNanos();
        for (MonitoredServer server : environment.servers) {
            ResourceUsage before = baselines.get(environment.servers.indexOf(server));
            ResourceUsage after = server.measureResourceUsage(environment.postgres);
            while (!isWithinBaseline(before, after) && System.nanoTime() - endNanos < 0) {
                Thread.sleep(Duration.ofSeconds(3));
                after = server.measureResourceUsage(environment.postgres);
            }
            if (!isWithinBaseline(before, after)) {
                violations.add(
                        "resource usage stays above its baseline", server.name + ": from " + before + " to " + after);
            }
            table.addRow(
                    server.name,
                    MarkdownTable.formatNumber(server.getResponseCount()),
                    before.heapMegabytes() + " → " + after.heapMegabytes(),
                    before.threadCount() + " → " + after.threadCount(),
                    before.openFileCount() + " → " + after.openFileCount(),
                    before.connectionCount() + " → " + after.connectionCount());
        }
        table.print();
    }

    private static boolean isWithinBaseline(ResourceUsage before, ResourceUsage after) {
        return after.heapMegabytes() <= before.heapMegabytes() + HEAP_TOLERANCE_MEGABYTES
                && after.threadCount() <= before.threadCount() + HANDLE_TOLERANCE
                && after.openFileCount() <= before.openFileCount() + HANDLE_TOLERANCE
                && after.connectionCount() <= SoakEnvironment.POOL_SIZE;
    }

    private void checkRecords(SoakEnvironment environment) throws Exception {
        checkNoRows(
                environment, "a write is applied twice", "SELECT call FROM ledger GROUP BY call HAVING count(*) > 1");
        checkNoRows(environment, "a transaction is left open", """
                SELECT concat_ws(' ', application_name, state, query) FROM pg_stat_activity
                WHERE usename IN ('agent', 'writer', 'reader') AND xact_start < now() - interval '10 s'""");
        var appliedWrites = new BitSet();
        environment
                .postgres
                .queryColumn(SHOP, "SELECT call FROM ledger")
                .forEach(call -> appliedWrites.set(Integer.parseInt(call)));
        var recordedIntents = new BitSet();
        for (MonitoredServer server : environment.servers) {
            server.checkWrites(appliedWrites);
            // Kill the server, because the audit log must be complete without a clean shutdown.
            server.managedProcess.getProcess().destroyForcibly().waitFor();
            recordedIntents.or(server.checkAudit());
        }
        BitSet writesWithoutIntent = MonitoredServer.subtract(appliedWrites, recordedIntents);
        if (!writesWithoutIntent.isEmpty()) {
            violations.add("a write has no record of its intent", writesWithoutIntent.toString());
        }
    }

    private void checkNoRows(SoakEnvironment environment, String requirement, String sql) throws SQLException {
        environment.postgres.queryColumn(SHOP, sql).forEach(example -> violations.add(requirement, example));
    }
}
