package dev.postern.testing;

import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TestFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;

/** Debian's PgBouncer in transaction mode, in front of the shared server. */
public final class PgBouncer implements AutoCloseable {
    private final Path executable = ExternalResources.requirePath(Path.of(".ci/tools/debian/usr/sbin/pgbouncer"));
    private final Path directory = Files.createTempDirectory("pgbouncer");
    private final int port = ServerProcesses.findFreePort();
    private final Process process;

    /** @param settings configuration lines that override the defaults */
    public PgBouncer(Map<String, String> passwords, String... settings) throws Exception {
        this(TestDatabase.SERVER.getPort(), passwords, settings);
    }

    /** Forwards to the server on the loopback port {@code serverPort}. */
    public PgBouncer(int serverPort, Map<String, String> passwords, String... settings) throws Exception {
        Path authFile = Files.writeString(
                directory.resolve("users"),
                passwords.entrySet().stream()
                        .map(user -> "\"%s\" \"%s\"\n".formatted(user.getKey(), user.getValue()))
                        .collect(Collectors.joining()));
        Path configFile = Files.writeString(directory.resolve("pgbouncer.ini"), """
                [databases]
                * = host=127.0.0.1 port=%d
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %d
                unix_socket_dir =
                auth_file = %s
                pool_mode = transaction
                %s
                """.formatted(
                        serverPort, port, authFile, String.join("\n", settings)));
        process = ServerProcesses.startServer(port, directory.resolve("log"), executable, configFile);
    }

    public int getPort() {
        return port;
    }

    public String getUrl(TestDatabase database, String user, String password) {
        return "postgres://%s:%s@127.0.0.1:%d/%s".formatted(user, password, port, database.name());
    }

    @Override
    public void close() throws Exception {
        process.destroyForcibly().waitFor();
        TestFiles.deleteRecursively(directory);
    }
}
