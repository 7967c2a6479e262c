package dev.postern.tool;

import dev.postern.config.SettingsException;
import dev.postern.datasource.DataSource;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.datasource.DirectDataSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The enabled tools, in {@code tools/list} order. Immutable. */
public final class ToolRegistry {
    /** @param spec with the {@code database} parameter, if the tool has it */
    private record RegisteredTool(Tool tool, ToolSpec spec, Operation<ToolResult> operation) {}

    private final Map<String, RegisteredTool> toolsByName = new LinkedHashMap<>();

    /**
     * @param enabledNames {@code POSTERN_TOOLS}, or null to enable every tool that the mode allows
     * @throws SettingsException if two tools have one name, or {@code enabledNames} has an unknown name
     */
    public ToolRegistry(List<ToolProvider> providers, DatabaseRegistry databases, @Nullable List<String> enabledNames) {
        for (ToolProvider provider : providers) {
            for (Tool tool : provider.listTools()) {
                // INVARIANT: policy mode has no tool that receives the raw database.
                if (!(tool instanceof DirectTool && databases.isPolicyMode())) {
                    registerTool(tool, databases);
                }
            }
        }
        if (enabledNames != null) {
            retainTools(enabledNames);
        }
    }

    List<String> getToolNames() {
        return List.copyOf(toolsByName.keySet());
    }

    public boolean hasTool(String name) {
        return toolsByName.containsKey(name);
    }

    /** The specs with their current descriptions. */
    List<ToolSpec> listTools() {
        var specs = new ArrayList<ToolSpec>();
        for (RegisteredTool registeredTool : toolsByName.values()) {
            specs.add(
                    registeredTool.spec().withDescription(registeredTool.tool().getCurrentDescription()));
        }
        return specs;
    }

    @Nullable
    Operation<ToolResult> findOperation(@Nullable String name) {
        RegisteredTool registeredTool = toolsByName.get(name);
        return registeredTool == null ? null : registeredTool.operation();
    }

    private void registerTool(Tool tool, DatabaseRegistry databases) {
        DatabaseSelector selector = tool.getDatabaseSelector();
        ToolSpec declaredSpec = tool.getSpec();
        ToolSpec spec = declaredSpec.withParameters(
                selector.addParameter(declaredSpec.parameters(), declaredSpec.effect(), databases));
        var operation = new Operation<ToolResult>(
                new OperationSignature(spec.name(), spec.effect(), spec.parameters()),
                selector,
                tool.getFixedSql(),
                /* isDatabaseTool= */ !(tool instanceof StandaloneTool),
                (context, dataSource) -> throwIfFailure(executeTool(tool, context, dataSource, databases)));
        if (toolsByName.put(spec.name(), new RegisteredTool(tool, spec, operation)) != null) {
            throw new SettingsException("[queries." + spec.name() + "] has the name of another tool.");
        }
    }

    /** Avoids a {@code switch} on types, for which the JVM would generate a class during the first call. */
    private static ToolResult executeTool(
            Tool tool, CallContext context, DataSource dataSource, DatabaseRegistry databases) {
        if (tool instanceof DirectTool directTool) {
            return directTool.execute(context, DirectDataSource.of(databases, dataSource));
        }
        if (tool instanceof DatabaseTool databaseTool) {
            return databaseTool.execute(context, dataSource);
        }
        return ((StandaloneTool) tool).execute(context);
    }

    /** A returned failure is audited and sanitized like a thrown one. */
    private static ToolResult throwIfFailure(ToolResult result) {
        if (result instanceof ToolResult.Failure failure) {
            throw failure.problem().toException();
        }
        return result;
    }

    private void retainTools(List<String> enabledNames) {
        var retainedNames = new ArrayList<String>();
        for (String name : enabledNames) {
            retainedNames.add(toolsByName.containsKey(name) ? name : name.toLowerCase(Locale.ROOT));
            if (!toolsByName.containsKey(retainedNames.getLast())) {
                throw new SettingsException("POSTERN_TOOLS names the unknown tool \"" + name
                        + "\". With these settings the tools are " + String.join(", ", toolsByName.keySet()) + ".");
            }
        }
        toolsByName.keySet().retainAll(retainedNames);
    }
}
