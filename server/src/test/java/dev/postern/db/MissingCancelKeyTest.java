package dev.postern.db;

import static dev.postern.mcp.JsonRpcMessages.awaitSleepingStatements;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.AuditRecords;
import dev.postern.testing.CancelBlockingProxy;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The statements sleep for longer than the tests may run, so a call that waits for one fails its test. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class MissingCancelKeyTest {
    private final TestDatabase database = TestDatabase.create("CREATE TABLE t (id int)");

    @AfterEach
    void terminateBackends() {
        database.runScript("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                + " WHERE datname = current_database() AND pid <> pg_backend_pid()");
    }

    @Test
    void reportsAndAuditsUnknownOutcomeOfCancelledWrite(@TempDir Path auditDirectory) throws IOException {
        try (var proxy = new CancelBlockingProxy(true);
                ToolClient client = ToolClient.of(
                        proxy.getUrl(database),
                        "PG_ALLOW_WRITE",
                        "true",
                        "PG_STATEMENT_TIMEOUT",
                        "300s",
                        "AUDIT_LOG",
                        auditDirectory.toString())) {
            assertThat(runAndCancel(client, "INSERT INTO t SELECT 1 FROM pg_sleep(200)"))
                    .contains("08007", "does not accept cancel requests", "outcome of the statement is unknown");
            assertThat(client.queryValue("SELECT 2")).isEqualTo("2");
        }
        assertThat(AuditRecords.readCalls(auditDirectory).get(1).toString()).contains("outcome", "08007");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void cancelsReadByClosingConnection(boolean dropsKey) throws IOException {
        try (var proxy = new CancelBlockingProxy(dropsKey);
                ToolClient client =
                        ToolClient.of(proxy.getUrl(database), "PG_POOL_SIZE", "1", "PG_STATEMENT_TIMEOUT", "300s")) {
            client.query("SELECT 1");
            assertThat(runAndCancel(client, "SELECT pg_sleep(200)")).contains("57014", "client cancelled");
            assertThat(client.queryValue("SELECT 2")).isEqualTo("2");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void abandonedReadReleasesItsPermit(boolean dropsKey) throws IOException {
        try (var proxy = new CancelBlockingProxy(dropsKey);
                ToolClient client =
                        ToolClient.of(proxy.getUrl(database), "PG_POOL_SIZE", "2", "PG_STATEMENT_TIMEOUT", "300s")) {
            for (int i = 0; i < 3; i++) {
                assertThat(client.query(
                                        "SELECT generate_series(1, 40000) AS n, NULL AS v UNION ALL SELECT 1, pg_sleep(200)::text")
                                .path("truncated")
                                .asBoolean())
                        .isTrue();
            }
        }
    }

    private String runAndCancel(ToolClient client, String sql) {
        var cancellation = new CancellationToken();
        var result = CompletableFuture.supplyAsync(
                () -> client.callTool("query", ToolClient.createSqlArguments(sql), cancellation),
                Thread::startVirtualThread);
        awaitSleepingStatements(database, 1);
        cancellation.cancel();
        return result.join().text();
    }
}
