package dev.postern.tuning;

import dev.postern.tuning.ExplainRunner.HypotheticalPlan;
import dev.postern.tuning.IndexAdvice.CostEstimate;
import dev.postern.tuning.IndexAdvice.RecommendedIndex;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Selects a small set of narrow indexes. Each query is planned with all its candidates at once, which also finds
 * indexes that help only in combination. Then indexes and trailing keys are removed while the costs remain acceptable.
 */
final class IndexSelector {
    private static final int MAX_CANDIDATES_PER_QUERY = 100;

    /**
     * To justify index maintenance, a query must save this fraction of its cost and {@link #MIN_COST_SAVING} (about 1
     * ms).
     */
    private static final double MIN_SAVING_RATIO = 0.25;

    private static final double MIN_COST_SAVING = 100;

    /** @param maxAcceptableCost the highest cost at which a smaller set of indexes is still preferred */
    private record PlanState(QueryPlan plan, List<IndexCandidate> usedIndexes, double maxAcceptableCost) {}

    private record RankedIndex(double costSaving, RecommendedIndex index) {}

    private final ExplainRunner explainRunner;
    private final List<PlannedQuery> plannedQueries;
    private final Map<IndexCandidate, Optional<Long>> sizesByCandidate = new HashMap<>();
    private final Map<Integer, PlanState> statesByQueryNumber = new HashMap<>();
    private Set<IndexCandidate> selectedIndexes = new LinkedHashSet<>();

    IndexSelector(ExplainRunner explainRunner, List<PlannedQuery> plannedQueries) {
        this.explainRunner = explainRunner;
        this.plannedQueries = plannedQueries;
        plannedQueries.forEach(this::selectBestIndexes);
        removeRedundantIndexes();
        List.copyOf(selectedIndexes).forEach(this::removeTrailingKeys);
        removeRedundantIndexes();
        for (PlannedQuery plannedQuery : plannedQueries) {
            statesByQueryNumber.put(plannedQuery.number(), replanQuery(plannedQuery, selectedIndexes));
        }
        selectedIndexes.removeIf(index -> findQueriesUsing(index).isEmpty());
    }

    /** Returns the plan with the selected indexes. */
    QueryPlan getPlan(PlannedQuery plannedQuery) {
        return getState(plannedQuery).plan();
    }

    /** Sorted by descending cost saving, weighted by call count. */
    List<RecommendedIndex> listRecommendations() {
        return selectedIndexes.stream()
                .map(this::rankIndex)
                .sorted(Comparator.comparingDouble(RankedIndex::costSaving).reversed())
                .map(RankedIndex::index)
                .toList();
    }

    private void selectBestIndexes(PlannedQuery plannedQuery) {
        double baselineCost = plannedQuery.plan().getTotalCost();
        statesByQueryNumber.put(
                plannedQuery.number(), new PlanState(plannedQuery.plan(), List.of(), Double.POSITIVE_INFINITY));
        List<IndexCandidate> candidates = plannedQuery.tableAccesses().stream()
                .flatMap(tableAccess -> tableAccess.listBtreeCandidates().stream())
                .distinct()
                .sorted(Comparator.comparingInt(candidate -> candidate.keys().size()))
                .limit(baselineCost > MIN_COST_SAVING ? MAX_CANDIDATES_PER_QUERY : 0)
                .filter(candidate -> estimateSize(candidate).isPresent())
                .toList();
        PlanState bestState = replanQuery(plannedQuery, candidates);
        double cost = bestState.plan().getTotalCost();
        if (baselineCost - cost >= Math.max(MIN_COST_SAVING, MIN_SAVING_RATIO * baselineCost)) {
            statesByQueryNumber.put(
                    plannedQuery.number(),
                    new PlanState(bestState.plan(), bestState.usedIndexes(), 1.2 * cost + 0.01 * baselineCost));
            selectedIndexes.addAll(bestState.usedIndexes());
        }
    }

