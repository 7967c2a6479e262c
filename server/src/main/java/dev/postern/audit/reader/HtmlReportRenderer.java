package dev.postern.audit.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.audit.AuditFiles;
import dev.postern.audit.Verdict;
import dev.postern.audit.reader.AuditReport.SlowQuery;
import dev.postern.audit.reader.GroupedCounts.Dimension;
import dev.postern.util.text.ClasspathResources;
import dev.postern.util.text.ControlCharacterEscaper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Renders a report as a self-contained HTML page.
 *
 * <p>INVARIANT: markup comes only from the templates passed to {@link #appendHtml}, which escapes every value. As
 * defense in depth, the page's Content Security Policy blocks scripts and external resources.
 */
public final class HtmlReportRenderer {
    private static final int MAX_TABLE_ROWS = 12;

    private final StringBuilder html =
            new StringBuilder(ClasspathResources.readText(HtmlReportRenderer.class, "report-head.html"));

    private HtmlReportRenderer() {}

    /** Creates {@code file} with owner-only permissions if it does not exist, because the report contains SQL. */
    public static void writeHtml(AuditReport report, Path file) {
        try {
            if (!Files.exists(file)) {
                AuditFiles.createFile(file);
            }
            Files.write(file, renderHtml(report).getBytes(UTF_8));
        } catch (IOException e) {
            throw new AuditException("Cannot write the HTML report: " + AuditFiles.describeError(e));
        }
    }

    private static String renderHtml(AuditReport report) {
        return new HtmlReportRenderer().renderReport(report);
    }

    private String renderReport(AuditReport report) {
        CallCounts total = report.counts.total;
        appendHtml(
                "<body><h1>Postern audit report</h1><p class=muted>%s</p><div class=figures>", report.describeScope());
        appendStatistic("Calls", total.getCallCount());
        appendStatistic("Allowed", total.allowedCount);
        appendStatistic("Refused", total.refusedCount);
        appendStatistic("Failed", total.failedCount);
        appendStatistic("Rows", total.rowCount);
        appendHtml("</div>");
        report.buildNotes().forEach(note -> appendHtml("<p class=muted>%s</p>", note));
        if (total.getCallCount() > 0) {
            appendChart(report.timeSeries, "Calls", true);
            appendChart(report.timeSeries, "Refusals and failures", false);
        }
        appendHtml("<div class=tables>");
        for (Dimension dimension : Dimension.values()) {
            appendTable(dimension.title, report.counts.rankByCallCount(dimension));
        }
        appendHtml("</div>");
        appendSlowestQueries(report.slowestQueries);
        appendHtml("</body></html>");
        return html.toString();
    }

    private void appendStatistic(String title, long number) {
        appendHtml(
                "<section><b>%s</b> <span class=muted>%s</span></section>", ReportFormat.formatNumber(number), title);
    }

    /**
     * @param includeAllowed false for a separate chart of refusals and failures, which are usually too few to see next
     *     to allowed calls
     */
    private void appendChart(CallTimeSeries timeSeries, String title, boolean includeAllowed) {
        long maxCount = timeSeries.buckets.values().stream()
                .mapToLong(counts -> includeAllowed ? counts.getCallCount() : counts.refusedCount + counts.failedCount)
                .max()
                .orElse(0);
        if (maxCount == 0) {
            return;
        }
        appendHtml("<section><h2>%s each %s<span class=legend>", title, timeSeries.bucketSize.label);
        for (Verdict verdict : Verdict.values()) {
            if (includeAllowed || verdict != Verdict.ALLOWED) {
                appendHtml("<i class=%s></i>%s", verdict, verdict);
            }
        }
        appendHtml("</span></h2><p class=peak>%s</p><div class=chart>", ReportFormat.formatNumber(maxCount));
        double bucketWidthPercent = 100.0 / timeSeries.countBuckets();
        for (Map.Entry<Instant, CallCounts> bucket : timeSeries.buckets.entrySet()) {
            CallCounts counts = bucket.getValue();
            appendHtml(
                    "<div style=\"left:%s;width:%s\" title=\"%s: %s, %s refused, %s failed\">",
                    formatPercent(bucketWidthPercent * (timeSeries.indexOf(bucket.getKey()) + 0.1)),
                    formatPercent(bucketWidthPercent * 0.8),
                    timeSeries.formatLabel(bucket.getKey()),
                    ReportFormat.formatCount(counts.getCallCount(), "call"),
                    ReportFormat.formatNumber(counts.refusedCount),
                    ReportFormat.formatNumber(counts.failedCount));
            appendBar(counts, includeAllowed, maxCount);
            appendHtml("</div>");
        }
        appendHtml(
                "</div><p class=axis><span>%s</span><span>%s</span></p></section>",
                timeSeries.formatLabel(timeSeries.buckets.firstKey()),
                timeSeries.formatLabel(timeSeries.buckets.lastKey()));
    }

    private void appendTable(String title, List<Map.Entry<String, CallCounts>> rows) {
        if (rows.isEmpty()) {
            return;
        }
        appendHtml("<section><h2>By %s</h2><table>", title.toLowerCase(Locale.ROOT));
        appendHtml("<tr><th>%s<th>Calls<th>Refused<th>Failed", title);
        for (Map.Entry<String, CallCounts> row : rows.subList(0, Math.min(rows.size(), MAX_TABLE_ROWS))) {
            CallCounts counts = row.getValue();
            appendHtml("<tr><td><bdi>%s</bdi><div class=share>", row.getKey());
            appendBar(counts, true, rows.getFirst().getValue().getCallCount());
            appendHtml(
                    "</div><td>%s<td>%s<td>%s",
                    ReportFormat.formatNumber(counts.getCallCount()),
                    ReportFormat.formatNumber(counts.refusedCount),
                    ReportFormat.formatNumber(counts.failedCount));
        }
        appendHtml("</table>");
        if (rows.size() > MAX_TABLE_ROWS) {
            appendHtml("<p class=muted>and %s more</p>", ReportFormat.formatNumber(rows.size() - MAX_TABLE_ROWS));
        }
        appendHtml("</section>");
    }

    private void appendBar(CallCounts counts, boolean includeAllowed, long maxCount) {
        appendBarSegment(Verdict.ALLOWED, includeAllowed ? counts.allowedCount : 0, maxCount);
        appendBarSegment(Verdict.REFUSED, counts.refusedCount, maxCount);
        appendBarSegment(Verdict.FAILED, counts.failedCount, maxCount);
    }

    private void appendBarSegment(Verdict verdict, long count, long maxCount) {
        if (count > 0) {
            appendHtml("<i class=%s style=\"flex-basis:%s\"></i>", verdict, formatPercent(100.0 * count / maxCount));
        }
    }

    private void appendSlowestQueries(List<SlowQuery> queries) {
        if (queries.isEmpty()) {
            return;
        }
        appendHtml("<section><h2>Slowest queries</h2>");
        for (SlowQuery query : queries) {
            appendHtml("<div class=query><b>%s</b><div><pre>", ReportFormat.formatMillis(query.durationMicros()));
            query.sql().replace("\t", "    ").lines().forEach(line -> appendHtml("%s", line));
            appendHtml("</pre><span class=muted>%s</span></div></div>", query.formatSummary());
        }
        appendHtml("</section>");
    }

    private void appendHtml(String template, Object... values) {
        var escapedValues = new Object[values.length];
        for (int i = 0; i < values.length; i++) {
            escapedValues[i] = ControlCharacterEscaper.escapeText(values[i].toString())
                    .replace("&", "&amp;")
                    .replace("<", "&lt;")
                    .replace(">", "&gt;")
                    .replace("\"", "&quot;");
        }
        html.append(template.formatted(escapedValues)).append('\n');
    }

    private static String formatPercent(double percent) {
        return String.format(Locale.ROOT, "%.3f%%", percent);
    }
}
