package dev.postern.datasource;

import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultColumn;
import dev.postern.db.value.SqlStatement;
import dev.postern.guard.StatementTextGuard;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.ValueRedactor;
import java.util.Set;
import java.util.function.Supplier;

/** Redacts passwords in what PostgreSQL returns for a statement that reads statement text or connection strings. */
public final class ResultRedactor {
    /** The OIDs of text, bpchar and varchar, whose values may start like JSON or an array without being one. */
    private static final Set<Integer> TEXT_TYPE_OIDS = Set.of(25, 1042, 1043);

    private ResultRedactor() {}

    /** @param execution runs {@code statement} to the end of its transaction */
    static QueryResult runAndRedact(SqlStatement statement, Supplier<QueryResult> execution) {
        QueryResult result;
        try {
            result = execution.get();
        } catch (ProblemException e) {
            throw redactProblem(statement, e.getProblem()).toException();
        }
        return StatementTextGuard.needsRedaction(statement.getOrCreateTokens(), statement.params())
                ? result.mapText(ResultRedactor::redactValue, ValueRedactor::redactText)
                : result;
    }

    /**
     * An error can quote a value, as that of a failed cast does. The context of any error can quote a function's SQL,
     * with the connection string of a dblink call.
     */
    public static Problem redactProblem(SqlStatement statement, Problem problem) {
        String context = problem.context();
        return StatementTextGuard.needsRedaction(statement.getOrCreateTokens(), statement.params())
                ? problem.mapText(ValueRedactor::redactText)
                : problem.withContext(context == null ? null : ValueRedactor.redactContext(context));
    }

    private static String redactValue(ResultColumn column, String value) {
        boolean isJsonOrArray = !TEXT_TYPE_OIDS.contains(column.typeOid())
                && !value.isBlank()
                && "{[\"".indexOf(value.stripLeading().charAt(0)) >= 0;
        return isJsonOrArray ? ValueRedactor.redactElements(value) : ValueRedactor.redactText(value);
    }
}
