package dev.postern.cli;

import dev.postern.app.BuildInfo;
import dev.postern.config.SettingsException;
import dev.postern.problem.ProblemException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterExceptionHandler;
import picocli.CommandLine.Option;
import picocli.CommandLine.RunLast;
import picocli.CommandLine.ScopeType;

/** The root command. Each command returns its exit code, and prints results on stdout and diagnostics on stderr. */
@Command(
        name = "postern",
        description = {
            "An MCP server that lets AI agents use PostgreSQL safely.",
            "With no command, it serves MCP on standard input and output."
        },
        footer = {
            "%nExample:",
            "  DATABASE_URL=postgres://me@localhost/shop postern query 'SELECT now()'",
            "%nExit codes: 0 success, 1 a failed call or check, 2 invalid usage or settings."
        })
final class RootCommand implements Callable<Integer> {
    private static final List<Class<?>> SUBCOMMANDS = List.of(
            ServeCommand.class,
            QueryCommand.class,
            CallCommand.class,
            DemoCommand.class,
            DoctorCommand.class,
            PolicyCommand.class,
            RedTeamCommand.class,
            AuditCommand.class,
            InstallCommand.class);

    @Option(
            names = "--config",
            paramLabel = "FILE",
            scope = ScopeType.INHERIT,
            description = "Settings file (TOML). Default: POSTERN_CONFIG.")
    @Nullable
    String configFile;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    static int run(String[] args) {
        var commandLine = new CommandLine(new RootCommand());
        selectSubcommands(args).forEach(commandLine::addSubcommand);
        IParameterExceptionHandler usageErrorHandler = commandLine.getParameterExceptionHandler();
        commandLine
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((exception, arguments) -> {
                    try {
                        ConnectionArgumentValidator.checkUnparsed(List.of(arguments));
                    } catch (SettingsException e) {
                        return ConsoleOutput.printError(e, ExitCodes.USAGE_ERROR);
                    }
                    return usageErrorHandler.handleParseException(exception, arguments);
                })
                .setExecutionStrategy(parseResult -> {
                    try {
                        ConnectionArgumentValidator.checkParsed(parseResult);
                    } catch (SettingsException e) {
                        return ConsoleOutput.printError(e, ExitCodes.USAGE_ERROR);
                    }
                    return new RunLast().execute(parseResult);
                })
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((exception, _, _) -> switch (exception) {
                    case SettingsException e -> ConsoleOutput.printError(e, ExitCodes.USAGE_ERROR);
                    case ProblemException e -> ConsoleOutput.printProblem(e.getProblem());
                    default -> throw exception;
                });
        commandLine.getCommandSpec().version("postern " + BuildInfo.getVersion());
        // SQL may begin with a comment, which looks like an option. A value such as -hello must not be parsed as -h.
        Optional.ofNullable(commandLine.getSubcommands().get("query"))
                .ifPresent(query ->
                        query.setUnmatchedOptionsArePositionalParams(true).setPosixClusteredShortOptionsAllowed(false));
        return commandLine.execute(args);
    }

    /**
     * Returns only the subcommand named in {@code args}, or all if none is named. Building the picocli model of every
     * subcommand takes longer than a typical query.
     */
    private static List<Class<?>> selectSubcommands(String[] args) {
        int commandIndex = args[0].equals("--config") ? 2 : args[0].startsWith("--config=") ? 1 : 0;
        List<Class<?>> matchingCommands = SUBCOMMANDS.stream()
                .filter(commandClass -> commandIndex < args.length
                        && Objects.requireNonNull(commandClass.getAnnotation(Command.class))
                                .name()
                                .equals(args[commandIndex]))
                .toList();
        return matchingCommands.isEmpty() ? SUBCOMMANDS : matchingCommands;
    }

    @Override
    public Integer call() {
        return StdioLauncher.serve(ConfigOption.loadSettingsFromFile(configFile));
    }
}
