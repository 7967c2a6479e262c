package dev.postern.config;

import static dev.postern.config.Setting.SettingFlag.NOT_INHERITED;
import static dev.postern.config.Setting.SettingFlag.VERBATIM;
import static dev.postern.config.Setting.SettingFlag.ZERO_IS_DEFAULT;

import java.nio.file.Path;
import java.time.Duration;

/** The address, credentials, TLS and pool settings of a database. */
public final class ConnectionSettings {
    static final SettingGroup GROUP = new SettingGroup("Connection");

    public static final Setting<String> DATABASE_URL = GROUP.add(
            "DATABASE_URL",
            SettingType.TEXT,
            null,
            "Connection string, as a URL or `key=value` pairs. Overrides the next five settings.",
            NOT_INHERITED);
    public static final Setting<String> HOST = GROUP.add(
            "PG_HOST",
            SettingType.TEXT,
            null,
            "Host name, address or socket directory, or a comma-separated list of them.",
            NOT_INHERITED);
    public static final Setting<Integer> PORT =
            GROUP.add("PG_PORT", SettingType.integerInRange(1, 65535), "5432", "Server port.", NOT_INHERITED);
    public static final Setting<String> USER =
            GROUP.add("PG_USER", SettingType.TEXT, null, "Role to log in as.", NOT_INHERITED);
    public static final Setting<String> PASSWORD =
            GROUP.add("PG_PASSWORD", SettingType.TEXT, null, "Password of `PG_USER`.", NOT_INHERITED, VERBATIM);
    public static final Setting<String> DATABASE =
            GROUP.add("PG_DATABASE", SettingType.TEXT, null, "Database name.", NOT_INHERITED);
    public static final Setting<String> PASSWORD_COMMAND = GROUP.add(
            "PG_PASSWORD_COMMAND",
            SettingType.TEXT,
            null,
            "Shell command that prints the password for each new connection.",
            NOT_INHERITED);
    public static final Setting<String> SSLMODE = GROUP.add(
            "PG_SSLMODE",
            SettingType.oneOf("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
            null,
            "As in libpq. Defaults to `verify-full` for a public address or with `PG_SSL_CA`, and otherwise `prefer`.");
    public static final Setting<Path> SSL_CA =
            GROUP.add("PG_SSL_CA", SettingType.PATH, null, "PEM file of the certificate authorities to trust.");
    public static final Setting<Duration> CONNECT_TIMEOUT = GROUP.add(
            "PG_CONNECT_TIMEOUT", SettingType.DURATION, "10000", "Timeout for opening a connection.", ZERO_IS_DEFAULT);
    public static final Setting<Integer> POOL_SIZE = GROUP.add(
            "PG_POOL_SIZE",
            SettingType.integerInRange(1, 1000),
            "10",
            "Maximum connections per database. They are opened on demand.");
    public static final Setting<String> POOLER_MODE = GROUP.add(
            "PG_POOLER_MODE",
            SettingType.oneOf("auto", "session", "transaction"),
            "auto",
            "Pool mode of a pooler in front of the database. Set it if auto-detection is wrong.");

    private ConnectionSettings() {}
}
