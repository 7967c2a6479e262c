package dev.postern.tuning;

import dev.postern.db.Transaction;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs EXPLAIN in one read-only transaction, and recovers from errors by rolling back to a savepoint.
 *
 * <p>INVARIANT: hypothetical indexes and prepared statements survive a rollback, so each method removes those it
 * created before it returns or throws. Cleanup runs inside the transaction, while a pooler still assigns the same
 * session. If cleanup fails, the connection is closed with the transaction open.
 */
final class ExplainRunner {
    /** The limit applies to the size of the rows as JSON, and allows four times as much raw text (16 MB). */
    private static final ResultLimit PLAN_SIZE_LIMIT = ResultLimit.ofMaxBytes(4 << 20);

    private static final SqlStatement ROLLBACK_TO_SAVEPOINT = SqlStatement.of("ROLLBACK TO postern");
    private static final SqlStatement IS_PREPARED =
            SqlStatement.of("SELECT FROM pg_catalog.pg_prepared_statements WHERE name = 'postern_own'");
    private static final SqlStatement DEALLOCATE = SqlStatement.of("DEALLOCATE postern_own");
    private static final SqlStatement DISABLE_JIT = SqlStatement.of("SET LOCAL jit = off");
    private static final SqlStatement DISABLE_PRUNING = SqlStatement.of("SET LOCAL enable_partition_pruning = off");

    /** @param name the name of the index in a plan */
    record HypotheticalIndex(String name, long sizeBytes) {
        boolean isUsedBy(QueryPlan plan) {
            return plan.listNodes().stream()
                    .anyMatch(node -> node.getString("Index Name").equals(name));
        }
    }

    /** @param indexes in the order of their CREATE INDEX statements */
    record HypotheticalPlan(QueryPlan plan, List<HypotheticalIndex> indexes) {}

    private final Transaction transaction;
    private final LockTableGuard lockTableGuard = new LockTableGuard(this::queryRows);
    private final @Nullable HypoPg hypoPg;

    /**
     * @param schema the schema of the HypoPG functions
     * @param dropCreatedIndexes preserves hypothetical indexes that a caller created earlier in write mode
     */
    private record HypoPg(String schema, SqlStatement dropCreatedIndexes) {}

    ExplainRunner(Transaction transaction) {
        this.transaction = transaction;
        var _ = transaction.run(
                List.of(SqlStatement.of("SET LOCAL hypopg.enabled = on"), SqlStatement.of("SAVEPOINT postern")),
                ResultLimit.NONE);
        this.hypoPg = findExtensionSchema(ExtensionStatus.HYPOPG)
                .flatMap(this::probeHypoPg)
                .orElse(null);
    }

    boolean hasHypoPg() {
        return hypoPg != null;
    }

    /** Returns the setup steps that are required if {@link #hasHypoPg} is false. */
    String describeHypoPgSetup() {
        var status = ExtensionStatus.load(ExtensionStatus.HYPOPG, this::queryRows);
        return status.isReady()
                ? "Grant this role USAGE on the schema of hypopg, and EXECUTE on its functions."
                : status.describeSetup();
    }

    Optional<String> findExtensionSchema(String name) {
        return ExtensionLookup.readSchemaName(queryRows(ExtensionLookup.createLookupStatement(name)));
    }

    /** Runs an internal query with JIT disabled. */
    List<Row> queryRows(SqlStatement statement) {
        return runFromSavepoint(List.of(DISABLE_JIT, statement), ResultLimit.NONE)
                .getLast()
                .rows();
    }

    /** Like {@link #queryRows}, but first checks the lock count, because {@code statement} reads user tables. */
    List<Row> readTableRows(SqlStatement statement) {
        lockTableGuard.checkQuery(statement.sql(), false);
        return queryRows(statement);
    }

    /** Executes {@code query} with EXPLAIN ANALYZE. */
    QueryPlan analyzeQuery(SqlStatement query) {
        lockTableGuard.checkQuery(query.sql(), false);
        return QueryPlan.parsePlan(runExplain("EXPLAIN (FORMAT JSON, VERBOSE, ANALYZE, BUFFERS) ", query, List.of()));
    }

    /** Returns the generic plan if {@code query} has placeholders but no parameter values. */
    QueryPlan planQuery(SqlStatement query) {
        int parameterCount = query.params().isEmpty() ? StatementText.countParameters(query.sql()) : 0;
        lockTableGuard.checkQuery(query.sql(), parameterCount > 0);
        if (parameterCount == 0) {
            return QueryPlan.parsePlan(runExplain("EXPLAIN (FORMAT JSON, VERBOSE) ", query, List.of()));
        }
        QueryPlan plan = createGenericPlan(query, parameterCount, List.of());
        // The NULL arguments prune every partition of a table whose partition key is compared with a parameter.
        return plan.listNodes().stream().anyMatch(PlanNode::hasPrunedAllPartitions)
                ? createGenericPlan(query, parameterCount, List.of(DISABLE_PRUNING))
                        .asUnpruned()
                : plan;
    }

