package dev.postern.datasource;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.sql.TokenizedStatement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Adds the hint to a READ_ONLY error, which has no default hint because the remedy depends on the call. An existing
 * hint is kept: it names a more specific cause, such as a standby or a rejected function.
 */
public final class ReadOnlyHints {
    private ReadOnlyHints() {}

    /** Sets {@code hint} if {@code problem} is a READ_ONLY error without one. */
    public static Problem addHintIfAbsent(Problem problem, String hint) {
        return needsHint(problem) ? problem.withHint(hint) : problem;
    }

    /**
     * @param mayWrite whether the call had write access
     * @param allowsWrites whether PG_ALLOW_WRITE is set
     */
    static Problem addHint(Problem problem, @Nullable String sql, boolean mayWrite, boolean allowsWrites) {
        return needsHint(problem)
                ? problem.withHint(selectHint(Objects.requireNonNullElse(sql, ""), mayWrite, allowsWrites))
                : problem;
    }

    private static boolean needsHint(Problem problem) {
        return problem.hasCode(ErrorCode.READ_ONLY) && problem.hint() == null;
    }

    private static String selectHint(String sql, boolean mayWrite, boolean allowsWrites) {
        if (mayWrite) {
            return "PostgreSQL runs this session read-only. Check default_transaction_read_only, and whether the"
                    + " server is a standby.";
        }
        var statement = TokenizedStatement.tokenizeLeniently(sql);
        return switch (statement.getFirstToken().value()) {
            case "set", "reset" ->
                "A setting does not persist after a read-only call. The server's operator can set it with"
                        + " options=-c name=value in DATABASE_URL, or the time zone with PGTZ."
                        + " In a query, use AT TIME ZONE and schema-qualified names.";
            case "declare", "fetch", "move", "close" ->
                "A cursor ends with the call that opened it. Run the cursor's query directly, with LIMIT and OFFSET.";
            case "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release" ->
                "Each call runs in its own transaction. Send only the query.";
            case "listen", "unlisten" -> "Postern does not deliver notifications. Poll a table instead.";
            default ->
                allowsWrites
                        ? "Writing requires a token with the scope db:write."
                        : "This server is read-only. Its operator can allow writes with PG_ALLOW_WRITE=true.";
        };
    }
}
