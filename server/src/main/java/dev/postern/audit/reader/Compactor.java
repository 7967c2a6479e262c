package dev.postern.audit.reader;

import static java.time.ZoneOffset.UTC;

import dev.postern.audit.reader.CompactedTotals.Anchor;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/**
 * Aggregates old records into daily totals. An instance is single-use.
 *
 * <p>INVARIANT: the atomic replacement of the totals is the commit point. Records are deleted only after it, and until
 * they are, readers use the anchors to skip them. A crash at any point therefore neither loses nor double-counts a
 * record.
 */
final class Compactor {
    private final AuditStore store;
    private final Keyring keyring;
    private final HashChainVerifier verifier;
    private final NavigableMap<LocalDate, GroupedCounts> countsByDay = new TreeMap<>();
    private final CompactedTotals totals = new CompactedTotals(countsByDay::put);
    private final Set<String> storedChainIds = new HashSet<>();
    private final Map<String, Anchor> newAnchors = new HashMap<>();
    private long recordCount;

    Compactor(AuditStore store, Keyring keyring, Runnable progressListener) {
        this.store = store;
        this.keyring = keyring;
        this.verifier = new HashChainVerifier(store, keyring, totals, progressListener);
    }

    CompactionResult compact(Instant cutoff, LocalDate firstRetainedDay, Instant now) {
        String totalsChainId = store.beginRead();
        Map<String, Long> maxRemovableSeqByChain = store.findRemovableBefore(cutoff, now);
        VerificationResult verification = verifier.verify(record -> {
            storedChainIds.add(record.chainId);
            if (!totals.includesRecord(record)
                    && record.seq <= maxRemovableSeqByChain.getOrDefault(record.chainId, 0L)) {
                aggregateRecord(record, cutoff);
            }
        });
        if (!Objects.equals(totalsChainId, store.readTotalsChainId())) {
            throw AuditStore.createConcurrentCompactionException();
        }
        // Newly hashed totals would conceal a forged or missing record.
        if (!verification.isIntact()) {
            throw new AuditException("Nothing was compacted, because the log does not verify:\n"
                    + verification.toText().stripTrailing());
        }
        Map<LocalDate, GroupedCounts> expiredCounts = countsByDay.headMap(firstRetainedDay);
        int expiredDayCount = expiredCounts.size();
        expiredCounts.clear();
        // An open chain can receive more records, so its anchor is retained.
        totals.anchors
                .entrySet()
                .removeIf(chain -> chain.getValue().ended() && !storedChainIds.contains(chain.getKey()));
        totals.anchors.putAll(newAnchors);
        if (totalsChainId != null || !newAnchors.isEmpty()) {
            store.replaceTotals(totalsChainId, totals.toChainedRecords(countsByDay, keyring.currentKey, now));
        }
        var maxSeqByChain = new HashMap<String, Long>();
        totals.anchors.forEach((chain, anchor) -> maxSeqByChain.put(chain, anchor.seq()));
        store.removeRecords(maxSeqByChain);
        return new CompactionResult(recordCount, countsByDay.size(), expiredDayCount);
    }

    private void aggregateRecord(StoredRecord record, Instant cutoff) {
        if (!record.time.isBefore(cutoff)) {
            throw new AuditException(
                    "Nothing was compacted, because record " + record.seq + " of chain " + record.chainId
                            + " is too recent for its file. Files were concatenated, or a clock was set back.");
        }
        newAnchors.put(record.chainId, Anchor.of(record));
        if (record.verdict != null) {
            recordCount++;
            countsByDay
                    .computeIfAbsent(LocalDate.ofInstant(record.time, UTC), _ -> new GroupedCounts())
                    .add(record);
        }
    }
}
