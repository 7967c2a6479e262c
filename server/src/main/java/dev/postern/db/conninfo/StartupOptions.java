package dev.postern.db.conninfo;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * libpq's {@code options} parameter, parsed because PgBouncer rejects it in the startup message.
 *
 * @param settings the PostgreSQL settings to apply in each transaction
 * @param startupOptions the options that only work in the startup message, such as Neon's {@code endpoint=ep-1}
 */
public record StartupOptions(Map<String, String> settings, String startupOptions) {
    private static final Pattern OPTION = Pattern.compile("(?s)(-c\\s*|--)?((?:[^\\s\\\\]|\\\\.)++)");

    private static final Set<String> STARTUP_ONLY_NAMES = Set.of(
            // Proxies route by these.
            "cluster",
            "endpoint",
            "project",
            "reference",
            // PostgreSQL rejects these after the login.
            "ignore_system_indexes",
            "jit_debugging_support",
            "jit_profiling_support",
            "log_connections",
            "log_disconnections",
            "post_auth_delay",
            // These take effect at the login or between transactions.
            "idle_session_timeout",
            "local_preload_libraries",
            "session_preload_libraries",
            "tcp_keepalives_count",
            "tcp_keepalives_idle",
            "tcp_keepalives_interval",
            "tcp_user_timeout");

    /** Protective settings that pgx and other drivers accept as URL parameters. */
    private static final List<ConnectionParameter> SETTING_PARAMETERS = List.of(
            ConnectionParameter.STATEMENT_TIMEOUT,
            ConnectionParameter.LOCK_TIMEOUT,
            ConnectionParameter.IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
            ConnectionParameter.DEFAULT_TRANSACTION_READ_ONLY);

    public static StartupOptions parse(ConnectionParameters parameters) {
        var settings = new LinkedHashMap<String, String>();
        var startupOptions = new ArrayList<String>();
        for (Matcher optionMatcher = OPTION.matcher(
                        parameters.find(ConnectionParameter.OPTIONS).orElse(""));
                optionMatcher.find(); ) {
            if (optionMatcher.group().equals("-e")) {
                putSetting(settings, "datestyle", "DMY");
                continue;
            }
            String[] pair =
                    optionMatcher.group(2).replaceAll("(?s)\\\\(.)", "$1").split("=", 2);
            if (pair.length < 2 || pair[0].isEmpty() || pair[0].startsWith("-")) {
                String cause = pair[0].matches("-[A-Za-z].*")
                        ? ": the switch " + pair[0].substring(0, 2) + " is not supported"
                        : "";
                throw parameters.createInvalidValueError(
                        ConnectionParameter.OPTIONS, "settings in the form -c name=value" + cause);
            }
            String name = pair[0].toLowerCase(Locale.ROOT).replace('-', '_');
            if (optionMatcher.group(1) == null || STARTUP_ONLY_NAMES.contains(name)) {
                startupOptions.add(optionMatcher.group());
            } else {
                putSetting(settings, name, pair[1]);
            }
        }
        for (ConnectionParameter parameter : SETTING_PARAMETERS) {
            parameters.find(parameter).ifPresent(value -> settings.put(parameter.toString(), value));
        }
        SearchPathParameter.findValue(parameters).ifPresent(path -> settings.put("search_path", path));
        parameters.settings.findEnvironmentVariable("PGTZ").ifPresent(zone -> settings.put("timezone", zone));
        parameters
                .settings
                .findEnvironmentVariable("PGDATESTYLE")
                .ifPresent(style -> putSetting(settings, "datestyle", style));
        parameters.settings.findEnvironmentVariable("PGGEQO").ifPresent(value -> settings.put("geqo", value));
        return new StartupOptions(Collections.unmodifiableMap(settings), String.join(" ", startupOptions));
    }

    /** As in PostgreSQL, a DateStyle that names only an output format keeps the earlier order of day and month. */
    private static void putSetting(Map<String, String> settings, String name, String value) {
        if (name.equals("datestyle") && value.strip().matches("(?i)iso|sql|postgres")) {
            settings.putIfAbsent(name, value);
        } else {
            settings.put(name, value);
        }
    }
}
