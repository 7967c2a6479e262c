package dev.postern.app;

import dev.postern.auth.TransportKind;
import dev.postern.catalog.Catalog;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.tool.Tool;
import dev.postern.tool.ToolProvider;
import dev.postern.tool.query.ConnectTool;
import dev.postern.tool.query.ExecuteTool;
import dev.postern.tool.query.QueryTool;
import dev.postern.tool.query.SchemaSummary;
import dev.postern.tool.schema.DescribeTableTool;
import dev.postern.tool.schema.FindJoinsTool;
import dev.postern.tool.schema.ListSchemasTool;
import dev.postern.tool.schema.ListTablesTool;
import dev.postern.tool.schema.SearchSchemaTool;
import dev.postern.tool.tuning.AdviseIndexesTool;
import dev.postern.tool.tuning.ExplainTool;
import dev.postern.tool.tuning.HealthTool;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The built-in tools. The registry omits each {@link dev.postern.tool.DirectTool} in policy mode. */
final class BuiltInTools implements ToolProvider {
    private final DatabaseRegistry databases;
    private final boolean allowsRuntimeConnect;
    private final Consumer<DatabaseBackend> databaseReplacer;

    /** @param databaseReplacer receives the database that {@code connect_db} has opened */
    BuiltInTools(
            Settings settings,
            TransportKind transport,
            DatabaseRegistry databases,
            Consumer<DatabaseBackend> databaseReplacer) {
        this.databases = databases;
        this.allowsRuntimeConnect = transport == TransportKind.STDIO && settings.get(ToolSettings.RUNTIME_CONNECT);
        this.databaseReplacer = databaseReplacer;
    }

    @Override
    public List<Tool> listTools() {
        boolean allowsWrites = databases.anyAllowsWrites();
        var tools = new ArrayList<Tool>(List.of(
                new QueryTool(databases.isPolicyMode(), allowsWrites, this::summarizeSchemas),
                new ExecuteTool(allowsWrites),
                new ListSchemasTool(),
                new ListTablesTool(),
                new DescribeTableTool(),
                new SearchSchemaTool(),
                new FindJoinsTool()));
        if (allowsRuntimeConnect) {
            tools.add(new ConnectTool(databaseReplacer));
        }
        tools.addAll(List.of(new ExplainTool(), new AdviseIndexesTool(), new HealthTool()));
        return tools;
    }

    private String summarizeSchemas() {
        var text = new StringBuilder();
        for (DatabaseBackend database : databases.getAll()) {
            Catalog catalog = database.findSharedCatalog().orElse(null);
            if (catalog != null) {
                String label = databases.hasMultipleDatabases()
                        ? "\nDatabase " + database.getInfo().name() + ": "
                        : "\n";
                SchemaSummary.summarizeCatalog(catalog)
                        .ifPresent(summary -> text.append(label).append(summary));
            }
        }
        return text.toString();
    }
}
