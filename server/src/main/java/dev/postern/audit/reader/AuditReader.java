package dev.postern.audit.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.ZoneOffset.UTC;
import static java.time.temporal.ChronoUnit.DAYS;

import dev.postern.audit.AuditDatabase;
import dev.postern.audit.AuditLocation;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.util.text.ClasspathResources;
import dev.postern.util.text.ControlCharacterEscaper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Implements the audit commands. Each operation streams the log, and throws {@link AuditException} on failure. */
public final class AuditReader implements AutoCloseable {
    private static final int PROGRESS_INTERVAL_LINES = 100_000;
    private static final int MAX_READ_ATTEMPTS = 3;

    private final Settings settings;
    private final AuditStore store;
    private final LongConsumer progressListener;
    private long lineCount;
    private long unreadableLineCount;

    AuditReader(Settings settings, AuditStore store, LongConsumer progressListener) {
        this.settings = settings;
        this.store = store;
        this.progressListener = progressListener;
    }

    /**
     * Opens the log at {@code AUDIT_LOG}, or by default in the user's state directory.
     *
     * @param progressListener periodically receives the number of lines read
     * @throws SettingsException if the log does not exist
     */
    public static AuditReader open(Settings settings, LongConsumer progressListener) {
        return new AuditReader(settings, openStore(settings), progressListener);
    }

    static AuditStore openStore(Settings settings) {
        if (AuditLocation.isTable(settings)) {
            return new TableStore(AuditDatabase.openForCommands(settings));
        }
        Path directory = AuditLocation.resolveLogDirectory(settings);
        if (!Files.isDirectory(directory)) {
            throw new SettingsException("There is no audit log in " + directory + ". Set AUDIT_LOG as for the server.");
        }
        return new DirectoryStore(directory);
    }

    /** Returns the script that creates the audit tables and their two roles. */
    public static String getTableSql() {
        return ClasspathResources.readText(AuditReader.class, "table.sql");
    }

    public VerificationResult verify(boolean allowUnkeyed) {
        var keyring = new Keyring(settings, allowUnkeyed);
        return retryOnConcurrentCompaction(
                () -> new HashChainVerifier(store, keyring, new CompactedTotals((_, _) -> {}), this::countLine)
                        .verify(_ -> {}));
    }

    public CompactionResult compact(int retentionDays, int retentionMonths, boolean allowUnkeyed, Instant now) {
        LocalDate firstRetainedDay = LocalDate.ofInstant(now, UTC).minusMonths(retentionMonths);
        return new Compactor(store, new Keyring(settings, allowUnkeyed), this::countLine)
                .compact(now.minus(retentionDays, DAYS), firstRetainedDay, now);
    }

    /**
     * Passes each record that matches {@code filter} to {@code matchHandler}, oldest first.
     *
     * @param rawJson true for the stored line, false for text formatted for a terminal
     * @param matchHandler returns false to stop the search
     */
    public void search(RecordFilter filter, boolean rawJson, Predicate<String> matchHandler) {
        var _ = store.beginRead();
        try {
            store.readByTime(filter, createLineConsumer((record, line) -> {
                if (filter.matches(record)
                        && !matchHandler.test(rawJson ? new String(line.bytes, UTF_8) : formatForTerminal(record))) {
                    throw new CancellationException();
                }
            }));
        } catch (CancellationException _) {
            // matchHandler stopped the search.
        }
    }

    public AuditReport createReport(RecordFilter filter) {
        return retryOnConcurrentCompaction(() -> aggregateRecords(filter));
    }

    private AuditReport aggregateRecords(RecordFilter filter) {
        var report = new AuditReport(filter);
        var totals = new CompactedTotals(report::addCompactedDay);
        // Totals are replaced atomically, so a torn line in them indicates corruption and is counted.
        store.readTotals(line -> unreadableLineCount +=
                line.record != null && line.record.hasSupportedVersion() && totals.readRecord(line.record, line)
                        ? 0
                        : 1);
        store.readByChain(createLineConsumer((record, _) -> {
            if (!totals.includesRecord(record)) {
                report.addRecord(record);
            }
        }));
        return report;
    }

    /** The number of lines that a search or report skipped, excluding torn lines. */
    public long getUnreadableLineCount() {
        return unreadableLineCount;
    }

    @Override
    public void close() {
        store.close();
    }

    /**
     * Repeats {@code operation} if a compaction ran concurrently, because it deletes records that the totals read
     * earlier do not include.
     */
    private <T> T retryOnConcurrentCompaction(Supplier<T> operation) {
        for (int attempt = 0; attempt < MAX_READ_ATTEMPTS; attempt++) {
            lineCount = 0;
            unreadableLineCount = 0;
            String totalsChainId = store.beginRead();
            T result = operation.get();
            if (Objects.equals(totalsChainId, store.readTotalsChainId())) {
                return result;
            }
        }
        throw new AuditException(
                "Concurrent compactions changed the log during every read attempt. Try again when they have finished.");
    }

    private Consumer<StoredLine> createLineConsumer(BiConsumer<StoredRecord, StoredLine> recordConsumer) {
        return line -> {
            countLine();
            StoredRecord record = line.record;
            if (record != null && record.hasSupportedVersion()) {
                recordConsumer.accept(record, line);
            } else if (!line.torn) {
                unreadableLineCount++;
            }
        };
    }

    private void countLine() {
        if (++lineCount % PROGRESS_INTERVAL_LINES == 0) {
            progressListener.accept(lineCount);
        }
    }

    private static String formatForTerminal(StoredRecord record) {
        String heading = String.join(
                "  ",
                ReportFormat.formatTime(record.time),
                record.correlationId,
                record.caller + (record.tenant == null ? "" : " (" + record.tenant + ")"),
                record.tool,
                record.isIntent()
                        ? "about to write"
                        : record.verdict + "  " + record.formatResult() + "  "
                                + ReportFormat.formatMillis(record.durationMicros));
        return ControlCharacterEscaper.escapeText(heading)
                + (record.sql == null ? "" : "\n    " + ControlCharacterEscaper.escapeText(record.sql))
                + (record.errorMessage == null
                        ? ""
                        : "\n    error: " + ControlCharacterEscaper.escapeText(record.errorMessage));
    }
}
