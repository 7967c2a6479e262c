package dev.postern.tool.tuning;

import dev.postern.datasource.DirectDataSource;
import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.problem.ProblemException;
import dev.postern.sql.PasswordRedactor;
import dev.postern.tool.CallContext;
import dev.postern.tool.DirectTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.tuning.IndexAdvice;
import dev.postern.tuning.IndexAdvice.CostEstimate;
import dev.postern.tuning.IndexAdvice.QueryCost;
import dev.postern.tuning.IndexAdvice.WorkloadQuery;
import dev.postern.tuning.IndexAdvisor;
import dev.postern.tuning.PgStatStatements;
import dev.postern.tuning.SelectRewriter;
import dev.postern.tuning.StatementText;
import dev.postern.util.json.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** The {@code advise_indexes} tool: recommends indexes for {@code queries}, or for the recorded workload. */
public final class AdviseIndexesTool implements DirectTool {
    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "advise_indexes",
                "Advise indexes",
                "Propose CREATE INDEX statements, with estimated gain and size. Creates nothing.",
                Effect.READS,
                List.of(
                        ToolParameter.optional(
                                "queries",
                                ToolParameter.Type.STRING_ARRAY,
                                "Default: the slowest in pg_stat_statements"),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DirectDataSource dataSource) {
        List<String> requestedQueries = context.arguments().getStringList("queries");
        if (requestedQueries.size() > IndexAdvisor.MAX_QUERIES) {
            throw context.arguments()
                    .createInvalidArgumentsError("queries accepts at most " + IndexAdvisor.MAX_QUERIES + " statements");
        }
        var notes = new ArrayList<String>();
        List<WorkloadQuery> queries = requestedQueries.isEmpty()
                ? loadRecordedQueries(context, dataSource, notes)
                : requestedQueries.stream()
                        .map(sql -> createValidatedQuery(sql, 1, context.arguments(), dataSource))
                        .toList();
        Database database = dataSource.getDatabase();
        long lockTimeoutMillis = CatalogReader.getLockTimeoutMillis(database);
        IndexAdvice advice = database.runInReadTransaction(
                dataSource.getTransactionContext(),
                context.getCancellation(),
                transaction -> IndexAdvisor.adviseIndexes(
                        transaction, queries, requestedQueries.isEmpty(), lockTimeoutMillis));
        context.getCancellation().throwIfCancelled();
        List<QueryCost> queryCosts = advice.queryCosts();
        if (requestedQueries.size() == 1 && queryCosts.getFirst().problem() != null) {
            throw queryCosts.getFirst().problem().toException();
        }
        addNotes(advice, notes);
        var queryEntries = new ArrayList<JsonObject>();
        queryCosts.forEach(
                queryCost -> queryEntries.add(toJson(queryCost, queryEntries.size() + 1, requestedQueries.isEmpty())));
        return new Paginator(
                        context,
                        new JsonObject()
                                .put("costed", advice.hasCostEstimates())
                                .put("note", String.join(" ", notes)))
                .addList("indexes", advice.indexes(), AdviseIndexesTool::toJson)
                .addList("queries", queryEntries, query -> query)
                .toResult();
    }

    private static WorkloadQuery createValidatedQuery(
            String sql, long callCount, ToolArguments arguments, DirectDataSource dataSource) {
        try {
            return new WorkloadQuery(
                    sql,
                    ExplainTool.validateQuery(SelectRewriter.rewriteAsSelect(sql), List.of(), arguments, dataSource),
                    callCount);
        } catch (ProblemException e) {
            throw StatementText.removePosition(e.getProblem())
                    .withDetail("In: " + StatementText.toExcerpt(PasswordRedactor.redactStatement(sql)))
                    .toException();
        }
    }

    /** Any database user can add a statement to pg_stat_statements, so each is validated by the read guard. */
    private static List<WorkloadQuery> loadRecordedQueries(
            CallContext context, DirectDataSource dataSource, List<String> notes) {
        Database database = dataSource.getDatabase();
        PgStatStatements.TopStatements topStatements;
        try {
            topStatements = PgStatStatements.loadTopStatements(
                    database, dataSource.getTransactionContext(), context.getCancellation());
        } catch (ProblemException e) {
            String hint = e.getProblem().hint();
            throw e.getProblem()
                    .withHint((hint == null ? "" : hint + " ") + "You can also pass the statements in queries.")
                    .toException();
        }
        var queries = new ArrayList<WorkloadQuery>();
        for (PgStatStatements.Entry entry : topStatements.entries()) {
            try {
                queries.add(createValidatedQuery(entry.sql(), entry.callCount(), context.arguments(), dataSource));
            } catch (ProblemException _) {
                // The caller did not choose this statement, so its rejection does not fail the call.

            }
        }
        notes.add("Only recorded SELECT, UPDATE and DELETE statements are analyzed.");
        if (topStatements.hasHiddenEntries()) {
            notes.add("Statements of other roles were not analyzed: reading them requires pg_read_all_stats.");
        }
        return queries;
    }

    private static void addNotes(IndexAdvice advice, List<String> notes) {
        if (!advice.hasCostEstimates()) {
            notes.add("The recommendations are heuristic and have no cost estimates, because HypoPG is not"
                    + " available to this role. " + advice.hypoPgSetup());
        } else if (advice.indexes().stream().anyMatch(index -> index.estimate() == null)) {
            notes.add("The GIN indexes have no cost estimates, because HypoPG does not support GIN.");
        }
        notes.add(
                advice.indexes().isEmpty()
                        ? "No index is recommended."
                        : "Nothing was created. On a table in use, build with CREATE INDEX CONCURRENTLY, then ANALYZE.");
        if (advice.indexes().stream().anyMatch(IndexAdvice.RecommendedIndex::partitioned)) {
            notes.add("CONCURRENTLY fails on a partitioned table: build the index concurrently on each partition,"
                    + " then run the statement without CONCURRENTLY, which attaches those indexes.");
        }
    }

    private static JsonObject toJson(IndexAdvice.RecommendedIndex index) {
        JsonObject json = new JsonObject().put("sql", index.sql()).put("queries", index.queryNumbers());
        CostEstimate estimate = index.estimate();
        if (estimate == null) {
            return json.put("costed", false);
        }
        return json.put("costWithout", Math.round(estimate.costWithout()))
                .put("costWith", Math.round(estimate.costWith()))
                .put("gain", Math.round(10 * estimate.costWithout() / Math.max(estimate.costWith(), 0.01)) / 10.0)
                .putIfPresent("sizeBytes", estimate.sizeBytes() > 0 ? estimate.sizeBytes() : null);
    }

    private static JsonObject toJson(QueryCost queryCost, int queryNumber, boolean isRecorded) {
        JsonObject json = new JsonObject().put("query", queryNumber);
        if (isRecorded) {
            json.put("sql", StatementText.toExcerpt(queryCost.query().originalSql()))
                    .put("calls", queryCost.query().callCount());
        }
        Double cost = queryCost.cost();
        Double costWithAdvice = queryCost.costWithAdvice();
        return json.putIfPresent("cost", cost == null ? null : Math.round(cost))
                .putIfPresent("costWithAdvice", costWithAdvice == null ? null : Math.round(costWithAdvice))
                .putIfPresent(
                        "skipped",
                        queryCost.problem() == null
                                ? null
                                : StatementText.toExcerpt(queryCost.problem().message()));
    }
}
