package dev.postern.bench.harness;

import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Installs the competitors under {@code bench/}, at the versions in {@code package-lock.json}. */
public final class CompetitorInstaller {
    private static final Path BENCH_DIRECTORY = Path.of("bench");
    private static final Path NODE_MODULES = BENCH_DIRECTORY.resolve("node_modules");

    private CompetitorInstaller() {}

    /** An installation failure is not fatal: the tables show that competitor as missing. */
    public static void install() throws IOException, InterruptedException {
        Path lockFile = BENCH_DIRECTORY.resolve("package-lock.json");
        Path installedLockFile = NODE_MODULES.resolve(".installed");
        boolean isCurrent = Files.exists(installedLockFile) && Files.mismatch(lockFile, installedLockFile) < 0;
        if (!isCurrent
                && tryRunCommand("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error")) {
            Files.copy(lockFile, installedLockFile);
        }
    }

    private static boolean tryRunCommand(String... command) throws InterruptedException {
        System.err.println("bench: " + String.join(" ", command));
        try {
            return new ProcessBuilder(command)
                            .directory(BENCH_DIRECTORY.toFile())
                            .inheritIO()
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                            .start()
                            .waitFor()
                    == 0;
        } catch (IOException e) {
            System.err.println("bench: " + e.getMessage());
            return false;
        }
    }

    public static boolean isInstalled(ServerUnderTest server) {
        return server == ServerUnderTest.POSTERN || Files.exists(resolveExecutable(server));
    }

    /** Bypasses npx, which would add its own startup time. */
    static List<String> buildCommand(ServerUnderTest competitor) {
        String executable = resolveExecutable(competitor).toString();
        return competitor == ServerUnderTest.TOOLBOX ? List.of(executable) : List.of("node", executable);
    }

    /** Returns the name and version of each competitor. */
    public static String describeVersions() throws IOException, InterruptedException {
        var versions = new StringBuilder();
        for (ServerUnderTest competitor :
                List.of(ServerUnderTest.NPM, ServerUnderTest.DBHUB, ServerUnderTest.TOOLBOX)) {
            String version = isInstalled(competitor)
                    ? BenchmarkJson.parse(Files.readString(
                                    resolveExecutable(competitor).resolveSibling("../package.json")))
                            .path("version")
                            .asString()
                    : "is missing";
            versions.append(competitor.getTitle()).append(' ').append(version).append(", ");
        }
        return versions
                + (isInstalled(ServerUnderTest.NPM)
                        ? "Node.js " + ProcessRunner.runCommand("node", "-v").strip()
                        : "no Node.js");
    }

    private static Path resolveExecutable(ServerUnderTest competitor) {
        return NODE_MODULES.resolve(
                switch (competitor) {
                    case NPM -> "mcp-postgres-server/build/index.js";
                    case DBHUB -> "@bytebase/dbhub/dist/index.js";
                    case TOOLBOX -> "@toolbox-sdk/server-linux-x64/bin/toolbox";
                    case POSTERN -> throw new IllegalArgumentException("Postern is not a competitor");
                });
    }
}