    /** Uses PREPARE, because EXPLAIN (GENERIC_PLAN) requires PostgreSQL 16. */
    private QueryPlan createGenericPlan(SqlStatement query, int parameterCount, List<SqlStatement> settings) {
        String nulls = String.join(",", Collections.nCopies(parameterCount, "NULL"));
        var explainStatements = new ArrayList<>(settings);
        explainStatements.add(SqlStatement.of("SET LOCAL plan_cache_mode = force_generic_plan"));
        explainStatements.add(SqlStatement.of("EXPLAIN (FORMAT JSON, VERBOSE) EXECUTE postern_own(" + nulls + ")"));
        return QueryPlan.parsePlan(runExplain("PREPARE postern_own AS ", query, explainStatements));
    }

    /** @param indexes CREATE INDEX statements to create as hypothetical indexes */
    HypotheticalPlan planWithIndexes(SqlStatement query, List<String> indexes) {
        return indexes.isEmpty()
                ? new HypotheticalPlan(planQuery(query), List.of())
                : runWithHypotheticalIndexes(
                        indexes, createdIndexes -> new HypotheticalPlan(planQuery(query), createdIndexes));
    }

    /** Returns the estimated size in bytes, or empty if HypoPG cannot create the index. */
    Optional<Long> estimateIndexSize(String indexSql) {
        try {
            return runWithHypotheticalIndexes(
                    List.of(indexSql),
                    createdIndexes -> Optional.of(createdIndexes.getFirst().sizeBytes()));
        } catch (ProblemException e) {
            return Optional.empty();
        }
    }

    private Optional<HypoPg> probeHypoPg(String schema) {
        String listSql =
                "SELECT coalesce(pg_catalog.array_agg(indexrelid), '{}') AS index_oids FROM " + schema + ".hypopg()";
        String dropSql = "SELECT %1$s.hypopg_drop_index(indexrelid) FROM %1$s.hypopg() WHERE indexrelid <> ALL ($1)"
                .formatted(schema);
        try {
            String existingIndexOids =
                    queryRows(SqlStatement.of(listSql)).getFirst().getString("index_oids");
            var dropCreatedIndexes = SqlStatement.of(dropSql, existingIndexOids);
            // Verifies the privilege to drop hypothetical indexes before any is created.
            var _ = queryRows(dropCreatedIndexes);
            return Optional.of(new HypoPg(schema, dropCreatedIndexes));
        } catch (ProblemException e) {
            return Optional.empty();
        }
    }

    private <T> T runWithHypotheticalIndexes(List<String> indexes, Function<List<HypotheticalIndex>, T> operation) {
        if (hypoPg == null) {
            throw ErrorCode.NOT_SUPPORTED
                    .createProblem(
                            "Hypothetical indexes require HypoPG, which is not installed or not available to this role.")
                    .withHint("Omit indexes, or ask the operator to enable HypoPG. " + describeHypoPgSetup())
                    .toException();
        }
        String createSql =
                "SELECT indexname, %1$s.hypopg_relation_size(indexrelid) AS size_bytes FROM %1$s.hypopg_create_index($1)"
                        .formatted(hypoPg.schema());
        try {
            var createdIndexes = new ArrayList<HypotheticalIndex>();
            for (QueryResult result : runFromSavepoint(
                    indexes.stream()
                            .map(indexSql -> SqlStatement.of(createSql, indexSql))
                            .toList(),
                    ResultLimit.NONE)) {
                if (result.rows().size() != 1) {
                    throw ErrorCode.NOT_SUPPORTED.createException(
                            "HypoPG does not support " + indexes.get(createdIndexes.size()));
                }
                Row row = result.rows().getFirst();
                createdIndexes.add(new HypotheticalIndex(row.getString("indexname"), row.getLong("size_bytes")));
            }
            return operation.apply(createdIndexes);
        } finally {
            var _ = runCleanup(hypoPg.dropCreatedIndexes());
        }
    }

    /**
     * @param statementsAfterPrepare empty unless {@code prefix} is a PREPARE
     * @return the result of the last statement
     */
    private QueryResult runExplain(String prefix, SqlStatement query, List<SqlStatement> statementsAfterPrepare) {
        var statements = new ArrayList<>(List.of(new SqlStatement(prefix + query.sql(), query.params())));
        statements.addAll(statementsAfterPrepare);
        try {
            return runFromSavepoint(statements, PLAN_SIZE_LIMIT).getLast();
        } catch (ProblemException e) {
            throw StatementText.subtractPrefixFromPosition(e.getProblem(), prefix)
                    .toException();
        } finally {
            if (!statementsAfterPrepare.isEmpty() && !runCleanup(IS_PREPARED).isEmpty()) {
                var _ = runCleanup(DEALLOCATE);
            }
        }
    }

    /** Rolls back to the savepoint first, in case the previous round trip failed. */
    private List<QueryResult> runFromSavepoint(List<SqlStatement> statements, ResultLimit limit) {
        var batch = new ArrayList<>(List.of(ROLLBACK_TO_SAVEPOINT));
        batch.addAll(statements);
        return transaction.run(batch, limit).subList(1, batch.size());
    }

    private List<Row> runCleanup(SqlStatement statement) {
        try {
            return transaction
                    .runCleanup(List.of(ROLLBACK_TO_SAVEPOINT, statement))
                    .getLast()
                    .rows();
        } catch (ProblemException e) {
            transaction.discardConnection();
            throw e;
        }
    }
}
