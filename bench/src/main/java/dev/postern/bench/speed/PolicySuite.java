package dev.postern.bench.speed;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.POSTERN;

import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.ManagedProcess;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.harness.OrdersQuery;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;

/** Measures the overhead of policy mode: the gate alone, and a complete audited call compared with direct mode. */
public final class PolicySuite {
    private static final int TENANT = 7;
    private static final int RECORD_BYTES = 600;
    private static final double GOAL_MILLIS = 1;
    private static final double GATE_GOAL_MICROS = 50;

    private PolicySuite() {}

    public static void run(BenchmarkContext context) throws Exception {
        DatabaseTarget policyTarget = context.getPostgres()
                .createPolicyTarget(context.createDirectory())
                .withSetting("APP_TENANT", TENANT);
        timeGate(context, policyTarget);
        timeCalls(context, policyTarget);
    }

    private static void timeGate(BenchmarkContext context, DatabaseTarget policyTarget)
            throws IOException, InterruptedException {
        List<Double> stdioMicros = measureGateMicros(context, policyTarget, "-XX:TieredStopAtLevel=1");
        List<Double> serveMicros = measureGateMicros(context, policyTarget, "-XX:TieredStopAtLevel=4");
        var table =
                new MarkdownTable("The gate", "Query", "Characters", "As on stdio, µs", "As in `serve`, µs", "Goal");
        for (int i = 0; i < GateTimer.QUERIES.size(); i++) {
            GateTimer.Query query = GateTimer.QUERIES.get(i);
            table.addRow(
                    query.title(),
                    String.valueOf(query.sql().length()),
                    MarkdownTable.formatNumber(stdioMicros.get(i)),
                    MarkdownTable.formatNumber(serveMicros.get(i)),
                    "50: "
                            + MarkdownTable.formatVerdict(
                                    Math.max(stdioMicros.get(i), serveMicros.get(i)) <= GATE_GOAL_MICROS));
        }
        table.print();
    }

    private static List<Double> measureGateMicros(
            BenchmarkContext context, DatabaseTarget policyTarget, String compilerOption)
            throws IOException, InterruptedException {
        List<String> command = List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-XX:+UseSerialGC",
                compilerOption,
                "-cp",
                System.getProperty("java.class.path"),
                GateTimer.class.getName(),
                String.valueOf(context.selectSize(30_000, 1000)));
        try (var timer = new ManagedProcess(command, policyTarget.toEnvironment())) {
            return timer.awaitOutput().lines().map(Double::valueOf).toList();
        }
    }

    private static void timeCalls(BenchmarkContext context, DatabaseTarget policyTarget) throws IOException {
        var table = new MarkdownTable(
                "Policy mode with audit against direct mode, stdio, ms",
                "Workload",
                "Direct, median",
                "Policy, median",
                "Direct, p95",
                "Policy, p95",
                "Disk sync, p95",
                "Goal: 1 ms and a sync");
        try (var directTimer =
                        new ReadLatencyTimer(POSTERN, context.getPostgres().createDirectTarget(SHOP));
                var policyTimer = new ReadLatencyTimer(POSTERN, policyTarget);
                var file = new RandomAccessFile(
                        context.createDirectory().resolve("sync").toFile(), "rw")) {
            for (int rowCount : List.of(1, 200)) {
                timeReads(directTimer, context.selectSize(2000, 20), rowCount);
                timeReads(policyTimer, context.selectSize(2000, 20), rowCount);
                var directSamples = new Samples();
                var policySamples = new Samples();
                var syncSamples = new Samples();
                int batchSize = context.selectSize(200, 20);
                for (int round = 0; round < context.selectSize(10, 2); round++) {
                    directSamples.addAll(timeReads(directTimer, batchSize, rowCount));
                    policySamples.addAll(timeReads(policyTimer, batchSize, rowCount));
                    syncSamples.addAll(timeSyncs(file, batchSize));
                }
                double overheadMillis = policySamples.computePercentile(95) - directSamples.computePercentile(95);
                table.addRow(
                        rowCount == 1 ? "Point read" : rowCount + "-row read",
                        MarkdownTable.formatNumber(directSamples.computeMedian()),
                        MarkdownTable.formatNumber(policySamples.computeMedian()),
                        MarkdownTable.formatNumber(directSamples.computePercentile(95)),
                        MarkdownTable.formatNumber(policySamples.computePercentile(95)),
                        MarkdownTable.formatNumber(syncSamples.computePercentile(95)),
                        MarkdownTable.formatVerdict(overheadMillis <= GOAL_MILLIS + syncSamples.computePercentile(95))
                                + " at " + MarkdownTable.formatNumber(overheadMillis));
            }
        }
        table.print();
    }

    private static Samples timeReads(ReadLatencyTimer timer, int iterationCount, int rowCount) throws IOException {
        return timer.timeReads(iterationCount, () -> OrdersQuery.createForTenant(TENANT, timer.random, rowCount));
    }

    /** Appends as the audit log does, on the same disk. */
    private static Samples timeSyncs(RandomAccessFile file, int iterationCount) throws IOException {
        var millis = new Samples();
        for (int i = 0; i < iterationCount; i++) {
            long startNanos = System.nanoTime();
            file.write(new byte[RECORD_BYTES]);
            file.getFD().sync();
            millis.add((System.nanoTime() - startNanos) / 1e6);
        }
        return millis;
    }
}
