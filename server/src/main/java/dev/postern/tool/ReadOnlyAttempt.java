package dev.postern.tool;

import dev.postern.datasource.DataSource;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs a call that must not write, although its caller may. The text of a statement does not show what its functions do,
 * so the read guard and PostgreSQL determine whether it is a write.
 */
final class ReadOnlyAttempt {
    private ReadOnlyAttempt() {}

    /** @param writeRejection creates the error that replaces the call's, if the call turns out to be a write */
    static <R> R run(DataSource dataSource, Function<DataSource, R> call, Supplier<ProblemException> writeRejection) {
        try {
            return call.apply(dataSource.toReadOnly());
        } catch (ProblemException e) {
            throw isWriteRejection(e.getProblem()) ? writeRejection.get() : e;
        }
    }

    private static boolean isWriteRejection(Problem problem) {
        // A rejected read of passwords has the same SQLSTATE and no position. Write mode would reject it too.
        boolean isRejectedFunction = problem.origin() == Problem.Origin.REJECTED
                && problem.hasCode(ErrorCode.FUNCTION_REFUSED)
                && problem.position() != null;
        return problem.hasCode(ErrorCode.READ_ONLY) || isRejectedFunction;
    }
}
