package dev.postern.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs programs as an MCP client does: with the given variables, a minimal inherited environment and no locale. */
public final class ProcessRunner {
    public static final String POSTERN = Path.of("bin/postern").toAbsolutePath().toString();

    private static final Duration TIMEOUT = Duration.ofMinutes(5);

    public record ProcessResult(int exitCode, String stdout, String stderr) {
        /** Requires exit code 0, and returns the standard output. */
        public String requireSuccess() {
            if (exitCode != 0) {
                throw new AssertionError("Expected exit code 0: " + this);
            }
            return stdout;
        }
    }

    private ProcessRunner() {}

    public static ProcessResult runPostern(Map<String, String> environment, String... arguments) {
        var command = new ArrayList<>(List.of(POSTERN));
        command.addAll(List.of(arguments));
        return runProcess(createProcessBuilder(environment, command), "");
    }

    public static ProcessBuilder createProcessBuilder(Map<String, String> environment, List<String> command) {
        var processBuilder = new ProcessBuilder(command);
        // The launcher's build needs the Maven, Java and proxy variables.
        processBuilder
                .environment()
                .keySet()
                .removeIf(name -> !name.matches("PATH|HOME|MAVEN_.*|JAVA_TOOL_OPTIONS|(?i:.*_proxy)"));
        processBuilder.environment().putAll(environment);
        return processBuilder;
    }

    public static ProcessResult runProcess(ProcessBuilder processBuilder, String input) {
        try {
            Path stdinFile = Files.writeString(Files.createTempFile("postern", ".in"), input);
            Path stdoutFile = Files.createTempFile("postern", ".out");
            Path stderrFile = Files.createTempFile("postern", ".err");
            Process process = processBuilder
                    .redirectInput(stdinFile.toFile())
                    .redirectOutput(stdoutFile.toFile())
                    .redirectError(stderrFile.toFile())
                    .start();
            try {
                if (!process.waitFor(TIMEOUT)) {
                    throw new AssertionError(
                            processBuilder.command() + " did not exit within " + TIMEOUT.toMinutes() + " minutes");
                }
                return new ProcessResult(
                        process.exitValue(), Files.readString(stdoutFile), Files.readString(stderrFile));
            } finally {
                process.destroy();
                for (Path file : List.of(stdinFile, stdoutFile, stderrFile)) {
                    Files.delete(file);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Runs a program in this process's environment, requires exit code 0, and returns its standard output. */
    public static String runCommand(Object... command) {
        return runCommand(
                new ProcessBuilder(Stream.of(command).map(String::valueOf).toList()));
    }

    public static String runCommand(ProcessBuilder processBuilder) {
        return runProcess(processBuilder, "").requireSuccess();
    }
}
