package dev.postern.tuning;

import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/**
 * Rejects a query whose partitions and indexes do not fit in the server's lock table. The planner locks each one that
 * it cannot prune, and other sessions fail while the table is full.
 */
public final class LockTableGuard {
    /** $1 and $2 are the qualifiers and names in the query, and $3 is the names in its conditions. */
    private static final String LOCK_ESTIMATE_SQL = """
            WITH RECURSIVE postern_own (oid) AS (
                SELECT c.oid
                FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.name[]), pg_catalog.unnest($2::pg_catalog.name[]))
                    used (qualifier, name)
                JOIN pg_catalog.pg_class c ON c.relname = used.name
                JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                WHERE nspname = qualifier OR qualifier = '' AND pg_catalog.pg_table_is_visible(c.oid)
                UNION
                SELECT child FROM postern_own parent, LATERAL (
                    SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = parent.oid
                    UNION ALL
                    SELECT refobjid FROM pg_catalog.pg_rewrite w JOIN pg_catalog.pg_depend ON objid = w.oid
                    WHERE ev_class = parent.oid AND (SELECT relkind FROM pg_catalog.pg_class WHERE oid = ev_class) = 'v'
                      AND classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass
                      AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass) children (child))
            SELECT (SELECT pg_catalog.count(*) FROM postern_own)
                     + (SELECT pg_catalog.count(*) FROM postern_own JOIN pg_catalog.pg_index ON indrelid = oid) AS lock_count,
                   pg_catalog.current_setting('max_locks_per_transaction')::bigint
                     * pg_catalog.current_setting('max_connections')::int AS lock_table_size,
                   EXISTS (SELECT FROM postern_own JOIN pg_catalog.pg_partitioned_table ON partrelid = oid
                           JOIN pg_catalog.pg_attribute ON attrelid = oid AND attname = ANY ($3::pg_catalog.name[])
                           WHERE attnum = ANY (partattrs) OR partexprs::pg_catalog.text LIKE '%:varattno ' || attnum || ' %')
                     AS filters_partition_key""";

    /** @param lockCount the number of locks if no partition is pruned */
    private record LockEstimate(long lockCount, long lockTableSize, boolean filtersPartitionKey) {}

    private final Function<SqlStatement, List<Row>> runQuery;
    private final Map<String, LockEstimate> estimatesBySql = new HashMap<>();

    public LockTableGuard(Function<SqlStatement, List<Row>> runQuery) {
        this.runQuery = runQuery;
    }

    /** Returns a message if reading all rows of the relation would exhaust the lock table. */
    public Optional<String> describeOverflow(String relationSqlName) {
        LockEstimate estimate = estimatesBySql.computeIfAbsent(relationSqlName, this::estimateLocks);
        return estimate.lockCount() > estimate.lockTableSize()
                ? Optional.of(("Reading it can lock %d tables and indexes, but the lock table is sized for %d."
                                + " Raise max_locks_per_transaction.")
                        .formatted(estimate.lockCount(), estimate.lockTableSize()))
                : Optional.empty();
    }

    /** @param isGenericPlan whether the parameters are unbound, in which case they prune no partitions */
    void checkQuery(String sql, boolean isGenericPlan) {
        LockEstimate estimate = estimatesBySql.computeIfAbsent(sql, this::estimateLocks);
        if (estimate.lockCount() > estimate.lockTableSize() && (isGenericPlan || !estimate.filtersPartitionKey())) {
            throw ErrorCode.NOT_SUPPORTED
                    .createProblem(
                            "Planning this query can lock %d tables and indexes, but the lock table is sized for %d."
                                    .formatted(estimate.lockCount(), estimate.lockTableSize()))
                    .withHint("Compare the partition key with a constant, query one partition, or raise"
                            + " max_locks_per_transaction.")
                    .toException();
        }
    }

    private LockEstimate estimateLocks(String sql) {
        var qualifiers = new ArrayList<String>();
        var names = new ArrayList<String>();
        var conditionNames = new ArrayList<String>();
        var statement = TokenizedStatement.tokenize(sql);
        boolean inCondition = false;
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            if (token.isName()) {
                qualifiers.add(Objects.requireNonNullElse(statement.getQualifier(i), ""));
                names.add(token.value());
                inCondition = token.isWord("where")
                        || token.isWord("on")
                        || (inCondition && !token.isWord("by") && !token.isWord("select"));
                if (inCondition) {
                    conditionNames.add(token.value());
                }
            }
        }
        Row row = runQuery.apply(SqlStatement.of(
                        LOCK_ESTIMATE_SQL,
                        ArrayLiteral.formatLiteral(qualifiers),
                        ArrayLiteral.formatLiteral(names),
                        ArrayLiteral.formatLiteral(conditionNames)))
                .getFirst();
        return new LockEstimate(
                row.getLong("lock_count"), row.getLong("lock_table_size"), row.getBoolean("filters_partition_key"));
    }
}
