package dev.postern.bench.speed;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.POSTERN;
import static java.util.stream.Collectors.joining;

import dev.postern.audit.AuditLog;
import dev.postern.audit.AuditRecord;
import dev.postern.audit.Verdict;
import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.HttpServerProcess;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.ManagedProcess;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.StreamableHttpClient;
import dev.postern.bench.harness.TenantTokenIssuer;
import dev.postern.bench.harness.TimedResponse;
import dev.postern.config.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/** Measures each job at a base size and at ten times that size, each in a new process. */
public final class ScalabilitySuite {
    private static final int SCALE_FACTOR = 10;
    /** Exceeds {@link #SCALE_FACTOR} to allow for O(n log n) work and measurement noise. */
    private static final double MAX_GROWTH = 12;

    private static final int AUDIT_WRITERS = 500;

    private record Cost(double millis, double megabytes) {}

    private interface Job {
        Cost measure(int size) throws Exception;
    }

    private final BenchmarkContext context;
    private final MarkdownTable table =
            new MarkdownTable("Ten times the size", "Job", "Size", "Time, ms", "Peak memory, MB", "Goal");
    private final Map<Integer, Map<String, String>> auditLogs = new HashMap<>();

    private ScalabilitySuite(BenchmarkContext context) {
        this.context = context;
    }

    public static void run(BenchmarkContext context) throws Exception {
        new ScalabilitySuite(context).measure();
    }

    private void measure() throws Exception {
        DatabaseTarget directTarget = context.getPostgres().createDirectTarget(SHOP);
        DatabaseTarget policyTarget = context.getPostgres()
                .createPolicyTarget(context.createDirectory())
                .withSettings(Map.of("APP_TENANT", "0", "SQL_MAX_LEN", "100000"));
        compareSizes(
                "SQL in direct mode, values in a list",
                10_000,
                size -> measureQuery(directTarget, buildInListQuery(size), "\"count\":\"1\""));
        compareSizes(
                "SQL in policy mode, subqueries",
                20,
                size -> measureQuery(policyTarget, buildSubqueryQuery(size), "\"count\":\"1\""));
        compareSizes(
                "Result, rows",
                5000,
                size -> measureQuery(
                        directTarget.withSetting("PG_MAX_RESULT_BYTES", 16 << 20),
                        OrdersQuery.of(0, size).sql(),
                        "\"returnedRows\":" + size));
        compareSizes("First search, tables", context.selectSize(1000, 100), this::measureFirstSearch);
        compareSizes(
                "One call from each tenant, tenants",
                context.selectSize(OrdersQuery.TENANT_COUNT, 20),
                this::measureCallPerTenant);
        int recordCount = context.selectSize(100_000, 2000);
        compareSizes("`audit verify`, records", recordCount, size -> measureAuditCommand(size, "" + size, "verify"));
        compareSizes(
                "`audit search`, records",
                recordCount,
                size -> measureAuditCommand(size, "id = 0", "search", "--caller", "first"));
        compareSizes("`audit report`, records", recordCount, size -> measureAuditCommand(size, "" + size, "report"));
        table.print();
    }

    private void compareSizes(String title, int size, Job job) throws Exception {
        Cost baseline = job.measure(size);
        Cost scaled = job.measure(size * SCALE_FACTOR);
        double growth = Math.max(scaled.millis() / baseline.millis(), scaled.megabytes() / baseline.megabytes());
        table.addRow(
                title,
                formatChange(size, size * SCALE_FACTOR),
                formatChange(baseline.millis(), scaled.millis()),
                formatChange(baseline.megabytes(), scaled.megabytes()),
                "at most " + MarkdownTable.formatNumber(MAX_GROWTH) + "×: "
                        + MarkdownTable.formatVerdict(growth <= MAX_GROWTH));
    }

    private static String formatChange(double baseline, double scaled) {
        return MarkdownTable.formatNumber(baseline) + " → " + MarkdownTable.formatNumber(scaled);
    }

    private static String buildInListQuery(int valueCount) {
        return IntStream.range(0, valueCount)
                .mapToObj(i -> String.valueOf(-i))
                .collect(joining(",", "SELECT count(*) FROM orders WHERE id IN (", ")"));
    }

    private static String buildSubqueryQuery(int subqueryCount) {
        return IntStream.range(0, subqueryCount)
                .mapToObj(i -> "(SELECT status FROM orders WHERE id = " + i + ")")
                .collect(joining(", ", "SELECT count(*) FROM orders WHERE id = 0 AND status IN (", ")"));
    }

