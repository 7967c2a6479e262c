package dev.postern.bench.speed;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;
import static dev.postern.bench.harness.ServerUnderTest.DBHUB;
import static dev.postern.bench.harness.ServerUnderTest.TOOLBOX;

import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.HttpServerProcess;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.ServerUnderTest;
import dev.postern.bench.harness.StreamableHttpClient;
import dev.postern.bench.harness.TenantTokenIssuer;
import dev.postern.bench.harness.TimedResponse;
import dev.postern.bench.speed.Comparison.Row;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;

/** Measures throughput over Streamable HTTP. Each client sends its next call when it receives a response. */
public final class HttpSuite {
    private static final int MAX_CLIENTS = 32;
    /** One in this many responses is fully verified. Verifying all would make the client the bottleneck. */
    private static final int FULL_CHECK_INTERVAL = 100;

    private record Load(int clientCount, int rowCount, double goal) {
        String formatTitle() {
            return (clientCount == 1 ? "1 client, " : clientCount + " clients, ")
                    + (rowCount == 1 ? "point reads" : rowCount + "-row reads");
        }
    }

    private static final List<Load> LOADS =
            List.of(new Load(1, 1, 1), new Load(1, 200, 2), new Load(MAX_CLIENTS, 1, 1), new Load(MAX_CLIENTS, 200, 2));

    private final BenchmarkContext context;
    private final Comparison comparison;
    private final List<Row> throughputRows = new ArrayList<>();
    private final Row tailLatencyRow;
    private final Row memoryRow;
    private final SplittableRandom seeds = new SplittableRandom(1);

    private HttpSuite(BenchmarkContext context, Comparison comparison, boolean hasGoals) {
        this.context = context;
        this.comparison = comparison;
        for (Load load : LOADS) {
            Row row =
                    comparison.addRow(load.formatTitle() + ", calls per second").preferHigher();
            throughputRows.add(hasGoals ? row.setGoal(load.goal()) : row);
        }
        tailLatencyRow = comparison.addRow(LOADS.getLast().formatTitle() + ", p95 ms");
        memoryRow = comparison.addRow("Peak memory, MB");
    }

    public static void run(BenchmarkContext context) throws Exception {
        String token = UUID.randomUUID().toString();
        DatabaseTarget directTarget = context.getPostgres()
                .createDirectTarget(SHOP)
                .withSettings(Map.of("POSTERN_TOKEN", token, "RATE_LIMIT", "0"));
        new HttpSuite(context, new Comparison("HTTP", DBHUB, TOOLBOX), true).measure(directTarget, _ -> token);
        try (var issuer = new TenantTokenIssuer()) {
            DatabaseTarget policyTarget = context.getPostgres()
                    .createPolicyTarget(context.createDirectory())
                    .withSettings(issuer.getSettings())
                    .withSetting("RATE_LIMIT", 0);
            new HttpSuite(context, new Comparison("HTTP, policy mode with OAuth tokens and audit"), false)
                    .measure(policyTarget, issuer::getToken);
        }
    }

    private void measure(DatabaseTarget target, IntFunction<String> tokenProvider) throws Exception {
        comparison.runRounds(context.selectSize(2, 1), server -> {
            try (HttpServerProcess httpServer = server.startHttp(target)) {
                var clientGroup = new ClientGroup(server, httpServer, tokenProvider);
                Duration warmUp = Duration.ofMillis(context.selectSize(10_000, 300));
                clientGroup.runLoad(new Load(MAX_CLIENTS, 1, 0), warmUp);
                clientGroup.runLoad(new Load(MAX_CLIENTS, 200, 0), warmUp);
                Duration duration = Duration.ofMillis(context.selectSize(4000, 400));
                for (Load load : LOADS) {
                    long startNanos = System.nanoTime();
                    Samples millis = clientGroup.runLoad(load, duration);
                    throughputRows
                            .get(LOADS.indexOf(load))
                            .getSamples(server)
                            .add(millis.getCount() * 1e9 / (System.nanoTime() - startNanos));
                    if (load.equals(LOADS.getLast())) {
                        tailLatencyRow.getSamples(server).add(millis.computePercentile(95));
                    }
                }
                memoryRow.getSamples(server).add(httpServer.managedProcess().readPeakMegabytes());
            }
        });
        comparison.print();
    }

    private final class ClientGroup {
        private final ServerUnderTest server;
        private final HttpServerProcess httpServer;
        private final IntFunction<String> tokenProvider;

        ClientGroup(ServerUnderTest server, HttpServerProcess httpServer, IntFunction<String> tokenProvider) {
            this.server = server;
            this.httpServer = httpServer;
            this.tokenProvider = tokenProvider;
        }

        Samples runLoad(Load load, Duration duration) throws Exception {
            long endNanos = System.nanoTime() + duration.toNanos();
            var clients = new ArrayList<Callable<Samples>>();
            for (int i = 0; i < load.clientCount(); i++) {
                int tenant = i;
                SplittableRandom random = seeds.split();
                clients.add(() -> callUntil(endNanos, tenant, load.rowCount(), random));
            }
            var millis = new Samples();
            try (var threads = Executors.newFixedThreadPool(load.clientCount())) {
                for (Future<Samples> client : threads.invokeAll(clients)) {
                    millis.addAll(client.get());
                }
            }
            return millis;
        }

        private Samples callUntil(long endNanos, int tenant, int rowCount, SplittableRandom random) throws IOException {
            var millis = new Samples();
            try (StreamableHttpClient client =
                    httpServer.connect(() -> tokenProvider.apply(tenant)).initialize()) {
                do {
                    OrdersQuery query = OrdersQuery.createForTenant(tenant, random, rowCount);
                    TimedResponse response = client.call(server.createQueryRequest(query.sql()));
                    if (random.nextInt(FULL_CHECK_INTERVAL) == 0) {
                        query.verifyRows(server.extractRows(response));
                    } else {
                        query.verifyReferences(response);
                    }
                    millis.add(response.getLatencyMillis());
                } while (System.nanoTime() - endNanos < 0);
            }
            return millis;
        }
    }
}
