package dev.postern.demo;

import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;

/** A temporary PostgreSQL server on loopback. It requires passwords, to be realistic and safe on a shared machine. */
public final class EmbeddedDatabase implements AutoCloseable {
    public static final String SUPERUSER = "postgres";

    private final EmbeddedPostgres postgres;
    private final String password = UUID.randomUUID().toString();

    /** Starts a server with the given {@code postgresql.conf} settings. */
    public EmbeddedDatabase(Map<String, String> serverSettings) throws IOException, SQLException {
        var builder = EmbeddedPostgres.builder()
                .setPGStartupWait(Duration.ofMinutes(1))
                .setErrorRedirector(ProcessBuilder.Redirect.DISCARD)
                .setOutputRedirector(ProcessBuilder.Redirect.DISCARD)
                .setLocaleConfig("locale", "C")
                .setServerConfig("unix_socket_directories", "");
        serverSettings.forEach(builder::setServerConfig);
        postgres = builder.start();
        requirePasswords();
    }

    private void requirePasswords() throws IOException, SQLException {
        try (Connection connection = connect("postgres");
                Statement statement = connection.createStatement()) {
            statement.execute("ALTER ROLE " + SUPERUSER + " PASSWORD '" + password + "'");
            try (var hbaFileRow = statement.executeQuery("SHOW hba_file")) {
                hbaFileRow.next();
                Files.writeString(Path.of(hbaFileRow.getString(1)), "host all all samehost scram-sha-256\n");
            }
            statement.execute("SELECT pg_reload_conf()");
        }
    }

    public int getPort() {
        return postgres.getPort();
    }

    /** The superuser's password. */
    public String getPassword() {
        return password;
    }

    /** A connection string for the superuser. */
    public String getUrl(String database) {
        return getUrl(database, SUPERUSER, password);
    }

    public String getUrl(String database, String user, String password) {
        return "postgres://%s:%s@127.0.0.1:%d/%s".formatted(user, password, getPort(), database);
    }

    /** A JDBC connection as the superuser. */
    public Connection connect(String database) throws SQLException {
        return DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:%d/%s".formatted(getPort(), database), SUPERUSER, password);
    }

    /** Runs a script as the superuser. */
    public void runScript(String database, String script) throws SQLException {
        try (Connection connection = connect(database);
                Statement statement = connection.createStatement()) {
            statement.execute(script);
        }
    }

    @Override
    public void close() throws IOException {
        postgres.close();
    }
}
