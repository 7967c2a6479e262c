package dev.postern.audit.reader;

import dev.postern.audit.AuditJson;

/**
 * The result of a compaction.
 *
 * @param recordCount the number of records aggregated into totals
 * @param dayCount the number of days that have totals after the compaction
 * @param expiredDayCount the number of days whose totals were deleted
 */
public record CompactionResult(long recordCount, int dayCount, int expiredDayCount) {
    public String toText() {
        return "Compacted %s. Totals are kept for %s, and were dropped for %s.\n"
                .formatted(
                        ReportFormat.formatCount(recordCount, "record"),
                        ReportFormat.formatCount(dayCount, "day"),
                        ReportFormat.formatCount(expiredDayCount, "day"));
    }

    public String toJson() {
        return AuditJson.serializeLine(json -> {
            json.writeNumberProperty("records", recordCount);
            json.writeNumberProperty("days", dayCount);
            json.writeNumberProperty("expiredDays", expiredDayCount);
        });
    }
}
