package dev.postern.audit.reader;

import static java.time.ZoneOffset.UTC;

import dev.postern.audit.AuditJson;
import dev.postern.audit.AuditText;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A summary of the calls that match a filter. Its size is independent of the number of calls. */
public final class AuditReport {
    private static final int MAX_SLOW_QUERIES = 10;
    private static final int MAX_SQL_LENGTH = 2_000;

    final GroupedCounts counts = new GroupedCounts();
    final CallTimeSeries timeSeries = new CallTimeSeries();
    /** Slowest first. */
    final List<SlowQuery> slowestQueries = new ArrayList<>();

    private final RecordFilter filter;
    private final UnfinishedWriteCounter unfinishedWrites = new UnfinishedWriteCounter();
    private Instant firstTime = Instant.MAX;
    private Instant lastTime = Instant.MIN;
    private int compactedDayCount;
    private int excludedDayCount;

    record SlowQuery(
            long durationMicros,
            Instant time,
            String correlationId,
            String caller,
            @Nullable String tenant,
            String result,
            String sql) {
        String formatSummary() {
            return ReportFormat.formatTime(time) + "  " + caller + (tenant == null ? "" : " (" + tenant + ")") + "  "
                    + result + "  " + correlationId;
        }
    }

    AuditReport(RecordFilter filter) {
        this.filter = filter;
    }

    void addRecord(StoredRecord record) {
        boolean matchesFilter = filter.matches(record);
        unfinishedWrites.add(record, matchesFilter);
        if (!matchesFilter) {
            return;
        }
        counts.add(record);
        extendTimeRange(record.time);
        if (record.isIntent()) {
            return;
        }
        timeSeries.add(record.time, CallCounts.of(record));
        int rank = slowestQueries.size();
        while (rank > 0 && slowestQueries.get(rank - 1).durationMicros < record.durationMicros) {
            rank--;
        }
        if (rank < MAX_SLOW_QUERIES && record.sql != null) {
            String sql = AuditText.truncate(record.sql, MAX_SQL_LENGTH);
            slowestQueries.add(
                    rank,
                    new SlowQuery(
                            record.durationMicros,
                            record.time,
                            record.correlationId,
                            record.caller,
                            record.tenant,
                            record.formatResult(),
                            sql));
            slowestQueries
                    .subList(Math.min(slowestQueries.size(), MAX_SLOW_QUERIES), slowestQueries.size())
                    .clear();
        }
    }

    /** Daily totals cannot be filtered, so a day is included only if {@code filter} matches all of it. */
    void addCompactedDay(LocalDate day, GroupedCounts totals) {
        Instant start = day.atStartOfDay(UTC).toInstant();
        Instant end = day.plusDays(1).atStartOfDay(UTC).toInstant().minusMillis(1);
        boolean matchesFilter = filter.hasOnlyTimeCriteria() && filter.includesTime(start) && filter.includesTime(end);
        unfinishedWrites.add(totals, matchesFilter);
        if (matchesFilter) {
            compactedDayCount++;
            counts.add(totals);
            timeSeries.addDay(start, totals.total);
            extendTimeRange(start);
            extendTimeRange(end);
        } else if ((filter.since() == null || !end.isBefore(filter.since()))
                && (filter.until() == null || start.isBefore(filter.until()))) {
            excludedDayCount++;
        }
    }

    private void extendTimeRange(Instant time) {
        firstTime = time.isBefore(firstTime) ? time : firstTime;
        lastTime = time.isAfter(lastTime) ? time : lastTime;
    }

    /** Describes the time range, and the caller and tenant filters. */
    String describeScope() {
        var scope = new StringJoiner(", ");
        scope.add(
                firstTime.isAfter(lastTime)
                        ? "No calls"
                        : ReportFormat.formatTime(firstTime) + " to " + ReportFormat.formatTime(lastTime) + " UTC");
        if (filter.caller() != null) {
            scope.add("caller " + filter.caller());
        }
        if (filter.tenant() != null) {
            scope.add("tenant " + filter.tenant());
        }
        return scope.toString();
    }

    /** Returns notes on unfinished writes and on compacted days. */
    List<String> buildNotes() {
        var notes = new ArrayList<String>();
        if (unfinishedWrites.getCount() > 0) {
            notes.add("Not counted: " + ReportFormat.formatCount(unfinishedWrites.getCount(), "write")
                    + " with no recorded outcome.");
        }
        if (compactedDayCount > 0) {
            notes.add("From compacted totals, which have no SQL: " + ReportFormat.formatCount(compactedDayCount, "day")
                    + ".");
        }
        if (excludedDayCount > 0) {
            notes.add("Excluded: " + ReportFormat.formatCount(excludedDayCount, "compacted day")
                    + ", because daily totals cannot be filtered.");
        }
        return notes;
    }

    public String toJson() {
        return AuditJson.serializeLine(json -> {
            json.writeStringProperty("first", firstTime.isAfter(lastTime) ? null : firstTime.toString());
            json.writeStringProperty("last", firstTime.isAfter(lastTime) ? null : lastTime.toString());
            json.writeNumberProperty("compactedDays", compactedDayCount);
            json.writeNumberProperty("daysLeftOut", excludedDayCount);
            json.writeNumberProperty("unfinishedWrites", unfinishedWrites.getCount());
            counts.writeJson(json);
            json.writeNumberProperty("stepSeconds", timeSeries.bucketSize.seconds);
            AuditJson.writeObjects(json, "overTime", timeSeries.buckets.entrySet(), bucket -> {
                json.writeStringProperty("time", bucket.getKey().toString());
                bucket.getValue().writeJson(json);
            });
            AuditJson.writeObjects(json, "slowest", slowestQueries, query -> {
                AuditJson.writeDuration(json, query.durationMicros);
                json.writeStringProperty("time", query.time.toString());
                json.writeStringProperty("correlationId", query.correlationId);
                json.writeStringProperty("caller", query.caller);
                json.writeStringProperty("tenant", query.tenant);
                json.writeStringProperty("sql", query.sql);
            });
        });
    }
}
