package dev.postern.datasource;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.postern.app.ApplicationRuntime;
import dev.postern.db.Database;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.problem.ProblemException;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolResult;
import dev.postern.util.concurrent.CancellationToken;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class TenantIsolationTest {
    private static final Pattern TENANT_MARKER = Pattern.compile("of-(t\\d+)-");
    private static final String SLOW_QUERY =
            "SELECT count(*) FROM api.orders a, api.orders b, api.orders c, api.orders d";

    @Test
    void isolatesTenantsAcross40000ConcurrentQueries() throws Exception {
        MultiTenantFixture fixture = MultiTenantFixture.create(200, 50_000);
        var outcomeCounts = new ConcurrentHashMap<String, Integer>();
        try (ToolClient client = fixture.createClient(
                        "PG_POOL_SIZE", "4", "PG_STATEMENT_TIMEOUT", "250", "PG_CONNECT_TIMEOUT", "60s");
                var executor = Executors.newFixedThreadPool(16)) {
            var workers = new ArrayList<Callable<Void>>();
            for (int seed = 0; seed < 16; seed++) {
                var random = new Random(seed);
                workers.add(() -> {
                    for (int i = 0; i < 2500; i++) {
                        outcomeCounts.merge(runRandomCall(client.runtime(), random), 1, Integer::sum);
                    }
                    return null;
                });
            }
            for (Future<Void> worker : executor.invokeAll(workers)) {
                worker.get();
            }
        }
        assertThat(outcomeCounts).containsOnlyKeys("rows", "22012", "57014", "BLOCKED_FUNCTION");
        assertThat(outcomeCounts.get("rows")).isGreaterThan(36_000);
        assertThat(fixture.readAuditRecords()).hasSize(40_000);
    }

    private static String runRandomCall(ApplicationRuntime runtime, Random random) {
        String tenant = "t" + (1 + random.nextInt(200));
        var cancellation = new CancellationToken();
        int scenario = random.nextInt(2000);
        if (scenario >= 1 && scenario < 10) {
            CompletableFuture.delayedExecutor(random.nextInt(5000), TimeUnit.MICROSECONDS)
                    .execute(cancellation::cancel);
        }
        String sql;
        if (scenario < 5) {
            sql = SLOW_QUERY;
        } else if (scenario < 15) {
            sql = "SELECT note FROM api.orders";
        } else if (scenario < 75) {
            sql = "SELECT note, 1 / (id - id) FROM api.orders";
        } else if (scenario < 115) {
            sql = "SELECT set_config('app.tenant_id', 't1', false)";
        } else if (scenario < 400) {
            sql = "SELECT DISTINCT o.note, c.name FROM api.orders o JOIN api.customers c ON c.id = o.customer_id";
        } else {
            sql = scenario % 2 == 0 ? "SELECT name FROM api.customers" : "SELECT note FROM api.orders LIMIT 3";
        }
        ToolResult result = runtime.getApplication()
                .getTools()
                .executeTool(
                        "query",
                        Map.of("sql", sql),
                        RequestContext.of(MultiTenantFixture.createTenantIdentity(tenant), cancellation));
        if (result.isError()) {
            assertThat(result.text()).doesNotContain("of-t");
            return result.problem().code();
        }
        assertThat(TENANT_MARKER
                        .matcher(result.text())
                        .results()
                        .map(match -> match.group(1))
                        .distinct()
                        .toList())
                .containsExactly(tenant);
        return "rows";
    }

    @Test
    void enforcesPrivilegesRlsAndReadOnlyWithoutGate() {
        MultiTenantFixture fixture = MultiTenantFixture.create(3, 30);
        fixture.runScript("CREATE SEQUENCE api.numbers");
        try (var database = new Database(fixture.createSettings("PG_POOL_SIZE", "1"))) {
            var queryExecutor = new RlsQueryExecutor(database);
            Function<String, List<Row>> queryWithoutGate = sql -> queryExecutor
                    .executeQuery(
                            RlsQueryExecutor.createTransactionContext("app.tenant_id", "t1"),
                            SqlStatement.of(sql),
                            List.of(),
                            ResultLimit.NONE,
                            new CancellationToken())
                    .rows();
            UnaryOperator<String> getErrorCode =
                    sql -> catchThrowableOfType(ProblemException.class, () -> queryWithoutGate.apply(sql))
                            .getProblem()
                            .code();

            // The role's privileges reject these.
            for (String sql : List.of(
                    "SELECT ssn FROM api.customers",
                    "TABLE api.secrets",
                    "TABLE pg_authid",
                    "SELECT pg_read_file('PG_VERSION')",
                    "SET ROLE postgres")) {
                assertThat(getErrorCode.apply(sql)).as(sql).isEqualTo("42501");
            }

            // With all privileges granted, the read-only transaction rejects these.
            fixture.runScript(
                    "GRANT ALL ON ALL TABLES IN SCHEMA api TO :role; GRANT ALL ON SCHEMA api TO :role; GRANT ALL ON api.numbers TO :role");
            for (String sql : List.of(
                    "DELETE FROM api.orders",
                    "UPDATE api.orders SET total = 0",
                    "TRUNCATE api.orders",
                    "WITH d AS (DELETE FROM api.orders RETURNING 1) TABLE d",
                    "SELECT id INTO api.copy FROM api.orders",
                    "SELECT id FROM api.orders FOR UPDATE",
                    "SELECT nextval('api.numbers')")) {
                assertThat(getErrorCode.apply(sql)).as(sql).isEqualTo("25006");
            }
            assertThat(getErrorCode.apply("COMMIT; DELETE FROM api.orders")).isEqualTo("42601");
            assertThat(getErrorCode.apply("SET TRANSACTION READ WRITE")).isEqualTo("25001");

            // Row-level security filters the rows, and a setting does not persist after its call.
            for (String bypassSql : List.of("SET row_security = off", "SET app.tenant_id = 't2'", "COMMIT")) {
                var _ = queryWithoutGate.apply(bypassSql);
                for (String tenantQuery : List.of(
                        "SELECT tenant_id FROM api.orders",
                        "SELECT tenant_id FROM api.orders WHERE tenant_id = 't2' OR true",
                        "SELECT tenant_id FROM api.orders UNION SELECT tenant_id FROM api.customers")) {
                    assertThat(queryWithoutGate.apply(tenantQuery))
                            .extracting(row -> row.getString(0))
                            .containsOnly("t1");
                }
            }
        }
        assertThat(fixture.database().queryValue("SELECT sum(total) FROM api.orders"))
                .isEqualTo("465");
    }

    @Test
    void keepsAuditRecordOfEveryCompletedCallAfterSigkill() throws Exception {
        MultiTenantFixture fixture = MultiTenantFixture.create(2, 10);
        Process server = ProcessRunner.createProcessBuilder(fixture.createEnvironment(), List.of(ProcessRunner.POSTERN))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        var completedQueries = new ArrayList<String>();
        try (BufferedReader responses = server.inputReader(UTF_8)) {
            Thread.startVirtualThread(() -> sendRequests(server.outputWriter(UTF_8)));
            for (String line = responses.readLine(); line != null && line.endsWith("}"); line = responses.readLine()) {
                JsonNode response = ToolClient.JSON.readTree(line);
                if (response.path("result").has("content")) {
                    completedQueries.add(createNumberedQuery(response.path("id").asInt()));
                }
                if (completedQueries.size() == 300) {
                    // Killing through the handle leaves the streams open, so buffered responses are counted too.
                    server.toHandle().destroyForcibly();
                }
            }
        } finally {
            server.destroyForcibly();
        }
        assertThat(server.waitFor()).isEqualTo(128 + 9);
        assertThat(completedQueries).hasSizeGreaterThanOrEqualTo(300);
        assertThat(fixture.readAuditRecords())
                .extracting(record -> record.path("sql").asString())
                .containsAll(completedQueries);

        assertThat(ProcessRunner.runPostern(fixture.createEnvironment(), "query", createNumberedQuery(1))
                        .requireSuccess())
                .contains("5");
        ProcessRunner.runPostern(fixture.createEnvironment(), "audit", "verify").requireSuccess();
    }

    private static String createNumberedQuery(int id) {
        return "SELECT count(*), " + id + " AS call FROM api.orders";
    }

    private static void sendRequests(Writer requests) {
        try (requests) {
            requests.write("""
                    {"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18",\
                    "capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
                    {"jsonrpc":"2.0","method":"notifications/initialized"}
                    """);
            for (int id = 1; id < 20_000; id++) {
                requests.write(JsonRpcMessages.buildQueryLine(id, createNumberedQuery(id)));
            }
        } catch (IOException e) {
            // Expected: the test kills the server.
        }
    }
}
