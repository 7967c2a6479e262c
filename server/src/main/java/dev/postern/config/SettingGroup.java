package dev.postern.config;

import dev.postern.config.Setting.SettingFlag;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The settings of one topic, in the order in which they are declared. */
final class SettingGroup {
    final String title;
    final List<Setting<?>> settings = new ArrayList<>();
    private final List<SettingFlag> commonFlags;

    SettingGroup(String title, SettingFlag... commonFlags) {
        this.title = title;
        this.commonFlags = List.of(commonFlags);
    }

    <T> Setting<T> add(
            String name, SettingType<T> type, @Nullable String defaultValue, String description, SettingFlag... flags) {
        return addWithModeDefaults(name, type, defaultValue, defaultValue, description, flags);
    }

    <T> Setting<T> addWithModeDefaults(
            String name,
            SettingType<T> type,
            @Nullable String directModeDefault,
            @Nullable String policyModeDefault,
            String description,
            SettingFlag... flags) {
        var allFlags = EnumSet.noneOf(SettingFlag.class);
        allFlags.addAll(commonFlags);
        allFlags.addAll(List.of(flags));
        var setting = new Setting<>(name, type, directModeDefault, policyModeDefault, description, allFlags);
        settings.add(setting);
        return setting;
    }
}
