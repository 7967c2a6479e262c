package dev.postern.audit.reader;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.time.temporal.ChronoUnit.DAYS;

import dev.postern.audit.AuditFiles;
import dev.postern.audit.HashChain.ChainedRecord;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An audit log in a directory. Reads the files that existed when {@link #beginRead} was called. */
final class DirectoryStore implements AuditStore {
    static final String TOTALS_FILE_NAME = "compacted.totals";

    /** A record with a timestamp just before midnight can be written to that day's file after midnight. */
    private static final Duration MAX_WRITE_DELAY = Duration.ofMinutes(10);

    private final Path directory;
    private final Path totalsFile;
    private Map<String, List<LogFile>> filesByChain = Map.of();

    DirectoryStore(Path directory) {
        this.directory = directory;
        this.totalsFile = directory.resolve(TOTALS_FILE_NAME);
    }

    @Override
    public @Nullable String beginRead() {
        String totalsChainId = readTotalsChainId();
        try {
            filesByChain = DirectoryListing.listFilesByChain(directory);
        } catch (IOException e) {
            throw createAuditException(e);
        }
        return totalsChainId;
    }

    @Override
    public @Nullable String readTotalsChainId() {
        try {
            return Files.exists(totalsFile) ? LogFile.readHeader(totalsFile).chainId() : null;
        } catch (IOException e) {
            throw createAuditException(e);
        }
    }

    @Override
    public void readByChain(Consumer<StoredLine> lineConsumer) {
        try {
            for (List<LogFile> files : filesByChain.values()) {
                for (LogFile file : files) {
                    file.readLines(lineConsumer);
                }
            }
        } catch (IOException e) {
            throw createAuditException(e);
        }
    }

    @Override
    public void readByTime(RecordFilter filter, Consumer<StoredLine> lineConsumer) {
        try {
            TimeOrderedMerge.mergeByTime(filesByChain.values(), lineConsumer);
        } catch (IOException e) {
            throw createAuditException(e);
        }
    }

    @Override
    public void readTotals(Consumer<StoredLine> lineConsumer) {
        try {
            LogFile.readHeader(totalsFile).readLines(lineConsumer);
        } catch (IOException e) {
            throw createAuditException(e);
        }
    }

    /**
     * Selects only whole files that no process will append to: those that have a successor or are from an earlier day.
     */
    @Override
    public Map<String, Long> findRemovableBefore(Instant cutoff, Instant now) {
        var maxSeqByChain = new HashMap<String, Long>();
        filesByChain.forEach((chainId, files) -> {
            for (int i = 0; i < files.size(); i++) {
                LogFile file = files.get(i);
                LogFile nextFile = i + 1 < files.size() ? files.get(i + 1) : null;
                Instant midnight = file.firstTime().truncatedTo(DAYS).plus(1, DAYS);
                boolean finished = file.isEnd()
                        || (nextFile != null && nextFile.firstTime().isBefore(cutoff))
                        || (!midnight.isAfter(cutoff)
                                && midnight.plus(MAX_WRITE_DELAY).isBefore(now));
                if (!finished || !file.firstTime().isBefore(cutoff)) {
                    break;
                }
                maxSeqByChain.put(chainId, nextFile == null ? Long.MAX_VALUE : nextFile.firstSeq() - 1);
            }
        });
        return maxSeqByChain;
    }

    @Override
    public void replaceTotals(@Nullable String expectedChainId, List<ChainedRecord> totals) {
        Path temporaryFile = directory.resolve(TOTALS_FILE_NAME + ".new");
        try (FileChannel lock = FileChannel.open(directory.resolve("compacted.lock"), CREATE, WRITE);
                var _ = lock.lock()) {
            if (!Objects.equals(expectedChainId, readTotalsChainId())) {
                throw AuditStore.createConcurrentCompactionException();
            }
            Files.deleteIfExists(temporaryFile);
            AuditFiles.createFile(temporaryFile);
            try (var file = new FileOutputStream(temporaryFile.toFile())) {
                file.write(ChainedRecord.joinLines(totals));
                file.getFD().sync();
            }
            Files.move(temporaryFile, totalsFile, ATOMIC_MOVE);
            AuditFiles.syncDirectory(directory);
        } catch (IOException e) {
            throw createAuditException(e);
        }
    }

    @Override
    public void removeRecords(Map<String, Long> maxSeq) {
        try {
            for (Map.Entry<String, Long> chainEntry : maxSeq.entrySet()) {
                deleteFiles(filesByChain.getOrDefault(chainEntry.getKey(), List.of()), chainEntry.getValue());
            }
        } catch (IOException e) {
            throw createAuditException(e);
        }
    }

    /**
     * Keeps a file with records above {@code maxSeq}. A server with a lagging clock can append to its last file after
     * it was aggregated.
     */
    private static void deleteFiles(List<LogFile> files, long maxSeq) throws IOException {
        for (int i = 0; i < files.size() && files.get(i).firstSeq() <= maxSeq; i++) {
            LogFile file = files.get(i);
            boolean boundedByNext = i + 1 < files.size() && files.get(i + 1).firstSeq() - 1 <= maxSeq;
            if (boundedByNext || file.readLastSeq() <= maxSeq) {
                Files.deleteIfExists(file.path());
            }
        }
    }

    @Override
    public void close() {}

    private static AuditException createAuditException(IOException e) {
        return new AuditException("Cannot use the audit directory: " + AuditFiles.describeError(e));
    }
}
