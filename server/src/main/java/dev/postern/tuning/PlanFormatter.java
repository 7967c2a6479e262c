package dev.postern.tuning;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** Formats a plan as one line per node, indented by depth. */
final class PlanFormatter {
    private static final int MAX_LISTED_PARTITIONS = 5;

    private static final List<String> DETAIL_PROPERTIES = List.of(
            "Index Cond",
            "Order By",
            "Hash Cond",
            "Merge Cond",
            "TID Cond",
            "Join Filter",
            "One-Time Filter",
            "Filter",
            "Sort Key",
            "Group Key",
            "Sort Method",
            "Workers Planned",
            "Workers Launched",
            "Rows Removed by Filter",
            "Rows Removed by Join Filter",
            "Rows Removed by Index Recheck",
            "Heap Fetches",
            "Subplans Removed");

    private final List<String> lines = new ArrayList<>();

    private PlanFormatter() {}

    static List<String> formatPlan(QueryPlan plan) {
        var formatter = new PlanFormatter();
        formatter.addNode(plan.root(), "");
        return formatter.lines;
    }

    private void addNode(PlanNode node, String indent) {
        lines.add(indent + formatNode(node));
        Set<PlanNode> omittedChildren = selectOmittedChildren(node);
        for (PlanNode child : node.children()) {
            if (!omittedChildren.contains(child)) {
                addNode(child, indent + " ");
            }
        }
        if (!omittedChildren.isEmpty()) {
            double cost =
                    omittedChildren.stream().mapToDouble(PlanNode::getTotalCost).sum();
            lines.add(indent + " and " + omittedChildren.size() + " more scans (cost=" + Math.round(cost) + ")");
        }
    }

    /** An Append can have hundreds of similar scans, so only those with the highest time, then cost, are listed. */
    private static Set<PlanNode> selectOmittedChildren(PlanNode node) {
        if (!node.getNodeType().endsWith("Append") || node.children().size() <= 2 * MAX_LISTED_PARTITIONS) {
            return Set.of();
        }
        return node.children().stream()
                .filter(child -> !child.getTableName().isEmpty())
                .sorted(Comparator.comparingDouble((PlanNode child) -> child.sumOverLoops("Actual Total Time"))
                        .thenComparingDouble(PlanNode::getTotalCost)
                        .reversed())
                .skip(MAX_LISTED_PARTITIONS)
                .collect(Collectors.toSet());
    }

    private static String formatNode(PlanNode node) {
        String subplan = node.getString("Subplan Name");
        var line = new StringBuilder(subplan.isEmpty() ? "" : subplan + ": ").append(node.formatTitle());
        line.append(" (cost=").append(Math.round(node.getTotalCost()));
        line.append(" rows=").append(Math.round(node.getDouble("Plan Rows")));
        if (node.isAnalyzed()) {
            line.append(formatActualStats(node));
        }
        line.append(')');
        for (String property : DETAIL_PROPERTIES) {
            String value = node.getString(property);
            if (!value.isEmpty() && (!value.equals("0") || property.equals("Workers Launched"))) {
                line.append("; ").append(property).append(": ").append(StatementText.toExcerpt(value));
            }
        }
        return line.toString();
    }

    private static String formatActualStats(PlanNode node) {
        long loopCount = Math.round(node.getDouble("Actual Loops"));
        if (loopCount == 0) {
            return " never executed";
        }
        return String.format(
                Locale.ROOT,
                " actual=%s ms=%.2f%s",
                BigDecimal.valueOf(node.getDouble("Actual Rows"))
                        .stripTrailingZeros()
                        .toPlainString(),
                node.getDouble("Actual Total Time"),
                loopCount == 1 ? "" : " loops=" + loopCount);
    }
}
