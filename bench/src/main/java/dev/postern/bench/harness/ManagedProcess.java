package dev.postern.bench.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A child process, with its last log lines and its statistics from {@code /proc}. */
public final class ManagedProcess implements AutoCloseable {
    private static final int MAX_LOG_LINES = 40;
    private static final Set<Process> RUNNING_PROCESSES = ConcurrentHashMap.newKeySet();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> RUNNING_PROCESSES.forEach(Process::destroyForcibly)));
    }

    private final Process process;
    private final Deque<String> logLines = new ArrayDeque<>();

    /** The process does not inherit the user's database, proxy or telemetry variables. */
    public ManagedProcess(List<String> command, Map<String, String> environment) throws IOException {
        var builder = new ProcessBuilder(command);
        builder.environment().keySet().retainAll(Set.of("PATH", "HOME", "JAVA_HOME", "TMPDIR"));
        builder.environment().putAll(environment);
        process = builder.start();
        RUNNING_PROCESSES.add(process);
        captureLog(process.getErrorStream());
    }

    /** Waits for the process to exit, requires exit code 0, and returns its standard output. */
    public String awaitOutput() throws IOException, InterruptedException {
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        int exitCode = process.waitFor();
        Assertions.assertTrue(exitCode == 0, () -> "exit code " + exitCode + ": " + output + getLog());
        return output;
    }

    void captureLog(InputStream stream) {
        Thread.ofPlatform().daemon().start(() -> {
            try (var lines = new Scanner(stream, UTF_8)) {
                while (lines.hasNextLine()) {
                    appendLogLine(lines.nextLine());
                }
            }
        });
    }

    private synchronized void appendLogLine(String line) {
        if (logLines.size() == MAX_LOG_LINES) {
            logLines.removeFirst();
        }
        logLines.addLast(line);
    }

    public synchronized String getLog() {
        return String.join("\n", logLines);
    }

    public Process getProcess() {
        return process;
    }

    /** Returns the peak resident set size. */
    public double readPeakMegabytes() {
        return readStatusField("VmHWM") / 1024.0;
    }

    public long readThreadCount() {
        return readStatusField("Threads");
    }

    private long readStatusField(String field) {
        try (var lines = Files.lines(Path.of("/proc/" + process.pid() + "/status"))) {
            return lines.filter(line -> line.startsWith(field + ":"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .findFirst()
                    .orElseThrow(() -> new IOException("the process has exited"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.toHandle().destroy();
        process.onExit().completeOnTimeout(process, 15, SECONDS).join();
        process.destroyForcibly();
        RUNNING_PROCESSES.remove(process);
    }
}
