package dev.postern.audit.reader;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A file in the audit directory. Its metadata comes from its first record, not from its name. */
record LogFile(Path path, String chainId, long firstSeq, Instant firstTime, boolean isEnd) {
    /** The {@code chainId} of a file that contains no record. */
    static final String NO_CHAIN = "";

    static LogFile readHeader(Path path) throws IOException {
        try (var lineReader = new StoredLineReader(path, _ -> true)) {
            for (StoredLine line = lineReader.readLine(); line != null; line = lineReader.readLine()) {
                StoredRecord firstRecord = line.record;
                if (firstRecord != null) {
                    return new LogFile(
                            path, firstRecord.chainId, firstRecord.seq, firstRecord.time, firstRecord.isEnd());
                }
            }
        }
        return new LogFile(path, NO_CHAIN, 0, Instant.EPOCH, false);
    }

    StoredLineReader openReader() throws IOException {
        return new StoredLineReader(path, record -> chainId.equals(NO_CHAIN) || record.chainId.equals(chainId));
    }

    /** Skips the records of a file that had none when it was listed, because its position in its chain is unknown. */
    void readLines(Consumer<StoredLine> lineConsumer) throws IOException {
        try (StoredLineReader lineReader = openReader()) {
            for (StoredLine line = lineReader.readLine(); line != null; line = lineReader.readLine()) {
                if (chainId.equals(NO_CHAIN) && line.record != null) {
                    return;
                }
                lineConsumer.accept(line);
            }
        }
    }

    /** Reads the highest sequence number that the file currently contains. */
    long readLastSeq() throws IOException {
        var maxSeq = new AtomicLong();
        readLines(line -> maxSeq.accumulateAndGet(line.record == null ? 0 : line.record.seq, Math::max));
        return maxSeq.get();
    }
}
