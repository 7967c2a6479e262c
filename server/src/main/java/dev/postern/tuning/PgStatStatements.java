package dev.postern.tuning;

import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.sql.PasswordRedactor;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;

/** Reads the pg_stat_statements entries of the current database. */
public final class PgStatStatements {
    private static final String WITH_CLAUSE_TEMPLATE = """
            WITH recorded AS MATERIALIZED (
                SELECT queryid, query, calls, total_exec_time FROM %s.pg_stat_statements
                WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
            ), statements AS (
                SELECT query, pg_catalog.sum(calls) AS calls, pg_catalog.sum(total_exec_time) AS total FROM recorded
                WHERE calls > 0 AND query NOT LIKE '%%postern_own%%'
                  AND query ~* '^(\\s|\\(|--[^\\n]*\\n|/\\*([^*]|\\*+[^*/])*\\*+/)*(select|with|table|insert|update|delete|merge|call|prepare)\\M'
                GROUP BY query
            )
            """;

    /**
     * Reads more than {@link IndexAdvisor#MAX_QUERIES} statements, because many, such as catalog queries, are ignored.
     */
    private static final String TOP_STATEMENTS_SQL = """
            SELECT query, calls FROM (
                (SELECT query, calls, total FROM statements ORDER BY total DESC LIMIT 200)
                UNION ALL
                SELECT NULL, 0, 0 WHERE EXISTS (SELECT FROM recorded WHERE queryid IS NULL)
            ) postern_own ORDER BY total DESC""";

    /** @param hasHiddenEntries whether there are entries that this role is not permitted to read */
    public record TopStatements(List<Entry> entries, boolean hasHiddenEntries) {}

    /** @param sql with its passwords redacted, so that no plan or error can quote one */
    public record Entry(String sql, long callCount) {}

    private PgStatStatements() {}

    /** Returns the statements with the highest total execution time. */
    public static TopStatements loadTopStatements(
            Database database, TransactionContext context, CancellationToken cancellation) {
        var rows = CatalogReader.readRows(
                database,
                context,
                SqlStatement.of(buildWithClause(database, context, cancellation) + TOP_STATEMENTS_SQL),
                cancellation);
        List<Entry> entries = rows.stream()
                .filter(row -> !row.isNull("query"))
                .map(row -> new Entry(PasswordRedactor.redactStatement(row.getString("query")), row.getLong("calls")))
                .toList();
        return new TopStatements(entries, entries.size() < rows.size());
    }

    /**
     * Returns a WITH clause that defines {@code recorded} (every entry) and {@code statements} (the queries that this
     * role can read, except for internal ones, which contain {@code postern_own}).
     */
    static String buildWithClause(Database database, TransactionContext context, CancellationToken cancellation) {
        return ExtensionLookup.readSchemaName(database.queryRows(
                        context,
                        ExtensionLookup.createLookupStatement(ExtensionStatus.PG_STAT_STATEMENTS),
                        cancellation))
                .map(WITH_CLAUSE_TEMPLATE::formatted)
                .orElseThrow(() -> ErrorCode.NOT_SUPPORTED
                        .createProblem("The extension pg_stat_statements is not installed in this database.")
                        .withHint(ExtensionStatus.load(
                                        ExtensionStatus.PG_STAT_STATEMENTS,
                                        statement -> database.queryRows(context, statement, cancellation))
                                .describeSetup())
                        .toException());
    }
}
