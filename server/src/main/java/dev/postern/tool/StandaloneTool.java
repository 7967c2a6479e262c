package dev.postern.tool;

/** A tool that uses no database. It is available in every mode, with the limits of the default database. */
public non-sealed interface StandaloneTool extends Tool {
    ToolResult execute(CallContext context);

    @Override
    default DatabaseSelector getDatabaseSelector() {
        return DatabaseSelector.DEFAULT;
    }
}
