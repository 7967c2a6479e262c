package dev.postern.tool.query;

import dev.postern.datasource.DataSource;
import dev.postern.db.value.QueryResult;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseTool;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import java.util.List;
import java.util.function.Supplier;

/** {@code query}: runs one statement and returns its rows. */
public final class QueryTool implements DatabaseTool {
    static final ToolParameter SQL =
            ToolParameter.required("sql", ToolParameter.Type.STRING, "One PostgreSQL statement");
    public static final ToolParameter PARAMS =
            ToolParameter.optional("params", ToolParameter.Type.ARRAY, "Values for $1, $2, ...");
    private static final ToolParameter FORMAT = ToolParameter.optional(
                    "format", ToolParameter.Type.STRING, "compact names the columns once, so more rows fit")
            .withChoices(RowsFormatter.FORMATS);

    private final boolean isPolicyMode;
    private final boolean allowsWrites;
    private final Supplier<String> schemaSummary;

    /** @param schemaSummary supplies the text that ends the description, which may be empty */
    public QueryTool(boolean isPolicyMode, boolean allowsWrites, Supplier<String> schemaSummary) {
        this.isPolicyMode = isPolicyMode;
        this.allowsWrites = allowsWrites;
        this.schemaSummary = schemaSummary;
    }

    @Override
    public ToolSpec getSpec() {

        String summary = isPolicyMode
                ? "Run one SELECT on the allowed tables, naming each column, and return its rows."
                : allowsWrites
                        ? "Run one SQL statement and return its rows. It may write, in autocommit mode."
                        : "Run one read-only SQL statement (SELECT, WITH, VALUES, TABLE, SHOW, EXPLAIN) and return its rows.";
        return new ToolSpec(
                "query",
                allowsWrites ? "Run SQL" : "Run a read-only query",
                summary + " bigint and numeric are strings. A result above the size limit has truncated: true.",
                allowsWrites ? Effect.MAY_WRITE : Effect.READS,
                List.of(SQL, PARAMS, FORMAT));
    }

    @Override
    public String getCurrentDescription() {
        return getSpec().description().concat(schemaSummary.get());
    }

    @Override
    public ToolResult execute(CallContext context, DataSource dataSource) {
        ToolArguments arguments = context.arguments();
        String sql = arguments.getString("sql");
        QueryResult result = dataSource.executeQuery(sql, arguments.getList("params"));
        return new RowsFormatter(sql, result, dataSource, context.listener())
                .formatQueryResult(arguments
                        .findString(FORMAT.name())
                        .orElse(dataSource.getInfo().resultFormat()));
    }
}
