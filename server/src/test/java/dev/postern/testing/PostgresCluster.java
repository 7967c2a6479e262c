package dev.postern.testing;

import dev.postern.testkit.Polling;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TestFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/** A dedicated PostgreSQL server, for tests that need another version, a standby, TLS or an outage. */
public final class PostgresCluster implements AutoCloseable {
    /** The password of the superuser {@code postgres}. */
    public static final String PASSWORD = "cluster-secret";

    private final Path binDirectory;
    private final Path directory = Files.createTempDirectory("pg");
    private final Path dataDirectory = directory.resolve("data");
    private final int port = ServerProcesses.findFreePort();
    private Process serverProcess;

    private PostgresCluster(Path binDirectory) throws Exception {
        this.binDirectory = binDirectory;
    }

    /** Creates a stopped cluster of the embedded server's version. */
    public static PostgresCluster createLatestVersion() throws Exception {
        return create(Path.of(
                new TestDatabase("postgres").queryValue("SELECT setting FROM pg_config WHERE name = 'BINDIR'")));
    }

    /** Creates a stopped cluster of the oldest version that Postern supports. */
    public static PostgresCluster createVersion13() throws Exception {
        return create(ExternalResources.requirePath(Path.of(".ci/tools/postgresql-13/bin")));
    }

    /** Creates a stopped cluster with the executables in {@code binDirectory}. */
    public static PostgresCluster create(Path binDirectory) throws Exception {
        UnitTestGuard.checkDatabaseAllowed();
        var cluster = new PostgresCluster(binDirectory);
        Path passwordFile = Files.writeString(cluster.directory.resolve("password"), PASSWORD);
        cluster.runProgram(
                "initdb",
                "--username=postgres",
                "--auth=scram-sha-256",
                "--pwfile=" + passwordFile,
                "--no-sync",
                "--locale=C",
                "--encoding=UTF8");
        return cluster.appendConfig("fsync = off", "shared_buffers = 16MB", "listen_addresses = '127.0.0.1'");
    }

    /** Creates and starts a streaming standby. Restarts this server to copy its data directory. */
    public PostgresCluster startStandby() throws Exception {
        var standby = new PostgresCluster(binDirectory);
        stop();
        ProcessRunner.runCommand("cp", "-a", dataDirectory, standby.dataDirectory);
        start();
        Files.createFile(standby.dataDirectory.resolve("standby.signal"));
        return standby.appendConfig("primary_conninfo = '" + getUrl() + "'").start();
    }

    /** Appends {@code lines} to {@code postgresql.conf}. They take effect at the next start. */
    public PostgresCluster appendConfig(String... lines) throws Exception {
        Files.writeString(
                dataDirectory.resolve("postgresql.conf"), String.join("\n", lines) + "\n", StandardOpenOption.APPEND);
        return this;
    }

    /** Prepends {@code lines} to {@code pg_hba.conf}. They take effect at the next start. */
    public PostgresCluster prependHbaRules(String... lines) throws Exception {
        Path hbaFile = dataDirectory.resolve("pg_hba.conf");
        Files.writeString(hbaFile, String.join("\n", lines) + "\n" + Files.readString(hbaFile));
        return this;
    }

    public PostgresCluster start() throws Exception {
        serverProcess = ServerProcesses.startServer(
                port, getLogFile(), binDirectory.resolve("postgres"), "-D", dataDirectory, "-p", port, "-k", directory);
        Polling.waitUntil(() -> {
            try (var _ = connect()) {
                return true;
            } catch (SQLException e) {
                if (!e.getSQLState().equals("57P03")) {
                    throw e;
                }
                return false;
            }
        });
        return this;
    }

    public void stop() throws Exception {
        if (serverProcess != null && serverProcess.isAlive()) {
            ProcessRunner.runCommand("kill", "-INT", serverProcess.pid());
            serverProcess.waitFor();
        }
    }

    private void runProgram(String name, String... arguments) throws Exception {
        ProcessBuilder processBuilder =
                ServerProcesses.createUnprivilegedProcess(binDirectory.resolve(name), "-D", dataDirectory);
        processBuilder.command().addAll(List.of(arguments));
        ProcessRunner.runCommand(processBuilder);
    }

    public int getPort() {
        return port;
    }

    /** Returns the directory of the Unix socket. Tests may create files in it. */
    public Path getDirectory() {
        return directory;
    }

    public Path getLogFile() {
        return directory.resolve("log");
    }

    /** A connection string for the superuser and the database {@code postgres}. */
    public String getUrl() {
        return "postgres://postgres:%s@127.0.0.1:%d/postgres".formatted(PASSWORD, port);
    }

    public Connection connect() throws SQLException {
        return DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:%d/postgres?sslmode=disable".formatted(port), "postgres", PASSWORD);
    }

    /**
     * Runs {@code script} as the superuser. Returns the first value of its first statement, or null if there is none.
     */
    public String runScript(String script) throws SQLException {
        try (Connection connection = connect();
                Statement statement = connection.createStatement()) {
            ResultSet rows = statement.execute(script) ? statement.getResultSet() : null;
            return rows != null && rows.next() ? rows.getString(1) : null;
        }
    }

    @Override
    public void close() throws Exception {
        stop();
        TestFiles.deleteRecursively(directory);
    }
}
