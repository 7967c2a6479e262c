package dev.postern.config;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** All declared settings, and the names of the other environment variables that Postern defines. */
final class SettingRegistry {
    static final String CONFIG_VARIABLE = "POSTERN_CONFIG";
    static final String NAMED_DATABASE_PREFIX = "POSTERN_DATABASE_";

    /** In the order of the reference page. */
    static final List<SettingGroup> GROUPS = List.of(
            ConnectionSettings.GROUP,
            ToolSettings.GROUP,
            SshSettings.GROUP,
            PolicySettings.GROUP,
            AuditSettings.GROUP,
            HttpSettings.GROUP);

    static final Map<String, Setting<?>> SETTINGS_BY_NAME = indexSettings();

    private SettingRegistry() {}

    /** Whether Postern reads an environment variable with this name as one of its settings. */
    static boolean isKnownVariable(String variableName) {
        return SETTINGS_BY_NAME.containsKey(variableName)
                || variableName.equals(CONFIG_VARIABLE)
                || variableName.startsWith(NAMED_DATABASE_PREFIX);
    }

    private static Map<String, Setting<?>> indexSettings() {
        var settingsByName = new LinkedHashMap<String, Setting<?>>();
        for (SettingGroup group : GROUPS) {
            for (Setting<?> setting : group.settings) {
                settingsByName.put(setting.name(), setting);
            }
        }
        return settingsByName;
    }
}
