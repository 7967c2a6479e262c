package dev.postern.db;

import dev.postern.config.ToolSettings;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Runs Postern's own queries on the system catalogs and statistics views, in one round trip. They tolerate concurrent
 * DDL and undecodable text, and wait at most {@code PG_LOCK_TIMEOUT} for a lock.
 */
public final class CatalogReader {
    /** Catalog functions see a DROP before the statement's snapshot does, and then fail with one of these codes. */
    private static final Set<String> CONCURRENT_DROP_CODES = Set.of("XX000", "42P01", "42703", "42704", "3F000");

    private static final Set<String> ENCODING_ERROR_CODES = Set.of("22021", "22P05");
    private static final int MAX_ATTEMPTS = 20;

    private CatalogReader() {}

    public static List<Row> readRows(
            Database database, TransactionContext context, SqlStatement statement, CancellationToken cancellation) {
        return readResults(database, context, List.of(statement), cancellation)
                .getFirst()
                .rows();
    }

    /**
     * For a statement that skips the relations locked in {@code pg_locks}. Retries once after a lock timeout, which
     * also skips a relation that was locked during the first attempt.
     */
    public static List<Row> readUnlockedRows(
            Database database, TransactionContext context, SqlStatement statement, CancellationToken cancellation) {
        try {
            return readRows(database, context, statement, cancellation);
        } catch (ProblemException e) {
            if (!e.getProblem().hasCode(ErrorCode.LOCK_NOT_AVAILABLE)) {
                throw e;
            }
            return readRows(database, context, statement, cancellation);
        }
    }

    public static List<QueryResult> readResults(
            Database database,
            TransactionContext context,
            List<SqlStatement> statements,
            CancellationToken cancellation) {
        // JIT compilation of a catalog query takes longer than its execution.
        TransactionContext catalogContext = context.withSettings(
                Map.of("lock_timeout", Long.toString(getLockTimeoutMillis(database)), "jit", "off"));
        boolean decodesOnClient = false;
        for (int attempt = 1; ; attempt++) {
            try {
                return decodesOnClient
                        ? ClientSideDecoder.readResults(database, catalogContext, statements, cancellation)
                        : database.executeRead(catalogContext, statements, ResultLimit.NONE, cancellation);
            } catch (ProblemException e) {
                String code = e.getProblem().code();
                if (!decodesOnClient && ENCODING_ERROR_CODES.contains(code)) {
                    decodesOnClient = true;
                } else if (attempt >= MAX_ATTEMPTS || !CONCURRENT_DROP_CODES.contains(code)) {
                    throw e;
                }
            }
        }
    }

    /** {@code PG_LOCK_TIMEOUT}, in the range of PostgreSQL's {@code lock_timeout}, where 0 would mean no limit. */
    public static long getLockTimeoutMillis(Database database) {
        return Math.clamp(database.getSettings().get(ToolSettings.LOCK_TIMEOUT).toMillis(), 1, Integer.MAX_VALUE);
    }
}
