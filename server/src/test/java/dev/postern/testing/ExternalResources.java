package dev.postern.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** Locates files that are not in the repository. If one is missing, the test is skipped, or fails in CI. */
public final class ExternalResources {
    private ExternalResources() {}

    /** A third-party test data file, such as {@code grammar/hidden_table.jsonl}. */
    public static Path requireDataFile(String name) {
        return requirePath(Path.of("../shared/data", name));
    }

    /** An npm package that {@code .ci/run} installs from {@code .ci/package.json}. */
    public static Path requireNpmPackage(String name) {
        return requirePath(Path.of(".ci/node_modules", name));
    }

    /** A file or program that {@code .ci/run} installs. */
    public static Path requirePath(Path path) {
        if (System.getenv("CI") != null && !Files.exists(path)) {
            throw new IllegalStateException(path + " is missing");
        }
        assumeTrue(Files.exists(path), path + " is missing");
        return path.toAbsolutePath();
    }
}
