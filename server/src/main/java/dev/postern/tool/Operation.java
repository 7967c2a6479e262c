package dev.postern.tool;

import dev.postern.datasource.DataSource;
import dev.postern.datasource.DatabaseRegistry;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A unit of work for the {@link CallPipeline}: a tool, or a request for a resource, a prompt or a completion.
 *
 * @param fixedSql the statement that every call runs, if no {@code sql} argument has it
 * @param isDatabaseTool whether a call obeys and sets the barriers of its {@link RequestSequence}, and can acknowledge
 *     SESSION_LOST. Only the error of a tool is certain to reach the model
 */
public record Operation<R>(
        OperationSignature signature,
        DatabaseSelector databaseSelector,
        @Nullable String fixedSql,
        boolean isDatabaseTool,
        BiFunction<CallContext, DataSource, R> handler) {

    /** A read-only operation that uses no database. */
    public static <R> Operation<R> ofStandalone(
            String name, List<ToolParameter> parameters, Function<CallContext, R> handler) {
        return new Operation<>(
                OperationSignature.ofRead(name, parameters),
                DatabaseSelector.DEFAULT,
                null,
                /* isDatabaseTool= */ false,
                (context, _) -> handler.apply(context));
    }

    /** A read-only operation, other than a tool, on the database that the caller selects. */
    static <R> Operation<R> ofDatabaseRead(
            String name,
            List<ToolParameter> parameters,
            DatabaseRegistry databases,
            BiFunction<CallContext, DataSource, R> handler) {
        DatabaseSelector selector = DatabaseSelector.BY_ARGUMENT;
        return new Operation<>(
                OperationSignature.ofRead(name, selector.addParameter(parameters, ToolSpec.Effect.READS, databases)),
                selector,
                null,
                /* isDatabaseTool= */ false,
                (context, dataSource) -> handler.apply(context, dataSource.toReadOnly()));
    }
}
