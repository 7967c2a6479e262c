package dev.postern.audit.reader;

import dev.postern.audit.HashChain.ChainedRecord;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Access to a stored audit log, one line at a time. Methods throw {@link AuditException} on failure. */
interface AuditStore extends AutoCloseable {
    /**
     * Begins a read, and returns the preceding value of {@link #readTotalsChainId}. If that value is unchanged after
     * the read, no compaction has deleted a record that those totals do not include.
     */
    @Nullable
    String beginRead();

    /**
     * Returns the chain ID of the totals, which changes with each compaction, or null if the log was never compacted.
     */
    @Nullable
    String readTotalsChainId();

    /** Reads every line, grouped by chain and in stored order. */
    void readByChain(Consumer<StoredLine> lineConsumer);

    /** Reads a superset of the lines that match {@code filter}, oldest first. */
    void readByTime(RecordFilter filter, Consumer<StoredLine> lineConsumer);

    /** Reads the lines of the compacted totals, in order. */
    void readTotals(Consumer<StoredLine> lineConsumer);

    /**
     * Returns, by chain ID, the sequence number up to which records are older than {@code cutoff} and can be deleted.
     */
    Map<String, Long> findRemovableBefore(Instant cutoff, Instant now);

    /** Replaces the totals atomically and durably. Fails if their current chain ID is not {@code expectedChainId}. */
    void replaceTotals(@Nullable String expectedChainId, List<ChainedRecord> totals);

    /** Deletes the records of each chain up to and including its sequence number in {@code maxSeqByChain}. */
    void removeRecords(Map<String, Long> maxSeqByChain);

    @Override
    void close();

    static AuditException createConcurrentCompactionException() {
        return new AuditException("Another compaction ran concurrently, so this one made no changes.");
    }
}
