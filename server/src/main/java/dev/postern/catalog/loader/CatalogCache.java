package dev.postern.catalog.loader;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.concurrent.SnapshotCache;
import java.util.Objects;
import java.util.regex.Pattern;

/**
 * Provides the current catalog. A partial scope is loaded on every call. The full catalog is cached, and reused while
 * the checksum of the database's tables, foreign keys, comments and routines is unchanged.
 */
public final class CatalogCache {
    /**
     * The checksum covers column counts but not column definitions, which account for most of the load time. It is null
     * if the transaction snapshot equals $1, meaning that no transaction has ended since. A standby cannot detect that,
     * so it always computes the checksum.
     */
    private static final String CHECKSUM = """
            WITH session_state(session_hash) AS (
              SELECT pg_catalog.hashtextextended(pg_catalog.concat(current_user, pg_catalog.current_schemas(true)), 0))
            SELECT transaction_snapshot, CASE WHEN transaction_snapshot <> $1 OR pg_catalog.pg_is_in_recovery()
              THEN pg_catalog.concat_ws(' ', session_hash,
              (SELECT pg_catalog.sum(pg_catalog.hashnameextended(relname,
                  oid::pg_catalog.int8 * 2048 + relnatts + relnamespace::pg_catalog.int8
                    + coalesce(pg_catalog.hash_array(relacl), 0)))
                FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
                  AND (relpersistence <> 't' OR relnamespace = pg_catalog.pg_my_temp_schema())),
              (SELECT pg_catalog.sum(oid::pg_catalog.int8) FROM pg_catalog.pg_constraint WHERE contype = 'f'),
              (SELECT pg_catalog.sum(pg_catalog.hashtext(description)) FROM pg_catalog.pg_description
                WHERE objoid >= 16384::pg_catalog.oid),
              (SELECT pg_catalog.sum(pg_catalog.hashname(proname)) FROM pg_catalog.pg_proc
                WHERE oid >= 16384::pg_catalog.oid)) END AS checksum
            FROM session_state,
              pg_catalog.concat(session_hash, ' ', pg_catalog.pg_current_snapshot()) transaction_snapshot""";

    private static final Pattern ALTER_KEYWORD = Pattern.compile("\\balter\\b", Pattern.CASE_INSENSITIVE);

    private record Entry(String checksum, CatalogSnapshot snapshot) {}

    private record ChecksumResult(String transactionSnapshot, String checksum) {}

    private final Database database;
    private final TransactionContext context;
    private final boolean refreshesAhead;
    private final SnapshotCache<Entry> snapshotCache;
    private volatile ChecksumResult lastChecksumResult = new ChecksumResult("", "");

    /** @param context used for every load, so callers with different contexts need separate caches */
    public CatalogCache(Database database, TransactionContext context, boolean refreshesAhead) {
        this.database = database;
        this.context = context;
        this.refreshesAhead = refreshesAhead;
        this.snapshotCache = new SnapshotCache<>(this::loadEntry);
    }

    public Catalog getCatalog(CatalogScope scope, CancellationToken cancellation) {
        return scope.equals(CatalogScope.ALL)
                ? getSnapshot(cancellation).getCatalog()
                : CatalogLoader.load(database, context, scope, cancellation);
    }

    /** The snapshot of {@link CatalogScope#ALL}, reloaded if the checksum has changed. */
    public CatalogSnapshot getSnapshot(CancellationToken cancellation) {
        String checksum = queryChecksum(cancellation);
        Entry entry = getEntry(cancellation);
        if (!entry.checksum().equals(checksum)) {
            snapshotCache.invalidate();
            entry = getEntry(cancellation);
        }
        return entry.snapshot();
    }

    /**
     * Invalidates the cache if {@code sql} contains ALTER. Call it before a write, because the checksum does not detect
     * a renamed, retyped or dropped column.
     */
    public void invalidateIfAlter(String sql) {
        if (ALTER_KEYWORD.matcher(sql).find()) {
            snapshotCache.invalidate();
        }
    }

    private Entry getEntry(CancellationToken cancellation) {
        return refreshesAhead ? snapshotCache.get(cancellation) : snapshotCache.getWithoutRefresh(cancellation);
    }

    /** Queries the checksum before the catalog, so that a concurrent change causes a reload, not a stale entry. */
    private Entry loadEntry(CancellationToken cancellation) {
        String checksum = queryChecksum(cancellation);
        var snapshot = new CatalogSnapshot(CatalogLoader.load(database, context, CatalogScope.ALL, cancellation));
        snapshot.buildIndexes();
        return new Entry(checksum, snapshot);
    }

    private String queryChecksum(CancellationToken cancellation) {
        ChecksumResult previousResult = lastChecksumResult;
        Row row = CatalogReader.readRows(
                        database,
                        context,
                        SqlStatement.of(CHECKSUM, previousResult.transactionSnapshot()),
                        cancellation)
                .getFirst();
        var result = new ChecksumResult(
                row.getString("transaction_snapshot"),
                Objects.requireNonNullElse(row.getStringOrNull("checksum"), previousResult.checksum()));
        lastChecksumResult = result;
        return result.checksum();
    }
}
