package dev.postern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/**
 * Tests the artifacts that bin/package writes to dist/. The class name has no Test suffix, because only .ci/packages.sh
 * builds them first.
 */
class PackagesCheck {
    /** Makes the JVM fail at startup if it cannot use its AOT cache. */
    private static final String REQUIRE_AOT_CACHE_OPTION = "-XX:AOTMode=on";

    private final TestDatabase database = TestDatabase.create("SELECT");
    private Path installDirectory;
    private String pathWithoutJava;

    @BeforeEach
    void createDirectories(@TempDir Path tempDirectory) throws IOException {
        installDirectory = Files.createDirectory(tempDirectory.resolve("install directory"));
        pathWithoutJava = Files.createDirectory(tempDirectory.resolve("tools")).toString();
        runShellScript(
                "chmod a+rx \"$1/..\"; for tool in sh dirname readlink touch node npx; do ln -s \"$(command -v $tool)\" \"$1\"; done",
                pathWithoutJava);
    }

    @Test
    void runsNativeArchiveWithoutInstalledJava() throws IOException, InterruptedException {
        Path archive = findArtifact("postern-*-{linux,darwin}-*.tar.gz");
        assertThat(Files.size(archive)).isLessThan(80_000_000);
        runShellScript("tar xzf \"$1\" --strip-components 1 && chmod -R a-w .", archive.toString());
        assertServesStdio(
                buildNonRootCommand("bin/postern"),
                Map.of("PATH", pathWithoutJava, "POSTERN_JAVA_OPTS", REQUIRE_AOT_CACHE_OPTION));
        assertServesHttp();
    }

    @Test
    void runsNpmTarballWithNpx() throws IOException {
        Path tarball = findArtifact("postern-mcp-*.tgz");
        var environment = Map.of(
                "PATH",
                pathWithoutJava,
                "npm_config_cache",
                installDirectory + "/cache",
                "npm_config_offline",
                "true",
                "POSTERN_JAVA_OPTS",
                REQUIRE_AOT_CACHE_OPTION);
        assertServesStdio(List.of(pathWithoutJava + "/npx", "-y", "file:" + tarball), environment);

        runShellScript("npm install --offline --no-audit --prefix . \"$1\" && chmod -R a-w .", tarball.toString());
        assertServesStdio(buildNonRootCommand("node_modules/.bin/postern"), Map.of("PATH", pathWithoutJava));
    }

    @Test
    void runsPortableArchiveWithJavaHome() throws IOException {
        runShellScript(
                "tar xzf \"$1\" --strip-components 1 && chmod -R a-w .",
                findArtifact("postern-*-portable.tar.gz").toString());
        assertServesStdio(buildNonRootCommand("bin/postern"), Map.of("JAVA_HOME", System.getProperty("java.home")));
        assertThat(Files.readString(installDirectory.resolve("bin/postern.cmd")))
                .contains("-Xlog:disable", "\r\n")
                .doesNotContain("_FLAGS@");
    }

    @Test
    void listsEveryJarInSbomAndTarballInServerJson() throws IOException {
        JsonNode components =
                ToolClient.JSON.readTree(findArtifact("*.cdx.json")).get("components");
        List<String> jars = runShellScript(
                        "tar tzf \"$1\" | sed -n 's|.*/server/lib/\\(.*\\).jar|\\1|p'",
                        findArtifact("*-portable.tar.gz").toString())
                .lines()
                .toList();
        assertThat(components
                        .valueStream()
                        .map(component -> component.get("name").asString() + "-"
                                + component.get("version").asString()))
                .isNotEmpty()
                .containsExactlyInAnyOrderElementsOf(jars);
        JsonNode npm = ToolClient.JSON.readTree(findArtifact("server.json")).at("/packages/0");
        assertThat(findArtifact("*.tgz"))
                .hasFileName(npm.get("identifier").asString() + "-"
                        + npm.get("version").asString() + ".tgz");
    }

    private void assertServesStdio(List<String> command, Map<String, String> environment) {
        ProcessBuilder process =
                ProcessRunner.createProcessBuilder(environment, command).directory(installDirectory.toFile());
        process.environment().put("DATABASE_URL", database.getUrl());
        assertThat(ProcessRunner.runProcess(process, JsonRpcMessages.buildQueryLine(1, "SELECT 6 * 7"))
                        .requireSuccess())
                .hasLineCount(1)
                .contains(":42}");
    }

    private void assertServesHttp() throws IOException, InterruptedException {
        Process server = ProcessRunner.createProcessBuilder(
                        Map.of("DATABASE_URL", database.getUrl()),
                        List.of(installDirectory + "/bin/postern", "serve", "--no-auth", "--port", "0"))
                .redirectErrorStream(true)
                .start();
        try (var http = HttpClient.newHttpClient()) {
            String url = server.inputReader()
                    .lines()
                    .filter(line -> line.contains("http://"))
                    .findFirst()
                    .orElseThrow()
                    .replaceFirst(".*(http://[^/]+).*", "$1/mcp");
            var request = HttpRequest.newBuilder(URI.create(url))
                    .headers("Content-Type", "application/json", "Accept", "application/json, text/event-stream")
                    .POST(HttpRequest.BodyPublishers.ofString(JsonRpcMessages.buildQueryLine(1, "SELECT 6 * 7")));
            assertThat(http.send(request.build(), HttpResponse.BodyHandlers.ofString())
                            .body())
                    .contains(":42}");
        } finally {
            server.destroy();
        }
    }

    /** Drops root privileges, because root can write to a read-only directory. */
    private List<String> buildNonRootCommand(String launcher) {
        String path = installDirectory.resolve(launcher).toString();
        return System.getProperty("user.name").equals("root")
                ? List.of("/usr/bin/setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", path)
                : List.of(path);
    }

    private String runShellScript(String script, String argument) {
        return ProcessRunner.runProcess(
                        ProcessRunner.createProcessBuilder(Map.of(), List.of("sh", "-ec", script, "sh", argument))
                                .directory(installDirectory.toFile()),
                        "")
                .requireSuccess();
    }

    private static Path findArtifact(String glob) throws IOException {
        try (DirectoryStream<Path> files =
                Files.newDirectoryStream(Path.of("dist").toAbsolutePath(), glob)) {
            return files.iterator().next();
        }
    }
}
