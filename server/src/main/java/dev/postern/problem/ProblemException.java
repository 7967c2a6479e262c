package dev.postern.problem;

/** Fails a call with a {@link Problem}. It has no stack trace, because it is an expected outcome. */
public final class ProblemException extends RuntimeException {
    private final transient Problem problem;

    ProblemException(Problem problem) {
        super(problem.message(), null, false, false);
        this.problem = problem;
    }

    public Problem getProblem() {
        return problem;
    }
}
