package dev.postern.config;

import static dev.postern.config.Setting.SettingFlag.GLOBAL;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The authentication, TLS and rate limit settings of {@code postern serve}. */
public final class HttpSettings {
    static final SettingGroup GROUP = new SettingGroup("HTTP", GLOBAL);

    public static final Setting<String> TOKEN = GROUP.add(
            "POSTERN_TOKEN",
            SettingType.TEXT,
            null,
            "Static bearer token. With OAuth configured, it grants access only to `/metrics`.");
    public static final Setting<String> PUBLIC_URL = GROUP.add(
            "POSTERN_PUBLIC_URL",
            SettingType.TEXT,
            null,
            "The URL that clients use, behind a proxy or under a host name.");
    public static final Setting<String> OAUTH_ISSUER = GROUP.add(
            "OAUTH_ISSUER", SettingType.TEXT, null, "Accepted token issuer. Must match the `iss` claim exactly.");
    public static final Setting<List<String>> OAUTH_AUDIENCE =
            GROUP.add("OAUTH_AUDIENCE", SettingType.LIST, null, "Accepted audiences. A token must name at least one.");
    public static final Setting<String> OAUTH_JWKS_URL = GROUP.add(
            "OAUTH_JWKS_URL", SettingType.TEXT, null, "URL of the issuer's JWKS, if discovery cannot find it.");
    public static final Setting<Duration> OAUTH_MAX_TOKEN_AGE =
            GROUP.add("OAUTH_MAX_TOKEN_AGE", SettingType.DURATION, "2h", "Maximum token lifetime accepted.");
    public static final Setting<List<String>> ALLOWED_ORIGINS =
            GROUP.add("ALLOWED_ORIGINS", SettingType.LIST, null, "Browser origins that may send requests.");
    public static final Setting<Path> TLS_CERT =
            GROUP.add("TLS_CERT", SettingType.PATH, null, "PEM certificate chain for HTTPS.");
    public static final Setting<Path> TLS_KEY =
            GROUP.add("TLS_KEY", SettingType.PATH, null, "PEM private key for `TLS_CERT`.");
    public static final Setting<Integer> RATE_LIMIT = GROUP.add(
            "RATE_LIMIT",
            SettingType.integerInRange(0, 1_000_000),
            "100",
            "Maximum calls per second per caller. 0 disables the limit.");

    private HttpSettings() {}
}
