package dev.postern.tool.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.Polling;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Tests the redaction of other sessions' statements, and the setup hints for missing extensions. */
class RecordedStatementTest {
    private static PostgresCluster cluster;

    @BeforeAll
    static void startCluster() throws Exception {
        cluster = PostgresCluster.createLatestVersion()
                .appendConfig("shared_preload_libraries = pg_stat_statements")
                .start();
        cluster.runScript("CREATE EXTENSION pg_stat_statements; CREATE ROLE agent; CREATE TABLE t (id int)");
    }

    @AfterAll
    static void stopCluster() throws Exception {
        cluster.close();
    }

    @Test
    void redactsPasswordsOfOpenTransactionsBeforeTruncating() throws Exception {
        try (Connection lockHolder = cluster.connect();
                var client = ToolClient.of(cluster.getUrl())) {
            lockHolder.createStatement().execute("BEGIN; LOCK t");
            lockHolder.createStatement().execute("ALTER ROLE agent PASSWORD '" + "secret2".repeat(200) + "'");
            var blockedQuery = CompletableFuture.runAsync(() -> client.query("TABLE t"), Thread.ofPlatform()::start);
            for (String check : List.of("blocking", "long_transactions")) {
                Polling.waitUntilAsserted(() -> assertThat(
                                client.callForText("health", Map.of("checks", List.of(check))))
                        .contains("its last statement: ALTER ROLE agent PASSWORD", "[redacted]")
                        .doesNotContain("secret2"));
            }
            lockHolder.createStatement().execute("ROLLBACK");
            blockedQuery.join();
        }
    }

    @Test
    void redactsPasswordsOfRecordedStatements() throws Exception {
        cluster.runScript("SELECT /* postgres://agent:secret3@localhost/c */ pg_sleep(0.2), (SELECT count(*) FROM t)");
        try (var client = ToolClient.of(cluster.getUrl())) {
            assertThat(client.callForText("health", Map.of("checks", List.of("slow_queries"))))
                    .contains("[redacted]")
                    .doesNotContain("secret3");
            assertThat(client.callForText("advise_indexes", Map.of()))
                    .contains("[redacted]")
                    .doesNotContain("secret3");
        }
    }

    @Test
    void advisesOnlyTheMissingSetupSteps() throws Exception {
        try (var client = ToolClient.of(cluster.getUrl().replaceFirst("postgres$", "template1"))) {
            assertThat(client.callForJson("health", Map.of("checks", List.of("slow_queries")))
                            .at("/notChecked/0/remedy")
                            .asString())
                    .isEqualTo("Run CREATE EXTENSION pg_stat_statements.");
            assertThat(client.callForError("advise_indexes", Map.of())
                            .get("hint")
                            .asString())
                    .startsWith("Run CREATE EXTENSION pg_stat_statements.");
            assertThat(client.callForText("advise_indexes", Map.of("queries", List.of("SELECT 1"))))
                    .contains("Install the package that provides hypopg", "Then run CREATE EXTENSION hypopg.");
        }
    }
}
