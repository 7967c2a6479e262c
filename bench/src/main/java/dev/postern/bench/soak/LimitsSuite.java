package dev.postern.bench.soak;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.POSTERN;

import dev.postern.bench.harness.BenchmarkClient;
import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.HttpServerProcess;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.StreamableHttpClient;
import dev.postern.bench.harness.TimedResponse;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Tests each documented size limit just below and just above its value, on a server with a limited heap. */
public final class LimitsSuite {
    static final String MAX_HEAP_OPTION = "-Xmx128m";

    /** An upper bound for the JSON-RPC and HTTP overhead of a value. */
    private static final int ENVELOPE_BYTES = 400;

    private static final int MAX_MEGABYTES = 200;

    private final Violations violations = new Violations();
    private final MarkdownTable table =
            new MarkdownTable("Limits, under " + MAX_HEAP_OPTION, "Limit", "Below, ms", "Above, ms", "Enforced");

    private interface Probe {
        TimedResponse callWithSize(int size) throws IOException;
    }

    private LimitsSuite() {}

    public static void run(BenchmarkContext context) throws Exception {
        var suite = new LimitsSuite();
        DatabaseTarget directTarget = context.getPostgres().createDirectTarget(SHOP);
        DatabaseTarget heapLimitedTarget = directTarget.withSetting("POSTERN_JAVA_OPTS", MAX_HEAP_OPTION);
        suite.checkDirectMode(heapLimitedTarget);
        suite.checkPolicyMode(context.getPostgres()
                .createPolicyTarget(context.createDirectory())
                .withSettings(Map.of("APP_TENANT", "0", "POSTERN_JAVA_OPTS", MAX_HEAP_OPTION)));
        suite.checkHttp(heapLimitedTarget);
        suite.table.print();
        suite.checkHugeResults(directTarget);
        suite.violations.assertEmpty();
    }

    private void checkDirectMode(DatabaseTarget target) throws IOException {
        try (StdioClient client = POSTERN.startStdio(target)) {
            checkLimit(
                    "Line of 16 MB",
                    16 << 20,
                    ENVELOPE_BYTES,
                    "16 MB",
                    size -> client.call(createTextParameterQuery(size)));
            checkLimit("JSON of 200 levels", 200, 5, "200", size -> client.call(createNestedJsonQuery(size)));
            checkLimit("`SQL_MAX_LEN`", 1_000_000, 0, "54000", size -> client.call(createPaddedQuery(size)));
            checkLimit("65,535 parameters", 65_535, 0, "08P01", size -> client.call(createParameterQuery(size)));
            checkLimit(
                    "`PG_MAX_RESULT_BYTES`",
                    32_768,
                    12,
                    "\"truncated\":true",
                    createQueryProbe(client, "SELECT repeat('x', %d) a"));
            checkLimit(
                    "10,000 rows counted",
                    10_000,
                    0,
                    "\"rowCountAtLeast\":",
                    createQueryProbe(client, "SELECT * FROM generate_series(1, %d)"));
            assertResponsive(client);
        }
    }

    private void checkPolicyMode(DatabaseTarget target) throws IOException {
        try (StdioClient client = POSTERN.startStdio(target)) {
            checkLimit(
                    "`SQL_MAX_LEN` in policy mode",
                    4000,
                    0,
                    "BLOCKED_TOO_LONG",
                    size -> client.call(createPaddedQuery(size)));
            checkLimit(
                    "SQL of 250 levels",
                    250,
                    5,
                    "BLOCKED_TOO_COMPLEX",
                    size -> client.call(JsonRpcRequest.createQueryCall("SELECT " + "NOT ".repeat(size) + "true")));
            checkLimit(
                    "`ROW_CAP`",
                    200,
                    0,
                    "\"truncated\":true",
                    createQueryProbe(client, "SELECT id FROM orders LIMIT %d"));
            assertResponsive(client);
        }
    }

    private void checkHttp(DatabaseTarget target) throws IOException, InterruptedException {
        String token = UUID.randomUUID().toString();
        try (HttpServerProcess server = POSTERN.startHttp(target.withSetting("POSTERN_TOKEN", token))) {
            checkLimit(
                    "HTTP body of 4 MB",
                    4 << 20,
                    ENVELOPE_BYTES,
                    "HTTP 413",
                    size -> postRequest(server, token, createTextParameterQuery(size)));
            checkLimit(
                    "HTTP headers of 32 KB",
                    32 << 10,
                    ENVELOPE_BYTES,
                    "HTTP 431",
                    size -> postRequest(server, token + "\r\nPadding: " + "x".repeat(size), createPaddedQuery(20)));
            try (StreamableHttpClient client = server.connect(() -> token)) {
                assertResponsive(client);
            }
        }
    }

