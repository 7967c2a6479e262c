package dev.postern.db;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.db.PooledConnection.SettingsState;
import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The PostgreSQL settings under which every statement runs, and the statements that set them from bound values. */
final class SessionSettings {
    private static final String STATEMENT_TIMEOUT = "statement_timeout";
    private static final String DEFAULT_ISOLATION = "default_transaction_isolation";
    private static final Set<String> ISOLATION_LEVELS =
            Set.of("read uncommitted", "read committed", "repeatable read", "serializable");

    /**
     * The settings that Postern depends on, which override all others. The lexer needs standard_conforming_strings: with
     * it off, a literal can hide a subquery. Binding needs array_nulls, notices need client_min_messages, and rendering
     * needs the rest. The meaning of literals is preserved: DateStyle keeps its order of day and month, and the one
     * IntervalStyle that affects input is left to {@code IntervalFormatter}.
     */
    private static final String PINNED_SETTINGS_SQL = """
            pg_catalog.set_config('standard_conforming_strings','on',IS_LOCAL),
            pg_catalog.set_config('array_nulls','on',IS_LOCAL),
            pg_catalog.set_config('client_min_messages','notice',IS_LOCAL),
            pg_catalog.set_config('bytea_output','hex',IS_LOCAL),
            pg_catalog.set_config('extra_float_digits','1',IS_LOCAL),
            pg_catalog.set_config('datestyle','ISO',IS_LOCAL),
            pg_catalog.set_config('intervalstyle',CASE pg_catalog.current_setting('intervalstyle')
              WHEN 'sql_standard' THEN 'sql_standard' ELSE 'postgres' END,IS_LOCAL)""";

    private static final Set<String> PINNED_NAMES = Set.of(
            STATEMENT_TIMEOUT,
            "standard_conforming_strings",
            "array_nulls",
            "client_min_messages",
            "bytea_output",
            "extra_float_digits",
            "datestyle",
            "intervalstyle");

    private static final SqlStatement PIN_FOR_SESSION =
            SqlStatement.of("SELECT " + PINNED_SETTINGS_SQL.replace("IS_LOCAL", "false"));

    /**
     * Calls the function that pg_settings wraps, because some servers revoke the view. The function lists neither the
     * role nor custom settings.
     */
    private static final String RESTORE_SQL = """
            SELECT pg_catalog.set_config(configured.name, value, false)
            FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.text[]))
                WITH ORDINALITY configured(name, value, ordinal)
              LEFT JOIN pg_catalog.pg_show_all_settings() listed
                ON pg_catalog.lower(listed.name COLLATE pg_catalog."C") = configured.name
            WHERE CASE WHEN source IS NOT NULL THEN source <> 'session'
              ELSE pg_catalog.current_setting(configured.name) = CASE configured.name WHEN 'role' THEN 'none' ELSE '' END END
            ORDER BY ordinal""";

    private final Map<String, String> configuredValues = new LinkedHashMap<>();
    private final @Nullable String urlTimeout;
    private final long maxTimeoutMillis;
    private final boolean isTimeoutExplicit;
    private final String poolerMode;
    private final boolean hasUserSettings;

    /** @param options from the connection string and libpq's variables */
    SessionSettings(Settings settings, Map<String, String> options) {
        maxTimeoutMillis = Math.min(settings.get(ToolSettings.STATEMENT_TIMEOUT).toMillis(), Integer.MAX_VALUE);
        isTimeoutExplicit = settings.has(ToolSettings.STATEMENT_TIMEOUT);
        poolerMode = settings.get(ConnectionSettings.POOLER_MODE);
        configuredValues.putAll(options);
        configuredValues.remove("client_encoding");
        settings.find(ToolSettings.ROLE).ifPresent(role -> configuredValues.put("role", role));
        hasUserSettings = !configuredValues.isEmpty();
        urlTimeout = configuredValues.remove(STATEMENT_TIMEOUT);
    }

    /** True if a configured setting, such as a role or search path, can change the meaning of a statement. */
    boolean hasUserSettings() {
        return hasUserSettings;
    }

    boolean isBehindSessionPooler() {
        return poolerMode.equals("session");
    }

    SqlStatement buildReadBegin(PooledConnection connection) {
        return buildBegin(connection, " READ ONLY".concat(getDeferrableClause()));
    }

    /** For a session that does not have the configured settings. {@link #buildLocalSettings} must follow. */
    SqlStatement buildWriteBegin(PooledConnection connection) {
        return buildBegin(
                connection,
                selectModeClause("default_transaction_read_only", " READ ONLY", " READ WRITE") + getDeferrableClause());
    }

    /** For Postern's own statements, which must not wait for a safe snapshot. */
    SqlStatement buildInternalBegin(PooledConnection connection) {
        return buildBegin(connection, " NOT DEFERRABLE");
    }

