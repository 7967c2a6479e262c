package dev.postern.tuning;

import dev.postern.tuning.SequentialScanStats.Scan;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Finds large sequential scans in a plan and, if it was executed, late filters, spills and row misestimates. */
final class PlanAnalyzer {
    private static final int MIN_MISESTIMATE_FACTOR = 10;
    private static final int MIN_MISESTIMATE_ROWS = 1000;
    private static final int MAX_FINDINGS_PER_KIND = 5;

    private static final Set<String> INDEX_SCAN_TYPES = Set.of("Index Scan", "Index Only Scan", "Bitmap Heap Scan");

    private record RankedFinding(double weight, PlanFinding finding) {}

    private final Map<String, Scan> scansByTable;
    private final List<PlanNode> spillingInitPlans;
    private final List<RankedFinding> filterFindings = new ArrayList<>();
    private final List<RankedFinding> estimateFindings = new ArrayList<>();
    private final List<RankedFinding> spillFindings = new ArrayList<>();

    /** @param scansByTable the large sequential scans of {@code plan}, by table name */
    PlanAnalyzer(QueryPlan plan, Map<String, Scan> scansByTable) {
        this.scansByTable = scansByTable;
        this.spillingInitPlans = plan.listNodes().stream()
                .filter(node -> node.isInitPlan() && getTempBlocksWritten(node) > 0)
                .toList();
        visitNode(plan.root(), false);
    }

    List<PlanFinding> listFindings() {
        return Stream.of(createScanFindings(), filterFindings, spillFindings, estimateFindings)
                .flatMap(findingsOfKind -> findingsOfKind.stream()
                        .sorted(Comparator.comparingDouble(RankedFinding::weight)
                                .reversed())
                        .limit(MAX_FINDINGS_PER_KIND))
                .map(RankedFinding::finding)
                .toList();
    }

    /**
     * Returns whether {@code node} or a descendant is misestimated. Ancestors inherit the error, and are not reported.
     */
    private boolean visitNode(PlanNode node, boolean mayStopEarly) {
        boolean hasMisestimatedDescendant = false;
        for (PlanNode child : node.children()) {
            hasMisestimatedDescendant |=
                    visitNode(child, node.mayStopChildEarly(child) || (mayStopEarly && !node.readsAllInput()));
        }
        checkFilter(node);
        checkSpill(node);
        return hasMisestimatedDescendant || checkEstimate(node, mayStopEarly);
    }

    private List<RankedFinding> createScanFindings() {
        var findings = new ArrayList<RankedFinding>();
        scansByTable.forEach((table, scan) -> {
            boolean isSelective = scan.isSelective();
            String problem = "Reads about " + Math.round(scan.rowsRead()) + " rows of " + table
                    + " with a sequential scan"
                    + (isSelective
                            ? ", and discards most of them with the filter " + StatementText.toExcerpt(scan.filter())
                            : "")
                    + ".";
            String remedy = isSelective
                    ? "An index may help: call advise_indexes with this query."
                    : "The scan returns many of these rows. An index helps only if a parent join or LIMIT needs few.";
            findings.add(new RankedFinding(scan.rowsRead(), new PlanFinding("sequential_scan", problem, remedy)));
        });
        return findings;
    }

    /** Checks only index scans and joins. An index cannot help the filter of another node, such as HAVING. */
    private void checkFilter(PlanNode node) {
        if (!INDEX_SCAN_TYPES.contains(node.getNodeType())
                && node.getString("Join Type").isEmpty()) {
            return;
        }
        double removedRows = 0;
        double minRemovedRows = 0;
        for (String property : List.of("Rows Removed by Filter", "Rows Removed by Join Filter")) {
            removedRows += node.sumOverLoops(property);
            minRemovedRows += Math.max(0, node.sumOverLoops(property) - node.computeRoundingError(property));
        }
        double maxOutputRows = node.sumOverLoops("Actual Rows") + node.computeRoundingError("Actual Rows");
        if (removedRows >= SequentialScanStats.MIN_LARGE_SCAN_ROWS && minRemovedRows > 10 * maxOutputRows) {
            String problem =
                    node.formatTitle() + " discards about " + Math.round(removedRows) + " rows after reading them.";
            String remedy = "No index covers the filter: call advise_indexes with this query.";
            filterFindings.add(new RankedFinding(removedRows, new PlanFinding("late_filter", problem, remedy)));
        }
    }

    /**
     * A node's block count includes the nodes that it executes. An InitPlan is executed by the first node that needs
     * its result, which may not be its parent.
     */
    private void checkSpill(PlanNode node) {
        double blockCount = getTempBlocksWritten(node)
                - Stream.concat(
                                node.children().stream().filter(child -> !child.isInitPlan()),
                                spillingInitPlans.stream().filter(node::readsFrom))
                        .mapToDouble(PlanAnalyzer::getTempBlocksWritten)
                        .sum();
        if (blockCount > 0) {
            String problem = node.formatTitle() + " wrote " + Math.round(blockCount) + " blocks to temporary files.";
            String remedy = "Reduce the number or width of the input rows, or raise work_mem for this query.";
            spillFindings.add(new RankedFinding(blockCount, new PlanFinding("spill", problem, remedy)));
        }
    }

    private static double getTempBlocksWritten(PlanNode node) {
        return node.getDouble("Temp Written Blocks");
    }

    private boolean checkEstimate(PlanNode node, boolean mayStopEarly) {
        // BitmapAnd and BitmapOr always report no rows.
        if (node.getDouble("Actual Loops") == 0
                || Set.of("BitmapAnd", "BitmapOr").contains(node.getNodeType())) {
            return false;
        }
        double estimatedRows = Math.max(1, node.getDouble("Plan Rows"));
        double actualRows = Math.max(1, node.getDouble("Actual Rows"));
        double factor = Math.max(actualRows / estimatedRows, mayStopEarly ? 0 : estimatedRows / actualRows);
        if (factor < MIN_MISESTIMATE_FACTOR
                || Math.max(estimatedRows, actualRows) * node.getDouble("Actual Loops") < MIN_MISESTIMATE_ROWS) {
            return false;
        }
        String problem = node.formatTitle() + " returned " + Math.round(node.getDouble("Actual Rows"))
                + (node.getDouble("Actual Loops") > 1 ? " rows per loop" : " rows") + " where the planner estimated "
                + Math.round(estimatedRows) + ".";
        String remedy = "Run ANALYZE on its tables. If it filters on correlated columns or on an expression,"
                + " add CREATE STATISTICS or an index on the expression.";
        estimateFindings.add(new RankedFinding(factor, new PlanFinding("bad_estimate", problem, remedy)));
        return true;
    }
}
