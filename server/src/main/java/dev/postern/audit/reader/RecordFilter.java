package dev.postern.audit.reader;

import dev.postern.audit.Verdict;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Criteria that select call records. A null component matches any value.
 *
 * @param since the inclusive lower bound of the record time
 * @param until the exclusive upper bound of the record time
 */
public record RecordFilter(
        @Nullable String correlationId,
        @Nullable String caller,
        @Nullable String tenant,
        @Nullable Verdict verdict,
        @Nullable Instant since,
        @Nullable Instant until) {

    public static final RecordFilter ALL = new RecordFilter(null, null, null, null, null, null);

    boolean matches(StoredRecord record) {
        return record.verdict != null
                && (correlationId == null || correlationId.equals(record.correlationId))
                && (caller == null || caller.equals(record.caller))
                && (tenant == null || tenant.equals(record.tenant))
                && (verdict == null || verdict == record.verdict)
                && includesTime(record.time);
    }

    boolean includesTime(Instant time) {
        return (since == null || !time.isBefore(since)) && (until == null || time.isBefore(until));
    }

    boolean hasOnlyTimeCriteria() {
        return correlationId == null && caller == null && tenant == null && verdict == null;
    }
}
