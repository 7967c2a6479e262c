package dev.postern.tuning;

import dev.postern.db.Transaction;
import dev.postern.db.value.SqlStatement;
import dev.postern.tuning.ExplainRunner.HypotheticalIndex;
import dev.postern.tuning.ExplainRunner.HypotheticalPlan;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A query plan and its performance findings.
 *
 * @param costWithoutIndexes null unless hypothetical indexes were evaluated
 * @param executionMs null unless the query was executed, as are {@code blocksHit} and {@code blocksRead}
 * @param unpruned whether the plan includes partitions that execution would prune
 */
public record ExplainResult(
        long cost,
        @Nullable Long costWithoutIndexes,
        @Nullable Double executionMs,
        @Nullable Long blocksHit,
        @Nullable Long blocksRead,
        boolean unpruned,
        List<EvaluatedIndex> indexes,
        List<PlanFinding> findings,
        List<String> planLines) {

    /** A hypothetical index. {@code name} is its name in the plan. */
    public record EvaluatedIndex(String name, boolean used, long sizeBytes) {}

    /** Executes {@code query} with EXPLAIN ANALYZE. */
    public static ExplainResult analyzeQuery(Transaction transaction, SqlStatement query) {
        var explainRunner = new ExplainRunner(transaction);
        QueryPlan plan = explainRunner.analyzeQuery(query);
        return new ExplainResult(
                Math.round(plan.getTotalCost()),
                null,
                plan.json().path("Execution Time").asDouble(),
                Math.round(plan.root().getDouble("Shared Hit Blocks")),
                Math.round(plan.root().getDouble("Shared Read Blocks")),
                plan.unpruned(),
                List.of(),
                new PlanAnalyzer(plan, SequentialScanStats.findLargeScans(plan, explainRunner)).listFindings(),
                PlanFormatter.formatPlan(plan));
    }

    /** Plans {@code query} with a hypothetical index for each CREATE INDEX statement in {@code indexes}. */
    public static ExplainResult planQuery(Transaction transaction, SqlStatement query, List<String> indexes) {
        var explainRunner = new ExplainRunner(transaction);
        Long baselineCost = indexes.isEmpty()
                ? null
                : Math.round(explainRunner.planQuery(query).getTotalCost());
        HypotheticalPlan hypotheticalPlan = explainRunner.planWithIndexes(query, indexes);
        QueryPlan plan = hypotheticalPlan.plan();
        var evaluatedIndexes = new ArrayList<EvaluatedIndex>();
        for (HypotheticalIndex index : hypotheticalPlan.indexes()) {
            evaluatedIndexes.add(new EvaluatedIndex(index.name(), index.isUsedBy(plan), index.sizeBytes()));
        }
        return new ExplainResult(
                Math.round(plan.getTotalCost()),
                baselineCost,
                null,
                null,
                null,
                plan.unpruned(),
                evaluatedIndexes,
                new PlanAnalyzer(plan, SequentialScanStats.findLargeScans(plan, explainRunner)).listFindings(),
                PlanFormatter.formatPlan(plan));
    }
}
