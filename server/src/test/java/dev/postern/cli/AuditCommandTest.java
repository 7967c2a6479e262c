package dev.postern.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.audit.AuditTableFixture;
import dev.postern.testing.ExternalResources;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ProcessRunner.ProcessResult;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** End-to-end tests: server processes write the audit log, and {@code bin/postern audit} reads it. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class AuditCommandTest {
    private static final JsonMapper JSON = JsonMapper.shared();
    private static final TestDatabase DATABASE = TestDatabase.create("CREATE TABLE notes (id int)");

    @TempDir
    Path tempDirectory;

    private Path logDirectory;
    private final Map<String, String> environment = new HashMap<>();

    @BeforeEach
    void configureEnvironment() {
        logDirectory = tempDirectory.resolve("audit log");
        environment.putAll(Map.of(
                "DATABASE_URL",
                DATABASE.getUrl(),
                "PG_ALLOW_WRITE",
                "true",
                "AUDIT_LOG",
                logDirectory.toString(),
                "AUDIT_KEY",
                "a key for tests"));
    }

    @Test
    void searchesVerifiesAndCompactsServerLog() throws Exception {
        String correlationId;
        try (var server = new ServerProcess()) {
            assertThat(server.callTool("query", "SELECT 'a private ' || 'result' AS r"))
                    .contains("a private result");
            correlationId = JSON.readTree(server.callTool("query", "SELECT 1 / 0"))
                    .get("correlationId")
                    .asString();
            server.callTool("execute", "ALTER ROLE no_such_role PASSWORD 'hunter2'");
        }
        Path file = listRecordFiles().getFirst();
        assertThat(Files.readString(file)).hasLineCount(6).doesNotContain("hunter2", "a private result");
        assertThat(runPostern(
                                "audit",
                                "search",
                                "--correlation-id",
                                correlationId,
                                "--since",
                                "1h",
                                "--verdict",
                                "FAILED")
                        .stdout())
                .hasLineCount(3)
                .contains("query  failed  22012", "    SELECT 1 / 0", "    error: division by zero");
        assertThat(runPostern("audit", "search", "--json", "--since", "2020-01-01 09:30+02:00")
                        .stdout())
                .isEqualTo(Files.readString(file));
        assertThat(runPostern("audit", "verify"))
                .isEqualTo(new ProcessResult(0, "Intact: 6 records in 1 chain.\n", ""));

        List<String> lines = Files.readAllLines(file);
        Files.write(file, lines.subList(0, 5));
        ProcessResult truncatedLogResult = runPostern("audit", "verify");
        assertThat(truncatedLogResult.exitCode()).isEqualTo(1);
        assertThat(truncatedLogResult.stdout()).contains("record 6 of chain", "NOT INTACT");
        assertThat(runPostern("audit", "compact", "--keep-days", "0").exitCode())
                .isEqualTo(1);

        Files.write(file, lines);
        assertThat(runPostern("audit", "compact").stdout()).startsWith("Compacted 0 records.");
        assertThat(runPostern("audit", "compact", "--keep-days", "0").stdout()).startsWith("Compacted 6 records.");
        assertThat(listRecordFiles()).isEmpty();
        assertThat(runPostern("audit", "verify").exitCode()).isZero();
        assertThat(runPostern("audit", "report").stdout()).contains("3 calls: 1 allowed, 0 refused, 2 failed.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"directory", "table"})
    void retainsRecordsOfCompletedCallsWhenServerIsKilled(String sink) throws Exception {
        TestDatabase auditDatabase = sink.equals("table") ? AuditTableFixture.createDatabase() : null;
        if (auditDatabase != null) {
            environment.put("AUDIT_LOG", AuditTableFixture.getWriterUrl(auditDatabase));
        }
        environment.remove("PG_ALLOW_WRITE");
        var completedStatements = new ArrayList<String>();
        try (var server = new ServerProcess()) {
            while (completedStatements.size() < 300) {
                // Sends two requests per response read, so that the server is killed with calls in every stage.
                server.sendToolCall("query", "SELECT " + server.nextId);
                if (server.nextId % 2 == 0) {
                    JsonNode response = server.receiveResponse();
                    assertThat(response.at("/result/content/0/text").asString()).contains("rows");
                    completedStatements.add("SELECT " + response.get("id"));
                }
            }
            server.process.destroyForcibly();
        }
        assertThat(runPostern("query", "SELECT 'next start'").exitCode()).isZero();
        if (auditDatabase != null) {
            environment.put("AUDIT_LOG", AuditTableFixture.getAuditorUrl(auditDatabase));
        }
        assertThat(runPostern("audit", "search", "--json")
                        .stdout()
                        .lines()
                        .map(line -> JSON.readTree(line).get("sql").asString()))
                .containsAll(completedStatements)
                .endsWith("SELECT 'next start'");
        JsonNode verification =
                JSON.readTree(runPostern("audit", "verify", "--json").stdout());
        assertThat(verification.get("intact").asBoolean()).isTrue();
        assertThat(verification.get("openChains").asInt()).isEqualTo(1);
    }

    /** Simulates a full disk with RLIMIT_FSIZE, which causes a partial write. */
    @Test
    void returnsNoRowsAndRunsNoWritesWhileDiskIsFull() throws Exception {
        String prlimit =
                ExternalResources.requirePath(Path.of("/usr/bin/prlimit")).toString();
        try (var server = new ServerProcess()) {
            assertThat(server.callTool("query", "SELECT 'before'")).contains("before");
            String pid = "--pid=" + server.process.pid();
            assertThat(runProcess(new ProcessBuilder(prlimit, pid, "--fsize=100:"))
                            .exitCode())
                    .isZero();
            assertThat(server.callTool("query", "SELECT 'unrecorded'"))
                    .contains("AUDIT_UNAVAILABLE")
                    .doesNotContain("unrecorded");
            assertThat(server.callTool("execute", "INSERT INTO notes VALUES (1)"))
                    .contains("AUDIT_UNAVAILABLE");
            assertThat(runProcess(new ProcessBuilder(prlimit, pid, "--fsize=unlimited:"))
                            .exitCode())
                    .isZero();
            assertThat(server.callTool("query", "SELECT 'after'")).contains("after");
            server.requests.close();
            assertThat(server.process.errorReader().readAllAsString()).contains("cannot be written: File too large");
        }
        assertThat(DATABASE.queryValue("SELECT count(*) FROM notes")).isEqualTo("0");
        assertThat(runPostern("audit", "verify").stdout())
                .startsWith("Intact: 4 records in 2 chains.")
                .doesNotContain("torn");
    }

    @Test
    void escapesSqlInTerminalAndHtmlOutput() throws Exception {
        String markup = "</pre><script>document.title = 'ran'</script><img src=x onerror=alert(1)>&lt;";
        try (var server = new ServerProcess()) {
            server.callTool("query", "SELECT $$" + markup + "\u001b[2J\r\u009b\u202e$$");
            server.callTool("\"><img src=x>\u001b[2J", "SELECT 1");
        }
        Path page = tempDirectory.resolve("report.html");
        for (ProcessResult result :
                List.of(runPostern("audit", "search"), runPostern("audit", "report", "--html", page.toString()))) {
            assertThat(result.stdout())
                    .contains(markup + "\\u001b[2J")
                    .doesNotContain("\u001b", "\r", "\u009b", "\u202e");
        }
        String dom = runProcess(new ProcessBuilder(
                        ExternalResources.requirePath(Path.of("/usr/bin/chromium"))
                                .toString(),
                        "--headless",
                        "--no-sandbox",
                        "--disable-background-networking",
                        "--host-resolver-rules=MAP * ~NOTFOUND",
                        "--user-data-dir=" + tempDirectory.resolve("browser"),
                        "--dump-dom",
                        page.toUri().toString()))
                .stdout();
        assertThat(dom)
                .contains("<title>Postern audit report</title>", "By rule", "By caller", "Slowest queries")
                .contains(markup.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
                .doesNotContain("<script", "<img", "<link", "url(", "http:", "https:");
    }

    @Test
    void exitsWithCode2AndNamesCauseOnUsageError() throws Exception {
        assertUsageError("There is no audit log in " + logDirectory, "verify");
        Files.createDirectory(logDirectory);
        assertUsageError("--since must be a date", "search", "--since", "30");
        assertUsageError("--since must be a date", "report", "--since", "6M");
        assertUsageError("--keep-days must be", "compact", "--keep-days", "-1");
        assertUsageError("Missing required subcommand");
    }

    private void assertUsageError(String expectedMessage, String... arguments) throws Exception {
        ProcessResult result = runPostern(
                Stream.concat(Stream.of("audit"), Stream.of(arguments)).toArray(String[]::new));
        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.stderr()).contains(expectedMessage);
    }

    private List<Path> listRecordFiles() throws IOException {
        try (Stream<Path> files = Files.list(logDirectory)) {
            return files.filter(file -> file.toString().endsWith(".jsonl")).toList();
        }
    }

    private ProcessResult runPostern(String... arguments) {
        return ProcessRunner.runPostern(environment, arguments);
    }

    private static ProcessResult runProcess(ProcessBuilder processBuilder) {
        return ProcessRunner.runProcess(processBuilder, "");
    }

    private final class ServerProcess implements AutoCloseable {
        final Process process;
        final PrintWriter requests;
        final BufferedReader responses;
        int nextId;

        ServerProcess() throws IOException {
            process = ProcessRunner.createProcessBuilder(environment, List.of(ProcessRunner.POSTERN))
                    .start();
            requests = new PrintWriter(process.outputWriter(UTF_8), true);
            responses = process.inputReader(UTF_8);
            Map<String, String> client = Map.of("name", "test", "version", "1");
            sendRequest(
                    "initialize",
                    Map.of("protocolVersion", "2025-06-18", "capabilities", Map.of(), "clientInfo", client));
            receiveResponse();
            requests.println("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}");
        }

        String callTool(String tool, String sql) throws IOException {
            sendToolCall(tool, sql);
            return receiveResponse().at("/result/content/0/text").asString();
        }

        void sendToolCall(String tool, String sql) {
            sendRequest("tools/call", Map.of("name", tool, "arguments", Map.of("sql", sql)));
        }

        JsonNode receiveResponse() throws IOException {
            return JSON.readTree(responses.readLine());
        }

        private void sendRequest(String method, Map<String, Object> params) {
            requests.println(JSON.writeValueAsString(
                    Map.of("jsonrpc", "2.0", "id", nextId++, "method", method, "params", params)));
        }

        @Override
        public void close() {
            requests.close();
            process.onExit().join();
        }
    }
}
