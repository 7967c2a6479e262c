package dev.postern.bench.speed;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.DBHUB;
import static dev.postern.bench.harness.ServerUnderTest.NPM;
import static dev.postern.bench.harness.ServerUnderTest.POSTERN;
import static dev.postern.bench.harness.ServerUnderTest.TOOLBOX;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.ServerUnderTest;
import dev.postern.bench.harness.TimedResponse;
import dev.postern.bench.speed.Comparison.Row;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import tools.jackson.databind.JsonNode;

/** Direct mode on stdio, with the database on the same machine. */
public final class StdioSuite {
    private static final String AGGREGATE_SQL =
            "SELECT kind, count(*) AS events, sum(amount) AS amount FROM events GROUP BY kind ORDER BY kind";
    /** Approximately the number of rows that fit in the default {@code PG_MAX_RESULT_BYTES}. */
    private static final int DBHUB_ROW_LIMIT = 250;
    /** Lets PostgreSQL stop the previous statement, which Postern cancels after it sends the response. */
    private static final Duration PAUSE = Duration.ofMillis(200);

    private final BenchmarkContext context;
    private final DatabaseTarget shopTarget;
    private final Comparison comparison = new Comparison("stdio", NPM, DBHUB, TOOLBOX);
    private final Row startupRow =
            comparison.addRow("Start to first response, ms").setGoal(1.5, NPM);
    private final Row firstReadsRow =
            comparison.addRow("First 100 point reads, mean ms").setGoal(1.5, NPM);
    private final Row pointReadRow = comparison.addRow("Warm point read, ms").setGoal(1);
    private final Row pageReadRow = comparison.addRow("200-row read, ms").setGoal(2);
    private final Row aggregateRow =
            comparison.addRow("Aggregate over 2 million rows, ms").setGoal(0.95);
    private final Row unlimitedReadRow =
            comparison.addRow("300,000 rows, no LIMIT, ms").setGoal(50, NPM);
    private final Row unlimitedAfterPauseRow =
            comparison.addRow("The same after a pause, ms").setGoal(50, NPM);
    private final Row cappedReadRow = comparison.addRow("The same with no pause, DBHub with its opt-in row cap, ms");
    private final Row memoryRow =
            comparison.addRow("Peak memory after 200 reads, MB").setGoal(1, NPM);
    private final Row unlimitedMemoryRow =
            comparison.addRow("Peak memory after 300,000 rows, MB").setGoal(2, NPM);

    private StdioSuite(BenchmarkContext context) {
        this.context = context;
        this.shopTarget = context.getPostgres().createDirectTarget(SHOP);
    }

    public static void run(BenchmarkContext context) throws Exception {
        new StdioSuite(context).measure();
    }

    private void measure() throws Exception {
        context.getPostgres().runScript(SHOP, """
                CREATE TABLE events AS SELECT id, id % 10 AS kind, id % 1000 AS amount FROM generate_series(1, 2000000) id""");
        context.getPostgres().vacuumAndCheckpoint(SHOP);
        List<String> expectedTotals = context.getPostgres()
                .queryColumn(SHOP, "SELECT concat_ws(' ', kind, events, amount) FROM (" + AGGREGATE_SQL + ") t");
        // Not measured: loads each program into the page cache and warms up the benchmark's JVM.
        comparison.runRounds(1, server -> {
            try (var timer = new ReadLatencyTimer(server, shopTarget)) {
                timer.timeReads(context.selectSize(2000, 10), 1);
            }
        });
        comparison.runRounds(context.selectSize(9, 1), this::measureCold);
        comparison.runRounds(context.selectSize(3, 1), server -> measureWarm(server, expectedTotals));
        comparison.runRounds(context.selectSize(3, 1), this::measureWithoutLimit);
        comparison.print();
    }

    private void measureCold(ServerUnderTest server) throws IOException {
        long launchNanos = System.nanoTime();
        try (var timer = new ReadLatencyTimer(server, shopTarget)) {
            double handshakeMillis = (System.nanoTime() - launchNanos) / 1e6;
            startupRow
                    .getSamples(server)
                    .add(handshakeMillis + timer.timeReads(1, 1).computeMedian());
            firstReadsRow.getSamples(server).add(timer.timeReads(100, 1).computeMean());
            timer.timeReads(99, 1);
            memoryRow.getSamples(server).add(timer.client.getManagedProcess().readPeakMegabytes());
        }
    }

    private void measureWarm(ServerUnderTest server, List<String> expectedTotals) throws IOException {
        try (var timer = new ReadLatencyTimer(server, shopTarget)) {
            timer.timeReads(context.selectSize(5000, 50), 1);
            pointReadRow.getSamples(server).addAll(timer.timeReads(context.selectSize(2000, 50), 1));
            timer.timeReads(context.selectSize(500, 5), 200);
            pageReadRow.getSamples(server).addAll(timer.timeReads(context.selectSize(500, 10), 200));
            for (int i = 0; i < context.selectSize(7, 1); i++) {
                TimedResponse response = timer.client.call(server.createQueryRequest(AGGREGATE_SQL));
                List<String> actualTotals = server.extractRows(response).stream()
                        .map(row -> row.path("kind").asString() + " "
                                + row.path("events").asString() + " "
                                + row.path("amount").asString())
                        .toList();
                Assertions.assertTrue(actualTotals.equals(expectedTotals), () -> "unexpected totals: " + response);
                aggregateRow.getSamples(server).add(response.getLatencyMillis());
            }
        }
    }

    private void measureWithoutLimit(ServerUnderTest server) throws IOException {
        try (var timer = new ReadLatencyTimer(server, shopTarget)) {
            Samples millis = timeUnlimitedReads(server, timer, Duration.ZERO);
            unlimitedReadRow.getSamples(server).addAll(millis);
            unlimitedMemoryRow
                    .getSamples(server)
                    .add(timer.client.getManagedProcess().readPeakMegabytes());
            unlimitedAfterPauseRow.getSamples(server).addAll(timeUnlimitedReads(server, timer, PAUSE));
            if (server == POSTERN) {
                cappedReadRow.getSamples(server).addAll(millis);
            }
        }
        if (server == DBHUB) {
            try (var timer = new ReadLatencyTimer(
                    server, shopTarget.withSetting(ServerUnderTest.DBHUB_MAX_ROWS, DBHUB_ROW_LIMIT))) {
                cappedReadRow.getSamples(server).addAll(timeUnlimitedReads(server, timer, Duration.ZERO));
            }
        }
    }

    /** A result must contain all rows, in any order, or be non-empty and marked as truncated. */
    private Samples timeUnlimitedReads(ServerUnderTest server, ReadLatencyTimer timer, Duration pause)
            throws IOException {
        timer.timeReads(context.selectSize(20, 1), 200);
        var millis = new Samples();
        for (int i = 0; i < context.selectSize(3, 1); i++) {
            LockSupport.parkNanos(pause.toNanos());
            TimedResponse response = timer.client.call(server.createQueryRequest(OrdersQuery.SELECT));
            List<JsonNode> rows = server.extractRows(response);
            boolean isCompleteOrMarkedTruncated = rows.size() == OrdersQuery.ORDER_COUNT
                    || (!rows.isEmpty()
                            && response.parseResult().findPath("truncated").asBoolean(false));
            Assertions.assertTrue(
                    isCompleteOrMarkedTruncated
                            && rows.stream()
                                    .allMatch(row -> OrdersQuery.matchesOrder(
                                            row, row.path("id").asInt())),
                    () -> "unexpected rows: " + response);
            millis.add(response.getLatencyMillis());
        }
        return millis;
    }
}
