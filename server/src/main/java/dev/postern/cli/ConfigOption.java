package dev.postern.cli;

import dev.postern.config.SettingType;
import dev.postern.config.Settings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;

/** Reads {@code --config}, which every command accepts before or after the command name. */
final class ConfigOption {
    private ConfigOption() {}

    /** @param command the running command's {@code @Spec} */
    static Settings loadSettings(CommandSpec command) {
        return loadSettingsFromFile(getConfigFile(command));
    }

    static @Nullable String getConfigFile(CommandSpec command) {
        return command.root().findOption("--config").getValue();
    }

    static Settings loadSettingsFromFile(@Nullable String file) {
        return Settings.load(System.getenv(), file == null ? null : SettingType.parsePath(file));
    }
}
