package dev.postern.audit;

import dev.postern.audit.HashChain.ChainedRecord;
import java.io.IOException;
import java.util.List;

/** The destination of a server's audit records. Not thread-safe. */
public interface AuditSink extends AutoCloseable {
    /**
     * Blocks until all {@code records} are durable. After a failure some may be stored, so the caller must start a new
     * chain.
     */
    void writeRecords(List<ChainedRecord> records) throws IOException;

    void writeEndRecord(ChainedRecord endRecord) throws IOException;

    @Override
    void close();
}
