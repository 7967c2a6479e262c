package dev.postern.tool.tuning;

import static java.util.Objects.requireNonNull;

import dev.postern.datasource.DirectDataSource;
import dev.postern.datasource.ReadOnlyHints;
import dev.postern.datasource.ResultRedactor;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import dev.postern.tool.CallContext;
import dev.postern.tool.DirectTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.tool.query.QueryTool;
import dev.postern.tuning.ExplainResult;
import dev.postern.tuning.StatementText;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonTruncation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The {@code explain} tool: returns the plan of a query and its performance findings. */
public final class ExplainTool implements DirectTool {
    private static final int MAX_INDEXES = 20;
    private static final String READ_ONLY_HINT =
            "explain is always read-only, as is advise_indexes. Pass a SELECT that finds the same rows and neither locks nor writes.";
    private static final String UNPRUNED_PLAN_NOTE =
            "Costs and row estimates include all partitions. Pass params to apply partition pruning.";

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "explain",
                "Explain a query",
                "Show a SELECT's plan, and its large scans, bad estimates and spills.",
                Effect.READS,
                List.of(
                        ToolParameter.required("sql", ToolParameter.Type.STRING, "One SELECT"),
                        QueryTool.PARAMS,
                        ToolParameter.optional("analyze", ToolParameter.Type.BOOLEAN, "Run it for actual rows, timing"),
                        ToolParameter.optional(
                                "indexes",
                                ToolParameter.Type.STRING_ARRAY,
                                "CREATE INDEX statements to try with HypoPG"),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DirectDataSource dataSource) {
        ToolArguments arguments = context.arguments();
        boolean analyze = arguments.getBoolean("analyze");
        List<String> requestedIndexes = arguments.getStringList("indexes");
        if (analyze && !requestedIndexes.isEmpty()) {
            throw arguments.createInvalidArgumentsError(
                    "analyze cannot be combined with indexes, because a query cannot execute with a hypothetical index");
        }
        if (requestedIndexes.size() > MAX_INDEXES) {
            throw arguments.createInvalidArgumentsError("indexes accepts at most " + MAX_INDEXES + " statements");
        }
        SqlStatement query =
                validateQuery(arguments.getString("sql"), arguments.getList("params"), arguments, dataSource);
        List<String> indexes = requestedIndexes.stream()
                .map(index -> validateIndex(index, arguments, dataSource))
                .toList();
        try {
            ExplainResult explainResult = dataSource
                    .getDatabase()
                    .runInReadTransaction(
                            dataSource.getTransactionContext(),
                            context.getCancellation(),
                            transaction -> analyze
                                    ? ExplainResult.analyzeQuery(transaction, query)
                                    : ExplainResult.planQuery(transaction, query, indexes));
            return formatResponse(explainResult, context);
        } catch (ProblemException e) {
            Problem problem = ReadOnlyHints.addHintIfAbsent(e.getProblem(), READ_ONLY_HINT);
            throw ResultRedactor.redactProblem(query, problem).toException();
        }
    }

    /** Applies the read guard, also in write mode. Replaces the guard's default hint, which suggests write mode. */
    static SqlStatement validateQuery(
            String sql, List<@Nullable Object> params, ToolArguments arguments, DirectDataSource dataSource) {
        SqlStatement query;
        try {
            query = dataSource.prepareRead(sql, params);
        } catch (ProblemException e) {
            throw ReadOnlyHints.addHintIfAbsent(e.getProblem(), READ_ONLY_HINT).toException();
        }
        Token firstToken = query.getOrCreateTokens().get(0);
        if (firstToken.isWord("explain") || firstToken.isWord("show")) {
            throw arguments.createInvalidArgumentsError("the query must be a SELECT, with no EXPLAIN prefix");
        }
        return query;
    }

    /** The statement is bound as a parameter. The planner may evaluate its expressions, so the read guard applies. */
    private static String validateIndex(String indexSql, ToolArguments arguments, DirectDataSource dataSource) {
        TokenizedStatement tokens = TokenizedStatement.tokenize(indexSql);
        int keywordIndex = tokens.get(1).isWord("unique") ? 2 : 1;
        if (!tokens.get(0).isWord("create") || !tokens.get(keywordIndex).isWord("index")) {
            throw arguments.createInvalidArgumentsError(
                    "each element of indexes must be a statement such as CREATE INDEX ON orders (customer_id)");
        }
        try {
            var _ = validateQuery("SELECT " + indexSql, List.of(), arguments, dataSource);
        } catch (ProblemException e) {
            throw StatementText.removePosition(e.getProblem())
                    .withDetail("In indexes: " + indexSql)
                    .toException();
        }
        return indexSql;
    }

    private static ToolResult formatResponse(ExplainResult explainResult, CallContext context) {
        JsonObject header = new JsonObject()
                .put("cost", explainResult.cost())
                .putIfPresent("costWithoutIndexes", explainResult.costWithoutIndexes())
                .putIfPresent("executionMs", explainResult.executionMs())
                .putIfPresent("blocksHit", explainResult.blocksHit())
                .putIfPresent("blocksRead", explainResult.blocksRead())
                .putIfPresent("note", explainResult.unpruned() ? UNPRUNED_PLAN_NOTE : null);
        int maxTextBytes = context.getMaxResultBytes() / 3;
        return new Paginator(context, header)
                .addListIfNotEmpty(
                        "indexes",
                        explainResult.indexes(),
                        index -> new JsonObject()
                                .put("name", index.name())
                                .put("used", index.used())
                                .putIfPresent("sizeBytes", index.sizeBytes() > 0 ? index.sizeBytes() : null))
                .addList(
                        "findings",
                        explainResult.findings(),
                        finding -> new JsonObject()
                                .put("kind", finding.kind())
                                .put("problem", JsonTruncation.truncateText(finding.problem(), maxTextBytes))
                                .put("remedy", finding.remedy()))
                .addList(
                        "plan",
                        explainResult.planLines(),
                        line -> requireNonNull(JsonTruncation.truncateText(line, maxTextBytes)))
                .toResult();
    }
}
