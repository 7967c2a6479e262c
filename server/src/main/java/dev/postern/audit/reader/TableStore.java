package dev.postern.audit.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.postern.audit.AuditDatabase;
import dev.postern.audit.HashChain.ChainedRecord;
import dev.postern.audit.TableSink;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An audit log in the shared table. Uses keyset pagination, so that neither Postern nor PostgreSQL buffers the whole
 * log.
 */
final class TableStore implements AuditStore {
    private static final String SELECT_COLUMNS_SQL = """
            SELECT chain, seq, CASE WHEN isfinite(time) THEN date_part('epoch', time) * 1000 ELSE 0 END::bigint AS millis,
              record
            FROM""";

    /** The range of years that PostgreSQL and Java format identically. */
    private static final Instant MIN_TIME = Instant.parse("0001-01-01T00:00:00Z");

    private static final Instant MAX_TIME = Instant.parse("9999-12-31T23:59:59.999Z");

    /**
     * Small pages are collected in the young generation, so the heap does not grow. A {@link ResultLimit} retains up to
     * four times its byte limit.
     */
    private static final ResultLimit PAGE_BYTE_LIMIT = ResultLimit.ofMaxBytes(256 << 10);

    private static final int MAX_PAGE_ROWS = 1_000;

    private final Database database;

    /** The columns of a row other than {@code record}. */
    private record RowKey(String chainId, long seq, Instant time) {
        static RowKey of(Row row) {
            return new RowKey(row.getString("chain"), row.getLong("seq"), Instant.ofEpochMilli(row.getLong("millis")));
        }

        boolean matches(StoredRecord record) {
            return chainId.equals(record.chainId) && seq == record.seq && time.equals(record.time);
        }
    }

    TableStore(Database database) {
        this.database = database;
    }

    @Override
    public @Nullable String beginRead() {
        return readTotalsChainId();
    }

    @Override
    public @Nullable String readTotalsChainId() {
        SqlStatement firstRowQuery = SqlStatement.of("SELECT chain FROM postern_audit.totals ORDER BY seq LIMIT 1");
        List<Row> rows = executeRead(firstRowQuery, ResultLimit.NONE).rows();
        return rows.isEmpty() ? null : rows.getFirst().getString("chain");
    }

    @Override
    public void readByChain(Consumer<StoredLine> lineConsumer) {
        readInChainOrder("postern_audit.records", lineConsumer);
    }

    @Override
    public void readTotals(Consumer<StoredLine> lineConsumer) {
        readInChainOrder("postern_audit.totals", lineConsumer);
    }

    private void readInChainOrder(String table, Consumer<StoredLine> lineConsumer) {
        String sql = SELECT_COLUMNS_SQL + " " + table + " WHERE (chain, seq) %s ($1, $2) ORDER BY chain, seq";
        readPages(
                (comparison, startKey) ->
                        SqlStatement.of(sql.formatted(comparison), startKey.chainId, Long.toString(startKey.seq)),
                MIN_TIME,
                lineConsumer);
    }

    @Override
    public void readByTime(RecordFilter filter, Consumer<StoredLine> lineConsumer) {
        String sql =
                SELECT_COLUMNS_SQL + " postern_audit.records WHERE (time, chain, seq) %s ($1, $2, $3) AND time <= $4"
                        + " AND strpos(record, $5) > 0 ORDER BY time, chain, seq";
        String until =
                clampTime(Objects.requireNonNullElse(filter.until(), MAX_TIME)).toString();
        // Filter by correlation ID on the server, to avoid fetching the whole log. JSON stores the ID unescaped.
        String correlationId = Objects.toString(filter.correlationId(), "");
        readPages(
                (comparison, startKey) -> SqlStatement.of(
                        sql.formatted(comparison),
                        startKey.time.toString(),
                        startKey.chainId,
                        Long.toString(startKey.seq),
                        until,
                        correlationId),
                clampTime(Objects.requireNonNullElse(filter.since(), MIN_TIME)),
                lineConsumer);
    }

    private static Instant clampTime(Instant time) {
        return time.isBefore(MIN_TIME) ? MIN_TIME : time.isAfter(MAX_TIME) ? MAX_TIME : time;
    }

