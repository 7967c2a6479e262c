package dev.postern.db.conninfo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.Deadline;
import java.io.File;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Optional;

/** Uses the first output line of a shell command. Errors contain neither the command nor its output. */
final class PasswordCommand implements PasswordProvider {
    private static final int MAX_OUTPUT_BYTES = 64 * 1024;

    private final List<String> shellCommand;

    PasswordCommand(String command) {
        shellCommand = File.separatorChar == '/' ? List.of("/bin/sh", "-c", command) : List.of("cmd", "/c", command);
    }

    @Override
    public Optional<String> findPassword(HostAddress host, Deadline deadline) {
        try {
            Process process = new ProcessBuilder(shellCommand)
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            try {
                process.getOutputStream().close();
                return Optional.of(deadline.runWithTimeout(() -> readFirstLine(process)));
            } finally {
                if (process.isAlive()) {
                    List<ProcessHandle> children = process.descendants().toList();
                    process.destroyForcibly();
                    children.forEach(ProcessHandle::destroyForcibly);
                }
            }
        } catch (SocketTimeoutException _) {
            throw createFailure("did not finish within PG_CONNECT_TIMEOUT");
        } catch (IOException _) {
            throw createFailure("could not be run");
        }
    }

    private static String readFirstLine(Process process) throws IOException {
        byte[] output = process.getInputStream().readNBytes(MAX_OUTPUT_BYTES + 1);
        if (output.length > MAX_OUTPUT_BYTES) {
            throw createFailure("printed more than 64 KB");
        }
        int exitCode = process.onExit().join().exitValue();
        if (exitCode != 0) {
            throw createFailure("exited with status " + exitCode);
        }
        return new String(output, UTF_8)
                .lines()
                .findFirst()
                .filter(line -> !line.isEmpty())
                .orElseThrow(() -> createFailure("printed no password"));
    }

    private static ProblemException createFailure(String reason) {
        return ErrorCode.CANNOT_CONNECT
                .createProblem("PG_PASSWORD_COMMAND " + reason + ".")
                .withHint("Run PG_PASSWORD_COMMAND in a shell. Its error output is in Postern's log on stderr.")
                .toException();
    }
}
