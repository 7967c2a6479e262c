package dev.postern.datasource;

import dev.postern.db.Transaction;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Counts the rows that one statement changes in all tables, using the transaction's statistics. The command tag omits
 * rows changed by cascades, triggers and WITH clauses.
 */
final class AffectedRowCounter {
    /**
     * The counters can include earlier transactions, so only differences are meaningful. {@code table_oid_sum} changes
     * when a table with an OID up to $1 is dropped.
     */
    private static final String TRANSACTION_STATS_SQL = """
            SELECT coalesce(pg_catalog.sum(n_tup_ins + n_tup_upd + n_tup_del), 0) AS changed_row_count,
                   pg_catalog.current_setting('track_counts')::pg_catalog.bool AS tracks_counts,
                   (SELECT pg_catalog.max(oid) FROM pg_catalog.pg_class) AS max_oid,
                   (SELECT coalesce(pg_catalog.sum(oid::pg_catalog.int8), 0) FROM pg_catalog.pg_class
                    WHERE relkind IN ('r', 'p', 'm', 'f') AND oid <= $1) AS table_oid_sum
            FROM pg_catalog.pg_stat_xact_user_tables""";

    private static final String MAX_OID = "4294967295";

    /**
     * Summarizes the relations that this transaction has locked for writing: their count, and whether any was truncated
     * or rewritten, is foreign, or was dropped. A relation with an OID above $1 was created by the statement.
     */
    private static final String LOCKED_RELATIONS_SQL = """
            SELECT pg_catalog.bool_or(l.mode = 'AccessExclusiveLock'
                       AND c.relkind = 'r' AND c.relpersistence <> 't' AND pg_catalog.age(c.xmin) <= 0) AS has_rewritten,
                   pg_catalog.bool_or(c.relkind = 'f') AS has_foreign,
                   pg_catalog.count(*) FILTER (WHERE c.relkind IN ('r', 'p', 'v', 'f')) AS relation_count,
                   pg_catalog.bool_or(l.mode = 'AccessExclusiveLock' AND c.oid IS NULL AND l.relation <= $1) AS has_dropped
            FROM pg_catalog.pg_locks l LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
            WHERE l.pid = pg_catalog.pg_backend_pid() AND l.locktype = 'relation'
              AND l.mode IN ('RowExclusiveLock', 'AccessExclusiveLock')""";

    private final Transaction transaction;
    private final Row statsBefore;

    /** Reads the initial counters. The statement to count must be the next one in {@code transaction}. */
    AffectedRowCounter(Transaction transaction) {
        this.transaction = transaction;
        this.statsBefore = queryFirstRow(SqlStatement.of(TRANSACTION_STATS_SQL, MAX_OID));
    }

    /**
     * Returns null if the rows cannot be counted. The statistics exclude foreign tables, so their count comes from the
     * command tag, which is valid only if the statement has no WITH clause and changed no other relation.
     */
    @Nullable
    Long countAffectedRows(QueryResult result, boolean hasWithClause) {
        Row statsAfter = queryFirstRow(SqlStatement.of(TRANSACTION_STATS_SQL, statsBefore.getString("max_oid")));
        Row lockedRelations = queryFirstRow(SqlStatement.of(LOCKED_RELATIONS_SQL, statsBefore.getString("max_oid")));
        boolean hasUncountedForeignRows = lockedRelations.getBoolean("has_foreign")
                && (hasWithClause || lockedRelations.getLong("relation_count") > 1);
        // The dropped relation may be only an index, or the TOAST table of a refreshed materialized view.
        boolean hasDroppedTable = lockedRelations.getBoolean("has_dropped")
                && statsAfter.getLong("table_oid_sum") != statsBefore.getLong("table_oid_sum");
        if (!statsAfter.getBoolean("tracks_counts")
                || lockedRelations.getBoolean("has_rewritten")
                || hasDroppedTable
                || hasUncountedForeignRows) {
            return null;
        }
        long commandTagCount = result.getCommand().equals(Optional.of("SELECT")) ? 0 : result.getRowCount();
        return Math.max(
                statsAfter.getLong("changed_row_count") - statsBefore.getLong("changed_row_count"), commandTagCount);
    }

    private Row queryFirstRow(SqlStatement query) {
        return transaction.run(query, ResultLimit.NONE).rows().getFirst();
    }
}
