package dev.postern.audit;

import dev.postern.audit.HashChain.ChainedRecord;
import dev.postern.config.AuditSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Writes audit records durably. Thread-safe.
 *
 * <p>Uses group commit without a writer thread. A caller that finds the sink idle writes its own record. Records that
 * arrive during that write form the next batch, which one of their callers (the leader) writes with one sync.
 */
public final class AuditLog implements AutoCloseable {
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition sinkIdle = lock.newCondition();
    private Batch pendingBatch = new Batch();
    private boolean writing;
    private boolean closed;

    // Accessed only by the current leader.
    private final AuditSink sink;
    private final HashChainKey key;
    private final InstantSource clock;
    private HashChain chain;
    private @Nullable String reportedFailure;

    private static final class Batch {
        final List<byte[]> records = new ArrayList<>();
        boolean finished;
        boolean durable;
    }

    public AuditLog(AuditSink sink, HashChainKey key, InstantSource clock) {
        this.sink = sink;
        this.key = key;
        this.clock = clock;
        this.chain = new HashChain(key);
    }

    /**
     * Opens the audit log. It is always enabled in policy mode, and in direct mode only if {@code AUDIT_LOG} is set.
     *
     * @throws SettingsException if the directory or the table is unusable
     */
    public static Optional<AuditLog> open(Settings settings) {
        if (!isEnabled(settings)) {
            return Optional.empty();
        }
        return Optional.of(new AuditLog(
                AuditLocation.openSink(settings), HashChainKey.fromSettings(settings), InstantSource.system()));
    }

    /**
     * Describes the location that {@link #open} would write to, without side effects. Empty if the log is disabled.
     *
     * @throws SettingsException if the directory or the table is unusable
     */
    public static Optional<String> checkLocation(Settings settings) {
        return isEnabled(settings) ? Optional.of(AuditLocation.checkWritable(settings)) : Optional.empty();
    }

    private static boolean isEnabled(Settings settings) {
        return settings.has(AuditSettings.LOG)
                || settings.listDatabases().stream().anyMatch(Settings::isPolicyMode);
    }

    /**
     * Blocks until {@code record} is durable.
     *
     * @throws ProblemException AUDIT_UNAVAILABLE if the write fails; the next call attempts a new write
     */
    public void append(AuditRecord record) {
        byte[] recordJson = AuditRecordSerializer.serialize(record);
        lock.lock();
        try {
            Batch batch = pendingBatch;
            batch.records.add(recordJson);
            while (writing && !batch.finished) {
                sinkIdle.awaitUninterruptibly();
            }
            if (!batch.finished && !closed) {
                writeBatchAsLeader(batch);
            }
            if (!batch.durable) {
                throw ErrorCode.AUDIT_UNAVAILABLE.createException("The audit log cannot be written.");
            }
        } finally {
            lock.unlock();
        }
    }

    /** Releases {@code lock} during the write, so that other threads can add records to {@code pendingBatch}. */
    private void writeBatchAsLeader(Batch batch) {
        pendingBatch = new Batch();
        writing = true;
        lock.unlock();
        // Clear the interrupt flag: a cancelled call is also recorded, and must not fail the rest of its batch.
        boolean interrupted = Thread.interrupted();
        try {
            batch.durable = writeRecords(batch.records);
        } finally {
            lock.lock();
            batch.finished = true;
            writing = false;
            sinkIdle.signalAll();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private boolean writeRecords(List<byte[]> records) {
        Instant now = clock.instant();
        try {
            var chainedRecords = new ArrayList<ChainedRecord>(records.size());
            for (byte[] recordJson : records) {
                chainedRecords.add(chain.appendRecord(recordJson, now));
            }
            sink.writeRecords(chainedRecords);
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            // The batch may or may not have been stored. A new chain is valid in both cases.
            chain = new HashChain(key);
            reportFailure(AuditFiles.describeError(e));
            return false;
        }
        if (reportedFailure != null) {
            reportedFailure = null;
            System.err.println("postern: the audit log is writable again.");
        }
        return true;
    }

    private void reportFailure(String cause) {
        if (!cause.equals(reportedFailure)) {
            reportedFailure = cause;
            System.err.println("postern: calls fail while the audit log cannot be written: " + cause);
        }
    }

    /** Writes the end record of the chain. Subsequent calls to {@link #append} fail. */
    @Override
    public void close() {
        lock.lock();
        try {
            while (writing) {
                sinkIdle.awaitUninterruptibly();
            }
            if (!closed) {
                closed = true;
                endChain();
            }
        } finally {
            lock.unlock();
        }
    }

    private void endChain() {
        try (sink) {
            if (!chain.isEmpty()) {
                sink.writeEndRecord(chain.appendEndRecord(clock.instant()));
            }
        } catch (IOException e) {
            System.err.println("postern: cannot write the end record, so the audit chain remains open: "
                    + AuditFiles.describeError(e));
        }
    }
}
