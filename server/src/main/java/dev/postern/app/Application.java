package dev.postern.app;

import dev.postern.auth.TransportKind;
import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.tool.CallPipeline;
import dev.postern.tool.ResourceProvider;
import dev.postern.tool.ResourceService;
import dev.postern.tool.ToolRegistry;
import dev.postern.tool.ToolService;
import dev.postern.tool.query.ConnectTool;
import dev.postern.tool.schema.DescribeTableTool;
import dev.postern.tool.schema.TableResources;
import java.util.List;

/**
 * The tools, resources and prompts for one set of settings and databases. Immutable: a request obtains it once from the
 * {@link ApplicationRuntime}, so all parts of the request see the same configuration.
 */
public final class Application {
    private final TransportKind transport;
    private final DatabaseRegistry databases;
    private final ToolService tools;
    private final ResourceService resources;
    private final BuiltInPrompts prompts;

    Application(TransportKind transport, DatabaseRegistry databases, ToolRegistry toolRegistry, CallPipeline pipeline) {
        this.transport = transport;
        this.databases = databases;
        this.tools = new ToolService(toolRegistry, databases, pipeline);
        // A table's resource is the result of describe_table, so POSTERN_TOOLS disables both together.
        List<ResourceProvider> resourceProviders =
                toolRegistry.hasTool(DescribeTableTool.NAME) ? List.of(new TableResources()) : List.of();
        this.resources = new ResourceService(resourceProviders, databases, pipeline);
        this.prompts = new BuiltInPrompts(toolRegistry, pipeline);
    }

    public ToolService getTools() {
        return tools;
    }

    public ResourceService getResources() {
        return resources;
    }

    public BuiltInPrompts getPrompts() {
        return prompts;
    }

    public String getInstructions() {
        return ServerInstructions.buildInstructions(databases);
    }

    /** The first is the default. */
    public List<String> getDatabaseNames() {
        return databases.getNames();
    }

    /** Connects concurrently with protocol initialization. With several databases, each connects on first use. */
    public void connectInBackground() {
        if (!databases.hasMultipleDatabases()) {
            databases.getDefault().connectInBackground();
        }
    }

    /** Whether the calls for a database must run one at a time in order of arrival, as each can depend on the last. */
    public boolean requiresSerialExecution() {
        return transport == TransportKind.STDIO && (databases.anyAllowsWrites() || tools.hasTool(ConnectTool.NAME));
    }

    /** Whether any database is reachable, so that one unreachable database does not take the others out of service. */
    public boolean isReady() {
        return databases.getAll().stream().anyMatch(DatabaseBackend::isReachable);
    }

    public DatabaseRegistry getDatabases() {
        return databases;
    }
}
