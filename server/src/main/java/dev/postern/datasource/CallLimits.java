package dev.postern.datasource;

import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The limits of one call on one database.
 *
 * @param maxResultBytes {@code PG_MAX_RESULT_BYTES}
 * @param rowCap {@code ROW_CAP}, or null if it is not set
 * @param statementTimeout {@code PG_STATEMENT_TIMEOUT}
 */
public record CallLimits(int maxResultBytes, @Nullable Integer rowCap, Duration statementTimeout) {
    /** Notices may use a quarter of {@code maxResultBytes}. */
    public static final int NOTICES_DIVISOR = 4;

    static CallLimits of(Settings settings) {
        return new CallLimits(
                settings.get(ToolSettings.MAX_RESULT_BYTES),
                settings.find(ToolSettings.ROW_CAP).orElse(null),
                settings.get(ToolSettings.STATEMENT_TIMEOUT));
    }
}
