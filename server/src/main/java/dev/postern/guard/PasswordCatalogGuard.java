package dev.postern.guard;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Rejects a statement that reads passwords or password hashes from the system catalogs. Also used in write mode. */
final class PasswordCatalogGuard {
    /** @param columns the columns that contain passwords; empty if every read of the relation is rejected */
    private record PasswordCatalog(String schema, Set<String> columns, String hint) {}

    private static final String INFORMATION_SCHEMA = "information_schema";
    private static final int FIRST_USER_OID = 16_384;

    /** A statement with more references is rejected without analysis, so that the check runs in linear time. */
    private static final int MAX_REFERENCES = 50;

    private static final Set<String> COMMANDS_WITHOUT_RESULT =
            Set.of("grant", "revoke", "vacuum", "analyze", "analyse", "reindex", "lock", "comment");

    /** Functions that take a relation or schema name as a string argument. */
    private static final Set<String> READ_BY_NAME_FUNCTIONS = Set.of(
            "table_to_xml",
            "table_to_xml_and_xmlschema",
            "schema_to_xml",
            "schema_to_xml_and_xmlschema",
            "connectby",
            "xpath_table",
            "get_raw_page");

    private static final Set<String> CONSTANT_SYNTAX =
            Set.of("(", ")", "[", "]", ",", "::", "any", "array", "text", "name");

    private PasswordCatalogGuard() {}

    /** @param statements from {@link EmbeddedSql#expandStatements} */
    static void checkStatements(List<TokenizedStatement> statements, List<? extends @Nullable Object> params) {
        for (TokenizedStatement statement : statements) {
            if (statement == statements.getFirst() && statement.startsWith(COMMANDS_WITHOUT_RESULT)) {
                return;
            }
            checkReferences(statement, params);
            checkFunctionCalls(statement);
            if (readsByName(statement)) {
                EmbeddedSql.listStrings(statement, params).forEach(PasswordCatalogGuard::checkNameArgument);
            }
        }
    }

    private static void checkReferences(TokenizedStatement statement, List<? extends @Nullable Object> params) {
        int referenceCount = 0;
        for (RelationReference reference : RelationReference.findAll(statement)) {
            PasswordCatalog catalog = findCatalog(reference.getSchema(), reference.getName());
            if (catalog == null) {
                continue;
            }
            if (catalog.columns().isEmpty()
                    || ++referenceCount > MAX_REFERENCES
                    || (reference.mayReadAny(catalog.columns()) && !isLimitedToUserTables(reference, params))) {
                throw createPasswordAccessError(reference.getName(), catalog);
            }
        }
    }