    /**
     * Applies the configured settings and {@code context} to the current transaction. If the configured settings are
     * already set at session level, the caller's later changes, such as another search path, are preserved.
     */
    SqlStatement buildLocalSettings(PooledConnection connection, TransactionContext context) {
        var mergedSettings =
                new LinkedHashMap<>(connection.settingsState == SettingsState.APPLIED ? Map.of() : configuredValues);
        mergedSettings.putAll(context.toSettings());
        return buildSelect("", mergedSettings, "true");
    }

    /**
     * Whether a read can rely on a timeout and pinned settings that are set for the session, so that the server need not
     * set them for each read. No pooler may be involved, and the read must not override one of those settings.
     */
    boolean allowsSessionPins(TransactionContext context) {
        return poolerMode.equals("auto") && !hasPinnedName(configuredValues) && !hasPinnedName(context.settings());
    }

    /** Sets the timeout and the pinned settings for the session. */
    SqlStatement buildSessionPins() {
        return buildSelect("", Map.of(), "false");
    }

    /** Like {@link #buildLocalSettings}, after {@link #buildSessionPins}. Returns null if there is nothing to set. */
    @Nullable
    SqlStatement buildUnpinnedSettings(TransactionContext context) {
        if (configuredValues.isEmpty() && context.isEmpty()) {
            return null;
        }
        var mergedSettings = new LinkedHashMap<>(configuredValues);
        mergedSettings.putAll(context.toSettings());
        var sql = new StringBuilder("SELECT ");
        List<@Nullable String> params = new ArrayList<>();
        appendSetConfigCalls(sql, params, mergedSettings, "true");
        return new SqlStatement(sql.substring(0, sql.length() - 1), params);
    }

    /** Stores in {@code connection} what the result of {@link #buildLocalSettings} reports. */
    void recordLocalSettings(PooledConnection connection, QueryResult result) {
        // By index: a read omits the Describe message for this statement, so its columns have no names.
        Row row = result.rows().getFirst();
        connection.isExclusive = poolerMode.equals("auto")
                ? row.getLong(0) == connection.getReportedProcessId()
                : poolerMode.equals("session");
        connection.statementTimeoutMillis = parseMillis(row.getString(1));
    }

    /** Applies the configured settings to the session, unless a pooler would pass them on to its other clients. */
    SqlStatement buildSessionSettings(PooledConnection connection) {
        return buildSelect(
                "pg_catalog.pg_is_in_recovery() AS is_standby,"
                        + "pg_catalog.has_table_privilege('pg_catalog.pg_proc','SELECT') AS can_read_functions,",
                getSessionValues(connection),
                buildPooledCondition(connection));
    }

    /** An SQL condition that is true if a pooler assigns the server session to other clients between transactions. */
    String buildPooledCondition(PooledConnection connection) {
        return poolerMode.equals("auto")
                ? "pg_catalog.pg_backend_pid() OPERATOR(pg_catalog.<>) " + connection.getReportedProcessId()
                : Boolean.toString(poolerMode.equals("transaction"));
    }

    /** Stores in {@code connection} what the result of {@link #buildSessionSettings} reports. */
    void recordSessionSettings(PooledConnection connection, QueryResult result) {
        recordLocalSettings(connection, result);
        Row row = result.rows().getFirst();
        connection.settingsState = connection.isExclusive ? SettingsState.APPLIED : SettingsState.POOLED;
        connection.configuredTimeoutMillis = connection.statementTimeoutMillis;
        connection.isStandby = row.getBoolean("is_standby");
        connection.canReadFunctions = row.getBoolean("can_read_functions");
    }

    /**
     * Statements that reapply the pinned settings after a write.
     *
     * @param mayBeReset whether to also reapply configured settings that were reset, which RESET returns to the values
     *     at login
     */
    List<SqlStatement> buildReapply(PooledConnection connection, boolean mayBeReset) {
        if (!mayBeReset) {
            return List.of(PIN_FOR_SESSION);
        }
        Map<String, String> mergedSettings = getSessionValues(connection);
        mergedSettings.put(STATEMENT_TIMEOUT, Long.toString(connection.configuredTimeoutMillis));
        SqlStatement restore = SqlStatement.of(
                RESTORE_SQL,
                ArrayLiteral.formatLiteral(List.copyOf(mergedSettings.keySet())),
                ArrayLiteral.formatLiteral(List.copyOf(mergedSettings.values())));
        // The explicit BEGIN is for a standby, where a reset can have made SERIALIZABLE the default again.
        return List.of(buildInternalBegin(connection), restore, PIN_FOR_SESSION, SqlStatement.COMMIT);
    }

