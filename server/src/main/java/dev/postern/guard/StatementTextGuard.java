package dev.postern.guard;

import dev.postern.problem.ErrorCode;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds reads of other sessions' statement text and of the settings that contain connection strings. Their results are
 * redacted. Redaction recognizes a password by the text before it, so functions that remove that text are rejected.
 */
public final class StatementTextGuard {
    private static final Set<String> SETTINGS_SOURCES =
            Set.of("pg_settings", "pg_file_settings", "pg_show_all_settings", "pg_show_all_file_settings");
    private static final Set<String> OTHER_SOURCES =
            Set.of("pg_stat_get_activity", "pg_stat_get_backend_activity", "pg_stat_monitor", "citus_lock_waits");

    /** INVARIANT: text that names a source contains one of these, or spells the name with an escape. */
    private static final List<String> SOURCE_SUBSTRINGS = List.of("_stat_", "setting", "show", "citus_", "\\", "u&");

    private static final Set<String> PASSWORD_SETTINGS = Set.of(
            "primary_conninfo",
            "archive_command",
            "restore_command",
            "archive_cleanup_command",
            "ssl_passphrase_command");
    private static final Set<String> TEXT_COLUMNS = Set.of(
            "query", "top_query", "blocked_statement", "current_statement_in_blocking_process", "setting", "reset_val");

    /** Columns of the same views that contain no statement text. */
    private static final Set<String> OTHER_COLUMNS = Set.of("""
            application_name backend_type client_addr client_hostname datname name pid queryid rolname state usename \
            wait_event wait_event_type backend_start query_start state_change xact_start short_desc extra_desc""".split(" ", 0));

    private static final Set<String> TRANSFORMING_FUNCTIONS = Set.of("""
            ascii btrim convert_to encode ltrim overlay regexp_match regexp_matches regexp_replace \
            regexp_split_to_array regexp_split_to_table regexp_substr replace reverse right split_part string_to_array \
            string_to_table substr substring textsend record_send to_tsvector to_tsquery plainto_tsquery \
            phraseto_tsquery websearch_to_tsquery translate trim ts_debug ts_headline ts_parse""".split(" ", 0));
    private static final Set<String> TRANSFORMING_TYPES = Set.of("bytea", "tsvector");
    private static final Set<String> ARGUMENT_SEPARATORS = Set.of("from", "for", "similar", "placing");

    /**
     * A statement with more references or calls is rejected without analysis, so that the check runs in linear time.
     */
    private static final int MAX_EXAMINED = 50;

    private StatementTextGuard() {}

