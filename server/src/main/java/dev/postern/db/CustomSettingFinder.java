package dev.postern.db;

import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the custom settings, such as {@code app.tenant_id}, that a statement may change. PostgreSQL returns their
 * values but cannot list their names, so the candidates come from the statement and from the bodies of functions. A
 * candidate that is not a setting has no value, and is ignored.
 */
final class CustomSettingFinder {
    private static final int MAX_PARAMETER_LENGTH = 4096;
    private static final Pattern IDENTIFIER = Pattern.compile("[\\p{L}_][\\p{L}\\w$]*+");
    private static final Pattern DOTTED_NAME =
            Pattern.compile("(?<![\\p{L}\\w])[\\p{L}_][\\p{L}\\w$]*+(?:\\.[\\p{L}\\w$]++)++");

    /** A set_config whose first argument is not a constant, or a SET command that is built from strings. */
    private static final Pattern COMPUTED_NAME = Pattern.compile(
            "set_config\\s*+\\((?!\\s*+(?:'++[^']*+'++|\\$\\d++)(?:::\\w++)?\\s*+,)(?![^;]*?,\\s*+true\\s*+\\)\\s*+(?:;|$))"
                    + "|execute[\\s(]++(?:format[\\s(]++)?(?:'++|\\$\\w*+\\$)\\s*+set\\s++(?:session\\s++)?[\\w.]*+['%$]");

    /** Group 1 is a name that is set. */
    private static final Pattern ASSIGNED_NAME =
            Pattern.compile("(?:set_config\\s*+\\(\\s*+'++|set\\s++(?:session\\s++)?)(" + DOTTED_NAME.pattern() + ")");

    private static final Pattern ROUTINE_DEFINITION =
            Pattern.compile("\\s*+create\\s++(?:or\\s++replace\\s++)?(?:function|procedure)");

    /** Its value changes whenever a user-defined function does. */
    static final String VERSION_QUERY = """
            SELECT pg_catalog.concat(pg_catalog.count(*), ' ', pg_catalog.sum(xmin::pg_catalog.text::bigint)) AS value
            FROM pg_catalog.pg_proc WHERE oid >= 16384""";

    /** The first row is the result of {@link #VERSION_QUERY}. Other rows follow only if it differs from $1. */
    private static final String FUNCTIONS_QUERY = "WITH version AS (" + VERSION_QUERY + ") " + """
            SELECT NULL AS function_name, value AS text FROM version
            UNION ALL
            SELECT proname, body
            FROM pg_catalog.pg_proc, LATERAL (SELECT CASE WHEN prosrc = '' AND prokind <> 'a'
              THEN pg_catalog.pg_get_functiondef(oid) ELSE prosrc END AS body) source
            WHERE (SELECT value <> $1 FROM version) AND oid >= 16384
              AND body ~* 'set_config|set\\s+(session\\s+)?"?\\w+"?\\.|[''$]\\s*set\\s'""";

    /** @param computingFunctions the functions whose body matches {@link #COMPUTED_NAME} */
    private record FunctionIndex(String version, Set<String> settingNames, Set<String> computingFunctions) {}

    private volatile FunctionIndex index = new FunctionIndex("", Set.of(), Set.of());

    SqlStatement buildFunctionsQuery() {
        return SqlStatement.of(FUNCTIONS_QUERY, index.version());
    }

    /** Stores the result of {@link #buildFunctionsQuery}. */
    void updateFunctions(QueryResult result) {
        var settingNames = new HashSet<String>();
        var computingFunctions = new HashSet<String>();
        String version = "";
        for (Row row : result.rows()) {
            String functionName = row.getStringOrNull("function_name");
            if (functionName == null) {
                version = row.getString("text");
            } else {
                String body = normalizeText(row.getString("text"));
                ASSIGNED_NAME.matcher(body).results().forEach(match -> settingNames.add(match.group(1)));
                if (COMPUTED_NAME.matcher(body).find()) {
                    computingFunctions.add(normalizeText(functionName));
                }
            }
        }
        if (!version.equals(index.version())) {
            index = new FunctionIndex(version, settingNames, computingFunctions);
        }
    }

    /** The candidate names, in lower case. */
    Set<String> findNames(SqlStatement statement) {
        Set<String> names = findMatches(DOTTED_NAME, normalizeText(statement.sql()));
        for (String parameter : statement.params()) {
            if (parameter != null && parameter.length() <= MAX_PARAMETER_LENGTH) {
                names.addAll(findMatches(DOTTED_NAME, normalizeText(parameter)));
            }
        }
        names.addAll(index.settingNames());
        return names;
    }

    /** Whether the statement may change a setting whose name is computed, which {@link #findNames} cannot find. */
    boolean mayComputeName(SqlStatement statement) {
        String sql = normalizeText(statement.sql());
        Set<String> functions = index.computingFunctions();
        if (ROUTINE_DEFINITION.matcher(sql).lookingAt()) {
            return false;
        }
        return COMPUTED_NAME.matcher(sql).find()
                || (!functions.isEmpty()
                        && findMatches(IDENTIFIER, sql).stream().anyMatch(functions::contains));
    }

    private static String normalizeText(String text) {
        return text.replace("\"", "").toLowerCase(Locale.ROOT);
    }

    private static Set<String> findMatches(Pattern pattern, String text) {
        var matches = new HashSet<String>();
        for (Matcher matcher = pattern.matcher(text); matcher.find(); ) {
            matches.add(matcher.group());
        }
        return matches;
    }
}
