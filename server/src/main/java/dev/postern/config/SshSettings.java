package dev.postern.config;

import static dev.postern.config.Setting.SettingFlag.VALIDATED_ON_USE;
import static dev.postern.config.Setting.SettingFlag.VERBATIM;
import static dev.postern.config.Setting.SettingFlag.ZERO_IS_DEFAULT;

import java.nio.file.Path;
import java.time.Duration;

/** The SSH bastion settings. An invalid value fails each call instead of startup. */
public final class SshSettings {
    static final SettingGroup GROUP = new SettingGroup("SSH bastion", VALIDATED_ON_USE);

    public static final Setting<String> HOST =
            GROUP.add("PG_SSH_HOST", SettingType.TEXT, null, "Bastion through which the database is reached.");
    public static final Setting<Integer> PORT =
            GROUP.add("PG_SSH_PORT", SettingType.integerInRange(1, 65535), "22", "SSH port of the bastion.");
    public static final Setting<String> USER = GROUP.add("PG_SSH_USER", SettingType.TEXT, null, "User on the bastion.");
    public static final Setting<String> FINGERPRINT = GROUP.add(
            "PG_SSH_FINGERPRINT", SettingType.LINES, null, "SHA256 fingerprints of the bastion's host keys. Required.");
    public static final Setting<Path> PRIVATE_KEY =
            GROUP.add("PG_SSH_PRIVATE_KEY", SettingType.PATH, null, "Private key file.");
    public static final Setting<String> PASSPHRASE =
            GROUP.add("PG_SSH_PASSPHRASE", SettingType.TEXT, null, "Passphrase of the key file.", VERBATIM);
    public static final Setting<String> AGENT =
            GROUP.add("PG_SSH_AGENT", SettingType.TEXT, null, "`true`, or the path of an agent's socket or pipe.");
    public static final Setting<String> PASSWORD =
            GROUP.add("PG_SSH_PASSWORD", SettingType.TEXT, null, "Password on the bastion.", VERBATIM);
    public static final Setting<Duration> KEEPALIVE_INTERVAL = GROUP.add(
            "PG_SSH_KEEPALIVE_INTERVAL",
            SettingType.DURATION,
            "15000",
            "Interval between keepalives. The tunnel closes after three without a response.",
            ZERO_IS_DEFAULT);

    private SshSettings() {}
}
