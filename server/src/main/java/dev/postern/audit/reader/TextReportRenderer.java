package dev.postern.audit.reader;

import dev.postern.audit.AuditText;
import dev.postern.audit.reader.AuditReport.SlowQuery;
import dev.postern.audit.reader.GroupedCounts.Dimension;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.List;
import java.util.Map;

/** Renders a report for a terminal. {@link #appendLine} escapes the control characters in every line. */
public final class TextReportRenderer {
    private static final int MAX_TABLE_ROWS = 10;
    private static final int MAX_TIME_BUCKETS = 14;
    private static final int MAX_SQL_LENGTH = 200;

    private final StringBuilder text = new StringBuilder();

    private TextReportRenderer() {}

    public static String renderText(AuditReport report) {
        return new TextReportRenderer().renderReport(report);
    }

    private String renderReport(AuditReport report) {
        CallCounts total = report.counts.total;
        appendLine(report.describeScope());
        appendLine("%s: %s allowed, %s refused, %s failed. %s returned or changed."
                .formatted(
                        ReportFormat.formatCount(total.getCallCount(), "call"),
                        ReportFormat.formatNumber(total.allowedCount),
                        ReportFormat.formatNumber(total.refusedCount),
                        ReportFormat.formatNumber(total.failedCount),
                        ReportFormat.formatCount(total.rowCount, "row")));
        report.buildNotes().forEach(this::appendLine);
        CallTimeSeries timeSeries = report.timeSeries;
        List<Map.Entry<String, CallCounts>> bucketsNewestFirst = timeSeries.buckets.reversed().entrySet().stream()
                .map(bucket -> Map.entry(timeSeries.formatLabel(bucket.getKey()), bucket.getValue()))
                .toList();
        appendTable("Each " + timeSeries.bucketSize.label, bucketsNewestFirst, MAX_TIME_BUCKETS);
        for (Dimension dimension : Dimension.values()) {
            appendTable(dimension.title, report.counts.rankByCallCount(dimension), MAX_TABLE_ROWS);
        }
        if (!report.slowestQueries.isEmpty()) {
            appendLine("");
            appendLine("Slowest queries");
        }
        for (SlowQuery query : report.slowestQueries) {
            appendLine("%11s  %s".formatted(ReportFormat.formatMillis(query.durationMicros()), query.formatSummary()));
            appendLine(" ".repeat(13) + AuditText.truncate(query.sql(), MAX_SQL_LENGTH));
        }
        return text.toString();
    }

    /** The name is the last column, so that a long name or wide characters do not break the alignment. */
    private void appendTable(String title, List<Map.Entry<String, CallCounts>> rows, int maxRows) {
        if (rows.isEmpty()) {
            return;
        }
        appendLine("");
        appendRow("Calls", "Refused", "Failed", title);
        for (Map.Entry<String, CallCounts> row : rows.subList(0, Math.min(rows.size(), maxRows))) {
            CallCounts counts = row.getValue();
            appendRow(
                    ReportFormat.formatNumber(counts.getCallCount()),
                    ReportFormat.formatNumber(counts.refusedCount),
                    ReportFormat.formatNumber(counts.failedCount),
                    row.getKey());
        }
        if (rows.size() > maxRows) {
            appendRow("", "", "", "... and " + ReportFormat.formatNumber(rows.size() - maxRows) + " more");
        }
    }

    private void appendRow(String calls, String refused, String failed, String name) {
        appendLine("%11s %9s %9s  %s".formatted(calls, refused, failed, name));
    }

    private void appendLine(String line) {
        text.append(ControlCharacterEscaper.escapeText(line)).append('\n');
    }
}
