package dev.postern.cli;

import dev.postern.tool.ResultRows;
import dev.postern.tool.ToolResult;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "query",
        description = "Run one statement with the query tool. Prints a table on a terminal, otherwise JSON.",
        footer = {"%nExample:", "  postern query 'SELECT id, total FROM orders WHERE id = $1' 42"})
final class QueryCommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Parameters(index = "0", paramLabel = "SQL", description = "The statement.")
    String sql = "";

    @Parameters(
            index = "1..*",
            paramLabel = "VALUE",
            description = "Values for $1, $2, ... Put -- before values that look like options.")
    List<String> params = new ArrayList<>();

    @Option(names = "--database", paramLabel = "NAME", description = "The database, if several are configured.")
    @Nullable
    String database;

    @Option(names = "--json", description = "Print JSON, even on a terminal.")
    boolean json;

    @Override
    public Integer call() {
        boolean printsTable = !json && ConsoleOutput.isTerminal();
        var arguments = new HashMap<String, Object>();
        arguments.put("sql", sql);
        arguments.put("params", params);
        if (printsTable) {
            arguments.put("format", "compact");
        }
        if (database != null) {
            arguments.put("database", database);
        }
        ToolResult result = LocalToolInvoker.invokeTool(ConfigOption.loadSettings(command), "query", arguments);
        if (!printsTable) {
            return LocalToolInvoker.printJson(result);
        }
        if (!(result instanceof ToolResult.Success success)) {
            return ConsoleOutput.printProblem(Objects.requireNonNull(result.problem()));
        }
        ResultRows rows = Objects.requireNonNull(success.rows());
        ConsoleOutput.printNotices(rows.notices());
        System.out.print(new TableRenderer(rows).renderTable());
        return ExitCodes.SUCCESS;
    }
}
