package dev.postern.tuning;

import dev.postern.analyzer.AnalysisException;
import dev.postern.db.Transaction;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.ParseException;
import dev.postern.tuning.IndexAdvice.QueryCost;
import dev.postern.tuning.IndexAdvice.RecommendedIndex;
import dev.postern.tuning.IndexAdvice.WorkloadQuery;
import dev.postern.tuning.SequentialScanStats.Scan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Derives candidate indexes from a workload's syntax trees, and selects among them with HypoPG or heuristics. */
public final class IndexAdvisor {
    public static final int MAX_QUERIES = 30;

    private final ExplainRunner explainRunner;
    private final TableStatsLoader statsLoader;
    private final List<PlannedQuery> plannedQueries = new ArrayList<>();
    private final Map<Integer, QueryCost> queryCosts = new TreeMap<>();

    private IndexAdvisor(Transaction transaction) {
        this.explainRunner = new ExplainRunner(transaction);
        this.statsLoader = new TableStatsLoader(explainRunner);
    }

    /**
     * Analyzes the first {@link #MAX_QUERIES} queries. If {@code isRecorded}, ignores those that read no user table.
     */
    public static IndexAdvice adviseIndexes(
            Transaction transaction, List<WorkloadQuery> queries, boolean isRecorded, long lockTimeoutMillis) {
        var _ = transaction.run(SqlStatement.of("SET LOCAL lock_timeout = " + lockTimeoutMillis), ResultLimit.NONE);
        var advisor = new IndexAdvisor(transaction);
        for (WorkloadQuery query : queries) {
            if (advisor.queryCosts.size() < MAX_QUERIES) {
                advisor.analyzeQuery(query, isRecorded);
            }
        }
        return advisor.buildAdvice();
    }

    private void analyzeQuery(WorkloadQuery query, boolean isRecorded) {
        int number = queryCosts.size() + 1;
        try {
            List<TableAccess> tableAccesses = collectAccesses(query.select());
            if (isRecorded && tableAccesses.isEmpty()) {
                return;
            }
            QueryPlan plan = explainRunner.planQuery(query.select());
            plannedQueries.add(new PlannedQuery(number, query, plan, tableAccesses));
            queryCosts.put(number, new QueryCost(query, plan.getTotalCost(), null, null));
        } catch (ProblemException e) {
            // The position refers to the rewritten SQL, not to the caller's.
            Problem problem = StatementText.removePosition(e.getProblem());
            queryCosts.put(number, new QueryCost(query, null, null, problem));
        }
    }

    /** If the query cannot be analyzed, PostgreSQL decides whether it is invalid or only unsupported here. */
    private List<TableAccess> collectAccesses(SqlStatement select) {
        try {
            return TableAccessCollector.collectAccesses(select.sql(), statsLoader);
        } catch (ParseException | AnalysisException e) {
            var _ = explainRunner.planQuery(select);
            throw ErrorCode.NOT_SUPPORTED
                    .createProblem("The query is valid, but advise_indexes does not support it: " + e.getMessage())
                    .withHint("Pass a simpler SELECT that finds the same rows.")
                    .toException();
        }
    }

    private IndexAdvice buildAdvice() {
        var indexes = new ArrayList<RecommendedIndex>();
        var plansWithAdvice = new HashMap<Integer, QueryPlan>();
        if (explainRunner.hasHypoPg()) {
            var selector = new IndexSelector(explainRunner, plannedQueries);
            indexes.addAll(selector.listRecommendations());
            for (PlannedQuery plannedQuery : plannedQueries) {
                QueryPlan plan = selector.getPlan(plannedQuery);
                plansWithAdvice.put(plannedQuery.number(), plan);
                queryCosts.put(
                        plannedQuery.number(),
                        new QueryCost(
                                plannedQuery.query(), plannedQuery.plan().getTotalCost(), plan.getTotalCost(), null));
            }
        }
        indexes.addAll(recommendHeuristicIndexes(plansWithAdvice));
        return new IndexAdvice(
                explainRunner.hasHypoPg() ? null : explainRunner.describeHypoPgSetup(),
                indexes,
                List.copyOf(queryCosts.values()));
    }

    /** Recommends indexes for the large tables that the plans still scan sequentially. */
    private List<RecommendedIndex> recommendHeuristicIndexes(Map<Integer, QueryPlan> plansWithAdvice) {
        List<String> trigramClasses =
                explainRunner.findExtensionSchema("pg_trgm").map(schema -> schema + ".gin_trgm_ops").stream()
                        .toList();
        var queryNumbersByCandidate = new LinkedHashMap<IndexCandidate, Set<Integer>>();
        for (PlannedQuery plannedQuery : plannedQueries) {
            QueryPlan plan = plansWithAdvice.getOrDefault(plannedQuery.number(), plannedQuery.plan());
            Map<String, Scan> scans = SequentialScanStats.findLargeScans(plan, explainRunner);
            for (TableAccess tableAccess : plannedQuery.tableAccesses()) {
                Scan scan = scans.get(tableAccess.table.rootName());
                if (scan == null) {
                    continue;
                }
                var candidates =
                        new ArrayList<>(scan.isSelective() ? tableAccess.listGinCandidates(trigramClasses) : List.of());
                if (!explainRunner.hasHypoPg()) {
                    boolean hasFilterOnOtherTable = plannedQuery.tableAccesses().stream()
                            .anyMatch(other -> !other.equals(tableAccess) && other.isFiltered());
                    candidates.addAll(tableAccess.listHeuristicCandidates(scan.isSelective(), hasFilterOnOtherTable));
                }
                candidates.forEach(candidate -> queryNumbersByCandidate
                        .computeIfAbsent(candidate, _ -> new TreeSet<>())
                        .add(plannedQuery.number()));
            }
        }
        return mergePrefixIndexes(queryNumbersByCandidate);
    }

    /** Merges each candidate into the candidates whose keys it is a prefix of. */
    private static List<RecommendedIndex> mergePrefixIndexes(
            Map<IndexCandidate, Set<Integer>> queryNumbersByCandidate) {
        var indexes = new ArrayList<RecommendedIndex>();
        queryNumbersByCandidate.forEach((candidate, queryNumbers) -> {
            if (queryNumbersByCandidate.keySet().stream().noneMatch(candidate::isPrefixOf)) {
                var mergedQueryNumbers = new TreeSet<>(queryNumbers);
                queryNumbersByCandidate.forEach((other, otherQueryNumbers) ->
                        mergedQueryNumbers.addAll(other.isPrefixOf(candidate) ? otherQueryNumbers : List.of()));
                indexes.add(candidate.toRecommendation(List.copyOf(mergedQueryNumbers), null));
            }
        });
        return indexes;
    }
}
