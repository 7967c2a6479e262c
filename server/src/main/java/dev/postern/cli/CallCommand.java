package dev.postern.cli;

import dev.postern.util.json.JsonReader;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import tools.jackson.core.JacksonException;

@Command(
        name = "call",
        description = "Call one tool and print its result as JSON.",
        footer = {"%nExample:", "  postern call describe_table '{\"table\": \"orders\"}'"})
final class CallCommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Parameters(index = "0", paramLabel = "TOOL", description = "Tool name, such as query or list_tables.")
    String toolName = "";

    @Parameters(index = "1", arity = "0..1", paramLabel = "JSON", description = "Tool arguments, as a JSON object.")
    String argumentsJson = "{}";

    @Option(names = "--json", description = "Ignored: the output is always JSON.")
    boolean ignoredJsonFlag;

    @Override
    public Integer call() {
        return LocalToolInvoker.printJson(
                LocalToolInvoker.invokeTool(ConfigOption.loadSettings(command), toolName, parseArguments()));
    }

    @SuppressWarnings("unchecked") // The keys of a JSON object are strings.
    private Map<String, @Nullable Object> parseArguments() {
        String location = "";
        try {
            if (JsonReader.parseText(argumentsJson) instanceof Map<?, ?> arguments) {
                return (Map<String, @Nullable Object>) arguments;
            }
        } catch (JacksonException | NumberFormatException e) {
            // The exception's message can quote the arguments, which may contain a password.
            if (e instanceof JacksonException cause && cause.getLocation() != null) {
                location = " (see column " + cause.getLocation().getColumnNr() + ")";
            }
        }
        throw new ParameterException(
                command.commandLine(), "The arguments must be one JSON object without duplicate keys" + location + ".");
    }
}
