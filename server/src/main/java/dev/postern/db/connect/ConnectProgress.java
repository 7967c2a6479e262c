package dev.postern.db.connect;

import dev.postern.db.connect.ConnectStepResult.Step;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import java.util.ArrayList;
import java.util.List;

/** The completed steps of a connection attempt, and the step in progress. */
record ConnectProgress(List<ConnectStepResult> completedSteps, Step currentStep) {
    /** The initial state. Before a socket is opened, only a missing database or password can cause a failure. */
    static final ConnectProgress NONE = new ConnectProgress(List.of(), Step.LOGIN);

    /** The SSH and NETWORK steps run as one operation. Only the error code shows which of them failed. */
    static ConnectProgress startNetworkStep(SocketProvider socketProvider) {
        return new ConnectProgress(
                List.of(new ConnectStepResult(Step.SSH, socketProvider.describeTunnel(), null)), Step.NETWORK);
    }

    ConnectProgress completeStep(String summary) {
        return new ConnectProgress(
                appendStepResult(new ConnectStepResult(currentStep, summary, null)),
                currentStep == Step.NETWORK ? Step.TLS : Step.LOGIN);
    }

    List<ConnectStepResult> failStep(Problem problem) {
        return problem.code().startsWith("SSH_") && !problem.hasCode(ErrorCode.SSH_FORWARD_FAILED)
                ? List.of(new ConnectStepResult(Step.SSH, problem.message(), problem))
                : appendStepResult(new ConnectStepResult(currentStep, problem.message(), problem));
    }

    private List<ConnectStepResult> appendStepResult(ConnectStepResult stepResult) {
        var stepResults = new ArrayList<>(completedSteps);
        stepResults.add(stepResult);
        return List.copyOf(stepResults);
    }
}
