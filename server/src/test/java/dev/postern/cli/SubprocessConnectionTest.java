package dev.postern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.db.connect.ConnectionAssertions;
import dev.postern.testing.OpenSshServer;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests that require a separate JVM: class loading, the home directory, and running without test libraries. */
class SubprocessConnectionTest {
    @TempDir
    Path homeDirectory;

    /** Runs a query, and returns the JVM's class loading log. */
    private String runQueryAndReadClassLog(Map<String, String> environment) throws Exception {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.contains("bouncycastle"))
                .collect(Collectors.joining(File.pathSeparator));
        Path classLogFile = homeDirectory.resolve("classes");
        var processBuilder = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-Xlog:class+load:file=" + classLogFile,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                classPath,
                "dev.postern.cli.Main",
                "query",
                "SELECT 6 * 7 AS product");
        processBuilder.environment().clear();
        processBuilder.environment().putAll(environment);
        processBuilder.environment().putAll(ConnectionAssertions.createEnvironment("HOME", homeDirectory.toString()));

        assertThat(ProcessRunner.runCommand(processBuilder)).contains("\"product\":42");
        return Files.readString(classLogFile);
    }

    @Test
    void loadsNoSshOrTlsClassesForPlainConnection() throws Exception {
        Path serviceFile = Files.writeString(homeDirectory.resolve("services"), """
                [shop]
                host=127.0.0.1
                port=%d
                dbname=postgres
                user=postgres
                password=%s
                """.formatted(
                        TestDatabase.SERVER.getPort(), TestDatabase.SERVER.getPassword()));

        String classLog = runQueryAndReadClassLog(Map.of("PGSERVICE", "shop", "PGSERVICEFILE", serviceFile.toString()));

        assertThat(classLog.lines())
                .anyMatch(line -> line.contains("org.postgresql."))
                .noneMatch(
                        line -> line.matches(".* (com.jcraft|dev.postern.tunnel|sun.security.ssl.SSLContextImpl).*"));
    }

    @Test
    void expandsTildeInKeyPathAndOpensNoListeningPort() throws Exception {
        try (var bastion = new OpenSshServer()) {
            Map<String, String> environment = bastion.createEnvironment();
            Files.copy(
                    bastion.createAuthorizedKey("locked", "ed25519", "sesame", "RFC4716"),
                    homeDirectory.resolve("key"));
            environment.putAll(Map.of(
                    "DATABASE_URL", new TestDatabase("postgres").getUrl(),
                    "PG_SSH_PRIVATE_KEY", "~/key",
                    "PG_SSH_PASSPHRASE", "sesame"));

            assertThat(runQueryAndReadClassLog(environment).lines())
                    .anyMatch(line -> line.contains("com.jcraft."))
                    .noneMatch(line -> line.contains("ServerSocket"));
        }
    }
}
