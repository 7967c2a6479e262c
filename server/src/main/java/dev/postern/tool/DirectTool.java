package dev.postern.tool;

import dev.postern.datasource.DirectDataSource;

/** A tool that needs the raw database. The {@link ToolRegistry} never registers it in policy mode. */
public non-sealed interface DirectTool extends Tool {
    ToolResult execute(CallContext context, DirectDataSource dataSource);
}
