package dev.postern.bench.speed;

import static dev.postern.bench.harness.ServerUnderTest.DBHUB;
import static dev.postern.bench.harness.ServerUnderTest.NPM;
import static dev.postern.bench.harness.ServerUnderTest.POSTERN;
import static dev.postern.bench.harness.ServerUnderTest.TOOLBOX;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.BenchmarkDatabase;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.TimedResponse;
import dev.postern.bench.speed.Comparison.Row;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;

/** Measures the calls and bytes that an agent needs to explore an unknown schema. */
public final class TasksSuite {
    private static final int TABLE_COUNT = 500;
    private static final double GOAL_RATIO = 3;

    private final BenchmarkContext context;
    private final Comparison comparison = new Comparison("Scripted tasks", NPM, DBHUB, TOOLBOX);

    private interface Script {
        void run(ScriptedAgent agent) throws IOException;
    }

    private TasksSuite(BenchmarkContext context) {
        this.context = context;
    }

    public static void run(BenchmarkContext context) throws Exception {
        new TasksSuite(context).measure();
    }

    private void measure() throws Exception {
        BenchmarkDatabase postgres = context.getPostgres();
        DatabaseTarget generatedTarget = SchemaFixtures.generateDatabase(postgres, TABLE_COUNT);
        Row toolListRow = comparison.addRow("`tools/list`, bytes");
        comparison.runRounds(1, server -> {
            try (StdioClient client = server.startStdio(generatedTarget)) {
                String tools = client.call(JsonRpcRequest.LIST_TOOLS)
                        .getMessage()
                        .required("result")
                        .toString();
                toolListRow.getSamples(server).add(tools.getBytes(UTF_8).length);
            }
        });
        String table = SchemaFixtures.getTargetTableName(TABLE_COUNT);
        measureTask("Find a column among 500 tables", GOAL_RATIO, generatedTarget, agent -> agent.findColumn(table));
        measureTask("The same by SQL on the catalog", 0, generatedTarget, agent -> agent.findColumnBySql(table));
        Optional<DatabaseTarget> pagila = SchemaFixtures.loadPagila(postgres);
        if (pagila.isPresent()) {
            measurePagilaTasks(pagila.get());
        } else {
            System.out.println("The tasks on Pagila are skipped: ../shared/data/pagila is absent.\n");
        }
        comparison.print();

        var goalTable = new MarkdownTable("Schema tools and formats", "Workload", "Postern", "Goal");
        measureLargeSchema(context.selectSize(10_000, 1000), goalTable);
        if (pagila.isPresent()) {
            compareFormats(pagila.get(), goalTable);
        }
        goalTable.print();
    }

    private void measurePagilaTasks(DatabaseTarget pagila) throws Exception {
        String filmCount = context.getPostgres().queryValue(pagila.database(), ScriptedAgent.FILM_COUNT_SQL);
        String email =
                context.getPostgres().queryValue(pagila.database(), "SELECT email FROM customer WHERE customer_id = 1");
        measureTask("Join customer to film", GOAL_RATIO, pagila, agent -> agent.joinCustomerToFilm(filmCount));
        measureTask("The same by SQL on the catalog", 0, pagila, agent -> agent.joinCustomerToFilmBySql(filmCount));
        measureTask(
                "Recover from `emial`",
                GOAL_RATIO,
                pagila,
                agent -> agent.recoverFromWrongColumn("emial", "email", email));
        measureTask(
                "Recover from `email_address`",
                GOAL_RATIO,
                pagila,
                agent -> agent.recoverFromWrongColumn("email_address", "email", email));
    }

    private void measureTask(String title, double goal, DatabaseTarget target, Script script) throws Exception {
        Row callsRow = comparison.addRow(title + ", calls").setGoal(goal);
        Row bytesRow = comparison.addRow(title + ", bytes").setGoal(goal);
        comparison.runRounds(1, server -> {
            try (StdioClient client = server.startStdio(target)) {
                var agent = new ScriptedAgent(server, client);
                script.run(agent);
                callsRow.getSamples(server).add(agent.callCount);
                bytesRow.getSamples(server).add((double) agent.byteCount);
            }
        });
    }

