package dev.postern.bench.speed;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.DBHUB;
import static dev.postern.bench.harness.ServerUnderTest.NPM;
import static dev.postern.bench.harness.ServerUnderTest.TOOLBOX;

import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.RemoteBastion;
import dev.postern.bench.speed.Comparison.Row;
import dev.postern.testkit.TcpProxy;
import java.time.Duration;

/** Measures reads with a 20 ms round-trip time, directly or through an SSH bastion. */
public final class NetworkLatencySuite {
    private static final Duration ROUND_TRIP_TIME = Duration.ofMillis(20);
    private static final Duration AGENT_PAUSE = Duration.ofSeconds(1);
    private static final int CONCURRENT_READS = 8;

    private NetworkLatencySuite() {}

    public static void runDirect(BenchmarkContext context) throws Exception {
        try (var proxy = new TcpProxy(context.getPostgres().getPort(), ROUND_TRIP_TIME)) {
            var comparison = new Comparison("stdio, database 20 ms away", NPM, DBHUB, TOOLBOX);
            measure(
                    context,
                    comparison,
                    context.getPostgres().createDirectTarget(SHOP).withProxy(proxy),
                    1.8,
                    2);
        }
    }

    public static void runThroughBastion(BenchmarkContext context) throws Exception {
        try (var bastion = new RemoteBastion(context.getPostgres().getPort(), ROUND_TRIP_TIME)) {
            var comparison = new Comparison("SSH tunnel, bastion 20 ms away", NPM);
            measure(
                    context,
                    comparison,
                    context.getPostgres().createDirectTarget(SHOP).withSettings(bastion.getSettings()),
                    1.7,
                    1.7);
        }
    }

    private static void measure(
            BenchmarkContext context,
            Comparison comparison,
            DatabaseTarget target,
            double singleReadGoal,
            double concurrentReadGoal)
            throws Exception {
        Row startupRow = comparison.addRow("Start to first response, ms");
        Row singleReadRow =
                comparison.addRow("One read after a second's pause, ms").setGoal(singleReadGoal);
        Row repeatedReadRow = comparison.addRow("The same SQL text again, ms");
        Row pageReadRow = comparison.addRow("200-row read, ms");
        Row firstConcurrentRow = comparison.addRow("8 concurrent reads, the first time, ms");
        Row concurrentRow = comparison.addRow("8 concurrent reads, ms").setGoal(concurrentReadGoal);
        comparison.runRounds(context.selectSize(3, 1), server -> {
            long launchNanos = System.nanoTime();
            try (var timer = new ReadLatencyTimer(server, target)) {
                timer.timeReads(1, 1);
                startupRow.getSamples(server).add((System.nanoTime() - launchNanos) / 1e6);
                timer.timeReads(context.selectSize(20, 2), 1);
                for (int i = 0; i < context.selectSize(5, 1); i++) {
                    Thread.sleep(AGENT_PAUSE);
                    singleReadRow.getSamples(server).addAll(timer.timeReads(1, 1));
                }
                repeatedReadRow.getSamples(server).addAll(timer.timeReads(5, () -> OrdersQuery.of(1, 1)));
                pageReadRow.getSamples(server).addAll(timer.timeReads(context.selectSize(10, 2), 200));
                firstConcurrentRow.getSamples(server).add(timer.timeConcurrentReads(CONCURRENT_READS));
                for (int i = 0; i < context.selectSize(15, 3); i++) {
                    concurrentRow.getSamples(server).add(timer.timeConcurrentReads(CONCURRENT_READS));
                }
            }
        });
        comparison.print();
    }
}
