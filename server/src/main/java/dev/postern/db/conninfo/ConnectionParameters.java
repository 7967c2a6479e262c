package dev.postern.db.conninfo;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.Setting;
import dev.postern.config.SettingType;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The connection parameters of one database, from its URL or else from {@code PG_HOST} and related settings. libpq's
 * environment variables supply the missing values.
 */
public final class ConnectionParameters {
    public final Settings settings;
    private final Map<ConnectionParameter, String> explicitValues;

    private ConnectionParameters(Settings settings, Map<ConnectionParameter, String> explicitValues) {
        this.settings = settings;
        this.explicitValues = explicitValues;
    }

    public static ConnectionParameters resolve(Settings settings) {
        var parameters = fromEnvironment(settings);
        Optional<String> url = settings.find(ConnectionSettings.DATABASE_URL);
        if (url.isPresent()) {
            parameters.explicitValues.putAll(ConnectionStringParser.parse(url.get(), parameters.getUrlLabel()));
        } else {
            parameters.copySetting(ConnectionParameter.HOST, ConnectionSettings.HOST);
            parameters.copySetting(ConnectionParameter.PORT, ConnectionSettings.PORT);
            parameters.copySetting(ConnectionParameter.USER, ConnectionSettings.USER);
            parameters.copySetting(ConnectionParameter.PASSWORD, ConnectionSettings.PASSWORD);
            parameters.copySetting(ConnectionParameter.DBNAME, ConnectionSettings.DATABASE);
        }
        parameters.find(ConnectionParameter.SERVICE).ifPresent(parameters::applyService);
        return parameters;
    }

    /** Returns parameters that come only from libpq's environment variables. */
    public static ConnectionParameters fromEnvironment(Settings settings) {
        return new ConnectionParameters(settings, new EnumMap<>(ConnectionParameter.class));
    }

    private void copySetting(ConnectionParameter parameter, Setting<?> setting) {
        if (settings.has(setting)) {
            explicitValues.put(parameter, String.valueOf(settings.get(setting)));
        }
    }

    private void applyService(String service) {
        Optional<Path> userServiceFile = findPath(ConnectionParameter.SERVICEFILE)
                .or(() -> Optional.of(resolveUserFile(".pg_service.conf", ".pg_service.conf"))
                        .filter(Files::exists));
        Optional<Path> systemServiceFile = settings.findEnvironmentVariable("PGSYSCONFDIR")
                .map(directory -> Path.of(directory, "pg_service.conf"))
                .filter(Files::exists);
        Map<String, String> pairs = userServiceFile
                .flatMap(file -> PgServiceFile.readService(file, service))
                .or(() -> systemServiceFile.flatMap(file -> PgServiceFile.readService(file, service)))
                .orElseThrow(() -> createInvalidValueError(
                        ConnectionParameter.SERVICE, "a service in PGSERVICEFILE or ~/.pg_service.conf"));
        Map<ConnectionParameter, String> values = ConnectionStringParser.parsePairMap(pairs, "The service file");
        if (values.containsKey(ConnectionParameter.SERVICE)) {
            throw new SettingsException("In the service file, a service cannot name another service.");
        }
        // The URL's ssl also sets the mode, and the service's sslmode would take precedence over it.
        if (explicitValues.containsKey(ConnectionParameter.SSL)) {
            values.remove(ConnectionParameter.SSLMODE);
        }
        values.forEach(explicitValues::putIfAbsent);
    }

    public boolean specifiesDatabase() {
        return settings.hasConnectionSettings()
                || List.of(
                                ConnectionParameter.HOST,
                                ConnectionParameter.HOSTADDR,
                                ConnectionParameter.USER,
                                ConnectionParameter.DBNAME)
                        .stream()
                        .anyMatch(parameter -> find(parameter).isPresent());
    }

    /** Returns the value from the URL, a Postern setting or the service file. Ignores libpq's variables. */
    public Optional<String> findExplicit(ConnectionParameter parameter) {
        return Optional.ofNullable(explicitValues.get(parameter));
    }

    public Optional<String> find(ConnectionParameter parameter) {
        // Identity variables such as PGPASSWORD apply only to the default database.
        if (explicitValues.containsKey(parameter) || (parameter.isIdentityParameter() && !isDefaultDatabase())) {
            return findExplicit(parameter);
        }
        return parameter.getEnvironmentVariable().flatMap(settings::findEnvironmentVariable);
    }

    /** Throws if {@code parameter}, which Postern does not support, is set. */
    public void rejectIfSet(ConnectionParameter parameter, String reason) {
        if (find(parameter).isPresent()) {
            throw createInvalidValueError(parameter, "omitted: " + reason);
        }
    }

    /** Like {@link #rejectIfSet}, but accepts {@code supportedValues}, which match Postern's behavior. */
    public void rejectUnlessOneOf(ConnectionParameter parameter, String reason, String... supportedValues) {
        if (!List.of(supportedValues)
                .contains(ConnectionParameter.normalizeName(
                        find(parameter).orElse("").strip()))) {
            rejectIfSet(parameter, reason);
        }
    }

    /** Returns the matching element of {@code choices}, ignoring case and separators. The first is the default. */
    public String getChoice(ConnectionParameter parameter, String... choices) {
        String value = ConnectionParameter.normalizeName(
                find(parameter).orElse(choices[0]).strip());
        for (String choice : choices) {
            if (ConnectionParameter.normalizeName(choice).equals(value)) {
                return choice;
            }
        }
        throw createInvalidValueError(parameter, "one of " + String.join(", ", choices));
    }

    public int getInteger(ConnectionParameter parameter, int defaultValue) {
        try {
            return find(parameter).map(String::strip).map(Integer::parseInt).orElse(defaultValue);
        } catch (NumberFormatException _) {
            throw createInvalidValueError(parameter, "an integer");
        }
    }

    public Optional<Path> findPath(ConnectionParameter parameter) {
        try {
            return find(parameter).map(SettingType::parsePath);
        } catch (InvalidPathException _) {
            throw createInvalidValueError(parameter, "a path");
        }
    }

    /** Resolves a per-user libpq file, which has a different name and directory on Windows. */
    public Path resolveUserFile(String unixName, String windowsName) {
        return settings.findEnvironmentVariable("APPDATA")
                .map(directory -> Path.of(directory, "postgresql", windowsName))
                .orElseGet(() -> getHomeDirectory().resolve(unixName));
    }

    private Path getHomeDirectory() {
        return Path.of(settings.findEnvironmentVariable("HOME").orElseGet(() -> System.getProperty("user.home")));
    }

    /** Names the setting or variable that supplies {@code parameter}, for error messages. */
    public String describeOrigin(ConnectionParameter parameter) {
        if (!explicitValues.containsKey(parameter)) {
            return parameter.getEnvironmentVariable().orElse(parameter.toString());
        }
        if (settings.has(ConnectionSettings.DATABASE_URL)) {
            return parameter + " in " + getUrlLabel();
        }
        return parameter == ConnectionParameter.HOST && settings.has(ConnectionSettings.HOST)
                ? "PG_HOST"
                : parameter + " in PGSERVICE";
    }

    public SettingsException createInvalidValueError(ConnectionParameter parameter, String expectation) {
        return new SettingsException(describeOrigin(parameter) + " must be " + expectation + ".");
    }

    private String getUrlLabel() {
        return isDefaultDatabase() ? "DATABASE_URL" : "the URL of database " + settings.getDatabaseName();
    }

    private boolean isDefaultDatabase() {
        return settings.getDatabaseName().equals(Settings.DEFAULT_DATABASE);
    }
}
