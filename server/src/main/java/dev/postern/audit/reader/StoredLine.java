package dev.postern.audit.reader;

import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One stored line, which is not necessarily a valid record. */
final class StoredLine {
    final byte[] bytes;

    /** Null if the line is not a valid record. */
    final @Nullable StoredRecord record;

    /** Whether this is an unterminated last line with an incomplete record. Its call never received a response. */
    final boolean torn;

    /** Whether the record disagrees with the chain ID of its file, or with the other columns of its row. */
    final boolean locationMismatch;

    private final String source;
    private final long lineNumber;

    StoredLine(
            byte[] bytes,
            String source,
            long lineNumber,
            boolean terminated,
            Predicate<StoredRecord> locationValidator) {
        this.bytes = bytes;
        this.source = source;
        this.lineNumber = lineNumber;
        this.record = StoredRecord.parse(bytes);
        this.torn = record == null && !terminated;
        this.locationMismatch = record != null && !locationValidator.test(record);
    }

    String formatLocation() {
        return source + ":" + lineNumber;
    }
}
