package dev.postern.db;

import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.SqlStatement;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/**
 * A cheap query whose one value changes when a function or a trigger changes the {@link SessionState}. It reads settings
 * by name, because listing all of them costs many times as much as a short statement.
 */
final class SessionFingerprint {
    private static final Set<String> DATA_COMMANDS =
            Set.of("select", "insert", "update", "delete", "merge", "with", "values", "table");

    /** The settings that determine what a statement accesses, what it means, and when it stops. */
    private static final List<String> SETTING_NAMES = List.of(
            "session_authorization",
            "role",
            "search_path",
            "row_security",
            "session_replication_role",
            "default_transaction_read_only",
            "default_transaction_isolation",
            "synchronous_commit",
            "timezone",
            "timezone_abbreviations",
            "datestyle",
            "intervalstyle",
            "lc_monetary",
            "lc_numeric",
            "lc_time",
            "xmloption",
            "xmlbinary",
            "default_text_search_config",
            "gin_fuzzy_search_limit",
            "transform_null_equals",
            "statement_timeout",
            "lock_timeout");

    /** The view and the functions, including those of pg_trgm and isn, that change settings outside SETTING_NAMES. */
    private static final List<String> SETTING_WRITERS = List.of("pg_settings", "set_config", "set_limit", "isn_weak");

    private static final String CUSTOM_SETTINGS = """
            ,ARRAY(SELECT (name, pg_catalog.current_setting(name, true))
              FROM pg_catalog.unnest($1::pg_catalog.text[]) name WHERE pg_catalog.current_setting(name, true) <> '')""";

    private static final String TEMPORARY_OBJECTS = """
            ,ARRAY(SELECT objid FROM pg_catalog.pg_depend
              WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass
                AND refobjid = pg_catalog.pg_my_temp_schema())""";

    private SessionFingerprint() {}

    /** Whether the statement can change the session only through a function or a trigger. */
    static boolean isSufficientFor(SqlStatement statement, String command) {
        String sql = statement.sql().toLowerCase(Locale.ROOT);
        return DATA_COMMANDS.contains(command) && SETTING_WRITERS.stream().noneMatch(sql::contains);
    }

    static SqlStatement buildQuery(PooledConnection connection, Collection<String> customSettingNames) {
        var sql = new StringBuilder("SELECT pg_catalog.concat(pg_catalog.pg_my_temp_schema()");
        for (String name : SETTING_NAMES) {
            sql.append(",' ',pg_catalog.current_setting('").append(name).append("')");
        }
        sql.append(",ARRAY(SELECT name FROM pg_catalog.pg_prepared_statement())");
        sql.append(",ARRAY(SELECT name FROM pg_catalog.pg_cursor() WHERE is_holdable)");
        if (connection.hasTemporarySchema) {
            sql.append(TEMPORARY_OBJECTS);
        }
        if (connection.canListLocks) {
            sql.append(",ARRAY(SELECT " + AdvisoryLocks.LOCK_ID + " FROM " + AdvisoryLocks.HELD_LOCKS + ")");
        }
        if (connection.canReadFunctions) {
            sql.append(",(" + CustomSettingFinder.VERSION_QUERY + ")");
        }
        // The empty array keeps the value independent of candidate names that are not settings.
        return customSettingNames.isEmpty()
                ? SqlStatement.of(sql + ",'{}') AS fingerprint")
                : SqlStatement.of(
                        sql + CUSTOM_SETTINGS + ") AS fingerprint",
                        ArrayLiteral.formatLiteral(List.copyOf(new TreeSet<>(customSettingNames))));
    }

    /** The value in the result of {@link #buildQuery}. Stores in {@code connection} whether it has a temporary schema. */
    static String recordResult(PooledConnection connection, QueryResult result) {
        String value = result.rows().getFirst().getString("fingerprint");
        connection.hasTemporarySchema = !value.startsWith("0 ");
        return value;
    }
}
