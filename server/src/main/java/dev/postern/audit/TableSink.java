package dev.postern.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.audit.HashChain.ChainedRecord;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** Appends to the table that replicas share. A batch is one statement and one commit. */
public final class TableSink implements AuditSink {
    /**
     * The column list and row source for {@link #buildInsert}. The WHERE clause is always true; its side effect enables
     * synchronous commit.
     */
    public static final String INSERT_ROWS_SQL = """
            (chain, seq, time, record)
            SELECT $1, $2::bigint + n - 1, $3::timestamptz, line
            FROM unnest(string_to_array($4, chr(10))) WITH ORDINALITY AS batch (line, n)
            WHERE (SELECT current_setting('synchronous_commit') <> 'off'
                       OR set_config('synchronous_commit', 'on', true) = 'on')""";

    public static final String UNIQUE_VIOLATION = "23505";
    private static final Set<String> CONNECTION_LOST_SQL_STATES = Set.of("08006", "08007", "57P01", "57P05");

    private final Database database;

    TableSink(Database database) {
        this.database = database;
    }

    /** @param records must have consecutive sequence numbers and the same time, as those of one batch do */
    public static SqlStatement buildInsert(String sql, List<ChainedRecord> records) {
        ChainedRecord firstRecord = records.getFirst();
        byte[] lines = ChainedRecord.joinLines(records);
        String text = new String(lines, 0, lines.length - 1, UTF_8);
        return SqlStatement.of(
                sql,
                firstRecord.chainId(),
                Long.toString(firstRecord.seq()),
                firstRecord.time().toString(),
                text);
    }

    /** Retries once after a lost connection. A unique violation on the retry means that the first attempt committed. */
    @Override
    public void writeRecords(List<ChainedRecord> records) throws IOException {
        SqlStatement insert = buildInsert("INSERT INTO postern_audit.records " + INSERT_ROWS_SQL, records);
        for (boolean isRetry = false; ; isRetry = true) {
            try {
                if (database.executeWrite(
                                        TransactionContext.ADMINISTRATIVE,
                                        insert,
                                        ResultLimit.NONE,
                                        new CancellationToken())
                                .getRowCount()
                        != records.size()) {
                    throw new IOException("a trigger or rule on postern_audit.records dropped records");
                }
                return;
            } catch (ProblemException e) {
                if (isRetry && e.getProblem().code().equals(UNIQUE_VIOLATION)) {
                    return;
                }
                if (isRetry
                        || !CONNECTION_LOST_SQL_STATES.contains(e.getProblem().code())) {
                    throw new IOException(AuditDatabase.describeError(e), e);
                }
            }
        }
    }

    @Override
    public void writeEndRecord(ChainedRecord endRecord) throws IOException {
        writeRecords(List.of(endRecord));
    }

    @Override
    public void close() {
        database.close();
    }
}
