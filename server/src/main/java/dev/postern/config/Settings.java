package dev.postern.config;

import dev.postern.config.Setting.SettingFlag;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The values of the settings, for the process or for one of its databases. */
public final class Settings {
    /** The name of the database that the top level describes. */
    public static final String DEFAULT_DATABASE = "default";

    private final String databaseName;
    private final SettingValues values;
    private final Map<String, String> environment;
    private final SettingsFile file;

    private Settings(
            String databaseName, Map<String, String> rawValues, Map<String, String> environment, SettingsFile file) {
        this.databaseName = databaseName;
        this.values = new SettingValues(rawValues);
        this.environment = environment;
        this.file = file;
    }

    /**
     * Reads and validates all settings. The environment overrides the file.
     *
     * @param configFile the file named on the command line, or null to use {@code POSTERN_CONFIG}
     * @throws SettingsException if the configuration is invalid
     */
    public static Settings load(Map<String, String> processEnvironment, @Nullable Path configFile) {
        Map<String, String> environment = KubernetesVariableFilter.removeServiceVariables(processEnvironment);
        SettingTypoDetector.checkNames(environment.keySet());
        // PostgreSQL accepts any text as a search path or a custom setting, so the login would succeed.
        PlaceholderValidator.checkText("PGOPTIONS", environment.getOrDefault("PGOPTIONS", ""));
        String configPath =
                SettingType.stripSpacesAndQuotes(environment.getOrDefault(SettingRegistry.CONFIG_VARIABLE, ""));
        if (configFile == null) {
            PlaceholderValidator.checkText(SettingRegistry.CONFIG_VARIABLE, configPath);
        }
        Path path = configFile == null && !configPath.isEmpty() ? SettingType.parsePath(configPath) : configFile;
        SettingsFile file = path == null ? SettingsFile.NONE : SettingsFile.read(path);
        var rawValues = new HashMap<String, String>();
        for (Map<String, String> source : List.of(file.values(), environment)) {
            source.forEach((key, text) -> {
                Setting<?> setting = SettingRegistry.SETTINGS_BY_NAME.get(key);
                if (setting != null && isSpecified(setting, text)) {
                    rawValues.put(key, text);
                }
            });
        }
        var settings = new Settings(DEFAULT_DATABASE, rawValues, environment, file);
        var valuesByDatabase = new LinkedHashMap<String, SettingValues>();
        for (Settings database : settings.listDatabases()) {
            valuesByDatabase.put(database.databaseName, database.values);
        }
        SettingsValidator.validateDatabases(valuesByDatabase, DEFAULT_DATABASE);
        return settings;
    }

    public static Settings of(Map<String, String> environment) {
        return load(environment, null);
    }

    /** Returns the configured value or the default for the mode. Throws {@link SettingsException} if neither exists. */
    public <T> T get(Setting<T> setting) {
        return values.get(setting);
    }

    /** Returns the configured value or the default for the mode, if either exists. */
    public <T> Optional<T> find(Setting<T> setting) {
        return values.find(setting);
    }

    /** Whether {@code setting} is set explicitly. */
    public boolean has(Setting<?> setting) {
        return values.has(setting);
    }

    public boolean isPolicyMode() {
        return values.isPolicyMode();
    }

    /**
     * Looks up a variable that is not a Postern setting, such as PGHOST or SSH_AUTH_SOCK. An empty value counts as
     * unset.
     */
    public Optional<String> findEnvironmentVariable(String variableName) {
        return Optional.ofNullable(environment.get(variableName)).filter(text -> !text.isEmpty());
    }

    /**
     * Returns a copy with {@code setting} set to {@code text}, or unset if {@code text} is null. Does not validate the
     * value.
     */
    public Settings with(Setting<?> setting, @Nullable String text) {
        Map<String, String> updatedValues = values.copyRawValues();
        updatedValues.compute(setting.name(), (_, _) -> text);
        return new Settings(databaseName, updatedValues, environment, file);
    }

    /** The name of the database that these settings describe. */
    public String getDatabaseName() {
        return databaseName;
    }

    /**
     * Returns the settings of each database; never empty. The top level is first, and is omitted if only named
     * databases have connection settings.
     */
    public List<Settings> listDatabases() {
        var sections = new LinkedHashMap<String, Map<String, String>>();
        file.databases().forEach((database, section) -> sections.put(database, new HashMap<>(section)));
        new TreeMap<>(environment).forEach((key, url) -> {
            if (key.startsWith(SettingRegistry.NAMED_DATABASE_PREFIX) && !url.isBlank()) {
                PlaceholderValidator.checkText(key, url);
                String database = key.substring(SettingRegistry.NAMED_DATABASE_PREFIX.length())
                        .toLowerCase(Locale.ROOT);
                sections.computeIfAbsent(database, _ -> new HashMap<>()).put("DATABASE_URL", url);
            }
        });
        var databases = new LinkedHashMap<String, Settings>();
        if (sections.isEmpty() || hasConnectionSettings()) {
            databases.put(databaseName, this);
        }
        sections.forEach((database, section) -> {
            if (databases.put(database, createDatabaseSettings(database, section)) != null) {
                throw new SettingsException(
                        "The name \"default\" is reserved for the database in DATABASE_URL or PG_HOST.");
            }
        });
        return List.copyOf(databases.values());
    }

    /** The {@code [queries.NAME]} sections, as parsed from TOML and not yet validated. */
    public Map<String, Map<String, Object>> getQuerySections() {
        return file.queries();
    }

    /** Whether a Postern setting identifies a database. Ignores libpq variables. */
    public boolean hasConnectionSettings() {
        return has(ConnectionSettings.DATABASE_URL)
                || has(ConnectionSettings.HOST)
                || has(ConnectionSettings.USER)
                || has(ConnectionSettings.DATABASE);
    }

    /** Merges {@code section} into the top-level values. An empty value in {@code section} unsets the inherited one. */
    private Settings createDatabaseSettings(String database, Map<String, String> section) {
        Map<String, String> mergedValues = values.copyRawValues();
        for (Setting<?> setting : SettingRegistry.SETTINGS_BY_NAME.values()) {
            String text = section.get(setting.name());
            if (text != null && setting.hasFlag(SettingFlag.GLOBAL)) {
                throw new SettingsException(
                        setting.name() + " applies to all databases: move it above [databases." + database + "].");
            }
            if (text != null && isSpecified(setting, text)) {
                mergedValues.put(setting.name(), text);
            } else if (text != null || setting.hasFlag(SettingFlag.NOT_INHERITED)) {
                mergedValues.remove(setting.name());
            }
        }
        var settings = new Settings(database, mergedValues, environment, file);
        if (!settings.hasConnectionSettings()) {
            throw new SettingsException("[databases." + database + "] needs database_url or pg_host.");
        }
        return settings;
    }

    private static boolean isSpecified(Setting<?> setting, String text) {
        String value = setting.normalizeText(text);
        if (value.isEmpty() && setting.hasFlag(SettingFlag.NEVER_EMPTY)) {
            throw new SettingsException(setting.name() + " is empty. Give it a value, or remove it.");
        }
        return !value.isEmpty() && !(value.equals("0") && setting.hasFlag(SettingFlag.ZERO_IS_DEFAULT));
    }
}