    /**
     * Reads all pages, and prefetches the next page while {@code lineConsumer} processes the current one.
     *
     * @param queryFactory builds the query from a comparison operator and a start key. The first page uses {@code >=},
     *     so that a row with exactly the minimum key is not skipped
     */
    private void readPages(
            BiFunction<String, RowKey, SqlStatement> queryFactory, Instant start, Consumer<StoredLine> lineConsumer) {
        List<Row> page = readPage(queryFactory.apply(">=", new RowKey("", Long.MIN_VALUE, start)), MAX_PAGE_ROWS);
        while (!page.isEmpty()) {
            int rowCount = page.size();
            SqlStatement nextPageQuery = queryFactory.apply(">", RowKey.of(page.getLast()));
            CompletableFuture<List<Row>> nextPage =
                    CompletableFuture.supplyAsync(() -> readPage(nextPageQuery, rowCount));
            for (Row row : page) {
                RowKey rowKey = RowKey.of(row);
                lineConsumer.accept(new StoredLine(
                        row.getString("record").getBytes(UTF_8), rowKey.chainId, rowKey.seq, true, rowKey::matches));
            }
            try {
                page = nextPage.join();
            } catch (CompletionException e) {
                throw e.getCause() instanceof AuditException failure ? failure : e;
            }
        }
    }

    /**
     * Requests slightly more than {@code previousRowCount} rows, because rows above the byte limit are transferred and
     * then discarded.
     */
    private List<Row> readPage(SqlStatement query, int previousRowCount) {
        int rowLimit = Math.min(previousRowCount + previousRowCount / 4 + 1, MAX_PAGE_ROWS);
        QueryResult page =
                executeRead(new SqlStatement(query.sql() + " LIMIT " + rowLimit, query.params()), PAGE_BYTE_LIMIT);
        boolean firstRowExceedsLimit = page.rows().isEmpty() && page.receivedRowCount() > 0;
        return firstRowExceedsLimit
                ? executeRead(new SqlStatement(query.sql() + " LIMIT 1", query.params()), ResultLimit.NONE)
                        .rows()
                : page.rows();
    }

    @Override
    public Map<String, Long> findRemovableBefore(Instant cutoff, Instant now) {
        String sql = """
                SELECT chain, coalesce(min(seq) FILTER (WHERE time >= $1) - 1, max(seq)) AS max_seq
                FROM postern_audit.records GROUP BY chain""";
        var maxSeqByChain = new HashMap<String, Long>();
        for (Row row : executeRead(SqlStatement.of(sql, cutoff.toString()), ResultLimit.NONE)
                .rows()) {
            maxSeqByChain.put(row.getString("chain"), row.getLong("max_seq"));
        }
        return maxSeqByChain;
    }

    /**
     * The count subquery forces the DELETE to run before the INSERT. Totals of another chain than
     * {@code expectedChainId} are not deleted, and cause a unique violation on {@code seq}.
     */
    @Override
    public void replaceTotals(@Nullable String expectedChainId, List<ChainedRecord> totals) {
        SqlStatement insert = TableSink.buildInsert(
                "WITH gone AS (DELETE FROM postern_audit.totals WHERE chain = $5 RETURNING 1)"
                        + " INSERT INTO postern_audit.totals " + TableSink.INSERT_ROWS_SQL
                        + " AND (SELECT count(*) FROM gone) >= 0",
                totals);
        var params = new ArrayList<@Nullable String>(insert.params());
        params.add(expectedChainId);
        executeWrite(new SqlStatement(insert.sql(), params));
    }

    @Override
    public void removeRecords(Map<String, Long> maxSeqByChain) {
        String sql = """
                DELETE FROM postern_audit.records
                USING unnest(string_to_array($1, ','), string_to_array($2, ',')::bigint[]) AS old (chain, seq)
                WHERE records.chain = old.chain AND records.seq <= old.seq""";
        String maxSeqList = maxSeqByChain.values().stream().map(String::valueOf).collect(joining(","));
        executeWrite(SqlStatement.of(sql, String.join(",", maxSeqByChain.keySet()), maxSeqList));
    }

    @Override
    public void close() {
        database.close();
    }

    private QueryResult executeRead(SqlStatement statement, ResultLimit limit) {
        try {
            return database.executeRead(TransactionContext.ADMINISTRATIVE, statement, limit, new CancellationToken());
        } catch (ProblemException e) {
            throw createAuditException(e);
        }
    }

    private void executeWrite(SqlStatement statement) {
        try {
            var _ = database.executeWrite(
                    TransactionContext.ADMINISTRATIVE, statement, ResultLimit.NONE, new CancellationToken());
        } catch (ProblemException e) {
            throw e.getProblem().code().equals(TableSink.UNIQUE_VIOLATION)
                    ? AuditStore.createConcurrentCompactionException()
                    : createAuditException(e);
        }
    }

    private static AuditException createAuditException(ProblemException e) {
        return new AuditException("Cannot use the audit table: " + AuditDatabase.describeError(e));
    }
}
