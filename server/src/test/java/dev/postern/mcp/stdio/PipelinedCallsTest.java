package dev.postern.mcp.stdio;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.mcp.ProtocolRevisions;
import dev.postern.testing.AuditRecords;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Calls that a client sends to bin/postern in write mode without waiting for responses. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PipelinedCallsTest {
    private static final String BEHIND_BEGIN = "queued behind a BEGIN";
    private static final String DELETE = buildExecute("DELETE FROM t");
    private static final String INSERT = buildExecute("INSERT INTO public.t VALUES (0)");

    private final TestDatabase database = TestDatabase.create("""
            CREATE TABLE t AS SELECT generate_series(1, 70) AS id;
            CREATE SCHEMA scratch; CREATE TABLE scratch.t AS SELECT 1 AS id;
            CREATE FUNCTION delete_all() RETURNS void LANGUAGE sql AS 'DELETE FROM t'""");
    private Process server;

    @AfterEach
    void stopServer() {
        server.destroyForcibly();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rejectsWritesBehindBeginAndRunsWriteSentAfterTheError(boolean inOneWrite) throws IOException {
        startServer(Map.of());
        List<String> lines = List.of(buildExecute("BEGIN"), DELETE, buildExecute("ROLLBACK"));
        for (int round = 1; round <= 20; round++) {
            if (inOneWrite) {
                sendLines(String.join("\n", lines));
            } else {
                lines.forEach(this::sendLines);
            }
            assertThat(receiveLine()).contains("25001").doesNotContain(BEHIND_BEGIN);
            sendLines(INSERT);
            assertThat(receiveLine()).contains("isError", BEHIND_BEGIN);
            assertThat(receiveLine()).contains("isError");
            assertThat(receiveLine()).doesNotContain("isError");
            assertThat(countRows()).isEqualTo(70 + round);
        }
    }

    @Test
    void rejectsWritesHoweverTheTransactionFailedToStart() throws IOException {
        startServer(Map.of());
        for (String begin : List.of(
                buildExecute("/* c */ start transaction isolation level serializable;"),
                buildExecute("SAVEPOINT s"),
                buildExecute("SET work_mem = '8MB'; BEGIN"),
                buildExecute("BEGIN; SELECT 'unterminated"),
                buildCall("execute", Map.of("sql", "BEGIN; DELETE FROM t", "dryRun", true)),
                buildCall("execute", Map.of("sql", "BEGIN", "dryRun", true)),
                buildCall("execute", Map.of("sql", "BEGIN", "maxRows", "many")),
                JsonRpcMessages.buildQueryCall(1, "BEGIN"))) {
            sendLines(begin + "\n" + DELETE);
            assertThat(receiveLine()).as(begin).contains("isError");
            assertThat(receiveLine()).as(begin).contains(BEHIND_BEGIN);
        }
        assertThat(countRows()).isEqualTo(70);
    }

    @Test
    void rejectsWritesBehindFailedSessionSetup() throws IOException {
        startServer(Map.of());
        for (String sql : List.of(
                "SET ROLE missing_role",
                "```sql\nSET search_path = scratch\n```",
                "SET LOCAL search_path = scratch",
                "SELECT set_config('role', 'missing_role', false)",
                "CREATE TEMP TABLE t (id missing_type)",
                "DO $$ BEGIN EXECUTE 'SET ROLE missing_role'; END $$")) {
            sendLines(buildExecute(sql) + "\n" + DELETE);
            assertThat(receiveLine()).as(sql).contains("isError");
            assertThat(receiveLine()).as(sql).contains("isError", "set up the session");
        }
        sendLines(INSERT);
        assertThat(receiveLine()).doesNotContain("isError");
        assertThat(countRows()).isEqualTo(71);
    }

    @Test
    void runsOnlyReadsBehindBeginAndAuditsEachCall(@TempDir Path auditDirectory) throws IOException {
        startServer(Map.of("AUDIT_LOG", auditDirectory.toString()));
        sendLines(String.join(
                "\n",
                buildExecute("BEGIN"),
                JsonRpcMessages.buildQueryCall(1, "DELETE FROM t RETURNING id"),
                JsonRpcMessages.buildQueryCall(1, "SELECT delete_all()"),
                JsonRpcMessages.buildQueryCall(1, "SELECT count(*) AS v FROM t")));

        assertThat(receiveLine()).contains("25001");
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
        assertThat(JsonRpcMessages.getFirstValue(JsonRpcMessages.parseJson(receiveLine())))
                .isEqualTo("70");
        assertThat(AuditRecords.readCalls(auditDirectory))
                .filteredOn(record -> record.toString().contains(BEHIND_BEGIN))
                .extracting(record -> record.path("verdict").asString())
                .containsExactly("refused", "refused");
    }

    @Test
    void runsWritesBehindOtherErrorsAndForOtherDatabases() throws IOException {
        startServer(Map.of("POSTERN_DATABASE_OTHER", database.getUrl()));
        sendLines(String.join(
                "\n",
                buildCall("execute", Map.of("sql", "BEGIN", "database", "default")),
                buildCall("execute", Map.of("sql", "DO $$ BEGIN RAISE 'failed'; END $$", "database", "other")),
                buildCall("execute", Map.of("sql", "DELETE FROM t WHERE id = 1", "database", "other"))));
        assertThat(List.of(receiveLine(), receiveLine(), receiveLine())).noneMatch(line -> line.contains(BEHIND_BEGIN));
        assertThat(countRows()).isEqualTo(69);
    }

    @Test
    void rejectsWritesToAnyDatabaseBehindBeginThatNamesNone() throws IOException {
        startServer(Map.of("POSTERN_DATABASE_OTHER", database.getUrl()));
        sendLines(buildExecute("BEGIN") + "\n"
                + buildCall("execute", Map.of("sql", "DELETE FROM t", "database", "other")));
        assertThat(receiveLine()).contains("isError");
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
        assertThat(countRows()).isEqualTo(70);
    }

    @Test
    void keepsOrderBehindBatchForSeveralDatabases() throws IOException {
        startServer(Map.of("POSTERN_DATABASE_OTHER", database.getUrl()));
        sendLines("[" + buildCall("execute", Map.of("sql", "SELECT pg_sleep(0.5)", "database", "default")) + ","
                + buildCall("execute", Map.of("sql", "BEGIN", "database", "other")) + "]\n"
                + buildCall("execute", Map.of("sql", "DELETE FROM t", "database", "other")));
        assertThat(receiveLine()).contains("25001");
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
        assertThat(countRows()).isEqualTo(70);
    }

    @Test
    void rejectsBacklogThatExceedsTheQueueAndThePipe() throws IOException {
        startServer(Map.of());
        var sendTask = CompletableFuture.runAsync(
                () -> sendLines(buildExecute("BEGIN") + ("\n" + DELETE).repeat(4000)), Thread::startVirtualThread);
        assertThat(receiveLine()).contains("25001");
        for (int i = 0; i < 4000; i++) {
            assertThat(receiveLine()).contains(BEHIND_BEGIN);
        }
        sendTask.join();
        sendLines(INSERT);
        assertThat(receiveLine()).doesNotContain("isError");
        assertThat(countRows()).isEqualTo(71);
    }

    @Test
    void rejectsWritesInAndBehindABatch() throws IOException {
        startServer(Map.of());
        sendLines("[" + String.join(",", INSERT, buildExecute("BEGIN"), DELETE) + "]");
        sendLines(DELETE);

        JsonNode responses = JsonRpcMessages.parseJson(receiveLine());
        assertThat(responses.get(2).toString()).contains(BEHIND_BEGIN);
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
        assertThat(countRows()).isEqualTo(71);
    }

    @Test
    void rejectsNextWriteWhenBeginWasCancelledAndHasNoResponse() throws IOException {
        startServer(Map.of());
        sendLines(String.join(
                "\n",
                JsonRpcMessages.buildQueryCall(7, "SELECT pg_sleep(200)"),
                JsonRpcMessages.buildQueryCall(8, "BEGIN"),
                JsonRpcMessages.buildCancelNotification(8),
                JsonRpcMessages.buildCancelNotification(7),
                JsonRpcMessages.buildQueryCall(9, "SELECT 1")));
        assertThat(JsonRpcMessages.parseJson(receiveLine()).path("id").asInt()).isEqualTo(9);
        sendLines(DELETE);
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
        sendLines(INSERT);
        assertThat(receiveLine()).doesNotContain("isError");
    }

    @Test
    void rejectsWritesBehindBeginWhileDatabaseIsUnreachable() throws IOException {
        startServer(Map.of("DATABASE_URL", database.getUrl("no_such_role", "secret")));
        sendLines(buildExecute("BEGIN") + "\n" + DELETE);
        assertThat(receiveLine()).contains("isError");
        assertThat(receiveLine()).contains(BEHIND_BEGIN);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rejectsAllCallsBehindLostSession(boolean inOneWrite) throws IOException {
        startServer(Map.of());
        String otherBackends = " FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
        List<String> lines = List.of(
                DELETE,
                DELETE,
                JsonRpcMessages.buildQueryCall(1, "SELECT * FROM t"),
                buildCall("list_tables", Map.of()));
        for (int round = 0; round < 5; round++) {
            sendLines(buildExecute("SET search_path = scratch"));
            assertThat(receiveLine()).doesNotContain("isError");
            database.runScript("SELECT pg_terminate_backend(pid, 5000)" + otherBackends);
            if (inOneWrite) {
                sendLines(String.join("\n", lines));
            } else {
                lines.forEach(this::sendLines);
            }
            assertThat(List.of(receiveLine(), receiveLine(), receiveLine(), receiveLine()))
                    .allMatch(line -> line.contains("SESSION_LOST"));
        }
        assertThat(countRows()).isEqualTo(70);
        assertThat(database.queryValue("SELECT count(*) FROM scratch.t")).isEqualTo("1");
    }

    @Test
    void reportsLostSessionToToolCallAfterResourceRequestDetectsIt() throws IOException {
        startServer(Map.of());
        sendLines(buildExecute("SET search_path = scratch"));
        assertThat(receiveLine()).doesNotContain("isError");
        database.runScript("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                + " WHERE datname = current_database() AND pid <> pg_backend_pid()");
        sendLines(JsonRpcMessages.buildRequest(1, "resources/list", Map.of()) + "\n" + DELETE);
        assertThat(List.of(receiveLine(), receiveLine())).last().asString().contains("SESSION_LOST");
        sendLines(INSERT);
        assertThat(receiveLine()).doesNotContain("isError");
        assertThat(countRows()).isEqualTo(71);
    }

    private void startServer(Map<String, String> settings) throws IOException {
        var environment = new HashMap<>(Map.of("DATABASE_URL", database.getUrl(), "PG_ALLOW_WRITE", "true"));
        environment.putAll(settings);
        server = ProcessRunner.createProcessBuilder(environment, List.of(ProcessRunner.POSTERN))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        sendLines(JsonRpcMessages.buildInitialize(ProtocolRevisions.BATCH));
        assertThat(receiveLine()).contains("serverInfo");
    }

    private void sendLines(String lines) {
        try {
            server.getOutputStream().write((lines + "\n").getBytes(UTF_8));
            server.getOutputStream().flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private String receiveLine() throws IOException {
        return server.inputReader(UTF_8).readLine();
    }

    private int countRows() {
        return Integer.parseInt(database.queryValue("SELECT count(*) FROM t"));
    }

    private static String buildExecute(String sql) {
        return buildCall("execute", Map.of("sql", sql));
    }

    private static String buildCall(String tool, Map<String, ?> arguments) {
        return JsonRpcMessages.buildRequest(1, "tools/call", Map.of("name", tool, "arguments", arguments));
    }
}
