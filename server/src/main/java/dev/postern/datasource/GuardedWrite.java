package dev.postern.datasource;

import dev.postern.db.Transaction;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A write that is rolled back if {@code dryRun} is set or it affects more than {@code maxRows} rows. */
final class GuardedWrite {
    private static final int MAX_SAMPLE_ROWS = 10;
    private static final Set<String> DML_KEYWORDS = Set.of("insert", "update", "delete", "merge", "with");

    /** Statements that would end the transaction, or whose effect survives a rollback. */
    private static final Set<String> IRREVERSIBLE_KEYWORDS = Set.of(
            "begin",
            "start",
            "commit",
            "end",
            "rollback",
            "abort",
            "prepare",
            "deallocate",
            "load",
            "fetch",
            "move",
            "close",
            "discard",
            "analyze",
            "analyse",
            "checkpoint");

    /** Whether row-level security may apply to a relation that this transaction has locked for writing. */
    private static final SqlStatement HAS_ROW_SECURITY = SqlStatement.of("""
            SELECT pg_catalog.bool_or(pg_catalog.row_security_active(c.oid))
                       OR pg_catalog.bool_or(c.relrowsecurity) AND pg_catalog.bool_or(c.relkind = 'v') AS has_row_security
            FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_class c ON c.oid = l.relation
            WHERE l.pid = pg_catalog.pg_backend_pid() AND l.locktype = 'relation' AND l.mode = 'RowExclusiveLock'""");

    /** A dry run must fail where the commit would. */
    private static final SqlStatement CHECK_DEFERRED_CONSTRAINTS = SqlStatement.of("SET CONSTRAINTS ALL IMMEDIATE");

    private final SqlStatement statement;
    private final boolean dryRun;
    private final Optional<Integer> maxRows;
    private final TokenizedStatement tokens;
    private final IrreversibleEffectChecker rollbackCheck;
    private @Nullable Long affectedRowCount;

    GuardedWrite(SqlStatement statement, boolean dryRun, Optional<Integer> maxRows) {
        this.statement = statement;
        this.dryRun = dryRun;
        this.maxRows = maxRows;
        this.tokens = statement.getOrCreateTokens();
        if (maxRows.isPresent() && !tokens.startsWith(DML_KEYWORDS)) {
            throw ErrorCode.NOT_SUPPORTED.createException(
                    "maxRows can only count the rows of INSERT, UPDATE, DELETE and MERGE.");
        }
        if (tokens.startsWith(IRREVERSIBLE_KEYWORDS) || isExternalCopy()) {
            throw ErrorCode.NOT_SUPPORTED.createException(
                    "A rollback would not undo this statement, so it cannot run with dryRun.");
        }
        this.rollbackCheck = new IrreversibleEffectChecker(statement, dryRun ? "dryRun" : "maxRows");
    }

    QueryResult execute(Transaction transaction, ResultLimit limit) {
        rollbackCheck.checkCatalog(transaction);
        var rowCounter = new AffectedRowCounter(transaction);
        QueryResult result = dryRun ? executeWithSample(transaction, limit) : transaction.run(statement, limit);
        var _ = transaction.run(CHECK_DEFERRED_CONSTRAINTS, ResultLimit.NONE);
        affectedRowCount = tokens.startsWith(DML_KEYWORDS)
                ? rowCounter.countAffectedRows(result, tokens.startsWith(Set.of("with")))
                : null;
        if (maxRows.isPresent()) {
            checkRowLimit(maxRows.get());
        }
        if (!dryRun) {
            transaction.requestCommit();
        }
        return result;
    }

    /** Rows changed in all tables, or null if they cannot be counted. */
    @Nullable
    Long getAffectedRowCount() {
        return affectedRowCount;
    }

    private void checkRowLimit(int rowLimit) {
        if (affectedRowCount == null) {
            throw ErrorCode.NOT_SUPPORTED.createException(
                    "The rows cannot be counted for maxRows, so the statement was rolled"
                            + " back: track_counts is off, a table was truncated or dropped, or a foreign table"
                            + " was changed in a WITH query or together with another table.");
        }
        if (affectedRowCount > rowLimit) {
            throw ErrorCode.TOO_MANY_ROWS.createException(
                    "The statement affected %d rows, including cascades and triggers, but maxRows is %d. It was rolled back."
                            .formatted(affectedRowCount, rowLimit));
        }
    }

    /** Appends RETURNING if possible: it requires the SELECT privilege, and MERGE supports it from PostgreSQL 17. */
    private QueryResult executeWithSample(Transaction transaction, ResultLimit limit) {
        var sampleLimit = limit.withMaxRows(MAX_SAMPLE_ROWS);
        if (tokens.startsWith(DML_KEYWORDS)) {
            String sql = statement.sql().substring(0, tokens.getLastToken().end()) + " RETURNING *";
            var returningStatement = new SqlStatement(sql, statement.params());
            if (canAppendReturning(transaction, returningStatement)) {
                return transaction.run(returningStatement, sampleLimit);
            }
        }
        return transaction.run(statement, sampleLimit);
    }

    /** False under row-level security, where RETURNING also applies the SELECT policies and can change the outcome. */
    private static boolean canAppendReturning(Transaction transaction, SqlStatement returningStatement) {
        var explain = new SqlStatement("EXPLAIN ".concat(returningStatement.sql()), returningStatement.params());
        try {
            var _ = transaction.run(List.of(SqlStatement.of("SAVEPOINT plan"), explain), ResultLimit.ofMaxBytes(0));
            return !transaction
                    .run(HAS_ROW_SECURITY, ResultLimit.NONE)
                    .rows()
                    .getFirst()
                    .getBoolean("has_row_security");
        } catch (ProblemException e) {
            var _ = transaction.run(SqlStatement.of("ROLLBACK TO plan"), ResultLimit.NONE);
            return false;
        }
    }

    private boolean isExternalCopy() {
        return tokens.startsWith(Set.of("copy")) && tokens.containsAnyWord(Set.of("to", "program"));
    }
}