    private Cost measureQuery(DatabaseTarget target, String sql, String expected) throws IOException {
        try (StdioClient client = POSTERN.startStdio(target)) {
            var millis = new Samples();
            for (int i = 0; i < context.selectSize(15, 3); i++) {
                millis.add(TasksSuite.verifyAndGetLatency(client.call(JsonRpcRequest.createQueryCall(sql)), expected));
            }
            return new Cost(millis.computeMedian(), client.getManagedProcess().readPeakMegabytes());
        }
    }

    private Cost measureFirstSearch(int tableCount) throws Exception {
        try (StdioClient client =
                POSTERN.startStdio(SchemaFixtures.generateDatabase(context.getPostgres(), tableCount))) {
            TimedResponse response = client.call(TasksSuite.createSearchRequest(SchemaFixtures.TARGET_COLUMN));
            return new Cost(
                    TasksSuite.verifyAndGetLatency(response, SchemaFixtures.getTargetTableName(tableCount)),
                    client.getManagedProcess().readPeakMegabytes());
        }
    }

    private Cost measureCallPerTenant(int tenantCount) throws Exception {
        try (var issuer = new TenantTokenIssuer();
                HttpServerProcess httpServer = POSTERN.startHttp(context.getPostgres()
                        .createPolicyTarget(context.createDirectory())
                        .withSettings(issuer.getSettings()))) {
            double millis = 0;
            for (int tenant = 0; tenant < tenantCount; tenant++) {
                String token = issuer.getToken(tenant);
                try (StreamableHttpClient client = httpServer.connect(() -> token)) {
                    String expectedMinId = tenant < OrdersQuery.TENANT_COUNT
                            ? String.valueOf(tenant * OrdersQuery.ORDERS_PER_TENANT)
                            : "null";
                    TimedResponse response = client.call(JsonRpcRequest.createQueryCall("SELECT min(id) FROM orders"));
                    millis += TasksSuite.verifyAndGetLatency(response, "{\"min\":" + expectedMinId + "}");
                }
            }
            return new Cost(millis, httpServer.managedProcess().readPeakMegabytes());
        }
    }

    private Cost measureAuditCommand(int recordCount, String expected, String... arguments) throws Exception {
        Map<String, String> settings = auditLogs.get(recordCount);
        if (settings == null) {
            settings = writeAuditLog(recordCount);
            auditLogs.put(recordCount, settings);
        }
        var command = new ArrayList<>(List.of("bin/postern", "audit"));
        command.addAll(List.of(arguments));
        command.add("--json");
        long startNanos = System.nanoTime();
        try (var managedProcess = new ManagedProcess(command, settings)) {
            var memorySamples = new Samples();
            Thread samplerThread = Thread.ofPlatform().start(() -> sampleMemory(managedProcess, memorySamples));
            String output = managedProcess.awaitOutput();
            double millis = (System.nanoTime() - startNanos) / 1e6;
            samplerThread.join();
            Assertions.assertTrue(output.contains(expected), () -> expected + " is not in " + output);
            return new Cost(millis, memorySamples.computePercentile(100));
        }
    }

    private static void sampleMemory(ManagedProcess managedProcess, Samples megabytes) {
        try {
            do {
                megabytes.add(managedProcess.readPeakMegabytes());
            } while (!managedProcess.getProcess().waitFor(Duration.ofMillis(20)));
        } catch (UncheckedIOException | InterruptedException _) {
            // The process has exited.
        }
    }

    /** Appends from many threads, so that group commit reduces the number of fsync calls. */
    private Map<String, String> writeAuditLog(int recordCount) throws IOException {
        var settings = Map.of(
                "AUDIT_LOG",
                context.createDirectory().toString(),
                "AUDIT_KEY",
                UUID.randomUUID().toString());
        try (AuditLog log = AuditLog.open(Settings.of(settings)).orElseThrow();
                var writers = Executors.newVirtualThreadPerTaskExecutor()) {
            IntStream.range(0, AUDIT_WRITERS)
                    .forEach(writer -> writers.execute(() -> {
                        for (int number = writer; number < recordCount; number += AUDIT_WRITERS) {
                            log.append(createAuditRecord(number));
                        }
                    }));
        }
        return settings;
    }

    private static AuditRecord createAuditRecord(int number) {
        var request = new AuditRecord.Request(
                UUID.randomUUID().toString(),
                number == 0 ? "first" : "user-" + number % 1000,
                "tenant-" + number % OrdersQuery.TENANT_COUNT,
                "bench/1",
                "default",
                "query",
                OrdersQuery.of(number, 1).sql(),
                Map.of());
        return new AuditRecord(
                AuditRecord.Kind.CALL,
                request,
                List.of("public.orders"),
                Verdict.ALLOWED,
                null,
                1L,
                Duration.ofMillis(1));
    }
}