    /** Sets a value for the session. An equal value is not set again, which could need a privilege. */
    static SqlStatement buildSetIfDifferent(String name, @Nullable String value) {
        return SqlStatement.of(
                "SELECT pg_catalog.set_config($1, $2, false) WHERE pg_catalog.current_setting($1) <> $2", name, value);
    }

    private Map<String, String> getSessionValues(PooledConnection connection) {
        var mergedSettings = new LinkedHashMap<>(configuredValues);
        if (connection.needsRepeatableRead) {
            mergedSettings.put(DEFAULT_ISOLATION, "repeatable read");
        }
        return mergedSettings;
    }

    /**
     * Sets the modes in BEGIN, because default_transaction_* settings do not affect a transaction that has begun. An
     * invalid isolation level is omitted here, and fails when the setting is applied.
     */
    private SqlStatement buildBegin(PooledConnection connection, String modes) {
        String isolationLevel = connection.needsRepeatableRead
                ? "repeatable read"
                : configuredValues.getOrDefault(DEFAULT_ISOLATION, "").toLowerCase(Locale.ROOT);
        return SqlStatement.of("BEGIN"
                .concat(modes)
                .concat(ISOLATION_LEVELS.contains(isolationLevel) ? " ISOLATION LEVEL " + isolationLevel : ""));
    }

    private String getDeferrableClause() {
        return selectModeClause("default_transaction_deferrable", " DEFERRABLE", " NOT DEFERRABLE");
    }

    private String selectModeClause(String settingName, String clauseIfOn, String clauseIfOff) {
        String value = configuredValues.get(settingName);
        return value == null ? "" : value.matches("(?i)on|1|[ty].*") ? clauseIfOn : clauseIfOff;
    }

    /** The columns are the process ID, the statement timeout, {@code extraColumns}, and the other settings. */
    private SqlStatement buildSelect(String extraColumns, Map<String, String> settings, String isLocal) {
        List<@Nullable String> params = new ArrayList<>();
        var sql = new StringBuilder("SELECT pg_catalog.pg_backend_pid(),pg_catalog.set_config('statement_timeout',");
        String callTimeout = settings.get(STATEMENT_TIMEOUT);
        if (callTimeout != null || isTimeoutExplicit) {
            params.add(callTimeout != null ? callTimeout : Long.toString(maxTimeoutMillis));
            sql.append("$1");
        } else {
            appendMinTimeout(sql, params);
        }
        sql.append(',').append(isLocal).append("),").append(extraColumns);
        appendSetConfigCalls(sql, params, settings, isLocal);
        return new SqlStatement(
                sql.append(PINNED_SETTINGS_SQL.replace("IS_LOCAL", isLocal)).toString(), params);
    }

    /** Appends a call and a comma for each setting. */
    private static void appendSetConfigCalls(
            StringBuilder sql, List<@Nullable String> params, Map<String, String> settings, String isLocal) {
        for (Map.Entry<String, String> setting : settings.entrySet()) {
            params.add(setting.getKey());
            sql.append("pg_catalog.set_config($").append(params.size());
            params.add(setting.getValue());
            sql.append(",$").append(params.size()).append(',').append(isLocal).append("),");
        }
    }

    private static boolean hasPinnedName(Map<String, String> settings) {
        for (String name : settings.keySet()) {
            if (PINNED_NAMES.contains(name.toLowerCase(Locale.ROOT))) {
                return true;
            }
        }
        return false;
    }

    /** The minimum of the default timeout, the session's and the URL's, in milliseconds. 0 means no timeout. */
    private void appendMinTimeout(StringBuilder sql, List<@Nullable String> params) {
        params.add(Long.toString(maxTimeoutMillis).concat("ms"));
        sql.append("(1000*pg_catalog.date_part('epoch',LEAST($1::interval,"
                + "NULLIF(pg_catalog.current_setting('statement_timeout'),'0')::interval");
        if (urlTimeout != null) {
            // set_config validates the value and returns it with a unit.
            params.add(urlTimeout);
            sql.append(",NULLIF(pg_catalog.set_config('statement_timeout',$2,true),'0')::interval");
        }
        sql.append(")))::bigint::pg_catalog.text");
    }

    /** Parses a duration as PostgreSQL prints it, such as {@code 200ms} or {@code 5min}. */
    private static long parseMillis(String text) {
        int unitIndex = 0;
        while (unitIndex < text.length() && Character.isDigit(text.charAt(unitIndex))) {
            unitIndex++;
        }
        long millisPerUnit = switch (text.substring(unitIndex)) {
            case "s" -> 1000;
            case "min" -> 60_000;
            case "h" -> 3_600_000;
            case "d" -> 86_400_000;
            default -> 1;
        };
        return millisPerUnit * Long.parseLong(text, 0, unitIndex, 10);
    }
}
