package dev.postern.audit.reader;

import static java.time.ZoneOffset.UTC;

import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** Formats numbers and times for display. */
final class ReportFormat {

    private static final DateTimeFormatter TIMESTAMP_FORMAT =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT).withZone(UTC);

    private ReportFormat() {}

    static String formatNumber(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    static String formatCount(long number, String noun) {
        return formatNumber(number) + " " + noun + (number == 1 ? "" : "s");
    }

    static String formatMillis(long micros) {
        long tenths = (micros + 50) / 100;
        return tenths / 10 + "." + tenths % 10 + " ms";
    }

    static String formatTime(Instant time) {
        return TIMESTAMP_FORMAT.format(time);
    }
}
