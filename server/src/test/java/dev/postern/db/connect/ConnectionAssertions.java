package dev.postern.db.connect;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.postern.config.Settings;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.testkit.JdbcQueries;
import dev.postern.testkit.NameValuePairs;
import dev.postern.testkit.Polling;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import org.postgresql.jdbc.PgConnection;

/** Connection helpers and assertions. {@code variables} are alternating names and values. */
public final class ConnectionAssertions {
    private ConnectionAssertions() {}

    /** {@code HOME} defaults to a nonexistent directory, so that the developer's files are not read. */
    public static Map<String, String> createEnvironment(String... variables) {
        return NameValuePairs.applyOverrides(Map.of("HOME", "/nonexistent", "PG_CONNECT_TIMEOUT", "60s"), variables);
    }

    public static ConnectionFactory createConnectionFactory(String... variables) {
        return ConnectionFactory.of(Settings.of(createEnvironment(variables)));
    }

    public static ConnectionFactory createConnectionFactory(Map<String, String> baseEnvironment, String... variables) {
        var environment = new HashMap<>(baseEnvironment);
        environment.putAll(createEnvironment(variables));
        return ConnectionFactory.of(Settings.of(environment));
    }

    /** Asserts that a cancel request stops the statement and leaves the session usable. */
    static void assertCancelStopsStatement(ConnectionFactory connectionFactory) throws Exception {
        try (connectionFactory;
                PgConnection connection = connectionFactory.openConnection();
                PgConnection observer = connectionFactory.openConnection()) {
            String sleepCountSql = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND pid = "
                    + connection.getBackendPID();
            Future<String> sleepQuery = runInBackground(() -> queryValue(connection, "SELECT pg_sleep(120)"));
            Polling.waitUntil(() -> queryValue(observer, sleepCountSql).equals("1"));

            connection.getQueryExecutor().sendQueryCancel();

            assertThatThrownBy(() -> sleepQuery.get(60, SECONDS)).hasMessageContaining("canceling statement");
            assertThat(queryValue(connection, "SELECT 1")).isEqualTo("1");
        }
    }

    /** Asserts that large values round-trip, a read times out, and {@code abort} terminates a blocked read. */
    static void assertBehavesAsSocket(ConnectionFactory connectionFactory) throws Exception {
        try (connectionFactory;
                PgConnection timeoutConnection = connectionFactory.openConnection();
                PgConnection abortedConnection = connectionFactory.openConnection()) {
            String largeValue = "0123456789".repeat(600_000);
            assertThat(largeValue.equals(queryValue(timeoutConnection, "SELECT '" + largeValue + "'")))
                    .isTrue();

            assertThat(timeoutConnection.getNetworkTimeout()).isZero();
            timeoutConnection.setNetworkTimeout(null, 50);
            assertThatThrownBy(() -> queryValue(timeoutConnection, "SELECT pg_sleep(20)"))
                    .hasRootCauseInstanceOf(SocketTimeoutException.class);

            Future<String> sleepQuery = runInBackground(() -> queryValue(abortedConnection, "SELECT pg_sleep(20)"));
            assertThatThrownBy(() -> sleepQuery.get(100, MILLISECONDS)).isInstanceOf(TimeoutException.class);
            abortedConnection.getQueryExecutor().abort();
            assertThatThrownBy(() -> sleepQuery.get(60, SECONDS)).hasCauseInstanceOf(SQLException.class);
        }
    }

    public static <T> Future<T> runInBackground(Callable<T> work) {
        var task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    static String queryValue(Connection connection, String sql) throws SQLException {
        return JdbcQueries.queryColumn(connection, sql).getFirst();
    }

    /** Runs {@code sql} on a new connection, and closes {@code connectionFactory}. */
    static String connectAndQuery(ConnectionFactory connectionFactory, String sql) throws SQLException {
        try (connectionFactory;
                Connection connection = connectionFactory.openConnection()) {
            return queryValue(connection, sql);
        }
    }

    /** Returns the problem that {@code openConnection} throws, and closes {@code connectionFactory}. */
    static Problem getConnectFailure(ConnectionFactory connectionFactory) {
        try (connectionFactory) {
            return catchThrowableOfType(ProblemException.class, connectionFactory::openConnection)
                    .getProblem();
        }
    }
}
