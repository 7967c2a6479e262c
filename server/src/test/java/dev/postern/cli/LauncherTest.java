package dev.postern.cli;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ProcessRunner.ProcessResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LauncherTest {
    private final TestDatabase database = TestDatabase.create("SELECT");

    @TempDir
    Path directory;

    @Test
    void buildsFreshCloneOnceAndRebuildsOnlyAfterSourceChange() throws IOException {
        Path clone = directory.resolve("my clone");
        // Copies the working tree, so that the test includes uncommitted changes.
        String cloneScript =
                "git init -q \"$0\" && tar cf - --exclude=target --exclude=node_modules .mvn .gitignore pom.xml bin server demo bench/pom.xml testkit/pom.xml | tar xf - -C \"$0\""
                        + " && git -C \"$0\" add . && git -C \"$0\" -c user.name=test -c user.email=test@example.com commit -qm test"
                        + " && git clone -q \"file://$0\" \"$1\"";
        ProcessRunner.runProcess(
                        ProcessRunner.createProcessBuilder(
                                Map.of(), List.of("sh", "-c", cloneScript, directory + "/origin", clone.toString())),
                        "")
                .requireSuccess();
        Path link = Files.createSymbolicLink(directory.resolve("postern"), Path.of("my clone/bin/postern"));

        var concurrentRun = CompletableFuture.supplyAsync(() -> runQueryAndGetStderr(link), Thread::startVirtualThread);
        assertThat(runQueryAndGetStderr(link) + concurrentRun.join()).containsOnlyOnce("building");
        assertThat(runQueryAndGetStderr(link)).doesNotContain("building");

        Path cache = findAotCache(clone);
        Files.delete(cache);
        Files.writeString(cache, "not a cache");
        assertThat(runQueryAndGetStderr(link)).doesNotContain("building");

        Files.writeString(clone.resolve("server/src/main/java/dev/postern/cli/Main.java"), "not Java", APPEND);
        ProcessResult failedBuild = runLauncher(link);
        assertThat(failedBuild.exitCode()).isEqualTo(2);
        assertThat(failedBuild.stdout()).isEmpty();
        assertThat(failedBuild.stderr()).contains("Main.java", "the build failed");
    }

    /** Asserts that the query returns 42, and returns stderr. */
    private String runQueryAndGetStderr(Path launcher) {
        ProcessResult result = runLauncher(launcher);
        assertThat(result.requireSuccess()).hasLineCount(1).startsWith("{").contains("42");
        return result.stderr();
    }

    private ProcessResult runLauncher(Path launcher) {
        var process = ProcessRunner.createProcessBuilder(
                Map.of("DATABASE_URL", database.getUrl()), List.of(launcher.toString()));
        return ProcessRunner.runProcess(
                process.directory(directory.getRoot().toFile()), JsonRpcMessages.buildQueryLine(1, "SELECT 6 * 7"));
    }

    private static Path findAotCache(Path clone) throws IOException {
        try (Stream<Path> files = Files.walk(clone.resolve(".build"))) {
            return files.filter(file -> file.endsWith("direct.aot")).findAny().orElseThrow();
        }
    }
}
