package dev.postern.config;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The configured values of one database, with defaults for the rest. Each is parsed once, on first use. */
final class SettingValues {
    private final Map<String, String> rawValues;
    private final Map<String, Optional<?>> parsedValues = new ConcurrentHashMap<>();

    /** @param rawValues the text of each value, by setting name */
    SettingValues(Map<String, String> rawValues) {
        this.rawValues = rawValues;
    }

    <T> T get(Setting<T> setting) {
        return find(setting).orElseThrow(() -> new SettingsException(setting.name() + " is not set."));
    }

    @SuppressWarnings("unchecked") // The entry under a setting's name was parsed by that setting.
    <T> Optional<T> find(Setting<T> setting) {
        return (Optional<T>) parsedValues.computeIfAbsent(setting.name(), _ -> parseValue(setting));
    }

    boolean has(Setting<?> setting) {
        return rawValues.containsKey(setting.name());
    }

    boolean isPolicyMode() {
        return has(PolicySettings.ALLOWED_TABLES);
    }

    /** Returns an empty string if {@code setting} is not set. */
    String getRawValue(Setting<?> setting) {
        return rawValues.getOrDefault(setting.name(), "");
    }

    Map<String, String> copyRawValues() {
        return new HashMap<>(rawValues);
    }

    private <T> Optional<T> parseValue(Setting<T> setting) {
        String defaultValue = isPolicyMode() ? setting.policyModeDefault() : setting.defaultValue();
        String text = rawValues.getOrDefault(setting.name(), defaultValue);
        return text == null ? Optional.empty() : Optional.of(setting.parseValue(text));
    }
}
