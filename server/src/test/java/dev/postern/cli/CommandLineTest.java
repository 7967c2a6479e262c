package dev.postern.cli;

import static dev.postern.mcp.JsonRpcMessages.buildQueryLine;
import static dev.postern.testkit.ProcessRunner.runPostern;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.ExternalResources;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ProcessRunner.ProcessResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.dataformat.toml.TomlMapper;

/** End-to-end tests that run {@code bin/postern} as a subprocess. */
class CommandLineTest {
    private static final TestDatabase DATABASE = TestDatabase.create("SELECT");
    private static final Map<String, String> SETTINGS = Map.of("DATABASE_URL", DATABASE.getUrl());

    @Test
    void printsJsonWhenStdoutIsPipe() {
        ProcessResult queryResult = runPostern(SETTINGS, "query", "-- a comment\nSELECT $1::int + 1 AS n", "-5");
        assertThat(queryResult.requireSuccess()).startsWith("{\"rows\":[{\"n\":-4}],");
        assertThat(queryResult.stderr()).contains("superuser").doesNotContain(TestDatabase.SERVER.getPassword());
        assertThat(runPostern(
                                SETTINGS,
                                "call",
                                "query",
                                "{\"sql\": \"SELECT $1 n\", \"params\": [0.12345678901234567891]}")
                        .requireSuccess())
                .contains("\"0.12345678901234567891\"");
    }

    @Test
    void usesDistinctExitCodesForFailedCallAndUsageError() {
        ProcessResult failedCall = runPostern(SETTINGS, "query", "SELECT 1 / 0");
        assertThat(failedCall.exitCode()).isOne();
        assertThat(failedCall.stdout()).contains("22012");
        assertThat(runPostern(SETTINGS, "call", "query", "[").exitCode()).isEqualTo(2);
        assertThat(runPostern(SETTINGS, "quarry").exitCode()).isEqualTo(2);
        ProcessResult invalidSettingResult = runPostern(Map.of("PG_ALLOW_WRITE", "perhaps"));
        assertThat(invalidSettingResult)
                .isEqualTo(new ProcessResult(2, "", "postern: PG_ALLOW_WRITE must be true or false.\n"));
        assertThat(runPostern(Map.of(), "--version").requireSuccess()).matches("postern \\d+\\.\\d+\\.\\d+\n");
    }