    private void measureLargeSchema(int tableCount, MarkdownTable goalTable) throws Exception {
        DatabaseTarget target = SchemaFixtures.generateDatabase(context.getPostgres(), tableCount);
        JsonRpcRequest probe = JsonRpcRequest.createQueryCall("SELECT count(*) FROM " + SchemaFixtures.getTableName(0));
        var loadMillis = new Samples();
        var concurrentQueryMillis = new Samples();
        var searchMillis = new Samples();
        var joinMillis = new Samples();
        var random = new SplittableRandom(1);
        for (int round = 0; round < context.selectSize(3, 1); round++) {
            try (StdioClient client = POSTERN.startStdio(target)) {
                client.call(probe).parseResult();
                List<TimedResponse> firstResponses =
                        client.callConcurrently(List.of(createSearchRequest(SchemaFixtures.TARGET_COLUMN), probe));
                loadMillis.add(
                        verifyAndGetLatency(firstResponses.getFirst(), SchemaFixtures.getTargetTableName(tableCount)));
                concurrentQueryMillis.add(verifyAndGetLatency(firstResponses.getLast(), "\"count\":\"0\""));
                for (int i = 0; i < context.selectSize(50, 5); i++) {
                    String table = SchemaFixtures.getTableName(random.nextInt(TABLE_COUNT));
                    String otherTable = SchemaFixtures.getTableName(random.nextInt(TABLE_COUNT, tableCount));
                    searchMillis.add(
                            verifyAndGetLatency(client.call(createSearchRequest(table.replace('_', ' '))), table));
                    JsonRpcRequest joinRequest =
                            JsonRpcRequest.createToolCall("find_joins", Map.of("tables", List.of(table, otherTable)));
                    joinMillis.add(verifyAndGetLatency(client.call(joinRequest), "JOIN " + otherTable + " ON"));
                }
            }
        }
        String titlePrefix = MarkdownTable.formatNumber(tableCount) + " tables: ";
        addMaxGoalRow(
                goalTable,
                titlePrefix + "first search, which loads the snapshot, ms",
                loadMillis.computeMedian(),
                2000);
        goalTable.addRow(
                titlePrefix + "`query` during that load, ms",
                MarkdownTable.formatNumber(concurrentQueryMillis.computeMedian()),
                "");
        addMaxGoalRow(goalTable, titlePrefix + "`search_schema`, p95 ms", searchMillis.computePercentile(95), 50);
        addMaxGoalRow(goalTable, titlePrefix + "`find_joins`, p95 ms", joinMillis.computePercentile(95), 50);
        addMaxGoalRow(
                goalTable,
                titlePrefix + "the slowest of either, ms",
                Math.max(searchMillis.computePercentile(100), joinMillis.computePercentile(100)),
                50);
    }

    static JsonRpcRequest createSearchRequest(String searchText) {
        return JsonRpcRequest.createToolCall("search_schema", Map.of("query", searchText));
    }

    /** Requires a successful response that contains {@code expectedText}, and returns its latency in milliseconds. */
    static double verifyAndGetLatency(TimedResponse response, String expectedText) {
        Assertions.assertTrue(
                !response.isError() && response.getText().contains(expectedText),
                () -> expectedText + " is not in " + response);
        return response.getLatencyMillis();
    }

    private static void addMaxGoalRow(MarkdownTable goalTable, String title, double value, double goal) {
        goalTable.addRow(
                title,
                MarkdownTable.formatNumber(value),
                MarkdownTable.formatNumber(goal) + ": " + MarkdownTable.formatVerdict(value <= goal));
    }

    private static void compareFormats(DatabaseTarget pagila, MarkdownTable goalTable) throws IOException {
        try (StdioClient client = POSTERN.startStdio(pagila)) {
            int objectRowCount = countReturnedRentals(client, "objects");
            int compactRowCount = countReturnedRentals(client, "compact");
            double ratio = (double) compactRowCount / objectRowCount;
            goalTable.addRow(
                    "Rows of Pagila's `rental` in one response, `compact` against `objects`",
                    compactRowCount + " against " + objectRowCount + ": " + MarkdownTable.formatNumber(ratio) + "×",
                    "1.7×: " + MarkdownTable.formatVerdict(ratio >= 1.7));
        }
    }

    private static int countReturnedRentals(StdioClient client, String format) throws IOException {
        JsonRpcRequest request =
                JsonRpcRequest.createToolCall("query", Map.of("sql", "SELECT * FROM rental", "format", format));
        return client.call(request).parseResult().required("rows").size();
    }
}
