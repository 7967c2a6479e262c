package dev.postern.testing;

import dev.postern.demo.EmbeddedDatabase;
import dev.postern.testkit.JdbcQueries;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A database on the embedded PostgreSQL that all tests share. Roles are cluster-wide, so their names must be unique.
 */
public record TestDatabase(String name) {
    public static final EmbeddedDatabase SERVER = startServer();
    private static final AtomicInteger DATABASE_COUNTER = new AtomicInteger();

    public TestDatabase {
        UnitTestGuard.checkDatabaseAllowed();
    }

    private static EmbeddedDatabase startServer() {
        try {
            // Tests log in thousands of times, and key derivation dominates a login.
            return new EmbeddedDatabase(Map.of("scram_iterations", "1"));
        } catch (IOException | SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Creates a database and runs {@code script} in it. */
    public static TestDatabase create(String script) {
        var database = new TestDatabase("test_" + DATABASE_COUNTER.incrementAndGet());
        new TestDatabase("postgres").runScript("CREATE DATABASE " + database.name);
        database.runScript(script);
        return database;
    }

    /** A connection string for the superuser. */
    public String getUrl() {
        return getUrl(EmbeddedDatabase.SUPERUSER, SERVER.getPassword());
    }

    public String getUrl(String user, String password) {
        UnitTestGuard.checkDatabaseAllowed();
        return SERVER.getUrl(name, user, password);
    }

    public Connection connect() throws SQLException {
        return SERVER.connect(name);
    }

    public void runScript(String script) {
        try {
            SERVER.runScript(name, script);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The first column of each row, as text. */
    public List<String> queryColumn(String sql) {
        try (Connection connection = connect()) {
            return JdbcQueries.queryColumn(connection, sql);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    public String queryValue(String sql) {
        return queryColumn(sql).getFirst();
    }
}
