package dev.postern.util.json;

import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON object whose keys keep their insertion order. */
public final class JsonObject {
    private final Map<String, @Nullable Object> entries = new LinkedHashMap<>();

    public JsonObject put(String key, @Nullable Object value) {
        entries.put(key, value);
        return this;
    }

    public JsonObject putIfNotNull(String key, @Nullable Object value) {
        return value == null ? this : put(key, value);
    }

    /** Omits the key if {@code value} is null, false or an empty collection. */
    public JsonObject putIfPresent(String key, @Nullable Object value) {
        boolean isAbsent =
                value == null || value.equals(false) || (value instanceof Collection<?> elements && elements.isEmpty());
        return isAbsent ? this : put(key, value);
    }

    public @Nullable Object get(String key) {
        return entries.get(key);
    }

    /** A read-only view of the entries. */
    public Map<String, @Nullable Object> asMap() {
        return Collections.unmodifiableMap(entries);
    }
}
