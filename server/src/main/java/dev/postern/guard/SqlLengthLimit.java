package dev.postern.guard;

import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;

/** The {@code SQL_MAX_LEN} limit, in code points. */
public record SqlLengthLimit(int maxLength) {
    public static SqlLengthLimit of(Settings settings) {
        return new SqlLengthLimit(settings.get(ToolSettings.SQL_MAX_LEN));
    }

    public boolean isExceededBy(String sql) {
        return sql.length() > maxLength && sql.codePointCount(0, sql.length()) > maxLength;
    }
}
