package dev.postern.audit.reader;

import dev.postern.audit.AuditJson;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.List;

/**
 * The result of verifying an audit log.
 *
 * @param recordCount the number of records, excluding end records
 * @param openChainCount the number of chains without an end record, whose process is running or was killed
 * @param faults the first faults of {@code faultCount}, each with its location
 */
public record VerificationResult(
        long recordCount,
        int chainCount,
        int openChainCount,
        long tornLineCount,
        int compactedDayCount,
        boolean keyed,
        long faultCount,
        List<String> faults) {

    public boolean isIntact() {
        return faultCount == 0;
    }

    public String toText() {
        var text = new StringBuilder();
        faults.forEach(
                fault -> text.append(ControlCharacterEscaper.escapeText(fault)).append('\n'));
        if (faultCount > faults.size()) {
            text.append("... and ")
                    .append(ReportFormat.formatNumber(faultCount - faults.size()))
                    .append(" more\n");
        }
        text.append(isIntact() ? "Intact: " : "NOT INTACT: " + ReportFormat.formatCount(faultCount, "fault") + " in ");
        text.append(ReportFormat.formatCount(recordCount, "record") + " in "
                + ReportFormat.formatCount(chainCount, "chain"));
        text.append(
                compactedDayCount == 0
                        ? ".\n"
                        : ", and totals for " + ReportFormat.formatCount(compactedDayCount, "day") + ".\n");
        if (openChainCount > 0) {
            text.append("Open, so removal of the last records is undetectable: "
                    + ReportFormat.formatCount(openChainCount, "chain") + " (the server is running or was killed).\n");
        }
        if (tornLineCount > 0) {
            text.append("Skipped: " + ReportFormat.formatCount(tornLineCount, "torn last line")
                    + ", as expected after a crash.\n");
        }
        if (!keyed && isIntact()) {
            text.append("AUDIT_KEY is not set, so anyone with write access to the log can recompute its hashes.\n");
        }
        return text.toString();
    }

    public String toJson() {
        return AuditJson.serializeLine(json -> {
            json.writeBooleanProperty("intact", isIntact());
            json.writeNumberProperty("records", recordCount);
            json.writeNumberProperty("chains", chainCount);
            json.writeNumberProperty("openChains", openChainCount);
            json.writeNumberProperty("tornLines", tornLineCount);
            json.writeNumberProperty("compactedDays", compactedDayCount);
            json.writeBooleanProperty("keyed", keyed);
            json.writeNumberProperty("faultCount", faultCount);
            json.writeArrayPropertyStart("faults");
            faults.forEach(json::writeString);
            json.writeEndArray();
        });
    }
}
