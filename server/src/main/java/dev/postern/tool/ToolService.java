package dev.postern.tool;

import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Routes calls by tool name through the {@link CallPipeline}. */
public final class ToolService {
    private final ToolRegistry registry;
    private final DatabaseRegistry databases;
    private final CallPipeline pipeline;

    public ToolService(ToolRegistry registry, DatabaseRegistry databases, CallPipeline pipeline) {
        this.registry = registry;
        this.databases = databases;
        this.pipeline = pipeline;
    }

    public List<ToolSpec> listTools() {
        return registry.listTools();
    }

    public List<String> getToolNames() {
        return registry.getToolNames();
    }

    public boolean hasTool(String toolName) {
        return registry.hasTool(toolName);
    }

    /** Blocks until the call has ended and is audited. An error, also for an unknown tool, is returned as a failure. */
    public ToolResult executeTool(
            String toolName, Map<String, ? extends @Nullable Object> arguments, RequestContext request) {
        Operation<ToolResult> operation = registry.findOperation(toolName);
        try {
            if (operation == null) {
                throw pipeline.rejectCall(toolName, arguments, request, createNotFoundProblem(toolName))
                        .toException();
            }
            return pipeline.execute(operation, arguments, request);
        } catch (ProblemException e) {
            DatabaseBackend database =
                    getSelector(toolName).selectDatabase(databases, arguments.get(DatabaseSelector.ARGUMENT_NAME));
            return ToolResult.Failure.of(
                    e.getProblem(), database.getInfo().limits().maxResultBytes());
        }
    }

    /**
     * Audits a call that a transport rejected because its caller lacks the write scope. The tool does not run.
     *
     * @param toolName one of {@link #listTools}
     */
    public void recordWriteRejection(
            String toolName, Map<String, ? extends @Nullable Object> arguments, RequestContext request) {
        pipeline.rejectWrite(Objects.requireNonNull(registry.findOperation(toolName)), arguments, request);
    }

    /** The database of a call: the tool's fixed one, else {@code requestedDatabase} if it exists, else the default. */
    public String resolveDatabaseName(@Nullable String toolName, @Nullable String requestedDatabase) {
        return getSelector(toolName)
                .selectDatabase(databases, requestedDatabase)
                .getInfo()
                .name();
    }

    /** The databases whose later calls can depend on a call that runs {@code sql}. */
    public List<String> findAffectedDatabases(
            @Nullable String toolName, @Nullable String requestedDatabase, String sql) {
        return getSelector(toolName).findAffectedDatabases(databases, requestedDatabase, sql);
    }

    private DatabaseSelector getSelector(@Nullable String toolName) {
        Operation<ToolResult> operation = registry.findOperation(toolName);
        return operation == null ? DatabaseSelector.BY_ARGUMENT : operation.databaseSelector();
    }

    private Problem createNotFoundProblem(String toolName) {
        return ToolArguments.createProtocolError("Tool " + toolName + " not found. The tools are "
                        + String.join(", ", registry.getToolNames()) + ".")
                .getProblem();
    }
}
