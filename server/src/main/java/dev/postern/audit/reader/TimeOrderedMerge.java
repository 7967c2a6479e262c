package dev.postern.audit.reader;

import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Merges the files of all chains by time. A file is opened only when the merge reaches its first record, so few are
 * open at once.
 */
final class TimeOrderedMerge {
    private TimeOrderedMerge() {}

    static void mergeByTime(Collection<List<LogFile>> chains, Consumer<StoredLine> lineConsumer) throws IOException {
        var cursors = new PriorityQueue<Cursor>(Comparator.comparing(cursor -> cursor.time));
        chains.forEach(files -> cursors.add(new Cursor(files)));
        for (Cursor cursor = cursors.poll(); cursor != null; cursor = cursors.poll()) {
            if (cursor.advance(lineConsumer)) {
                cursors.add(cursor);
            }
        }
    }

    private static final class Cursor {
        private final Queue<LogFile> files;
        private @Nullable StoredLineReader lineReader;
        private @Nullable StoredLine pendingLine;
        Instant time;

        Cursor(List<LogFile> files) {
            this.files = new ArrayDeque<>(files);
            this.time = files.getFirst().firstTime();
        }

        /**
         * Passes {@code pendingLine} to {@code lineConsumer} and reads the next line. Returns false at the end of the
         * chain.
         */
        boolean advance(Consumer<StoredLine> lineConsumer) throws IOException {
            if (pendingLine != null) {
                lineConsumer.accept(pendingLine);
            }
            if (lineReader == null) {
                lineReader = files.remove().openReader();
            }
            pendingLine = lineReader.readLine();
            if (pendingLine != null) {
                time = pendingLine.record == null ? time : pendingLine.record.time;
                return true;
            }
            lineReader.close();
            lineReader = null;
            time = files.isEmpty() ? time : files.element().firstTime();
            return !files.isEmpty();
        }
    }
}
