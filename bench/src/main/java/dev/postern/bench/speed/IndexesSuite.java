package dev.postern.bench.speed;

import static dev.postern.bench.harness.ServerUnderTest.POSTERN;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.BenchmarkDatabase;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.TimedResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** A slow workload before and after the indexes that {@code advise_indexes} proposes for it are built. */
public final class IndexesSuite {
    private static final String DATABASE = "unindexed";
    private static final double GOAL_SPEEDUP = 5;

    private record WorkloadResult(double millis, List<String> results) {}

    private IndexesSuite() {}

    public static void run(BenchmarkContext context) throws Exception {
        BenchmarkDatabase postgres = context.getPostgres();
        String orderCount = String.valueOf(context.selectSize(500_000, 50_000));
        postgres.createDatabase(
                DATABASE, BenchmarkDatabase.readResource("unindexed.sql").replace(":orders", orderCount));
        List<String> queries =
                BenchmarkDatabase.readResource("slow-queries.sql").lines().toList();
        try (StdioClient client = POSTERN.startStdio(postgres.createDirectTarget(DATABASE))) {
            WorkloadResult before = runWorkload(client, queries);
            TimedResponse advice =
                    client.call(JsonRpcRequest.createToolCall("advise_indexes", Map.of("queries", queries)));
            JsonNode indexes = advice.parseResult().required("indexes");
            for (JsonNode index : indexes) {
                postgres.runScript(DATABASE, index.required("sql").asString());
            }
            postgres.vacuumAndCheckpoint(DATABASE);
            WorkloadResult after = runWorkload(client, queries);
            Assertions.assertTrue(before.results().equals(after.results()), () -> "the indexes changed a query result");
            double speedup = before.millis() / after.millis();
            new MarkdownTable("Advised indexes", "Workload", "Advice", "Before, ms", "After, ms", "Gain", "Goal")
                    .addRow(
                            queries.size() + " slow queries",
                            indexes.size()
                                    + (advice.parseResult().path("costed").asBoolean() ? " costed" : " heuristic")
                                    + " indexes in " + MarkdownTable.formatNumber(advice.getLatencyMillis()) + " ms",
                            MarkdownTable.formatNumber(before.millis()),
                            MarkdownTable.formatNumber(after.millis()),
                            MarkdownTable.formatNumber(speedup) + "×",
                            "5×: " + MarkdownTable.formatVerdict(speedup >= GOAL_SPEEDUP))
                    .print();
        }
    }

    private static WorkloadResult runWorkload(StdioClient client, List<String> queries) throws IOException {
        double totalMillis = 0;
        var results = new ArrayList<String>();
        for (String sql : queries) {
            var millis = new Samples();
            for (int i = 0; i < 5; i++) {
                TimedResponse response = client.call(JsonRpcRequest.createQueryCall(sql));
                results.add(response.parseResult().toString());
                millis.add(response.getLatencyMillis());
            }
            totalMillis += millis.computeMedian();
        }
        return new WorkloadResult(totalMillis, results);
    }
}
