package dev.postern.audit.reader;

import dev.postern.audit.HashChainKey;
import dev.postern.config.AuditSettings;
import dev.postern.config.Settings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The keys that verification accepts. */
final class Keyring {
    final HashChainKey currentKey;
    private final Map<@Nullable String, HashChainKey> keysById = new HashMap<>();

    /**
     * @param allowUnkeyed whether to accept unkeyed records, which anyone can forge, although {@code AUDIT_KEY} is set
     */
    Keyring(Settings settings, boolean allowUnkeyed) {
        currentKey = HashChainKey.fromSettings(settings);
        addKey(currentKey);
        for (String formerKey : settings.find(AuditSettings.FORMER_KEYS).orElse(List.of())) {
            addKey(HashChainKey.of(formerKey));
        }
        if (allowUnkeyed) {
            addKey(HashChainKey.of(null));
        }
    }

    @Nullable
    HashChainKey findKey(@Nullable String keyId) {
        return keysById.get(keyId);
    }

    /** Describes why {@link #findKey} returned null for {@code keyId}. */
    String describeMissingKey(@Nullable String keyId) {
        if (keyId == null) {
            return "has no key, but AUDIT_KEY is set. If it predates the key, pass --allow-unkeyed";
        }
        return currentKey.id() == null
                ? "was written with a key, and AUDIT_KEY is not set"
                : "was written with a key that is in neither AUDIT_KEY nor AUDIT_FORMER_KEYS";
    }

    private void addKey(HashChainKey key) {
        keysById.put(key.id(), key);
    }
}
