package dev.postern.cli;

import static java.time.ZoneOffset.UTC;

import dev.postern.audit.Verdict;
import dev.postern.audit.reader.RecordFilter;
import dev.postern.config.SettingType;
import dev.postern.config.SettingsException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The filter options shared by {@code audit search} and {@code audit report}. */
final class AuditFilterOptions {
    private static final String TIME_FORMATS =
            "a date (2027-01-31), a time (2027-01-31T09:30, UTC unless it has an offset) or an age (30m, 2h, 7d)";

    @Option(names = "--caller", paramLabel = "ID", description = "Filter by caller.")
    @Nullable
    String caller;

    @Option(names = "--tenant", paramLabel = "ID", description = "Filter by tenant.")
    @Nullable
    String tenant;

    @Option(names = "--since", paramLabel = "WHEN", description = "Start of the range: " + TIME_FORMATS + ".")
    @Nullable
    String since;

    @Option(
            names = "--until",
            paramLabel = "WHEN",
            description = "End of the range: a time, an age or an inclusive date.")
    @Nullable
    String until;

    RecordFilter createFilter(@Nullable String correlationId, @Nullable Verdict verdict) {
        Instant from = since == null ? null : parseInstant("--since", since.strip(), 0);
        Instant to = until == null ? null : parseInstant("--until", until.strip(), 1);
        if (from != null && to != null && !from.isBefore(to)) {
            throw new SettingsException("--since must be before --until.");
        }
        return new RecordFilter(
                correlationId == null ? null : correlationId.strip().toLowerCase(Locale.ROOT),
                caller,
                tenant,
                verdict,
                from,
                to);
    }

    /** @param daysAfterDate 0 to resolve a date to the start of that day, 1 to its end */
    private static Instant parseInstant(String option, String text, int daysAfterDate) {
        try {
            // Excludes "6M", which may mean months and must not be parsed as minutes.
            if (text.matches("[\\d.]+ *(?!M$)[a-zA-Z]+")) {
                return Instant.now().minus(SettingType.DURATION.parser().apply(text));
            }
            if (text.matches("\\d{4}-\\d\\d-\\d\\d")) {
                return LocalDate.parse(text)
                        .plusDays(daysAfterDate)
                        .atStartOfDay(UTC)
                        .toInstant();
            }
            return ZonedDateTime.parse(text.replace(' ', 'T'), DateTimeFormatter.ISO_DATE_TIME.withZone(UTC))
                    .toInstant();
        } catch (DateTimeException | IllegalArgumentException _) {
            throw new SettingsException(option + " must be " + TIME_FORMATS + ".");
        }
    }
}
