package dev.postern.tool.query;

import dev.postern.config.SavedQueryConfig;
import dev.postern.datasource.DataSource;
import dev.postern.datasource.ReadOnlyHints;
import dev.postern.db.value.QueryResult;
import dev.postern.problem.ProblemException;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseSelector;
import dev.postern.tool.DatabaseTool;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonWriter;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/** A saved query as a tool. Its arguments are bound as values, and it takes the same path as a caller's SQL. */
final class SavedQueryTool implements DatabaseTool {
    private final SavedQueryConfig config;
    private final ToolSpec spec;

    SavedQueryTool(SavedQueryConfig config) {
        this.config = config;
        this.spec = new ToolSpec(
                config.name(),
                config.title(),
                config.description(),
                config.writes() ? Effect.WRITES : Effect.READS,
                config.params().stream().map(SavedQueryTool::toToolParameter).toList());
    }

    @Override
    public ToolSpec getSpec() {
        return spec;
    }

    @Override
    public DatabaseSelector getDatabaseSelector() {
        return config.database() == null ? DatabaseSelector.BY_ARGUMENT : DatabaseSelector.ofFixed(config.database());
    }

    @Override
    public String getFixedSql() {
        return config.sql();
    }

    @Override
    public ToolResult execute(CallContext context, DataSource dataSource) {
        var values = new ArrayList<@Nullable Object>();
        for (SavedQueryConfig.Param param : config.params()) {
            values.add(context.arguments().findValue(param.name()).orElse(param.defaultValue()));
        }
        if (config.writes()) {
            dataSource.requireWriteAccess();
        }
        // A query that is saved as a read stays read-only in write mode.
        DataSource querySource = config.writes() ? dataSource : dataSource.toReadOnly();
        try {
            QueryResult result = querySource.executeQuery(config.sql(), values);
            return new RowsFormatter(config.sql(), result, querySource, context.listener())
                    .formatQueryResult(querySource.getInfo().resultFormat());
        } catch (ProblemException e) {
            String hint = "This saved query runs read-only, because it is not declared with writes = true.";
            throw config.writes()
                    ? e
                    : ReadOnlyHints.addHintIfAbsent(e.getProblem(), hint).toException();
        }
    }

    static ToolParameter toToolParameter(SavedQueryConfig.Param param) {
        ToolParameter.Type type = switch (param.type()) {
            case STRING -> ToolParameter.Type.STRING;
            case INTEGER -> ToolParameter.Type.INTEGER;
            case NUMBER -> ToolParameter.Type.NUMBER;
            case BOOLEAN -> ToolParameter.Type.BOOLEAN;
            case ARRAY -> param.choices().isEmpty() ? ToolParameter.Type.ARRAY : ToolParameter.Type.STRING_ARRAY;
        };
        String description = param.defaultValue() == null
                ? param.description()
                : param.description() + " (default: " + JsonWriter.serialize(param.defaultValue()) + ")";
        boolean allowsEmptyText = type == ToolParameter.Type.STRING
                && (param.choices().isEmpty() || param.choices().contains(""));
        return new ToolParameter(param.name(), type, description, param.required(), param.choices(), allowsEmptyText);
    }
}
