package dev.postern.tuning;

import dev.postern.db.value.SqlStatement;
import dev.postern.problem.Problem;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The recommended indexes for a workload.
 *
 * @param hypoPgSetup the steps that would enable HypoPG; null if it is enabled
 * @param indexes sorted by descending cost saving
 */
public record IndexAdvice(@Nullable String hypoPgSetup, List<RecommendedIndex> indexes, List<QueryCost> queryCosts) {
    /** Whether the B-tree indexes were evaluated with HypoPG. */
    public boolean hasCostEstimates() {
        return hypoPgSetup == null;
    }

    /**
     * One statement of a workload.
     *
     * @param originalSql the text from the caller or from pg_stat_statements
     * @param select the SELECT that is planned for it, validated by the read guard
     */
    public record WorkloadQuery(String originalSql, SqlStatement select, long callCount) {}

    /** @param queryNumbers the 1-based positions in {@link IndexAdvice#queryCosts} of the queries that use the index */
    public record RecommendedIndex(
            String sql,
            boolean partitioned,
            List<Integer> queryNumbers,
            @Nullable CostEstimate estimate) {}

    /**
     * The total cost of an index's queries without and with it. Both assume that the other recommended indexes exist.
     */
    public record CostEstimate(double costWithout, double costWith, long sizeBytes) {}

    /** The costs of a query, or the {@code problem} that caused it to be skipped. */
    public record QueryCost(
            WorkloadQuery query,
            @Nullable Double cost,
            @Nullable Double costWithAdvice,
            @Nullable Problem problem) {}
}
