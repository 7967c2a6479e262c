package dev.postern.cli;

import dev.postern.config.SettingsException;
import java.util.List;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.ParseResult;

/**
 * Rejects a connection string on the command line before any message can quote it. Usage errors, file errors and
 * PostgreSQL's errors all echo their input, and terminals and MCP clients retain that output.
 */
final class ConnectionArgumentValidator {
    private static final String POSTGRES_SCHEME = "(?:jdbc:)?(?:postg|pgsql|ecto)[\\w+]*:";

    /** A PostgreSQL URL, a password in another URL or in user:password@host/database, or a password keyword. */
    private static final Pattern CONNECTION_DETAILS = Pattern.compile(
            POSTGRES_SCHEME + "//|://[^/:]*:.*@|^[\\w=-]+:\\S+@\\S+[/:]|(?:password|pwd)\\s*=|^--password$",
            Pattern.CASE_INSENSITIVE | Pattern.DOTALL);

    /** The prefix of a connection string, alone or after an option name. It does not match SQL or JSON. */
    private static final Pattern CONNECTION_STRING_START = Pattern.compile(
            "[\\s'\"]*(?:" + POSTGRES_SCHEME + "|psql\\s|(?:[\\w-]+|user id)\\s*=)", Pattern.CASE_INSENSITIVE);

    /** The labels of arguments that are sent to the database, and so may contain a URL or a password. */
    private static final List<String> DATA_LABELS = List.of("SQL", "VALUE", "JSON");

    private ConnectionArgumentValidator() {}

    /** Checks raw arguments, for a command line that is invalid or was not parsed. */
    static void checkUnparsed(List<String> arguments) {
        for (String argument : arguments) {
            if (CONNECTION_DETAILS.matcher(argument).find()) {
                throw createError();
            }
        }
    }

    static void checkParsed(ParseResult parseResult) {
        for (ParseResult command = parseResult; command != null; command = command.subcommand()) {
            for (ArgSpec argument : command.matchedArgs()) {
                boolean isData = DATA_LABELS.contains(argument.paramLabel());
                checkUnparsed(argument.originalStringValues().stream()
                        .filter(value -> !isData
                                || CONNECTION_STRING_START.matcher(value).lookingAt())
                        .toList());
            }
        }
    }

    private static SettingsException createError() {
        return new SettingsException("An argument contains a connection string or a password, so it is not shown."
                + " Set DATABASE_URL in the environment, or database_url in the --config file.");
    }
}
