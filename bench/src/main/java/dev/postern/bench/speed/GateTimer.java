package dev.postern.bench.speed;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.catalog.loader.FunctionCatalogLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.gate.Gate;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;

/** Prints the gate's median latency in microseconds per query. Runs in a separate JVM with the server's JIT options. */
public final class GateTimer {
    record Query(String title, String sql) {}

    static final List<Query> QUERIES = List.of(
            new Query("Point read", OrdersQuery.of(10_500, 1).sql()),
            new Query("Join with a masked column", """
                    SELECT o.id, o.total, c.name, c.email FROM orders o JOIN customers c ON c.id = o.customer_id
                    WHERE o.status = 'open' AND o.placed_at > now() - interval '30 days' ORDER BY o.total DESC LIMIT 20"""),
            new Query("Aggregate", """
                    SELECT date_trunc('month', placed_at) AS month, status, count(*), round(avg(total), 2) AS average
                    FROM orders WHERE total > 10 GROUP BY 1, 2 HAVING count(*) > 5 ORDER BY month"""),
            new Query("CTE, window and subquery", """
                    WITH spent AS (SELECT customer_id, sum(total) AS total FROM orders WHERE status IN ('paid', 'shipped') GROUP BY 1)
                    SELECT c.name, s.total, rank() OVER (ORDER BY s.total DESC) AS place,
                           CASE WHEN s.total > (SELECT avg(total) FROM spent) THEN 'above' ELSE 'below' END AS standing
                    FROM spent s JOIN customers c ON c.id = s.customer_id ORDER BY place LIMIT 10"""));

    private GateTimer() {}

    /** The argument is the number of timed iterations per query, and also the number of warm-up iterations. */
    public static void main(String[] arguments) {
        int iterationCount = Integer.parseInt(arguments[0]);
        Settings settings = Settings.of(System.getenv()).listDatabases().getFirst();
        try (var database = new Database(settings)) {
            var cancellation = new CancellationToken();
            var gate = new Gate(
                    new EffectivePolicy(
                            new PolicyConfig(settings),
                            SecurityCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, cancellation)),
                    FunctionCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, cancellation),
                    settings);
            timeQueries(gate, iterationCount);
            timeQueries(gate, iterationCount).forEach(micros -> System.out.println(micros.computeMedian()));
        }
    }

    /** Interleaves the queries, so that the JIT compiler cannot specialize the gate for one of them. */
    private static List<Samples> timeQueries(Gate gate, int iterationCount) {
        List<Samples> micros = QUERIES.stream().map(_ -> new Samples()).toList();
        for (int i = 0; i < iterationCount * QUERIES.size(); i++) {
            long startNanos = System.nanoTime();
            String rewrittenSql = gate.approveQuery(
                            QUERIES.get(i % QUERIES.size()).sql(), 0, "7")
                    .getSql();
            micros.get(i % QUERIES.size()).add((System.nanoTime() - startNanos) / 1e3);
            Assertions.assertTrue(rewrittenSql.contains("public"), () -> "no table is qualified in " + rewrittenSql);
        }
        return micros;
    }
}