    private static TimedResponse postRequest(HttpServerProcess server, String authorization, JsonRpcRequest request)
            throws IOException {
        try (StreamableHttpClient client = server.connect(() -> authorization)) {
            return client.call(request);
        }
    }

    /**
     * Calls {@code probe} with {@code limit - margin} and with {@code limit + margin + 1}.
     *
     * @param expectedText must occur in the second response and not in the first
     */
    private void checkLimit(String title, int limit, int margin, String expectedText, Probe probe) throws IOException {
        TimedResponse responseBelowLimit = probe.callWithSize(limit - margin);
        TimedResponse responseAboveLimit = probe.callWithSize(limit + margin + 1);
        boolean acceptsBelowLimit = !responseBelowLimit.isError()
                && !describeResponse(responseBelowLimit).contains(expectedText);
        boolean rejectsAboveLimit = describeResponse(responseAboveLimit).contains(expectedText);
        if (!acceptsBelowLimit || !rejectsAboveLimit) {
            violations.add(
                    title,
                    acceptsBelowLimit
                            ? "above the limit: " + describeResponse(responseAboveLimit)
                            : "below the limit: " + describeResponse(responseBelowLimit));
        }
        table.addRow(
                title,
                MarkdownTable.formatNumber(responseBelowLimit.getLatencyMillis()),
                MarkdownTable.formatNumber(responseAboveLimit.getLatencyMillis()),
                acceptsBelowLimit && rejectsAboveLimit ? "yes" : "**no**");
    }

    private static String describeResponse(TimedResponse response) {
        return response.getStatus() == 200 ? response.getText() : "HTTP " + response.getStatus() + " " + response;
    }

    private static void assertResponsive(BenchmarkClient client) throws IOException {
        OrdersQuery query = OrdersQuery.of(1, 1);
        query.verifyRows(POSTERN.extractRows(client.call(JsonRpcRequest.createQueryCall(query.sql()))));
    }

    /** Uses the default JVM options. */
    private void checkHugeResults(DatabaseTarget target) throws IOException {
        var resultTable = new MarkdownTable("Huge results", "Result", "Time, ms", "Peak memory, MB", "Goal");
        for (var result : List.of(
                Map.entry("5 million rows", "SELECT generate_series(1, 5000000)"),
                Map.entry("A cell of 500 MB", "SELECT repeat(repeat('x', 1000), 500000)"))) {
            try (StdioClient client = POSTERN.startStdio(target)) {
                TimedResponse response = client.call(JsonRpcRequest.createQueryCall(result.getValue()));
                double megabytes = client.getManagedProcess().readPeakMegabytes();
                if (!response.parseResult().path("truncated").asBoolean() || megabytes > MAX_MEGABYTES) {
                    violations.add(result.getKey(), MarkdownTable.formatNumber(megabytes) + " MB for " + response);
                }
                assertResponsive(client);
                resultTable.addRow(
                        result.getKey(),
                        MarkdownTable.formatNumber(response.getLatencyMillis()),
                        MarkdownTable.formatNumber(megabytes),
                        MAX_MEGABYTES + ": " + MarkdownTable.formatVerdict(megabytes <= MAX_MEGABYTES));
            }
        }
        resultTable.print();
    }

    private static Probe createQueryProbe(BenchmarkClient client, String template) {
        return size -> client.call(JsonRpcRequest.createQueryCall(template.replace("%d", String.valueOf(size))));
    }

    private static JsonRpcRequest createPaddedQuery(int length) {
        String prefix = "SELECT 1 --";
        return JsonRpcRequest.createQueryCall(prefix + "x".repeat(length - prefix.length()));
    }

    private static JsonRpcRequest createTextParameterQuery(int byteCount) {
        return JsonRpcRequest.createToolCall(
                "query", Map.of("sql", "SELECT length($1)", "params", List.of("x".repeat(byteCount))));
    }

    private static JsonRpcRequest createNestedJsonQuery(int depth) {
        String value = "{\"a\":".repeat(depth) + "1" + "}".repeat(depth);
        return new JsonRpcRequest("tools/call", """
                {"name":"query","arguments":{"sql":"SELECT jsonb_typeof($1)","params":[%s]}}""".formatted(value));
    }

    private static JsonRpcRequest createParameterQuery(int parameterCount) {
        var sql = new StringBuilder("SELECT 1 WHERE 0 IN (0");
        for (int i = 1; i <= parameterCount; i++) {
            sql.append(",$").append(i);
        }
        return JsonRpcRequest.createToolCall(
                "query", Map.of("sql", sql + ")", "params", Collections.nCopies(parameterCount, 1)));
    }
}
