package dev.postern.catalog.loader;

import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Loads the SQL of policy conditions and SQL-standard function bodies. Deparsing an expression locks the relations that
 * it references until the transaction ends, so expressions are loaded in batches, one transaction per batch.
 */
final class ExpressionLoader {
    private static final int MAX_LOCKS_PER_BATCH = 200;

    /** Includes lock requests that are not yet granted, because they also block readers. */
    private static final String LOCKED_RELATIONS = """
            SELECT relation FROM pg_locks
            WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""";

    private static final String NO_RELATIONS = "SELECT NULL::oid AS relation WHERE false";

    /** Must be appended to a WITH clause that defines {@code locked}. */
    private static final String EXPRESSIONS = """
            blocked AS MATERIALIZED (
              SELECT classid, objid, relation
              FROM locked JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relation
              WHERE $2 AND classid IN ('pg_policy'::regclass, 'pg_proc'::regclass))
            SELECT concat_ws(':', p.tableoid, p.oid, p.xmin) AS row_version, relation,
              CASE WHEN relation IS NULL THEN pg_get_expr(polqual, polrelid) END AS sql
            FROM unnest($1::oid[]) requested JOIN pg_policy p ON p.oid = requested
              LEFT JOIN blocked ON (classid, objid) = (p.tableoid, p.oid)
            UNION ALL
            SELECT concat_ws(':', p.tableoid, p.oid, p.xmin) AS row_version, relation,
              CASE WHEN relation IS NULL THEN pg_get_functiondef(p.oid) END AS sql
            FROM unnest($1::oid[]) requested JOIN pg_proc p ON p.oid = requested AND prosrc = ''
              LEFT JOIN blocked ON (classid, objid) = (p.tableoid, p.oid)""";

    /** @param relationOids the relations that remain locked after the policy or function is deparsed */
    record Request(long oid, List<Long> relationOids) {}

    private final Map<String, String> sqlByRowVersion = new HashMap<>();
    private final Set<Long> lockedRelationOids = new HashSet<>();
    private final boolean skipsLocked;

    private ExpressionLoader(boolean skipsLocked) {
        this.skipsLocked = skipsLocked;
    }

    /** @param skipsLocked whether to skip an expression that would wait for a lock */
    static ExpressionLoader load(
            List<Request> requests,
            Database database,
            TransactionContext context,
            boolean skipsLocked,
            CancellationToken cancellation) {
        var loader = new ExpressionLoader(skipsLocked);
        var batch = new ArrayList<String>();
        var locks = new HashSet<Long>();
        for (Request request : requests) {
            batch.add(Long.toString(request.oid()));
            locks.addAll(request.relationOids());
            if (locks.size() >= MAX_LOCKS_PER_BATCH) {
                loader.loadBatch(batch, database, context, cancellation);
                batch.clear();
                locks.clear();
            }
        }
        if (!batch.isEmpty()) {
            loader.loadBatch(batch, database, context, cancellation);
        }
        return loader;
    }

    static Set<Long> findLockedRelations(
            Database database, TransactionContext context, CancellationToken cancellation) {
        return readWithLockedRelations(
                        sql -> CatalogReader.readRows(database, context, SqlStatement.of(sql), cancellation))
                .stream()
                .map(row -> row.getLong("relation"))
                .collect(Collectors.toSet());
    }

    /**
     * Returns null if the expression was skipped, or was altered or dropped after {@code rowVersion} was read.
     *
     * @param rowVersion {@code tableoid:oid:xmin} of the catalog row
     */
    @Nullable
    String findSql(String rowVersion) {
        return sqlByRowVersion.get(rowVersion);
    }

    /** The OIDs of the locked relations that caused an expression to be skipped. */
    Set<Long> getLockedRelationOids() {
        return Set.copyOf(lockedRelationOids);
    }

    /** If access to pg_locks is denied, assumes that no relation is locked. The lock timeout then limits the wait. */
    private static List<Row> readWithLockedRelations(Function<String, List<Row>> reader) {
        try {
            return reader.apply(LOCKED_RELATIONS);
        } catch (ProblemException e) {
            if (!e.getProblem().code().equals("42501")) {
                throw e;
            }
            return reader.apply(NO_RELATIONS);
        }
    }

    private void loadBatch(
            List<String> oids, Database database, TransactionContext context, CancellationToken cancellation) {
        List<Row> rows = readWithLockedRelations(sql -> {
            var statement = SqlStatement.of(
                    "WITH locked AS MATERIALIZED (" + sql + "), " + EXPRESSIONS,
                    ArrayLiteral.formatLiteral(oids),
                    Boolean.toString(skipsLocked));
            return CatalogReader.readUnlockedRows(database, context, statement, cancellation);
        });
        for (Row row : rows) {
            if (!row.isNull("relation")) {
                lockedRelationOids.add(row.getLong("relation"));
            } else if (!row.isNull("sql")) {
                sqlByRowVersion.put(row.getString("row_version"), row.getString("sql"));
            }
        }
    }
}
