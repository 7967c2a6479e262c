package dev.postern.admin.redteam;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolResult;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Calls the query tool as any tenant, through the same pipeline as an MCP request, including the audit log. */
public final class TenantQueryClient implements AutoCloseable {
    // Raised limits: tenant comparison reads more than a normal call, and a long probe must reach the gate.
    // Tenant isolation does not depend on these limits.
    private static final String MAX_RESULT_BYTES = Integer.toString(8 << 20);

    private static final String STATEMENT_TIMEOUT = "30s";
    private static final String MAX_SQL_LENGTH = "100000";

    private final ApplicationRuntime runtime;
    private final Map<String, String> databaseArgument;
    private final String clientName;

    /** @param settings the process-wide settings, not those of one database */
    public TenantQueryClient(Settings settings, String database, String clientName) {
        Settings probeSettings = settings.with(ToolSettings.TOOLS, null)
                .with(ToolSettings.MAX_RESULT_BYTES, MAX_RESULT_BYTES)
                .with(ToolSettings.SQL_MAX_LEN, MAX_SQL_LENGTH)
                .with(ToolSettings.STATEMENT_TIMEOUT, STATEMENT_TIMEOUT);
        if (settings.listDatabases().stream()
                .anyMatch(databaseSettings -> !databaseSettings.get(PolicySettings.SINGLE_TENANT))) {
            // A placeholder, because stdio requires APP_TENANT. Each call supplies its own tenant.
            probeSettings = probeSettings.with(PolicySettings.APP_TENANT, clientName);
        }
        this.runtime = ApplicationRuntime.open(probeSettings, TransportKind.STDIO);
        this.databaseArgument = settings.listDatabases().size() > 1 ? Map.of("database", database) : Map.of();
        this.clientName = clientName;
    }

    QueryResponse runQuery(@Nullable String tenant, String sql, List<? extends @Nullable Object> params) {
        var arguments = new HashMap<String, Object>(databaseArgument);
        arguments.putAll(Map.of("sql", sql, "params", params, "format", "objects"));
        var identity = Identity.of(Identity.ofLocalUser().subject(), tenant, /* mayWrite= */ false);
        ToolResult result = runtime.getApplication()
                .getTools()
                .executeTool("query", arguments, RequestContext.of(identity).withClientName(clientName));
        return new QueryResponse(result);
    }

    @Override
    public void close() {
        runtime.close();
    }
}
