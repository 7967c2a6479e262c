package dev.postern.http.server;

import static dev.postern.mcp.JsonRpcMessages.awaitSleepingStatements;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.AuditRecords;
import dev.postern.testing.CancelBlockingProxy;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** A signal during a write leaves an intent and an outcome record, on each transport. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SignalAuditTest {
    private static final String SLOW_INSERT = "INSERT INTO t SELECT 1 FROM pg_sleep(200)";

    private final TestDatabase database = TestDatabase.create("CREATE TABLE t (id int)");

    @TempDir
    Path auditDirectory;

    @AfterEach
    void terminateBackends() {
        database.runScript("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                + " WHERE datname = current_database() AND pid <> pg_backend_pid()");
    }

    @ParameterizedTest
    @CsvSource({"TERM, false", "TERM, true", "INT, false"})
    void stdioRecordsCancellationAndRunsNoQueuedWrite(String signal, boolean closesInput) throws Exception {
        Process server = startPostern(database.getUrl());
        server.outputWriter(UTF_8)
                .append(JsonRpcMessages.buildQueryLine(1, SLOW_INSERT))
                .append(JsonRpcMessages.buildQueryLine(2, "INSERT INTO t VALUES (2)"))
                .flush();
        if (closesInput) {
            server.getOutputStream().close();
        }
        signalDuringWrite(server, signal);

        assertThat(server.exitValue()).isZero();
        assertThat(server.errorReader(UTF_8).lines()).noneMatch(line -> line.contains("Exception"));
        assertThat(readOutcome()).contains("57014");
        assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("0");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void stdioRecordsUnknownOutcomeWhenWriteCannotBeCancelled(boolean dropsKey) throws Exception {
        try (var proxy = new CancelBlockingProxy(dropsKey)) {
            Process server = startPostern(proxy.getUrl(database));
            server.outputWriter(UTF_8)
                    .append(JsonRpcMessages.buildQueryLine(1, SLOW_INSERT))
                    .flush();
            signalDuringWrite(server, "TERM");

            assertThat(readOutcome()).contains("08007");
            assertThat(server.errorReader(UTF_8).lines())
                    .anyMatch(line -> line.contains("outcome of the statement is unknown"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"query", "call"})
    void commandRecordsCancellation(String command) throws Exception {
        Process process = command.equals("query")
                ? startPostern(database.getUrl(), "query", SLOW_INSERT)
                : startPostern(database.getUrl(), "call", "execute", "{\"sql\":\"" + SLOW_INSERT + "\"}");
        signalDuringWrite(process, "TERM");

        assertThat(process.exitValue()).isNotZero();
        assertThat(readOutcome()).contains("57014");
    }

    @Test
    void serveRecordsWriteThatFinishesWhileDraining(@TempDir Path logDirectory) throws Exception {
        try (var server = TestServers.ServerProcess.start(
                        logDirectory,
                        TestServers.mergeSettings(
                                buildSettings(database.getUrl()), "POSTERN_TOKEN", TestServers.TOKEN));
                Connection lockHolder = database.connect()) {
            lockHolder.setAutoCommit(false);
            lockHolder.createStatement().execute("LOCK t");
            HttpTestClient client = new HttpTestClient(server.awaitUrl()).withToken(TestServers.TOKEN);
            var _ = client.postAsync(JsonRpcMessages.buildQueryCall(1, "INSERT INTO t SELECT 1"));
            Polling.waitUntil(
                    () -> !database.queryColumn("SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 't'::regclass")
                            .isEmpty());
            server.process().destroy();
            client.awaitDraining();
            lockHolder.rollback();
            server.process().waitFor();

            assertThat(readOutcome()).contains("allowed");
            assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("1");
        }
    }

    @Test
    void serveRecordsUnknownOutcomeOfWriteThatOutlastsDraining() throws Exception {
        try (var proxy = new CancelBlockingProxy(false)) {
            HttpServer server = TestServers.startWithoutAuth(buildSettings(proxy.getUrl(database)));
            var _ = new HttpTestClient(server.getUrl()).postAsync(JsonRpcMessages.buildQueryCall(1, SLOW_INSERT));
            awaitSleepingStatements(database, 1);
            server.close(Duration.ZERO);

            assertThat(readOutcome()).contains("08007");
        }
    }

    private Map<String, String> buildSettings(String url) {
        return Map.of("DATABASE_URL", url, "PG_ALLOW_WRITE", "true", "AUDIT_LOG", auditDirectory.toString());
    }

    private Process startPostern(String url, String... arguments) throws IOException {
        // A test run in a shell's background inherits an ignored SIGINT, for which the JVM installs no handler.
        var command = new ArrayList<>(List.of("perl", "-e", "$SIG{INT} = 'DEFAULT'; exec @ARGV"));
        command.addAll(JsonRpcMessages.buildPosternCommand(arguments));
        return ProcessRunner.createProcessBuilder(buildSettings(url), command).start();
    }

    private void signalDuringWrite(Process process, String signal) throws Exception {
        awaitSleepingStatements(database, 1);
        ProcessRunner.runProcess(new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid()), "")
                .requireSuccess();
        assertThat(process.waitFor(Duration.ofMinutes(1)))
                .as("exits after SIG%s", signal)
                .isTrue();
    }

    private String readOutcome() throws IOException {
        List<JsonNode> records = AuditRecords.readCalls(auditDirectory).stream()
                .filter(record -> record.toString().contains("INSERT INTO t SELECT"))
                .toList();
        assertThat(records).extracting(record -> record.path("kind").asString()).containsExactly("intent", "outcome");
        return records.getLast().toString();
    }
}
