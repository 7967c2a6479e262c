package dev.postern.testkit;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds maps of settings, claims or arguments from alternating names and values. */
public final class NameValuePairs {
    private NameValuePairs() {}

    /** Returns a mutable copy of {@code base} with the overrides applied. A null value removes the entry. */
    @SafeVarargs
    public static <V> Map<String, V> applyOverrides(Map<String, ? extends V> base, @Nullable V... overrides) {
        var result = new HashMap<String, V>(base);
        for (int i = 0; i < overrides.length; i += 2) {
            String name = String.valueOf(overrides[i]);
            V value = overrides[i + 1];
            if (value == null) {
                result.remove(name);
            } else {
                result.put(name, value);
            }
        }
        return result;
    }
}
