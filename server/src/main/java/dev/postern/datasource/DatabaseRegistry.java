package dev.postern.datasource;

import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import java.util.ArrayList;
import java.util.List;

/** The configured databases by name, in the order of the settings. Immutable. The first is the default. */
public final class DatabaseRegistry implements AutoCloseable {
    private final List<DatabaseBackend> backends;
    private final List<String> names;

    private DatabaseRegistry(List<DatabaseBackend> backends) {
        this.backends = List.copyOf(backends);
        var backendNames = new ArrayList<String>();
        for (DatabaseBackend backend : backends) {
            backendNames.add(backend.getInfo().name());
        }
        this.names = List.copyOf(backendNames);
    }

    /** @throws dev.postern.config.SettingsException if a policy configuration is invalid */
    public static DatabaseRegistry open(Settings settings, TransportKind transport) {
        var backends = new ArrayList<DatabaseBackend>();
        for (Settings databaseSettings : settings.listDatabases()) {
            backends.add(
                    databaseSettings.isPolicyMode()
                            ? PolicyBackend.open(databaseSettings, transport)
                            : DirectBackend.open(databaseSettings, transport));
        }
        return new DatabaseRegistry(backends);
    }

    /** A registry in which {@code backend} replaces the one of its name. The others keep their pools. */
    public DatabaseRegistry withBackend(DatabaseBackend backend) {
        var newBackends = new ArrayList<>(backends);
        newBackends.set(names.indexOf(backend.getInfo().name()), backend);
        return new DatabaseRegistry(newBackends);
    }

    public List<String> getNames() {
        return names;
    }

    public List<DatabaseBackend> getAll() {
        return backends;
    }

    public DatabaseBackend getDefault() {
        return backends.getFirst();
    }

    /** @param name one of {@link #getNames} */
    public DatabaseBackend getByName(String name) {
        return backends.get(names.indexOf(name));
    }

    public boolean hasMultipleDatabases() {
        return backends.size() > 1;
    }

    /** Either all databases have a policy, or none has. */
    public boolean isPolicyMode() {
        return getDefault().getInfo().isPolicyMode();
    }

    public boolean anyAllowsWrites() {
        for (DatabaseBackend backend : backends) {
            if (backend.getInfo().allowsWrites()) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void close() {
        backends.forEach(DatabaseBackend::close);
    }
}
