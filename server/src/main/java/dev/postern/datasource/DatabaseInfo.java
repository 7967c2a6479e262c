package dev.postern.datasource;

import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;

/**
 * The part of a database's configuration that tools may read. It contains no credential and no policy.
 *
 * @param resultFormat {@code RESULT_FORMAT}
 */
public record DatabaseInfo(String name, Mode mode, CallLimits limits, String resultFormat) {
    public enum Mode {
        POLICY,
        READ_ONLY,
        READ_WRITE
    }

    static DatabaseInfo of(Settings settings) {
        Mode directMode = settings.get(ToolSettings.ALLOW_WRITE) ? Mode.READ_WRITE : Mode.READ_ONLY;
        return new DatabaseInfo(
                settings.getDatabaseName(),
                settings.isPolicyMode() ? Mode.POLICY : directMode,
                CallLimits.of(settings),
                settings.get(ToolSettings.RESULT_FORMAT));
    }

    public boolean isPolicyMode() {
        return mode == Mode.POLICY;
    }

    public boolean allowsWrites() {
        return mode == Mode.READ_WRITE;
    }
}
