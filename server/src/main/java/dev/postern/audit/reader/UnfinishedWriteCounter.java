package dev.postern.audit.reader;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Counts intents that have no outcome: the write is still running, or its process crashed. It must also receive the
 * records that do not match the report's filter, because a write can span a bound of the time range.
 */
final class UnfinishedWriteCounter {
    /** Whether the intent matches the filter, by correlation ID. */
    private final Map<String, Boolean> unmatchedIntents = new HashMap<>();

    private final Set<String> unmatchedOutcomes = new HashSet<>();
    private long compactedCount;
    private long reportedCompactedCount;

    void add(StoredRecord record, boolean matchesFilter) {
        if (record.isIntent() && !unmatchedOutcomes.remove(record.correlationId)) {
            unmatchedIntents.put(record.correlationId, matchesFilter);
        } else if (record.isOutcome() && unmatchedIntents.remove(record.correlationId) == null) {
            unmatchedOutcomes.add(record.correlationId);
        }
    }

    void add(GroupedCounts dayCounts, boolean matchesFilter) {
        compactedCount += dayCounts.intentCount - dayCounts.outcomeCount;
        reportedCompactedCount += matchesFilter ? dayCounts.intentCount - dayCounts.outcomeCount : 0;
    }

    /** Totals contain no correlation IDs, so an unmatched outcome is attributed to a compacted intent. */
    long getCount() {
        long unmatchedCompactedCount = Math.min(reportedCompactedCount, compactedCount - unmatchedOutcomes.size());
        return Math.max(unmatchedCompactedCount, 0)
                + unmatchedIntents.values().stream()
                        .filter(matchesFilter -> matchesFilter)
                        .count();
    }
}
