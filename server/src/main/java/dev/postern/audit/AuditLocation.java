package dev.postern.audit;

import dev.postern.config.AuditSettings;
import dev.postern.config.SettingType;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** Resolves {@code AUDIT_LOG} to a directory or a table. */
public final class AuditLocation {
    private AuditLocation() {}

    public static Path resolveLogDirectory(Settings settings) {
        try {
            return settings.find(AuditSettings.LOG)
                    .map(SettingType::parsePath)
                    .orElseGet(() -> resolveStateDirectory(settings).resolve("postern", "audit"))
                    .toAbsolutePath();
        } catch (InvalidPathException _) {
            throw new SettingsException("AUDIT_LOG must be a directory or a postgres:// URL.");
        }
    }

    /**
     * Checks the preconditions of {@link #openSink} without creating anything. Returns a description of the location.
     */
    static String checkWritable(Settings settings) {
        if (isTable(settings)) {
            try (Database database = AuditDatabase.openForServer(settings)) {
                return "the table postern_audit.records at " + database.describeTarget();
            }
        }
        Path directory = resolveLogDirectory(settings);
        Path existingAncestor = directory;
        while (!Files.exists(existingAncestor) && existingAncestor.getParent() != null) {
            existingAncestor = existingAncestor.getParent();
        }
        if (!Files.isDirectory(existingAncestor) || !Files.isWritable(existingAncestor)) {
            throw new SettingsException("AUDIT_LOG: " + existingAncestor + " is not a writable directory.");
        }
        return "the directory " + directory;
    }

    public static AuditSink openSink(Settings settings) {
        if (isTable(settings)) {
            return new TableSink(AuditDatabase.openForServer(settings));
        }
        var _ = checkWritable(settings);
        Path directory = resolveLogDirectory(settings);
        try {
            AuditFiles.createDirectory(directory);
        } catch (IOException e) {
            throw new SettingsException(
                    "AUDIT_LOG: cannot create the directory " + directory + " (" + AuditFiles.describeError(e) + ").");
        }
        return new DirectorySink(directory, DirectorySink.MAX_FILE_BYTES);
    }

    public static boolean isTable(Settings settings) {
        return settings.find(AuditSettings.LOG)
                .filter(AuditSettings::isDatabaseUrl)
                .isPresent();
    }

    private static Path resolveStateDirectory(Settings settings) {
        String home = settings.findEnvironmentVariable("HOME").orElse(System.getProperty("user.home"));
        return settings.findEnvironmentVariable("XDG_STATE_HOME")
                .or(() -> settings.findEnvironmentVariable("LOCALAPPDATA"))
                .map(Path::of)
                .filter(Path::isAbsolute)
                .orElse(Path.of(home, ".local", "state"));
    }
}
