package dev.postern.db;

import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot of the state that a server session keeps between transactions.
 *
 * @param entries for each kind, the values by name. Only settings have a nonempty value.
 */
record SessionState(Map<Kind, Map<String, String>> entries) {
    enum Kind {
        SETTING,
        ADVISORY_LOCK,
        PREPARED_STATEMENT,
        CURSOR,
        CHANNEL,
        TEMPORARY_OBJECT
    }

    /** In the order of restoration: setting session_authorization resets the role. */
    private static final List<String> IDENTITY_SETTINGS = List.of("session_authorization", "role");

    /** Calls the functions that the system views wrap, because some servers revoke the views. */
    private static final String QUERY = """
            SELECT 'SETTING' AS kind, name, setting FROM pg_catalog.pg_show_all_settings()
              WHERE source = 'session'
                AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
            UNION ALL SELECT 'SETTING', name, setting
              FROM pg_catalog.unnest($1::pg_catalog.text[]) name, pg_catalog.current_setting(name, true) setting
              WHERE setting <> ''
            UNION ALL SELECT 'PREPARED_STATEMENT', name, '' FROM pg_catalog.pg_prepared_statement()
            UNION ALL SELECT 'CURSOR', name, '' FROM pg_catalog.pg_cursor() WHERE is_holdable
            UNION ALL SELECT 'CHANNEL', name, '' FROM pg_catalog.pg_listening_channels() name
            UNION ALL SELECT 'TEMPORARY_OBJECT', pg_catalog.concat_ws(' ', type, identity), ''
              FROM pg_catalog.pg_depend, pg_catalog.pg_identify_object(classid, objid, 0)
              WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass
                AND refobjid = pg_catalog.pg_my_temp_schema()""";

    private static final String QUERY_WITH_LOCKS = QUERY + " UNION ALL SELECT 'ADVISORY_LOCK', " + AdvisoryLocks.LOCK_ID
            + ", '' FROM " + AdvisoryLocks.HELD_LOCKS;

    /** @param customSettingNames the custom settings to include, because PostgreSQL cannot list them */
    static SqlStatement buildQuery(PooledConnection connection, Collection<String> customSettingNames) {
        var names = new ArrayList<>(IDENTITY_SETTINGS);
        names.addAll(customSettingNames);
        return SqlStatement.of(connection.canListLocks ? QUERY_WITH_LOCKS : QUERY, ArrayLiteral.formatLiteral(names));
    }

    /** Parses the result of {@link #buildQuery}. */
    static SessionState parseResult(QueryResult result) {
        var entries = new EnumMap<Kind, Map<String, String>>(Kind.class);
        for (Row row : result.rows()) {
            entries.computeIfAbsent(Kind.valueOf(row.getString("kind")), _ -> new HashMap<>())
                    .put(row.getString("name"), row.getString("setting"));
        }
        return new SessionState(entries);
    }

    Set<String> getNames(Kind kind) {
        return entries.getOrDefault(kind, Map.of()).keySet();
    }

    @Nullable
    String getSetting(String name) {
        return entries.getOrDefault(Kind.SETTING, Map.of()).get(name);
    }

    /** Statements that restore the session user and the role, which determine the settings that a query can see. */
    List<SqlStatement> buildIdentityRestore() {
        return IDENTITY_SETTINGS.stream()
                .map(name -> SessionSettings.buildSetIfDifferent(name, getSetting(name)))
                .toList();
    }

    /** Statements that remove the additional entries of {@code currentState}, and restore changed settings. */
    List<SqlStatement> buildRestore(SessionState currentState) {
        var statements = new ArrayList<SqlStatement>();
        for (Kind kind : List.of(Kind.CURSOR, Kind.PREPARED_STATEMENT, Kind.CHANNEL)) {
            String command = kind == Kind.CURSOR ? "CLOSE " : kind == Kind.CHANNEL ? "UNLISTEN " : "DEALLOCATE ";
            for (String name : findAddedNames(currentState, kind)) {
                statements.add(SqlStatement.of(command + SqlQuoting.quoteIdentifier(name)));
            }
        }
        for (String name : findAddedNames(currentState, Kind.SETTING)) {
            statements.add(SqlStatement.of("SELECT pg_catalog.set_config($1, NULL, false)", name));
        }
        for (String name : getNames(Kind.SETTING)) {
            String value = getSetting(name);
            if (value != null && !value.equals(currentState.getSetting(name))) {
                statements.add(SqlStatement.of("SELECT pg_catalog.set_config($1, $2, false)", name, value));
            }
        }
        List<String> temporaryObjects = findAddedNames(currentState, Kind.TEMPORARY_OBJECT);
        if (!temporaryObjects.isEmpty()
                || !findAddedNames(currentState, Kind.ADVISORY_LOCK).isEmpty()) {
            // These statements also suppress the notices of DROP.
            statements.addAll(AdvisoryLocks.buildReleaseExcept(List.copyOf(getNames(Kind.ADVISORY_LOCK))));
        }
        for (String object : temporaryObjects) {
            // Each entry is an object type and a name that PostgreSQL has quoted, such as "table pg_temp.t".
            int nameIndex = object.indexOf(' ');
            statements.add(SqlStatement.of("DROP " + object.substring(0, nameIndex) + " IF EXISTS"
                    + object.substring(nameIndex) + " CASCADE"));
        }
        return statements;
    }

    private List<String> findAddedNames(SessionState currentState, Kind kind) {
        return currentState.getNames(kind).stream()
                .filter(name -> !getNames(kind).contains(name))
                .toList();
    }
}
