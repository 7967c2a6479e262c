package dev.postern.db.connect;

import dev.postern.problem.Problem;
import org.jspecify.annotations.Nullable;

/**
 * The result of one step of a connection attempt.
 *
 * @param summary a single line that contains no secret
 * @param problem the failure, or null if the step succeeded
 */
public record ConnectStepResult(
        Step step, String summary, @Nullable Problem problem) {
    public enum Step {
        SSH,
        NETWORK,
        TLS,
        LOGIN
    }
}
