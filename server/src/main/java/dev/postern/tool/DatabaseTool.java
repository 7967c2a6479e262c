package dev.postern.tool;

import dev.postern.datasource.DataSource;

/** A tool that is available in every mode. Its {@link DataSource} applies the guard or the policy to all that it does. */
public non-sealed interface DatabaseTool extends Tool {
    ToolResult execute(CallContext context, DataSource dataSource);
}
