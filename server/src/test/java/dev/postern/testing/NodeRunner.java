package dev.postern.testing;

import dev.postern.testkit.ProcessRunner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs Node.js with the npm packages that {@code .ci/run} installs. */
public final class NodeRunner {
    private NodeRunner() {}

    public static ProcessBuilder createProcessBuilder(String... arguments) {
        ExternalResources.requireNpmPackage("@modelcontextprotocol/client");
        var command = new ArrayList<>(List.of("node"));
        command.addAll(List.of(arguments));
        return ProcessRunner.createProcessBuilder(Map.of(), command);
    }

    public static ProcessRunner.ProcessResult runScript(String input, String... arguments) {
        return ProcessRunner.runProcess(createProcessBuilder(arguments), input);
    }
}
