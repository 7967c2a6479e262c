package dev.postern.tool.query;

import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DirectDataSource;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseSelector;
import dev.postern.tool.DirectTool;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonObject;
import java.util.List;
import java.util.function.Consumer;

/** {@code connect_db}: connects to another database and, if that succeeds, uses it for later calls. */
public final class ConnectTool implements DirectTool {
    public static final String NAME = "connect_db";

    private final Consumer<DatabaseBackend> databaseReplacer;

    /** @param databaseReplacer takes ownership of the new database */
    public ConnectTool(Consumer<DatabaseBackend> databaseReplacer) {
        this.databaseReplacer = databaseReplacer;
    }

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                NAME,
                "Connect to a database",
                "Switch to another PostgreSQL database. TLS, SSH, the mode and the limits are unchanged.",
                Effect.CONNECTS,
                List.of(
                        ToolParameter.required("host", ToolParameter.Type.STRING, "Host name or address"),
                        ToolParameter.optional("port", ToolParameter.Type.INTEGER, "Default 5432"),
                        ToolParameter.required("user", ToolParameter.Type.STRING, "Role to log in as"),
                        ToolParameter.required("password", ToolParameter.Type.STRING, "Its password"),
                        ToolParameter.required("database", ToolParameter.Type.STRING, "Database name")));
    }

    @Override
    public DatabaseSelector getDatabaseSelector() {
        return DatabaseSelector.DEFAULT;
    }

    @Override
    public ToolResult execute(CallContext context, DirectDataSource dataSource) {
        ToolArguments arguments = context.arguments();
        DatabaseBackend newDatabase = dataSource.connectTo(
                arguments.getString("host"),
                arguments.findInteger("port", 1, 65_535).orElse(5432),
                arguments.getString("user"),
                arguments.getString("password"),
                arguments.getString("database"));
        databaseReplacer.accept(newDatabase);
        return ToolResult.Success.of(new JsonObject()
                .put("message", "Connected successfully. Later calls use this database.")
                .put("host", arguments.getString("host"))
                .put("database", arguments.getString("database")));
    }
}
