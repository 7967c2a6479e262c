package dev.postern.config;

import dev.postern.config.Setting.SettingFlag;
import java.util.List;
import java.util.Map;

/** Rejects, at startup, values and combinations of settings that could grant more access than intended. */
final class SettingsValidator {
    private SettingsValidator() {}

    /** @param defaultDatabase the name that error messages omit */
    static void validateDatabases(Map<String, SettingValues> valuesByDatabase, String defaultDatabase) {
        boolean hasPolicy = false;
        for (Map.Entry<String, SettingValues> database : valuesByDatabase.entrySet()) {
            try {
                validateDatabase(database.getValue());
            } catch (SettingsException e) {
                throw database.getKey().equals(defaultDatabase)
                        ? e
                        : new SettingsException("Database " + database.getKey() + ": " + e.getMessage());
            }
            hasPolicy |= database.getValue().isPolicyMode();
        }
        for (Map.Entry<String, SettingValues> database : valuesByDatabase.entrySet()) {
            if (hasPolicy && !database.getValue().isPolicyMode()) {
                throw new SettingsException("Database " + database.getKey()
                        + " has no ALLOWED_TABLES. When one database has a policy, all must have one.");
            }
        }
    }

    private static void validateDatabase(SettingValues settings) {
        for (Setting<?> setting : SettingRegistry.SETTINGS_BY_NAME.values()) {
            if (!settings.has(setting)) {
                continue;
            }
            PlaceholderValidator.checkValue(setting, settings.getRawValue(setting));
            if (setting.hasFlag(SettingFlag.REQUIRES_POLICY) && !settings.isPolicyMode()) {
                throw new SettingsException(
                        setting.name() + " is set without ALLOWED_TABLES, so it would have no effect.");
            }
            if (!setting.hasFlag(SettingFlag.VALIDATED_ON_USE)) {
                var _ = settings.get(setting);
            }
        }
        for (Setting<Boolean> directModeSetting : List.of(ToolSettings.ALLOW_WRITE, ToolSettings.RUNTIME_CONNECT)) {
            if (settings.isPolicyMode() && settings.get(directModeSetting)) {
                throw new SettingsException(directModeSetting.name() + " cannot be combined with ALLOWED_TABLES.");
            }
        }
    }
}
