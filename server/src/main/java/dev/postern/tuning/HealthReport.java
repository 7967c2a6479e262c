package dev.postern.tuning;

import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.PasswordRedactor;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.text.ClasspathResources;
import dev.postern.util.text.TextTruncation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The results of health checks. Each check is one query in the resource {@code CHECK.sql}. Each row is a finding with
 * the columns severity, weight (the sort key within the check), object, problem and remedy. A row with severity {@code
 * unchecked} reports something that the check could not inspect. An optional last column named {@code statement}
 * contains the untruncated text of a statement.
 *
 * @param findings sorted by descending severity
 * @param passedChecks the checks that inspected everything and had no findings
 */
public record HealthReport(List<Finding> findings, List<SkippedCheck> skippedChecks, List<String> passedChecks) {
    private static final List<String> SEVERITIES = List.of("critical", "warning", "notice");

    /** Makes PostgreSQL print user objects with schema-qualified names. */
    private static final String SEARCH_PATH = "pg_catalog, pg_temp";

    private static final String STATEMENT_COLUMN = "statement";
    private static final int MAX_STATEMENT_LENGTH_AS_OBJECT = 500;
    private static final int MAX_STATEMENT_LENGTH_IN_PROBLEM = 200;

    public record Finding(String severity, String check, String object, String problem, String remedy) {}

    public record SkippedCheck(
            String check, String reason, @Nullable String remedy) {}

    /** Findings of equal severity are in the order of {@code checks}. */
    public static HealthReport runChecks(
            List<String> checks, Database database, TransactionContext context, CancellationToken cancellation) {
        // Fail the call if the database is unreachable, instead of reporting every check as skipped.
        var _ = database.queryRows(context, SqlStatement.of("SELECT"), cancellation);
        var findings = new ArrayList<Finding>();
        var skippedChecks = new ArrayList<SkippedCheck>();
        var passedChecks = new ArrayList<String>();
        for (String check : checks) {
            try {
                QueryResult result = runCheck(check, database, context, cancellation);
                List<Row> rows = result.rows();
                if (rows.isEmpty()) {
                    passedChecks.add(check);
                }
                boolean hasStatement = result.columns().stream()
                        .anyMatch(column -> column.name().equals(STATEMENT_COLUMN));
                for (Row row : rows) {
                    if (row.getString("severity").equals("unchecked")) {
                        skippedChecks.add(new SkippedCheck(check, row.getString("problem"), row.getString("remedy")));
                    } else {
                        findings.add(createFinding(check, row, hasStatement));
                    }
                }
            } catch (ProblemException e) {
                cancellation.throwIfCancelled();
                if (e.getProblem().hasCode(ErrorCode.SESSION_LOST)) {
                    throw e;
                }
                skippedChecks.add(new SkippedCheck(
                        check, e.getProblem().message(), e.getProblem().hint()));
            }
        }
        findings.sort(Comparator.comparingInt(finding -> SEVERITIES.indexOf(finding.severity())));
        return new HealthReport(findings, skippedChecks, passedChecks);
    }

    /** Uses the statement as the object if that column is NULL, and otherwise appends it to the problem. */
    private static Finding createFinding(String check, Row row, boolean hasStatement) {
        String statement = hasStatement ? Objects.requireNonNullElse(row.getStringOrNull(STATEMENT_COLUMN), "") : "";
        // Redaction comes first, because truncation can remove the context that identifies a password.
        String redactedStatement = PasswordRedactor.redactStatement(statement);
        String object = row.getStringOrNull("object");
        return object == null
                ? new Finding(
                        row.getString("severity"),
                        check,
                        TextTruncation.truncateCodePoints(
                                redactedStatement, MAX_STATEMENT_LENGTH_AS_OBJECT, TextTruncation.ELLIPSIS),
                        row.getString("problem"),
                        row.getString("remedy"))
                : new Finding(
                        row.getString("severity"),
                        check,
                        object,
                        row.getString("problem")
                                + TextTruncation.truncateCodePoints(
                                        redactedStatement, MAX_STATEMENT_LENGTH_IN_PROBLEM, TextTruncation.ELLIPSIS),
                        row.getString("remedy"));
    }

    private static QueryResult runCheck(
            String check, Database database, TransactionContext context, CancellationToken cancellation) {
        String withClause = switch (check) {
            case "slow_queries" -> PgStatStatements.buildWithClause(database, context, cancellation);
            case "duplicate_indexes", "unused_indexes" -> loadSqlResource("redundant_indexes");
            default -> "";
        };
        String query = withClause + """
                SELECT * FROM (%s) postern_own (severity, weight, object, problem, remedy)
                ORDER BY weight DESC, object""".formatted(loadSqlResource(check));
        TransactionContext catalogContext = context.withSearchPath(SEARCH_PATH);
        var statement = check.equals("sequences")
                ? SqlStatement.of(query, readSequenceValues(database, catalogContext, cancellation))
                : SqlStatement.of(query);
        return CatalogReader.readResults(database, catalogContext, List.of(statement), cancellation)
                .getFirst();
    }

    /** Returns an array literal for each column of {@code sequence_values.sql}. Uses one transaction per batch. */
    private static String[] readSequenceValues(
            Database database, TransactionContext context, CancellationToken cancellation) {
        String query = loadSqlResource("sequence_values");
        var rows = new ArrayList<Row>();
        List<Row> batch;
        do {
            String lastOid = rows.isEmpty() ? "0" : rows.getLast().getString("seqrelid");
            batch = CatalogReader.readUnlockedRows(database, context, SqlStatement.of(query, lastOid), cancellation);
        } while (rows.addAll(batch));
        return Stream.of("seqrelid", "state", "last_value")
                .map(column -> rows.stream()
                        .map(row -> Objects.requireNonNullElse(row.getStringOrNull(column), "NULL"))
                        .collect(Collectors.joining(",", "{", "}")))
                .toArray(String[]::new);
    }

    private static String loadSqlResource(String name) {
        return ClasspathResources.readText(HealthReport.class, name + ".sql");
    }
}
