package dev.postern.tool;

import org.jspecify.annotations.Nullable;

/**
 * One tool. Its subtype determines what it can access, and with that the modes in which it is available. The {@link
 * CallPipeline} validates its arguments and audits its calls.
 *
 * <p>Each subtype's {@code execute} may throw a {@link dev.postern.problem.ProblemException} instead of returning a
 * {@link ToolResult.Failure}.
 */
public sealed interface Tool permits StandaloneTool, DatabaseTool, DirectTool {
    /** Without the {@code database} parameter, which the registry adds if there are several databases. */
    ToolSpec getSpec();

    /** The description for one {@code tools/list} response, for a tool whose text depends on the database. */
    default String getCurrentDescription() {
        return getSpec().description();
    }

    default DatabaseSelector getDatabaseSelector() {
        return DatabaseSelector.BY_ARGUMENT;
    }

    /** The statement that every call runs, for the audit record and hints, if no {@code sql} argument has it. */
    default @Nullable String getFixedSql() {
        return null;
    }
}
