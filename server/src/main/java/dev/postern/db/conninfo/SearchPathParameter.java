package dev.postern.db.conninfo;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Converts the schema parameters of other drivers to a value of PostgreSQL's {@code search_path}. */
final class SearchPathParameter {
    private SearchPathParameter() {}

    static Optional<String> findValue(ConnectionParameters parameters) {
        return findList(parameters, ConnectionParameter.CURRENT_SCHEMA)
                .or(() -> findList(parameters, ConnectionParameter.SCHEMA_SEARCH_PATH)
                        .map(SearchPathParameter::convertStringLiterals))
                // Prisma's schema is one case-sensitive name.
                .or(() -> parameters.find(ConnectionParameter.SCHEMA).map(SearchPathParameter::quoteIdentifier));
    }

    /** A form encoder writes the space after a comma as a plus sign. */
    private static Optional<String> findList(ConnectionParameters parameters, ConnectionParameter parameter) {
        return parameters.find(parameter).map(list -> list.replace(",+", ", "));
    }

    /** Rails appends its value to {@code SET search_path TO}, where a name can also be a string literal. */
    private static String convertStringLiterals(String list) {
        return Pattern.compile("\"[^\"]*+\"|'((?:[^']|'')*+)'")
                .matcher(list)
                .replaceAll(match -> Matcher.quoteReplacement(
                        match.group(1) == null
                                ? match.group()
                                : quoteIdentifier(match.group(1).replace("''", "'"))));
    }

    private static String quoteIdentifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }
}
