package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PgBouncer;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConnectionLimitTest {
    private final TestDatabase database = TestDatabase.create("CREATE TABLE t (id int)");
    private final String role = "limited_" + database.name();
    private final String url = database.getUrl(role, "secret");

    @BeforeEach
    void createRole() {
        database.runScript("CREATE ROLE %s LOGIN PASSWORD 'secret'; GRANT SELECT ON t TO %1$s".formatted(role));
    }

    @ParameterizedTest
    @CsvSource({"ROLE, 3", "ROLE, 1", "DATABASE, 3"})
    void sharesConnectionsWithinServerLimit(String objectType, int limit) {
        database.runScript("ALTER %s %s CONNECTION LIMIT %d"
                .formatted(objectType, objectType.equals("ROLE") ? role : database.name(), limit));
        try (ToolClient client = ToolClient.of(url)) {
            assertThat(runConcurrentReads(client)).hasSize(30).allMatch(text -> text.contains("\"v\":7"));
        }
    }

    @Test
    void sharesConnectionsWithinPoolerLimit() throws Exception {
        try (var pooler = new PgBouncer(Map.of(role, "secret"), "max_client_conn = 2");
                ToolClient client = ToolClient.of(pooler.getUrl(database, role, "secret"))) {
            assertThat(runConcurrentReads(client)).hasSize(30).allMatch(text -> text.contains("\"v\":7"));
        }
    }

    @Test
    void reportsLimitWithEmptyPoolAndRecovers() {
        database.runScript("ALTER ROLE " + role + " CONNECTION LIMIT 0");
        try (ToolClient client = ToolClient.of(url)) {
            assertThat(runConcurrentReads(client))
                    .hasSize(30)
                    .allSatisfy(text ->
                            assertThat(text).contains("53300", "too many connections for role", "connection limit"));
            database.runScript("ALTER ROLE " + role + " CONNECTION LIMIT 1");
            assertThat(client.queryValue("SELECT 1")).isEqualTo("1");
        }
    }

    @Test
    void reportsLimitWithoutRoleNameInPolicyMode(@TempDir Path auditDirectory) {
        database.runScript("ALTER ROLE " + role + " CONNECTION LIMIT 0");
        try (ToolClient client = ToolClient.of(
                url, "ALLOWED_TABLES", "public.t", "SINGLE_TENANT", "true", "AUDIT_LOG", auditDirectory.toString())) {
            assertThat(client.queryError("SELECT id FROM t").toString())
                    .contains("53300", "connection limit")
                    .doesNotContain("too large", role);
        }
    }

    private static List<String> runConcurrentReads(ToolClient client) {
        var results = IntStream.range(0, 30)
                .mapToObj(_ -> CompletableFuture.supplyAsync(
                        () -> client.callTool(
                                        "query", ToolClient.createSqlArguments("SELECT 7 AS v FROM pg_sleep(0.05)"))
                                .text(),
                        Thread::startVirtualThread))
                .toList();
        return results.stream().map(CompletableFuture::join).toList();
    }
}
