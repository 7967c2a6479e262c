package dev.postern.audit.reader;

import dev.postern.audit.AuditJson;
import dev.postern.audit.Verdict;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.JsonNode;

/** Aggregate counts and duration of a set of calls. */
final class CallCounts {
    long allowedCount;
    long refusedCount;
    long failedCount;
    long rowCount;
    long durationMicros;

    static CallCounts of(StoredRecord record) {
        var counts = new CallCounts();
        counts.allowedCount = record.verdict == Verdict.ALLOWED ? 1 : 0;
        counts.refusedCount = record.verdict == Verdict.REFUSED ? 1 : 0;
        counts.failedCount = record.verdict == Verdict.FAILED ? 1 : 0;
        counts.rowCount = record.rowCount;
        counts.durationMicros = record.durationMicros;
        return counts;
    }

    static CallCounts fromJson(JsonNode json) {
        var counts = new CallCounts();
        counts.allowedCount = json.path("allowed").asLong();
        counts.refusedCount = json.path("refused").asLong();
        counts.failedCount = json.path("failed").asLong();
        counts.rowCount = json.path("rows").asLong();
        counts.durationMicros = Math.round(json.path("durationMs").asDouble() * 1000);
        return counts;
    }

    long getCallCount() {
        return allowedCount + refusedCount + failedCount;
    }

    void add(CallCounts other) {
        allowedCount += other.allowedCount;
        refusedCount += other.refusedCount;
        failedCount += other.failedCount;
        rowCount += other.rowCount;
        durationMicros += other.durationMicros;
    }

    void writeJson(JsonGenerator json) {
        json.writeNumberProperty("calls", getCallCount());
        json.writeNumberProperty("allowed", allowedCount);
        json.writeNumberProperty("refused", refusedCount);
        json.writeNumberProperty("failed", failedCount);
        json.writeNumberProperty("rows", rowCount);
        AuditJson.writeDuration(json, durationMicros);
    }
}