    /** Whether the results and errors of {@code tokens} must be redacted. */
    public static boolean needsRedaction(TokenizedStatement tokens, List<? extends @Nullable Object> params) {
        if (!mayNameSource(tokens.getSql()) && !mayNameSource(params.toString())) {
            return false;
        }
        for (TokenizedStatement statement : EmbeddedSql.expandStatements(tokens, params)) {
            for (int i = 0; i < statement.size(); i++) {
                if (isSource(statement, i)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** A prefilter that avoids tokenizing the embedded SQL of most statements. */
    private static boolean mayNameSource(String text) {
        String folded = text.toLowerCase(Locale.ROOT);
        for (String substring : SOURCE_SUBSTRINGS) {
            if (folded.contains(substring)) {
                return true;
            }
        }
        return false;
    }

    /** @param statements from {@link EmbeddedSql#expandStatements} */
    static void checkStatements(List<TokenizedStatement> statements) {
        for (TokenizedStatement statement : statements) {
            String source = findReadSource(statement);
            Token function = source == null ? null : findTransformingFunction(statement);
            if (function != null) {
                throw ErrorCode.PASSWORD_ACCESS_REFUSED
                        .createProblem("The text in " + source
                                + " can contain passwords, which Postern could not redact after " + function.value()
                                + " has transformed it")
                        .withHint("Select the text unchanged, or truncate it with left(text, 200).")
                        .toException();
            }
        }
    }

    private static boolean isSource(TokenizedStatement statement, int index) {
        Token token = statement.get(index);
        if (!token.isName()) {
            return false;
        }
        String name = token.value();
        if (name.equals("show")) {
            return token.equals(statement.getFirstToken())
                    && (statement.get(index + 1).value().equalsIgnoreCase("all")
                            || isPasswordSetting(statement.get(index + 1)));
        }
        if (name.equals("current_setting")) {
            Token argument = statement.get(index + 2);
            // PostgreSQL prints the call as current_setting('name'::text), and models copy that.
            boolean hasCast = statement.get(index + 3).isSymbol("::")
                    && statement.get(index + 4).isWord("text");
            Token next = statement.get(index + (hasCast ? 5 : 3));
            boolean isConstant = statement.get(index + 1).isSymbol("(")
                    && argument.kind() == Token.Kind.STRING
                    && (next.isSymbol(")") || next.isSymbol(","));
            return !isConstant || isPasswordSetting(argument);
        }
        // By infix, for the variants of Citus, Aurora and monitoring schemas.
        return name.contains("_stat_activity")
                || name.contains("_stat_statements")
                || OTHER_SOURCES.contains(name)
                || SETTINGS_SOURCES.contains(name);
    }

    private static boolean isPasswordSetting(Token token) {
        return PASSWORD_SETTINGS.contains(token.value().toLowerCase(Locale.ROOT));
    }

    /** The name of a source whose text the statement may read. */
    private static @Nullable String findReadSource(TokenizedStatement statement) {
        for (int i = 0; i < statement.size(); i++) {
            boolean isCall = statement.get(i + 1).isSymbol("(")
                    || (statement.get(i - 1).isSymbol(".")
                            && statement.get(i - 2).isSymbol(")"));
            if (isCall && isSource(statement, i)) {
                return statement.get(i).value();
            }
        }
        int referenceCount = 0;
        for (RelationReference reference : RelationReference.findAll(statement)) {
            if (isSource(statement, reference.index())
                    && (++referenceCount > MAX_EXAMINED
                            || (reference.mayReadAny(TEXT_COLUMNS) && !selectsOtherSetting(reference)))) {
                return reference.getName();
            }
        }
        return null;
    }

    private static boolean selectsOtherSetting(RelationReference reference) {
        return SETTINGS_SOURCES.contains(reference.getName())
                && reference.findConditions("name").stream().anyMatch(StatementTextGuard::listsOtherSettings);
    }

    /** Matches {@code = 'name'} or {@code IN ('a', 'b')} if no value is in {@link #PASSWORD_SETTINGS}. */
    private static boolean listsOtherSettings(List<Token> condition) {
        return condition.size() > 1
                && (condition.getFirst().isSymbol("=") || condition.getFirst().isWord("in"))
                && condition.stream()
                        .skip(1)
                        .allMatch(token -> token.kind() == Token.Kind.STRING
                                ? !isPasswordSetting(token)
                                : token.isSymbol("(") || token.isSymbol(",") || token.isSymbol(")"));
    }

    private static @Nullable Token findTransformingFunction(TokenizedStatement statement) {
        int callCount = 0;
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            if (!token.isName()) {
                continue;
            }
            boolean hasArguments = statement.get(i + 1).isSymbol("(");
            boolean isCall = hasArguments || statement.get(i - 1).isSymbol(".");
            if (TRANSFORMING_TYPES.contains(token.value())
                    || (isCall
                            && TRANSFORMING_FUNCTIONS.contains(token.value())
                            && (!hasArguments || ++callCount > MAX_EXAMINED || !isRedactableCall(statement, i)))) {
                return token;
            }
        }
        return null;
    }

    /** Whether the call is on another column, returns a prefix, or changes only whitespace. */
    private static boolean isRedactableCall(TokenizedStatement statement, int nameIndex) {
        int firstIndex = nameIndex + 2;
        int separatorIndex = firstIndex;
        while (!statement.isTerminator(separatorIndex)
                && !statement.get(separatorIndex).isSymbol(",")
                && !statement.isKeyword(separatorIndex, ARGUMENT_SEPARATORS)) {
            separatorIndex = statement.findNextSibling(separatorIndex);
        }
        int columnIndex = statement.findNameEnd(firstIndex);
        int columnEnd = statement.get(columnIndex + 1).isSymbol("::") ? columnIndex + 3 : columnIndex + 1;
        if (columnEnd == separatorIndex
                && OTHER_COLUMNS.contains(statement.get(columnIndex).value())) {
            return true;
        }
        var remainder = new StringBuilder();
        for (int i = separatorIndex; i < statement.findNextSibling(nameIndex + 1) - 1; i++) {
            Token token = statement.get(i);
            remainder
                    .append(token.kind() == Token.Kind.STRING ? describeString(token.value()) : token.value())
                    .append(' ');
        }
        String arguments = remainder.toString().strip();
        return switch (statement.get(nameIndex).value()) {
            case "substr", "substring" -> arguments.matches("(?:, |from )[01](?: (?:,|for) \\S+)?|for \\S+");
            case "split_part" -> arguments.matches(", '\\w+' , 1");
            case "replace", "regexp_replace" ->
                arguments.matches(", (?:'space'|chr \\( (?:9|10|13) \\)) , 'space'(?: , 'text')?");
            case "trim", "btrim", "ltrim" -> arguments.isEmpty();
            default -> false;
        };
    }

    /** Classifies a constant as whitespace (or a regular expression that matches only whitespace), or other text. */
    private static String describeString(String value) {
        return value.matches("(?:\\s|\\\\[snrt]|\\[:space:]|[\\[\\]()+|]|\\{\\d,}){1,40}") ? "'space'" : "'text'";
    }
}