    /** The view pg_hba_file_rules has a function of the same name, which returns whole rows. */
    private static void checkFunctionCalls(TokenizedStatement statement) {
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            if (token.isName()
                    && token.value().equals("pg_hba_file_rules")
                    && statement.get(i + 1).isSymbol("(")) {
                throw createPasswordAccessError(
                        token.value(), new PasswordCatalog(SYSTEM_SCHEMA, Set.of(), "Use the pg_hba_file_rules view."));
            }
        }
    }

    private static boolean readsByName(TokenizedStatement statement) {
        for (Token token : statement.getTokens()) {
            if (token.isName() && READ_BY_NAME_FUNCTIONS.contains(token.value())) {
                return true;
            }
        }
        return false;
    }

    private static void checkNameArgument(String text) {
        var statement = TokenizedStatement.tokenizeLeniently(text);
        int index = statement.findNameEnd(0);
        String name = statement.get(index).value();
        PasswordCatalog catalog =
                Set.of(SYSTEM_SCHEMA, INFORMATION_SCHEMA, "pg_toast").contains(name)
                        ? new PasswordCatalog(name, Set.of(), "Query each table of the schema separately.")
                        : findCatalog(statement.getQualifier(index), name);
        if (catalog != null) {
            throw createPasswordAccessError(name, catalog);
        }
    }

    private static @Nullable PasswordCatalog findCatalog(@Nullable String schema, String name) {
        PasswordCatalog catalog = switch (name) {
            case "pg_authid", "pg_shadow" ->
                new PasswordCatalog(SYSTEM_SCHEMA, Set.of(), "Use pg_roles, which has the other columns.");
            case "pg_user_mapping", "pg_user_mappings" ->
                new PasswordCatalog(SYSTEM_SCHEMA, Set.of(), "Use information_schema.user_mappings.");
            case "user_mapping_options", "_pg_user_mappings" ->
                new PasswordCatalog(INFORMATION_SCHEMA, Set.of(), "Use information_schema.user_mappings.");
            case "foreign_server_options", "foreign_data_wrapper_options", "foreign_table_options" ->
                describeColumns(INFORMATION_SCHEMA, "option_value");
            case "_pg_foreign_servers", "_pg_foreign_data_wrappers", "_pg_foreign_tables" ->
                describeColumns(INFORMATION_SCHEMA, "srvoptions", "fdwoptions", "ftoptions");
            case "pg_foreign_server" -> describeColumns(SYSTEM_SCHEMA, "srvoptions");
            case "pg_foreign_data_wrapper" -> describeColumns(SYSTEM_SCHEMA, "fdwoptions");
            case "pg_foreign_table" -> describeColumns(SYSTEM_SCHEMA, "ftoptions");
            case "pg_subscription" -> describeColumns(SYSTEM_SCHEMA, "subconninfo");
            case "pg_hba_file_rules" -> describeColumns(SYSTEM_SCHEMA, "options");
            case "pg_dist_authinfo" -> describeColumns(SYSTEM_SCHEMA, "authinfo");
            case "pg_statistic" ->
                new PasswordCatalog(
                        SYSTEM_SCHEMA,
                        Set.of("stavalues1", "stavalues2", "stavalues3", "stavalues4", "stavalues5"),
                        "Use pg_stats with WHERE tablename = 'name'.");
            case "pg_stats" ->
                new PasswordCatalog(
                        SYSTEM_SCHEMA,
                        Set.of("most_common_vals", "histogram_bounds", "most_common_elems"),
                        "Its sample values include those of pg_authid. Add WHERE tablename = 'name' or"
                                + " WHERE schemaname = 'name', joined to other conditions only by AND.");
            default ->
                isSystemToastTable(name)
                        ? new PasswordCatalog("pg_toast", Set.of(), "Query the catalog itself.")
                        : null;
        };
        return catalog == null || schema == null || schema.equals(catalog.schema()) ? catalog : null;
    }

    private static PasswordCatalog describeColumns(String schema, String... columns) {
        return new PasswordCatalog(
                schema,
                Set.of(columns),
                "Select columns other than " + String.join(", ", columns) + " by name, without * or the whole row.");
    }

    private static boolean isSystemToastTable(String name) {
        return name.startsWith("pg_toast_")
                && name.matches("pg_toast_\\d{1,5}")
                && Integer.parseInt(name.substring("pg_toast_".length())) < FIRST_USER_OID;
    }

    private static boolean isLimitedToUserTables(RelationReference reference, List<? extends @Nullable Object> params) {
        if (!reference.getName().equals("pg_stats")) {
            return false;
        }
        for (List<Token> condition : reference.findConditions("schemaname")) {
            if (selectsUserObjects(condition, params) || excludesSystemSchema(condition)) {
                return true;
            }
        }
        return reference.findConditions("tablename").stream()
                .anyMatch(condition -> selectsUserObjects(condition, params));
    }

    /** Matches {@code = 'name'}, {@code IN ('a', $1)} or {@code = ANY($1)} if no value names a system catalog. */
    private static boolean selectsUserObjects(List<Token> condition, List<? extends @Nullable Object> params) {
        if (condition.size() < 2
                || !(condition.getFirst().isSymbol("=") || condition.getFirst().isWord("in"))) {
            return false;
        }
        for (int i = 1; i < condition.size(); i++) {
            Token token = condition.get(i);
            boolean isAllowed = switch (token.kind()) {
                case STRING -> isUserObjectName(token.value());
                case PARAMETER -> isUserObjectName(getParameterText(token, params));
                // Outside a cast, a type name could be a column reference, whose value is unknown.
                case WORD ->
                    CONSTANT_SYNTAX.contains(token.value())
                            && (token.isWord("any")
                                    || token.isWord("array")
                                    || condition.get(i - 1).isSymbol("::"));
                case PUNCTUATION -> CONSTANT_SYNTAX.contains(token.value());
                default -> false;
            };
            if (!isAllowed) {
                return false;
            }
        }
        return true;
    }

    /** Matches {@code <> 'pg_catalog'} or {@code NOT IN ('pg_catalog', ...)}. */
    private static boolean excludesSystemSchema(List<Token> condition) {
        boolean isNotIn = condition.size() > 2
                && condition.get(0).isWord("not")
                && condition.get(1).isWord("in");
        if (!isNotIn && (condition.size() != 2 || !condition.getFirst().isSymbol("<>"))) {
            return false;
        }
        List<Token> values = condition.subList(isNotIn ? 2 : 1, condition.size());
        return values.stream().anyMatch(token -> token.value().equals(SYSTEM_SCHEMA))
                && values.stream()
                        .allMatch(token -> token.kind() == Token.Kind.STRING
                                || token.isSymbol("(")
                                || token.isSymbol(",")
                                || token.isSymbol(")"));
    }

    /** Rejects backslashes too, because {@code text} may be an array literal with an escaped name. */
    private static boolean isUserObjectName(String text) {
        return !text.matches("(?s).*(?:\\bpg_|\\\\).*");
    }

    /** Empty if {@code params} has no such element, for example when a saved query is validated at startup. */
    private static String getParameterText(Token parameter, List<? extends @Nullable Object> params) {
        double number = Double.parseDouble(parameter.value());
        return number < 1 || number > params.size() ? "" : String.valueOf(params.get((int) number - 1));
    }

    private static ProblemException createPasswordAccessError(String name, PasswordCatalog catalog) {
        String ownTableHint = name.startsWith("pg_") ? "" : " If this is a user table, qualify it with its schema.";
        return ErrorCode.PASSWORD_ACCESS_REFUSED
                .createProblem(name + " can contain passwords or password hashes, so Postern refuses this statement")
                .withHint(catalog.hint() + ownTableHint)
                .toException();
    }
}
