package dev.postern.audit;

import dev.postern.audit.HashChain.ChainedRecord;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Appends records to files that this process created. No process writes to the file of another, so no file locks are
 * needed, and a partial line left by a crash does not affect later writes.
 *
 * <p>INVARIANT: a file contains the records of one chain and one UTC day. Compaction relies on this, because it deletes
 * whole files.
 */
public final class DirectorySink implements AuditSink {
    public static final String RECORDS_SUFFIX = ".jsonl";
    public static final String END_SUFFIX = ".end";
    static final long MAX_FILE_BYTES = 64 << 20;

    private final Path directory;
    private final long maxFileBytes;
    private @Nullable OpenFile currentFile;

    public DirectorySink(Path directory, long maxFileBytes) {
        this.directory = directory;
        this.maxFileBytes = maxFileBytes;
    }

    @Override
    public void writeRecords(List<ChainedRecord> records) throws IOException {
        ChainedRecord firstRecord = records.getFirst();
        if (currentFile == null || !currentFile.canAppend(firstRecord)) {
            close();
            currentFile = new OpenFile(firstRecord, RECORDS_SUFFIX);
        }
        try {
            currentFile.append(records);
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    /** Uses a separate file, so that the end record remains if a record file is truncated or deleted. */
    @Override
    public void writeEndRecord(ChainedRecord endRecord) throws IOException {
        close();
        currentFile = new OpenFile(endRecord, END_SUFFIX);
        writeRecords(List.of(endRecord));
    }

    @Override
    public void close() {
        if (currentFile != null) {
            currentFile.close();
            currentFile = null;
        }
    }

    private static LocalDate getUtcDate(ChainedRecord record) {
        return LocalDate.ofInstant(record.time(), ZoneOffset.UTC);
    }

    private final class OpenFile {
        private final Path path;
        private final String chainId;
        private final LocalDate day;
        /** Not a FileChannel, because an interrupt of one thread would close it for all threads. */
        private final RandomAccessFile file;

        private long durableBytes;

        OpenFile(ChainedRecord firstRecord, String suffix) throws IOException {
            chainId = firstRecord.chainId();
            day = getUtcDate(firstRecord);
            String seq = Long.toString(firstRecord.seq());
            path = directory.resolve(day + "-" + firstRecord.chainId() + "-"
                    + "0".repeat(Math.max(10 - seq.length(), 0)) + seq + suffix);
            AuditFiles.createDirectory(directory);
            AuditFiles.createFile(path);
            AuditFiles.syncDirectory(directory);
            file = new RandomAccessFile(path.toFile(), "rw");
        }

        /** False also if the file was moved, replaced or truncated, because appended records could be lost. */
        boolean canAppend(ChainedRecord record) {
            return durableBytes < maxFileBytes
                    && record.chainId().equals(chainId)
                    && getUtcDate(record).equals(day)
                    && path.toFile().length() == durableBytes;
        }

        void append(List<ChainedRecord> records) throws IOException {
            byte[] lines = ChainedRecord.joinLines(records);
            try {
                file.write(lines);
                file.getFD().sync();
            } catch (IOException e) {
                rollBackWrite(e);
                throw e;
            }
            durableBytes += lines.length;
        }

        /** Removes the records of a failed write. Their calls fail, so the log must not show them as successful. */
        private void rollBackWrite(IOException failure) {
            try {
                file.setLength(durableBytes);
                if (durableBytes == 0) {
                    Files.delete(path);
                }
            } catch (IOException e) {
                failure.addSuppressed(e);
            }
        }

        void close() {
            try {
                file.close();
            } catch (IOException _) {
                // Safe to ignore: every acknowledged record is already synced.
            }
        }
    }
}
