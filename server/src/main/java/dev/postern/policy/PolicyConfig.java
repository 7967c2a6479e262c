package dev.postern.policy;

import dev.postern.config.PolicySettings;
import dev.postern.config.Setting;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import java.util.ArrayList;
import java.util.List;

/** The parsed policy settings. {@link EffectivePolicy} resolves them against a database. */
public final class PolicyConfig {
    record MaskEntry(NamePattern pattern, MaskType mask) {}

    final List<NamePattern> tables;

    /** Empty if all columns are allowed. */
    final List<NamePattern> columns;

    final List<MaskEntry> masks = new ArrayList<>();
    final List<NamePattern> exemptTables;
    private final boolean requiresRls;
    private final String tenantSetting;
    private final String tenantColumn;

    /** @throws SettingsException if an entry is invalid */
    public PolicyConfig(Settings settings) {
        var _ = settings.get(PolicySettings.ALLOWED_TABLES);
        tables = parsePatterns(settings, PolicySettings.ALLOWED_TABLES, 2);
        columns = parsePatterns(settings, PolicySettings.ALLOWED_COLUMNS, 3);
        exemptTables = parsePatterns(settings, PolicySettings.RLS_EXEMPT_TABLES, 2);
        for (String text : settings.find(PolicySettings.MASKED_COLUMNS).orElse(List.of())) {
            masks.add(parseMaskEntry(text));
            if (masks.getLast().mask() == MaskType.HASH && !settings.has(PolicySettings.MASK_KEY)) {
                throw new SettingsException("MASKED_COLUMNS: " + text + " needs MASK_KEY, a long random secret.");
            }
        }
        requiresRls = !settings.get(PolicySettings.SINGLE_TENANT);
        tenantSetting = settings.get(PolicySettings.TENANT_SETTING);
        tenantColumn = settings.get(PolicySettings.TENANT_COLUMN);
    }

    public boolean requiresRls() {
        return requiresRls;
    }

    public String getTenantSetting() {
        return tenantSetting;
    }

    public String getTenantColumn() {
        return tenantColumn;
    }

    private static List<NamePattern> parsePatterns(Settings settings, Setting<List<String>> setting, int partCount) {
        return settings.find(setting).orElse(List.of()).stream()
                .map(text -> NamePattern.parse(setting.name(), text, partCount))
                .toList();
    }

    private static MaskEntry parseMaskEntry(String text) {
        String setting = PolicySettings.MASKED_COLUMNS.name();
        int colonIndex = text.lastIndexOf(':');
        if (colonIndex <= text.lastIndexOf('"')) {
            return new MaskEntry(NamePattern.parse(setting, text, 3), MaskType.REDACT);
        }
        for (MaskType mask : MaskType.values()) {
            if (mask.getConfigName().equalsIgnoreCase(text.substring(colonIndex + 1))) {
                return new MaskEntry(NamePattern.parse(setting, text.substring(0, colonIndex), 3), mask);
            }
        }
        throw new SettingsException(
                setting + ": " + text + " must end in :redact, :partial or :hash, with no space after the colon.");
    }
}
