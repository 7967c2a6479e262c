package dev.postern.bench.soak;

import static dev.postern.bench.harness.BenchmarkDatabase.SHOP;

import dev.postern.bench.harness.BenchmarkDatabase;
import dev.postern.bench.harness.BenchmarkJson;
import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.ManagedProcess;
import dev.postern.bench.harness.ServerUnderTest;
import dev.postern.bench.harness.TimedResponse;
import dev.postern.testkit.ProcessRunner;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/**
 * A Postern process in the soak test. Validates its responses, and compares them with its audit log and the database.
 */
final class MonitoredServer {
    /** Caused by a rotated signing key, a full queue, and a key set that cannot be refetched yet. */
    private static final Set<Integer> EXPECTED_ERROR_STATUSES = Set.of(401, 429, 503);

    static final String AS_EXPECTED = "as expected";

    final String name;
    final ManagedProcess managedProcess;
    private final DatabaseTarget target;
    private final Violations violations;
    private final BitSet callsRequiringRecord = new BitSet();
    private final BitSet acknowledgedWrites = new BitSet();
    private final BitSet failedWrites = new BitSet();

    /** The resource usage of an idle process. */
    record ResourceUsage(long heapMegabytes, long threadCount, long openFileCount, long connectionCount) {}

    MonitoredServer(String name, ManagedProcess managedProcess, DatabaseTarget target, Violations violations) {
        this.name = name;
        this.managedProcess = managedProcess;
        this.target = target;
        this.violations = violations;
    }

    /** Returns {@link #AS_EXPECTED}, or a label for the unexpected outcome, such as the error code. */
    String classifyResponse(SoakRequest request, TimedResponse response) {
        try {
            return verifyResponse(request, response);
        } catch (RuntimeException e) {
            violations.add("an incorrect result", name + ": " + e.getMessage() + " for " + request.sql());
            return "incorrect";
        }
    }

    private String verifyResponse(SoakRequest request, TimedResponse response) {
        if (response.getStatus() != 200) {
            if (!EXPECTED_ERROR_STATUSES.contains(response.getStatus())) {
                violations.add("an unexpected error", name + ": " + response.getStatus() + " " + response);
            }
            recordOutcome(request, false, failedWrites);
            return "HTTP " + response.getStatus();
        }
        if (!response.isError()) {
            recordOutcome(request, true, acknowledgedWrites);
            request.rowVerifier().accept(ServerUnderTest.POSTERN.extractRows(response));
            return AS_EXPECTED;
        }
        JsonNode problem = BenchmarkJson.parse(response.getText());
        String code = problem.required("code").asString();
        if (code.equals("INTERNAL_ERROR")
                || problem.required("message").asString().isBlank()) {
            violations.add("an unexpected error", name + ": " + problem + "\n" + managedProcess.getLog());
        }
        boolean isOutcomeUnknown =
                code.equals("08007") || problem.path("hint").asString("").contains("may have taken effect");
        recordOutcome(request, !code.equals("AUDIT_UNAVAILABLE"), isOutcomeUnknown ? new BitSet() : failedWrites);
        return code.equals(request.expectedErrorCode()) ? AS_EXPECTED : code;
    }

    private synchronized void recordOutcome(SoakRequest request, boolean needsRecord, BitSet writeSet) {
        callsRequiringRecord.set(request.number(), needsRecord);
        writeSet.set(request.number(), request.isWrite());
    }

    /** Compares the reported outcome of each write with {@code appliedWrites}. */
    synchronized void checkWrites(BitSet appliedWrites) {
        reportViolations("an acknowledged write is lost", subtract(acknowledgedWrites, appliedWrites));
        reportViolations(
                "a write reported as failed was applied",
                subtract(failedWrites, subtract(failedWrites, appliedWrites)));
    }

    /** Returns the writes whose intent is in the log. */
    synchronized BitSet checkAudit() throws IOException, InterruptedException {
        try (var verifyProcess =
                new ManagedProcess(List.of("bin/postern", "audit", "verify"), target.toEnvironment())) {
            verifyProcess.awaitOutput();
        } catch (IllegalStateException e) {
            violations.add("audit log verification failed", name + ": " + e.getMessage());
        }
        var recordedCalls = new BitSet();
        var recordedIntents = new BitSet();
        try (var searchProcess = new ManagedProcess(
                        List.of("bin/postern", "audit", "search", "--json"), target.toEnvironment());
                BufferedReader lines = searchProcess.getProcess().inputReader()) {
            lines.lines().map(BenchmarkJson::parse).forEach(record -> {
                String sql = record.path("sql").asString("");
                int markerIndex = sql.indexOf(SoakRequest.NUMBER_MARKER);
                if (markerIndex >= 0) {
                    int number = Integer.parseInt(sql.substring(markerIndex + SoakRequest.NUMBER_MARKER.length()));
                    (record.path("kind").asString().equals("intent") ? recordedIntents : recordedCalls).set(number);
                }
            });
        }
        reportViolations("a response has no audit record", subtract(callsRequiringRecord, recordedCalls));
        return recordedIntents;
    }

    private void reportViolations(String requirement, BitSet calls) {
        if (!calls.isEmpty()) {
            violations.add(requirement, name + ": calls " + calls);
        }
    }

    static BitSet subtract(BitSet minuend, BitSet subtrahend) {
        var difference = (BitSet) minuend.clone();
        difference.andNot(subtrahend);
        return difference;
    }

    synchronized int getResponseCount() {
        return callsRequiringRecord.cardinality();
    }

    /** Simulates a full disk by setting the file size limit of the process to {@code maxBytes}. */
    void limitFileSize(String maxBytes) throws IOException, InterruptedException {
        ProcessRunner.runCommand("prlimit", "--pid", getPid(), "--fsize=" + maxBytes + ":");
    }

    ResourceUsage measureResourceUsage(BenchmarkDatabase postgres)
            throws IOException, InterruptedException, SQLException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin/jcmd").toString();
        // The last line of the histogram is the live heap size in bytes after a full collection.
        String histogram =
                ProcessRunner.runCommand(jcmd, getPid(), "GC.class_histogram").strip();
        String connectionCount = postgres.queryValue(
                SHOP,
                "SELECT count(*) FROM pg_stat_activity WHERE application_name = '" + name
                        + "' AND backend_type = 'client backend'");
        try (var openFileCount = Files.list(Path.of("/proc", getPid(), "fd"))) {
            return new ResourceUsage(
                    Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1)) >> 20,
                    managedProcess.readThreadCount(),
                    openFileCount.count(),
                    Long.parseLong(connectionCount));
        }
    }

    private String getPid() {
        return String.valueOf(managedProcess.getProcess().pid());
    }
}
