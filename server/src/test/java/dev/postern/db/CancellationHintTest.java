package dev.postern.db;

import static dev.postern.mcp.JsonRpcMessages.awaitSleepingStatements;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PgBouncer;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.util.concurrent.CancellationToken;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class CancellationHintTest {
    private static final String LOCK_WAIT_HINT = "timed out while it waited for a lock";

    private final TestDatabase database = TestDatabase.create("""
            CREATE TABLE u AS SELECT 1 AS id;
            CREATE FUNCTION read_late() RETURNS int LANGUAGE plpgsql AS $$
            BEGIN PERFORM pg_sleep(1.3); RETURN (SELECT id FROM u); END $$""");
    private final String role = "hinted_" + database.name();
    private final String url = database.getUrl(role, "secret");

    @BeforeEach
    void createRole() {
        database.runScript("CREATE ROLE %s LOGIN PASSWORD 'secret'; GRANT SELECT, UPDATE ON u TO %1$s".formatted(role));
    }

    @ParameterizedTest
    @CsvSource({
        "false, LOCK u, SELECT * FROM u LIMIT 1",
        "false, LOCK u, SELECT read_late()",
        "true, UPDATE u SET id = 2, UPDATE u SET id = 3"
    })
    void reportsLockWait(String allowWrite, String lockSql, String sql) throws SQLException {
        try (Connection _ = holdLock(lockSql);
                ToolClient client = ToolClient.of(url, "PG_STATEMENT_TIMEOUT", "2s", "PG_ALLOW_WRITE", allowWrite)) {
            assertThat(getTimeoutHint(client, sql)).contains(LOCK_WAIT_HINT).doesNotContain("Narrow");
        }
    }

    @Test
    void reportsLockWaitBehindPooler() throws Exception {
        try (var pooler = new PgBouncer(Map.of(role, "secret"));
                Connection _ = holdLock("LOCK u");
                ToolClient client =
                        ToolClient.of(pooler.getUrl(database, role, "secret"), "PG_STATEMENT_TIMEOUT", "2s")) {
            assertThat(getTimeoutHint(client, "SELECT * FROM u")).contains(LOCK_WAIT_HINT);
        }
    }

    @Test
    void reportsLockWaitInPolicyModeWithoutNames(@TempDir Path auditDirectory) throws SQLException {
        try (ToolClient client = ToolClient.of(
                url,
                "PG_STATEMENT_TIMEOUT",
                "2s",
                "ALLOWED_TABLES",
                "public.u",
                "SINGLE_TENANT",
                "true",
                "AUDIT_LOG",
                auditDirectory.toString())) {
            client.query("SELECT id FROM u");
            try (Connection _ = holdLock("LOCK u")) {
                assertThat(client.queryError("SELECT id FROM u").toString())
                        .contains(LOCK_WAIT_HINT)
                        .doesNotContain("Narrow", "public", role);
            }
        }
    }

    @Test
    void reportsSlowStatement() {
        try (ToolClient client = ToolClient.of(url, "PG_STATEMENT_TIMEOUT", "2s")) {
            assertThat(getTimeoutHint(client, "SELECT pg_sleep(20)"))
                    .contains("Narrow", "raise PG_STATEMENT_TIMEOUT")
                    .doesNotContain("lock");
        }
    }

    @Test
    void namesBothCausesWhenSamplingCannotConnect() throws SQLException {
        database.runScript("ALTER ROLE " + role + " CONNECTION LIMIT 1");
        try (Connection _ = holdLock("LOCK u");
                ToolClient client = ToolClient.of(url, "PG_STATEMENT_TIMEOUT", "500")) {
            assertThat(getTimeoutHint(client, "SELECT * FROM u")).contains("was slow, or it waited for a lock");
        }
    }

    @Test
    void namesTimeoutOfRole() throws SQLException {
        database.runScript("ALTER ROLE " + role + " SET statement_timeout = '2s'");
        try (ToolClient client = ToolClient.of(url)) {
            assertThat(getTimeoutHint(client, "SELECT pg_sleep(20)"))
                    .contains("statement_timeout of the role")
                    .doesNotContain("raise");
            try (Connection _ = holdLock("LOCK u")) {
                assertThat(getTimeoutHint(client, "SELECT * FROM u")).contains(LOCK_WAIT_HINT);
            }
        }
    }

    @Test
    void explainsLockTimeout() throws SQLException {
        database.runScript("ALTER ROLE " + role + " SET lock_timeout = '50ms'");
        try (Connection _ = holdLock("LOCK u");
                ToolClient client = ToolClient.of(url)) {
            assertThat(client.queryError("SELECT * FROM u").toString()).contains("55P03", "holds a conflicting lock");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void distinguishesCancellationFromTimeout(boolean byClient) {
        try (ToolClient client = ToolClient.of(url)) {
            var cancellation = new CancellationToken();
            var result = CompletableFuture.supplyAsync(
                    () -> client.callTool("query", ToolClient.createSqlArguments("SELECT pg_sleep(20)"), cancellation),
                    Thread::startVirtualThread);
            awaitSleepingStatements(database, 1);
            if (byClient) {
                cancellation.cancel();
            } else {
                database.runScript(
                        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = '" + role + "'");
            }
            assertThat(result.join().text())
                    .contains("57014", byClient ? "client cancelled" : "pg_cancel_backend")
                    .doesNotContain("Narrow", "PG_STATEMENT_TIMEOUT");
        }
    }

    private static String getTimeoutHint(ToolClient client, String sql) {
        JsonNode error = client.queryError(sql);
        assertThat(error.path("code").asString()).isEqualTo("57014");
        return error.path("hint").asString();
    }

    private Connection holdLock(String sql) throws SQLException {
        Connection connection = database.connect();
        connection.setAutoCommit(false);
        try (var statement = connection.createStatement()) {
            statement.execute(sql);
        }
        return connection;
    }
}
