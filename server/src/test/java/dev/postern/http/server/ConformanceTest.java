package dev.postern.http.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.ExternalResources;
import dev.postern.testing.NodeRunner;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** The scenarios of {@code @modelcontextprotocol/conformance} that need none of its own tools, prompts or resources. */
class ConformanceTest {
    /** These checks of server-stateless call the suite's own tools, which need sampling, elicitation or logging. */
    private static final List<String> CHECKS_REQUIRING_FIXTURES = List.of(
            "sep-2575-server-rejects-undeclared-capability",
            "sep-2575-missing-capability-http-400",
            "sep-2575-http-server-no-independent-requests-on-stream",
            "sep-2575-server-no-log-without-loglevel");

    @AutoClose
    private static final HttpServer SERVER = TestServers.startWithoutAuth(Map.of(
            "DATABASE_URL", TestDatabase.create("CREATE TABLE orders (id int)").getUrl()));

    @ParameterizedTest
    @CsvSource(textBlock = """
            2025-11-25, server-initialize
            2025-11-25, server-session-lifecycle
            2025-11-25, ping
            2025-11-25, tools-list
            2025-11-25, resources-list
            2025-11-25, prompts-list
            2025-11-25, dns-rebinding-protection
            2025-11-25, server-sse-multiple-streams
            2026-07-28, server-stateless
            2026-07-28, tools-list
            2026-07-28, resources-list
            2026-07-28, prompts-list
            2026-07-28, dns-rebinding-protection
            2026-07-28, server-sse-multiple-streams
            2026-07-28, caching
            2026-07-28, http-header-validation
            2026-07-28, sep-2164-resource-not-found
            2026-07-28, input-required-result-unsupported-methods
            """)
    void passesConformanceScenario(String revision, String scenario, @TempDir Path outputDirectory) throws IOException {
        Path suiteScript = ExternalResources.requireNpmPackage("@modelcontextprotocol/conformance/dist/index.js");
        ProcessRunner.ProcessResult processResult = NodeRunner.runScript(
                "",
                suiteScript.toString(),
                "server",
                "--url=" + SERVER.getUrl() + "/mcp",
                "--spec-version=" + revision,
                "--scenario=" + scenario,
                "--output-dir=" + outputDirectory);

        JsonNode checks;
        try (Stream<Path> files = Files.walk(outputDirectory)) {
            Path file = files.filter(path -> path.endsWith("checks.json"))
                    .findAny()
                    .orElseThrow(() -> new AssertionError(processResult));
            checks = JsonRpcMessages.parseJson(Files.readString(file));
        }
        assertThat(checks).anyMatch(check -> check.get("status").asString().equals("SUCCESS"));
        assertThat(checks)
                .filteredOn(check -> check.get("status").asString().matches("FAILURE|WARNING"))
                .filteredOn(check ->
                        !CHECKS_REQUIRING_FIXTURES.contains(check.get("id").asString()))
                .isEmpty();
    }
}
