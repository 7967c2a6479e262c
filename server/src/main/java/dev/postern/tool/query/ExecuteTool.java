package dev.postern.tool.query;

import dev.postern.datasource.DirectDataSource;
import dev.postern.tool.CallContext;
import dev.postern.tool.DirectTool;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonObject;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** {@code execute}: runs one statement that writes. */
public final class ExecuteTool implements DirectTool {
    private static final String DRY_RUN_NOTE = "Rolled back. A rollback does not undo sequence increments, or what"
            + " triggers and functions did outside the database, and locks were held meanwhile.";

    private final boolean allowsWrites;

    public ExecuteTool(boolean allowsWrites) {
        this.allowsWrites = allowsWrites;
    }

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "execute",
                allowsWrites ? "Change data or schema" : "Change data or schema (disabled)",
                allowsWrites
                        ? "Run one statement that writes, and commit it. Returns the row count and any RETURNING rows."
                        : "Rejects every statement: this server is read-only unless PG_ALLOW_WRITE=true.",
                Effect.WRITES,
                List.of(
                        QueryTool.SQL,
                        QueryTool.PARAMS,
                        ToolParameter.optional(
                                "dryRun",
                                ToolParameter.Type.BOOLEAN,
                                "Run it, report the count and sample rows, and roll back"),
                        ToolParameter.optional(
                                "maxRows", ToolParameter.Type.INTEGER, "Roll back if it affects more rows")));
    }

    @Override
    public ToolResult execute(CallContext context, DirectDataSource dataSource) {
        ToolArguments arguments = context.arguments();
        boolean dryRun = arguments.getBoolean("dryRun");
        Optional<Integer> maxRows = arguments.findInteger("maxRows", 0, Integer.MAX_VALUE);
        String sql = arguments.getString("sql");
        List<@Nullable Object> params = arguments.getList("params");
        DirectDataSource.GuardedResult result = dryRun || maxRows.isPresent()
                ? dataSource.executeGuardedWrite(sql, params, dryRun, maxRows)
                : new DirectDataSource.GuardedResult(dataSource.executeWrite(sql, params), null);
        var formatter = new RowsFormatter(sql, result.queryResult(), dataSource.asDataSource(), context.listener());
        JsonObject response =
                formatter.formatExecuteResult(dryRun).putIfPresent("rowsTouched", result.affectedRowCount());
        return ToolResult.Success.of(dryRun ? response.put("dryRun", true).put("note", DRY_RUN_NOTE) : response);
    }
}
