package dev.postern.audit;

import dev.postern.config.Settings;

/** Gives tests in other packages the settings with which the audit log connects. */
public final class AuditConnectionSettings {
    private AuditConnectionSettings() {}

    public static Settings derive(Settings processSettings) {
        return AuditDatabase.buildConnectionSettings(processSettings, "5s");
    }
}
