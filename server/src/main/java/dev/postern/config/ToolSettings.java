package dev.postern.config;

import static dev.postern.config.Setting.SettingFlag.GLOBAL;
import static dev.postern.config.Setting.SettingFlag.ZERO_IS_DEFAULT;

import java.time.Duration;
import java.util.List;

/** The permissions and limits of the tools. */
public final class ToolSettings {
    static final SettingGroup GROUP = new SettingGroup("Tools and limits");

    public static final Setting<Boolean> ALLOW_WRITE = GROUP.add(
            "PG_ALLOW_WRITE", SettingType.BOOLEAN, "false", "Allow `query` and `execute` to write. Direct mode only.");
    public static final Setting<Boolean> RUNTIME_CONNECT = GROUP.add(
            "PG_ENABLE_RUNTIME_CONNECT",
            SettingType.BOOLEAN,
            "false",
            "Enable `connect_db`. Direct mode on stdio only.",
            GLOBAL);
    public static final Setting<Integer> MAX_RESULT_BYTES = GROUP.add(
            "PG_MAX_RESULT_BYTES",
            SettingType.integerInRange(1, 64 << 20),
            "32768",
            "Maximum size of a tool result, in bytes.",
            ZERO_IS_DEFAULT);
    public static final Setting<String> RESULT_FORMAT = GROUP.add(
            "RESULT_FORMAT",
            SettingType.oneOf("objects", "compact"),
            "objects",
            "Default row format of `query`.",
            GLOBAL);
    public static final Setting<Duration> STATEMENT_TIMEOUT = GROUP.addWithModeDefaults(
            "PG_STATEMENT_TIMEOUT",
            SettingType.DURATION,
            "30000",
            "3000",
            "Timeout for one statement.",
            ZERO_IS_DEFAULT);
    public static final Setting<Duration> LOCK_TIMEOUT = GROUP.add(
            "PG_LOCK_TIMEOUT", SettingType.DURATION, "2s", "Maximum time that a schema tool waits for a lock.");
    public static final Setting<Integer> ROW_CAP = GROUP.addWithModeDefaults(
            "ROW_CAP",
            SettingType.integerInRange(1, 1_000_000),
            null,
            "200",
            "Maximum rows that a query returns, regardless of its LIMIT.");
    public static final Setting<Integer> SQL_MAX_LEN = GROUP.addWithModeDefaults(
            "SQL_MAX_LEN",
            SettingType.integerInRange(1, 16_000_000),
            "1000000",
            "4000",
            "Maximum length of a statement, in characters.");
    public static final Setting<List<String>> ALLOWED_FUNCTIONS = GROUP.add(
            "ALLOWED_FUNCTIONS",
            SettingType.LIST,
            null,
            "Functions to allow in addition to the defaults: `name`, `schema.name` or `public.st_*`.");
    public static final Setting<String> ROLE =
            GROUP.add("PG_ROLE", SettingType.TEXT, null, "Role that each call switches to.");
    public static final Setting<List<String>> TOOLS =
            GROUP.add("POSTERN_TOOLS", SettingType.LIST, null, "Enable only these tools.", GLOBAL);

    private ToolSettings() {}
}
