package dev.postern.config;

import static dev.postern.config.Setting.SettingFlag.GLOBAL;
import static dev.postern.config.Setting.SettingFlag.NEVER_EMPTY;
import static dev.postern.config.Setting.SettingFlag.REQUIRES_POLICY;

import java.util.List;

/** The allowlists, masks and tenant settings of policy mode. */
public final class PolicySettings {
    static final SettingGroup GROUP = new SettingGroup("Policy mode");

    public static final Setting<List<String>> ALLOWED_TABLES = GROUP.add(
            "ALLOWED_TABLES",
            SettingType.LIST,
            null,
            "`schema.table` or `schema.*`. Setting it enables policy mode.",
            NEVER_EMPTY);
    public static final Setting<List<String>> ALLOWED_COLUMNS = GROUP.add(
            "ALLOWED_COLUMNS",
            SettingType.LIST,
            null,
            "`schema.table.column` or `schema.table.*`. If set, all other columns are hidden.",
            NEVER_EMPTY,
            REQUIRES_POLICY);
    public static final Setting<List<String>> MASKED_COLUMNS = GROUP.add(
            "MASKED_COLUMNS",
            SettingType.LIST,
            null,
            "`schema.table.column`, optionally with `:redact`, `:partial` or `:hash`.",
            NEVER_EMPTY,
            REQUIRES_POLICY);
    public static final Setting<String> MASK_KEY =
            GROUP.add("MASK_KEY", SettingType.TEXT, null, "Key of the `hash` mask.");
    public static final Setting<String> APP_TENANT = GROUP.add(
            "APP_TENANT",
            SettingType.TEXT,
            null,
            "The tenant on stdio or with a static token. Never used with OAuth.",
            NEVER_EMPTY,
            REQUIRES_POLICY);
    public static final Setting<Boolean> SINGLE_TENANT = GROUP.add(
            "SINGLE_TENANT",
            SettingType.BOOLEAN,
            "false",
            "The database has no tenants, so no row-level security is required.");
    public static final Setting<String> TENANT_COLUMN = GROUP.add(
            "TENANT_COLUMN",
            SettingType.TEXT,
            "tenant_id",
            "Name of the tenant column, for the `policy` and `redteam` commands.",
            REQUIRES_POLICY);
    public static final Setting<String> TENANT_SETTING = GROUP.add(
            "TENANT_SETTING",
            new SettingType<>(
                    "a name that contains a dot, such as app.tenant_id", PolicySettings::parseCustomSettingName),
            "app.tenant_id",
            "PostgreSQL setting that receives the tenant.",
            REQUIRES_POLICY);
    public static final Setting<String> TENANT_CLAIM = GROUP.add(
            "TENANT_CLAIM",
            SettingType.TEXT,
            null,
            "Claim of the OAuth token that names the tenant.",
            REQUIRES_POLICY,
            GLOBAL);
    public static final Setting<String> TENANT_HEADER = GROUP.add(
            "TENANT_HEADER",
            SettingType.TEXT,
            null,
            "HTTP header that selects one of the tenants in `TENANT_CLAIM`.",
            REQUIRES_POLICY,
            GLOBAL);
    public static final Setting<List<String>> RLS_EXEMPT_TABLES = GROUP.add(
            "RLS_EXEMPT_TABLES",
            SettingType.LIST,
            null,
            "Allowed relations that need no row-level security.",
            REQUIRES_POLICY);

    private PolicySettings() {}

    /**
     * Requires a dot. A name without one is a built-in PostgreSQL setting, through which a tenant ID could set the
     * role.
     */
    private static String parseCustomSettingName(String text) {
        if (!text.matches("[A-Za-z_][\\w$]*(\\.[A-Za-z_][\\w$]*)+")) {
            throw new IllegalArgumentException();
        }
        return text;
    }
}