    private void removeRedundantIndexes() {
        for (IndexCandidate index : List.copyOf(selectedIndexes)) {
            var _ = tryReplaceSelection(copySelectionWithout(index), index);
        }
    }

    private void removeTrailingKeys(IndexCandidate index) {
        if (index.keys().size() > 1 && estimateSize(index.withoutLastKey()).isPresent()) {
            Set<IndexCandidate> narrowerIndexes = copySelectionWithout(index);
            narrowerIndexes.add(index.withoutLastKey());
            if (tryReplaceSelection(narrowerIndexes, index)) {
                removeTrailingKeys(index.withoutLastKey());
            }
        }
    }

    /** Adopts {@code newSelection} if each query that used {@code removedIndex} stays within its acceptable cost. */
    private boolean tryReplaceSelection(Set<IndexCandidate> newSelection, IndexCandidate removedIndex) {
        var changedStates = new HashMap<Integer, PlanState>();
        for (PlannedQuery plannedQuery : findQueriesUsing(removedIndex)) {
            PlanState state = replanQuery(plannedQuery, newSelection);
            if (state.plan().getTotalCost() > state.maxAcceptableCost()) {
                return false;
            }
            changedStates.put(plannedQuery.number(), state);
        }
        statesByQueryNumber.putAll(changedStates);
        selectedIndexes = newSelection;
        return true;
    }

    private RankedIndex rankIndex(IndexCandidate index) {
        double costWithout = 0;
        double costWith = 0;
        double costSaving = 0;
        List<PlannedQuery> dependentQueries = findQueriesUsing(index);
        for (PlannedQuery plannedQuery : dependentQueries) {
            double cost = replanQuery(plannedQuery, copySelectionWithout(index))
                    .plan()
                    .getTotalCost();
            costWithout += cost;
            costWith += getPlan(plannedQuery).getTotalCost();
            costSaving += plannedQuery.query().callCount()
                    * (cost - getPlan(plannedQuery).getTotalCost());
        }
        var estimate =
                new CostEstimate(costWithout, costWith, estimateSize(index).orElseThrow());
        return new RankedIndex(
                costSaving,
                index.toRecommendation(
                        dependentQueries.stream().map(PlannedQuery::number).toList(), estimate));
    }

    private PlanState replanQuery(PlannedQuery plannedQuery, Collection<IndexCandidate> indexes) {
        List<IndexCandidate> relevantIndexes = indexes.stream()
                .filter(index -> plannedQuery.tableAccesses().stream()
                        .anyMatch(tableAccess -> tableAccess.table.equals(index.table())))
                .toList();
        HypotheticalPlan hypotheticalPlan = explainRunner.planWithIndexes(
                plannedQuery.query().select(),
                relevantIndexes.stream().map(IndexCandidate::toSql).toList());
        var usedIndexes = new ArrayList<IndexCandidate>();
        for (int i = 0; i < relevantIndexes.size(); i++) {
            if (hypotheticalPlan.indexes().get(i).isUsedBy(hypotheticalPlan.plan())) {
                usedIndexes.add(relevantIndexes.get(i));
            }
        }
        return new PlanState(
                hypotheticalPlan.plan(), usedIndexes, getState(plannedQuery).maxAcceptableCost());
    }

    private List<PlannedQuery> findQueriesUsing(IndexCandidate index) {
        return plannedQueries.stream()
                .filter(plannedQuery -> getState(plannedQuery).usedIndexes().contains(index))
                .toList();
    }

    private Set<IndexCandidate> copySelectionWithout(IndexCandidate index) {
        var remainingIndexes = new LinkedHashSet<>(selectedIndexes);
        remainingIndexes.remove(index);
        return remainingIndexes;
    }

    private Optional<Long> estimateSize(IndexCandidate candidate) {
        return sizesByCandidate.computeIfAbsent(candidate, _ -> explainRunner.estimateIndexSize(candidate.toSql()));
    }

    private PlanState getState(PlannedQuery plannedQuery) {
        return Objects.requireNonNull(statesByQueryNumber.get(plannedQuery.number()));
    }
}
