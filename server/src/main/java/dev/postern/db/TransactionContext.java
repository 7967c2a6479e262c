package dev.postern.db;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The role, search path and PostgreSQL settings under which SQL runs. They override the configured values, and are local
 * to the transaction, so they never pass to another call.
 *
 * @param role null for {@code PG_ROLE}, or else the session's role
 * @param searchPath a value of {@code search_path}, or null for the session's
 * @param settings values by setting name, such as the tenant that row-level security reads
 */
public record TransactionContext(
        @Nullable String role, @Nullable String searchPath, Map<String, String> settings) {
    /** For Postern's own queries, which run for no caller. It overrides nothing. */
    public static final TransactionContext ADMINISTRATIVE = new TransactionContext(null, null, Map.of());

    public TransactionContext {
        settings = Map.copyOf(settings);
    }

    public TransactionContext withSearchPath(String searchPath) {
        return new TransactionContext(role, searchPath, settings);
    }

    /** A copy that also has {@code additionalSettings}, which replace settings of the same name. */
    public TransactionContext withSettings(Map<String, String> additionalSettings) {
        var mergedSettings = new LinkedHashMap<>(settings);
        mergedSettings.putAll(additionalSettings);
        return new TransactionContext(role, searchPath, mergedSettings);
    }

    /** Whether the context overrides nothing. */
    public boolean isEmpty() {
        return role == null && searchPath == null && settings.isEmpty();
    }

    /** All values by the name of their PostgreSQL setting. */
    public Map<String, String> toSettings() {
        var allSettings = new LinkedHashMap<>(settings);
        if (role != null) {
            allSettings.put("role", role);
        }
        if (searchPath != null) {
            allSettings.put("search_path", searchPath);
        }
        return allSettings;
    }
}
