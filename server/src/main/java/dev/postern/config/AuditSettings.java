package dev.postern.config;

import static dev.postern.config.Setting.SettingFlag.GLOBAL;

import java.util.List;
import java.util.regex.Pattern;

/** The location of the audit log, and the keys of its hash chain. */
public final class AuditSettings {
    static final SettingGroup GROUP = new SettingGroup("Audit", GLOBAL);

    private static final Pattern DATABASE_URL_PREFIX = Pattern.compile("(?i)postgres(?:ql)?://");

    /**
     * Matches a boolean, a stream name, another kind of address or an unsubstituted variable, which must not be used as
     * a directory name.
     */
    private static final Pattern INVALID_DIRECTORY = Pattern.compile(
            "(?i)^(?:true|false|on|off|yes|no|none|0|1|-|stdout|stderr)$|^postgres(?:ql)?:|://|\\$\\{|^host=|password=");

    public static final Setting<String> LOG = GROUP.add(
            "AUDIT_LOG",
            new SettingType<>("a directory or a postgres:// URL", AuditSettings::parseLocation),
            null,
            "Location of the audit log. The default in policy mode is the user's state directory.");
    public static final Setting<String> KEY = GROUP.add(
            "AUDIT_KEY",
            SettingType.TEXT,
            null,
            "Key of the hash chain. Without one, anyone with write access to the log can recompute its hashes.");
    public static final Setting<List<String>> FORMER_KEYS = GROUP.add(
            "AUDIT_FORMER_KEYS",
            SettingType.SECRET_LIST,
            null,
            "Previous values of `AUDIT_KEY`, for verifying older records. Spaces do not separate them.");

    private AuditSettings() {}

    /** Whether {@code location}, a value of {@code AUDIT_LOG}, is a database URL. */
    public static boolean isDatabaseUrl(String location) {
        return DATABASE_URL_PREFIX.matcher(location).lookingAt();
    }

    private static String parseLocation(String text) {
        if (!isDatabaseUrl(text) && INVALID_DIRECTORY.matcher(text).find()) {
            throw new IllegalArgumentException();
        }
        return text;
    }
}
