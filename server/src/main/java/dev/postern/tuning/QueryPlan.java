package dev.postern.tuning;

import dev.postern.db.value.QueryResult;
import dev.postern.problem.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * The parsed output of {@code EXPLAIN (FORMAT JSON)}.
 *
 * @param unpruned whether the plan includes partitions that execution would prune
 */
record QueryPlan(JsonNode json, PlanNode root, boolean unpruned) {
    private static final JsonMapper JSON_MAPPER = new JsonMapper(JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxNestingDepth(4000).build())
            .build());

    static QueryPlan parsePlan(QueryResult result) {
        if (result.rows().isEmpty()) {
            throw ErrorCode.STATEMENT_TOO_LONG
                    .createProblem("The plan is larger than 16 MB.")
                    .withHint("Explain a part of the query, or restrict it to fewer partitions.")
                    .toException();
        }
        JsonNode json = JSON_MAPPER
                .readTree(result.rows().getFirst().getString("QUERY PLAN"))
                .path(0);
        return new QueryPlan(json, PlanNode.of(json.path("Plan")), false);
    }

    QueryPlan asUnpruned() {
        return new QueryPlan(json, root, true);
    }

    double getTotalCost() {
        return root.getTotalCost();
    }

    /** Returns the nodes in breadth-first order. */
    List<PlanNode> listNodes() {
        var nodes = new ArrayList<>(List.of(root));
        for (int i = 0; i < nodes.size(); i++) {
            nodes.addAll(nodes.get(i).children());
        }
        return nodes;
    }
}
