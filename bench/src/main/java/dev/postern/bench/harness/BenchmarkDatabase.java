package dev.postern.bench.harness;

import dev.postern.demo.EmbeddedDatabase;
import dev.postern.testkit.JdbcQueries;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TestFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** The PostgreSQL instance that all servers under test share, with the database {@code shop}. */
public final class BenchmarkDatabase implements AutoCloseable {
    public static final String SHOP = "shop";

    private final EmbeddedDatabase server = new EmbeddedDatabase(
            Map.of("timezone", "UTC", "shared_buffers", "512MB", "synchronous_commit", "on", "max_wal_size", "4GB"));

    public BenchmarkDatabase() throws IOException, SQLException {
        runScript("postgres", """
                CREATE ROLE reader LOGIN BYPASSRLS IN ROLE pg_read_all_data PASSWORD '%1$s';
                CREATE ROLE agent LOGIN PASSWORD '%1$s';
                CREATE ROLE writer LOGIN PASSWORD '%1$s'""".formatted(server.getPassword()));
        createDatabase(SHOP, readResource("shop.sql"));
    }

    public static String readResource(String name) {
        return TestFiles.readResource(BenchmarkDatabase.class, "/" + name);
    }

    public void createDatabase(String database, String script) throws SQLException {
        runScript("postgres", "CREATE DATABASE " + database);
        runScript(database, script);
        vacuumAndCheckpoint(database);
    }

    /** Prevents autovacuum and checkpoints from running during a measurement. */
    public void vacuumAndCheckpoint(String database) throws SQLException {
        runScript(database, "VACUUM (FREEZE, ANALYZE)");
        runScript(database, "CHECKPOINT");
    }

    public int getPort() {
        return server.getPort();
    }

    public DatabaseTarget createTarget(String role, String database) {
        return new DatabaseTarget(getPort(), database, role, server.getPassword(), Map.of());
    }

    /** Uses a role that can read every row. */
    public DatabaseTarget createDirectTarget(String database) {
        return createTarget("reader", database);
    }

    /** The {@code shop} database in policy mode. The caller must configure the tenant. */
    public DatabaseTarget createPolicyTarget(Path auditLog) {
        return createTarget("agent", SHOP)
                .withSettings(Map.of(
                        "ALLOWED_TABLES",
                        "public.orders public.customers",
                        "MASKED_COLUMNS",
                        "public.customers.email:partial",
                        "AUDIT_LOG",
                        auditLog.toString(),
                        "AUDIT_KEY",
                        server.getPassword()));
    }

    public Connection connect(String database) throws SQLException {
        return server.connect(database);
    }

    public void runScript(String database, String script) throws SQLException {
        server.runScript(database, script);
    }

    /** Returns the first column of each row. */
    public List<String> queryColumn(String database, String sql) throws SQLException {
        try (Connection connection = connect(database)) {
            return JdbcQueries.queryColumn(connection, sql);
        }
    }

    public String queryValue(String database, String sql) throws SQLException {
        return queryColumn(database, sql).getFirst();
    }

    /** @param shutdownMode a pg_ctl mode: {@code fast}, or {@code immediate} to simulate a crash */
    public void restart(String shutdownMode) throws SQLException {
        String pgCtlPath = queryValue(SHOP, "SELECT setting || '/pg_ctl' FROM pg_config WHERE name = 'BINDIR'");
        String dataDirectory = queryValue(SHOP, "SHOW data_directory");
        ProcessRunner.runCommand(ServerProcesses.createUnprivilegedProcess(
                pgCtlPath, "restart", "-D", dataDirectory, "-m", shutdownMode, "-l", dataDirectory + "/log"));
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
