package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.TransportKind;
import dev.postern.problem.Problem;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SessionCommandsTest {
    private static final TestDatabase DATABASE = TestDatabase.create("CREATE TABLE t (id int)");

    @ParameterizedTest
    @CsvSource({
        "BEGIN, 25001",
        "start transaction read only, 25001",
        "COMMIT, 25P01",
        "; /* comment */ commit work;, 25P01",
        "END, 25P01",
        "ROLLBACK, 25P01",
        "ABORT, 25P01",
        "COMMIT AND CHAIN, 25P01",
        "ROLLBACK AND NO CHAIN, 25P01",
        "ROLLBACK TO prepared, 25P01",
        "SAVEPOINT s, 25P01",
        "PREPARE TRANSACTION 'x', 0A000",
        "LISTEN ch, 0A000"
    })
    void rejectsCommandInEveryMode(String sql, String expectedCode) {
        for (TransportKind transport : new TransportKind[] {TransportKind.STDIO, TransportKind.HTTP_TOKEN}) {
            try (ToolClient client = ToolClient.of(transport, DATABASE.getUrl(), "PG_ALLOW_WRITE", "true")) {
                assertThat(client.queryError(sql).path("code").asString()).isEqualTo(expectedCode);
                assertThat(client.callTool("query", Map.of("sql", sql))
                                .problem()
                                .origin())
                        .isEqualTo(Problem.Origin.REJECTED);
                client.callForError("execute", Map.of("sql", sql, "dryRun", true));
                client.callForError("execute", Map.of("sql", sql, "maxRows", 1));
            }
        }
        try (ToolClient readClient = ToolClient.of(DATABASE.getUrl())) {
            readClient.queryError(sql);
        }
    }

    @ParameterizedTest
    @CsvSource({"SET LOCAL search_path = s", "SET TRANSACTION READ ONLY", "SET CONSTRAINTS ALL DEFERRED"})
    void rejectsTransactionScopedSet(String sql) {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true")) {
            assertThat(client.queryError(sql).path("code").asString()).isEqualTo("25P01");
            client.query("SET local.name = 'x'");
        }
    }

    @Test
    void passesCommitPreparedToServer() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true")) {
            assertThat(client.queryError("COMMIT PREPARED 'missing'")
                            .path("code")
                            .asString())
                    .isEqualTo("42704");
        }
    }

    @Test
    void stopsListeningAfterNestedListen() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.query("DO $$ BEGIN LISTEN ch; END $$");

            assertThat(client.queryValue("SELECT count(*)::int FROM pg_listening_channels()"))
                    .isEqualTo("0");
        }
    }
}