    @Test
    void acceptsConfigOptionBeforeOrAfterCommand(@TempDir Path directory) throws IOException {
        String file = Files.writeString(directory.resolve("p.toml"), "database_url = '" + DATABASE.getUrl() + "'")
                .toString();
        assertThat(runPostern(Map.of(), "--config", file, "query", "SELECT 7").requireSuccess())
                .contains(":7}");
        assertThat(runPostern(Map.of(), "query", "SELECT 7", "--config", file).requireSuccess())
                .contains(":7}");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void printsTableWhenStdoutIsTerminal() {
        String script =
                ExternalResources.requirePath(Path.of("/usr/bin/script")).toString();
        var environment = Map.of("DATABASE_URL", DATABASE.getUrl(), "P", ProcessRunner.POSTERN, "SQL", """
                VALUES (1.50, U&'\\4E2D', '{"a": [1.0]}'::jsonb), (100, E'a\\n\\x1b[0m', NULL)""");
        var command = List.of(script, "-qec", "\"$P\" query \"$SQL\" 2>/dev/null", "/dev/null");
        assertThat(ProcessRunner.runProcess(ProcessRunner.createProcessBuilder(environment, command), "")
                        .requireSuccess()
                        .replace("\r", ""))
                .endsWith("""
                 column1 | column2      | column3
                ---------+--------------+-------------
                    1.50 | 中           | {"a":[1.0]}
                     100 | a\\n\\u001b[0m | NULL
                (2 rows)
                """);
    }

    @Test
    void ignoresProcessTimeZoneLocaleAndCharset() {
        DATABASE.runScript("CREATE ROLE accented LOGIN PASSWORD 'pässé'");
        var environment = Map.of(
                "TZ", "Asia/Shanghai",
                "POSTERN_JAVA_OPTS", "-Duser.language=tr -Duser.country=TR -Duser.language.format=ar",
                "PG_HOST", "127.0.0.1",
                "PG_PORT", "" + TestDatabase.SERVER.getPort(),
                "PG_USER", "accented",
                "PG_DATABASE", DATABASE.name(),
                "RESULT_FORMAT", "COMPACT");
        // printf produces the UTF-8 bytes, independently of this JVM's locale.
        String shellCommand =
                "PG_PASSWORD=$(printf 'p\\303\\244ss\\303\\251') exec \"$0\" query \"$1 '$(printf '\\303\\251')'\"";
        String sql = "SELECT date '2025-03-01', timestamp '2025-03-01 00:00', current_setting('TimeZone') = 'UTC',";
        assertThat(ProcessRunner.runProcess(
                                ProcessRunner.createProcessBuilder(
                                        environment, List.of("sh", "-c", shellCommand, ProcessRunner.POSTERN, sql)),
                                "")
                        .requireSuccess())
                .contains("[[\"2025-03-01\",\"2025-03-01T00:00:00\",true,\"é\"]]");
    }

    @Test
    void respondsToPipedRequestsAndClosesConnections() {
        TestDatabase database = TestDatabase.create("SELECT");
        String requests = buildQueryLine(1, "SELECT pg_sleep(0.2)")
                + buildQueryLine(2, "SELECT 2")
                + buildQueryLine(3, "SELECT generate_series(1, 5000000)");
        ProcessResult result = ProcessRunner.runProcess(
                ProcessRunner.createProcessBuilder(
                        Map.of("DATABASE_URL", database.getUrl()), List.of(ProcessRunner.POSTERN)),
                requests);
        assertThat(result.requireSuccess()
                        .lines()
                        .map(line -> ToolClient.JSON.readTree(line).get("id").asInt()))
                .containsExactlyInAnyOrder(1, 2, 3);
        awaitSessions(database, "true", 0);
    }

    @Test
    void cancelsStatementAndExitsOnSigterm() throws IOException, InterruptedException {
        TestDatabase database = TestDatabase.create("SELECT");
        runPostern(Map.of(), "--version").requireSuccess();
        Process server = ProcessRunner.createProcessBuilder(
                        Map.of("DATABASE_URL", database.getUrl()), List.of(ProcessRunner.POSTERN))
                .start();
        server.getOutputStream().write(buildQueryLine(1, "SELECT pg_sleep(20)").getBytes(UTF_8));
        server.getOutputStream().flush();
        awaitSessions(database, "wait_event = 'PgSleep'", 1);
        assertThat(server.info().commandLine().orElseThrow())
                .contains("java")
                .doesNotContain(TestDatabase.SERVER.getPassword());
        server.toHandle().destroy();
        assertThat(server.waitFor()).isZero();
        awaitSessions(database, "true", 0);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void boundsMemoryForLargeResults() throws IOException {
        Process server = ProcessRunner.createProcessBuilder(SETTINGS, List.of(ProcessRunner.POSTERN))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try (var requests = server.outputWriter(UTF_8);
                var responses = server.inputReader(UTF_8)) {
            var statements = new ArrayList<>(
                    List.of("SELECT generate_series(1, 5000000)", "SELECT repeat(repeat('x', 1000), 500000)"));
            // Repeats the statement to detect memory that accumulates across calls.
            statements.addAll(Collections.nCopies(
                    8,
                    "SELECT 1 WHERE false AND 1 IN (1" + ",1".repeat(490_000)
                            + ") UNION ALL SELECT generate_series(1, 20000)"));
            for (String sql : statements) {
                requests.write(buildQueryLine(1, sql));
                requests.flush();
                assertThat(responses.readLine()).contains("truncated\\\":true");
            }
            String peakKilobytes = Files.readString(Path.of("/proc/" + server.pid() + "/status"))
                    .replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1");
            assertThat(Integer.parseInt(peakKilobytes) / 1024).isLessThan(200);
        }
    }

    @Test
    void printsDemoWithin80LinesAndServesDemoDatabase() {
        String demoOutput =
                runPostern(Map.of("ALLOWED_TABLES", "not.mine"), "demo").requireSuccess();
        assertThat(demoOutput).contains("9007199254740993", "BLOCKED_FUNCTION", "mcpServers", ProcessRunner.POSTERN);
        assertThat(demoOutput.lines().mapToInt(line -> 1 + line.length() / 120).sum())
                .isLessThanOrEqualTo(80);
        var serveProcess =
                ProcessRunner.createProcessBuilder(Map.of(), List.of(ProcessRunner.POSTERN, "demo", "--serve"));
        assertThat(ProcessRunner.runProcess(serveProcess, buildQueryLine(1, "SELECT count(*) FROM invoices"))
                        .requireSuccess())
                .hasLineCount(1)
                .contains("20000");
    }

    @ParameterizedTest
    @CsvSource({
        "claude-code, mcpServers, .mcp.json",
        "claude-desktop, mcpServers, claude_desktop_config.json",
        "Cursor, mcpServers, .cursor/mcp.json",
        "vscode, servers, .vscode/mcp.json",
        "codex, mcp_servers, config.toml",
        "windsurf, mcpServers, mcp_config.json"
    })
    void printsInstallEntryInClientFormat(String client, String section, String file) {
        ProcessResult result = runPostern(SETTINGS, "install", client);
        JsonNode entry = (client.equals("codex") ? new TomlMapper() : ToolClient.JSON)
                .readTree(result.requireSuccess())
                .at("/" + section + "/postgres");
        assertThat(entry.get("command").asString()).isEqualTo(ProcessRunner.POSTERN);
        assertThat(entry.at("/env/DATABASE_URL").asString())
                .startsWith("postgres://")
                .isNotEqualTo(DATABASE.getUrl());
        assertThat(result.stderr()).contains(file);
    }

    @Test
    void usesAbsoluteConfigPathInInstallEntry() {
        JsonNode output =
                ToolClient.JSON.readTree(runPostern(Map.of(), "install", "codex", "--json", "--config", "my \"p\".toml")
                        .requireSuccess());
        assertThat(new TomlMapper()
                        .readTree(output.get("entry").asString())
                        .at("/mcp_servers/postgres/args/1")
                        .asString())
                .isEqualTo(Path.of("my \"p\".toml").toAbsolutePath().toString());
    }

    @Test
    void rejectsInstallWhenEntryWouldOmitSecuritySetting() {
        assertThat(runPostern(Map.of("POSTERN_CONFIG", "/etc/postern.toml"), "install", "cursor")
                        .requireSuccess())
                .contains("--config", "/etc/postern.toml");
        for (String settingName : List.of("ALLOWED_TABLES", "PG_ROLE", "AUDIT_LOG")) {
            ProcessResult result = runPostern(Map.of(settingName, "api"), "install", "cursor");
            assertThat(result.exitCode()).isEqualTo(2);
            assertThat(result.stderr()).contains(settingName, "--config");
        }
        assertThat(runPostern(Map.of(), "install", "cursor", "--config", "").exitCode())
                .isEqualTo(2);
    }

    @Test
    void doesNotParseDashPrefixedValueAsHelpOption() {
        assertThat(runPostern(SETTINGS, "query", "SELECT $1 AS v", "-hello").exitCode())
                .isEqualTo(2);
        assertThat(runPostern(SETTINGS, "query", "--", "SELECT $1 AS v", "-hello")
                        .requireSuccess())
                .contains("\"v\":\"-hello\"");
    }

    @Test
    void exitsWithCode1WhenStdoutWriteFails() {
        var command = List.of("sh", "-c", "\"$0\" audit sql > /dev/full", ProcessRunner.POSTERN);
        ExternalResources.requirePath(Path.of("/dev/full"));
        assertThat(ProcessRunner.runProcess(ProcessRunner.createProcessBuilder(Map.of(), command), ""))
                .isEqualTo(new ProcessResult(1, "", ""));
    }

    private static void awaitSessions(TestDatabase database, String condition, int expectedCount) {
        Polling.waitUntilAsserted(() -> assertThat(database.queryColumn(
                        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND "
                                + condition))
                .hasSize(expectedCount));
    }
}
