package dev.postern.datasource;

import dev.postern.problem.CancellationCause;
import dev.postern.problem.Problem;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Sanitizes errors in policy mode. PostgreSQL's text can quote a value, a hidden name or a host, so only the code is
 * kept, with a fixed text for each code and each {@link CancellationCause}.
 */
final class PolicyErrorSanitizer {
    private static final String CONTACT_OPERATOR_HINT = "Give the correlationId to the server's operator.";

    private record ErrorText(String message, @Nullable String hint) {}

    private PolicyErrorSanitizer() {}

    static Problem sanitizeProblem(Problem problem) {
        // INVARIANT: a rejection contains only text that Postern wrote, and no hidden name.
        if (problem.origin() == Problem.Origin.REJECTED) {
            return problem;
        }
        ErrorText errorText = getErrorText(problem);
        return new Problem(problem.origin(), errorText.message(), problem.code()).withHint(errorText.hint());
    }

    private static ErrorText getErrorText(Problem problem) {
        String code = problem.code();
        return switch (code) {
            case "21000" ->
                new ErrorText("A scalar subquery returned more than one row.", "Use IN, an aggregate or LIMIT 1.");
            case "22003" -> new ErrorText("A number is out of range for its type.", "Cast to bigint or numeric first.");
            case "22007", "22008" ->
                new ErrorText(
                        "A date or time value is invalid or out of range.",
                        "Write it as 2025-01-31 or 2025-01-31T12:00:00Z.");
            case "22012" -> new ErrorText("Division by zero.", "Divide by nullif(x, 0).");
            case "2201B" -> new ErrorText("A regular expression is not valid.", null);
            case "22P02" ->
                new ErrorText(
                        "A value cannot be converted to the required data type.",
                        "Check casts, params, and constants that are compared with a column.");
            case "25006" -> new ErrorText("The query tried to write.", "Only reading is allowed.");
            case "42501" ->
                new ErrorText("The database does not allow Postern's role to read this.", CONTACT_OPERATOR_HINT);
            case "42702", "42725" ->
                new ErrorText(
                        "A column reference, function call or operator is ambiguous.",
                        "Qualify the column, or cast the arguments.");
            case "42703", "42P01" ->
                new ErrorText(
                        "A table or column does not exist.", "The schema may have changed. Try again in 30 seconds.");
            case "42803" ->
                new ErrorText(
                        "A column is neither in GROUP BY nor inside an aggregate, or an aggregate is in a clause that does not allow it.",
                        "Add the column to GROUP BY. Filter on aggregates with HAVING.");
            case "42804", "42846" ->
                new ErrorText(
                        "An expression has the wrong data type.",
                        "Give the branches of CASE, COALESCE and UNION one type, and conditions the type boolean.");
            case "42809" ->
                new ErrorText(
                        "A function call uses syntax that is invalid for that kind of function.",
                        "A window function requires OVER, and only an aggregate accepts DISTINCT or FILTER.");
            case "42883" ->
                new ErrorText(
                        "No function or operator takes arguments of these types.",
                        "Add casts, as in round(x::numeric, 2) or id::text.");
            case "42P10" ->
                new ErrorText(
                        "ORDER BY, GROUP BY or DISTINCT ON does not match the select list.",
                        "With DISTINCT, sort only by selected expressions. ORDER BY must start with the DISTINCT ON expressions.");
            case "42P18", "42P08" ->
                new ErrorText("The data type of a parameter cannot be determined.", "Cast it, as in $1::text.");
            case "42P20" ->
                new ErrorText(
                        "A window function is in a clause that does not allow it.",
                        "Compute it in a subquery, and filter outside.");
            case "08P01" ->
                new ErrorText(
                        "params does not match the query's placeholders.",
                        "Pass one value in params for each of $1, $2, ...");
            case "53300" ->
                new ErrorText(
                        "The database has reached a connection limit.", "Try again later. " + CONTACT_OPERATOR_HINT);
            case "55P03" ->
                new ErrorText(
                        "The query timed out while it waited for a lock that another transaction holds.",
                        "Try again when that transaction has ended.");
            case "57014" ->
                new ErrorText(
                        "The query timed out or was cancelled.",
                        Optional.ofNullable(problem.cancellationCause())
                                .map(CancellationCause::getHint)
                                .orElse(null));
            case "POOL_EXHAUSTED" -> new ErrorText("The server is busy.", "Try again later.");
            case "INTERNAL_ERROR" -> new ErrorText("Postern could not finish the call.", CONTACT_OPERATOR_HINT);
            default -> getSqlStateClassText(code.length() == 5 ? code.substring(0, 2) : "08");
        };
    }

    private static ErrorText getSqlStateClassText(String sqlStateClass) {
        return switch (sqlStateClass) {
            case "08", "28", "3D", "57" ->
                new ErrorText("The database cannot be reached.", "Try again later. " + CONTACT_OPERATOR_HINT);
            case "0A" ->
                new ErrorText("PostgreSQL does not support a feature that this query uses.", "Rewrite the query.");
            case "22" ->
                new ErrorText(
                        "A value is invalid for the operation applied to it.",
                        "Check casts, params and the arguments of functions.");
            case "40", "55" ->
                new ErrorText("The query failed because of a concurrent transaction or a lock.", "Try again.");
            case "42" ->
                new ErrorText(
                        "PostgreSQL rejected the query as written.",
                        "Check aliases, and that both sides of UNION or IN have the same number of columns.");
            case "53", "54" ->
                new ErrorText(
                        "The query exceeded a resource limit of the database.",
                        "Simplify it, or narrow it with WHERE.");
            default -> new ErrorText("The database could not run the query.", CONTACT_OPERATOR_HINT);
        };
    }
}
