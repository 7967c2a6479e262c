package dev.postern.datasource;

import static dev.postern.testing.ToolCallHelpers.createClient;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.SettingsException;
import dev.postern.db.connect.ConnectionAssertions;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.Polling;
import dev.postern.testkit.TcpProxy;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MultipleDatabasesTest {
    private static final TestDatabase SALES = TestDatabase.create("CREATE TABLE t AS SELECT 'sales' AS name");
    private static final TestDatabase STOCK = TestDatabase.create("CREATE TABLE t AS SELECT 'stock' AS name");

    @TempDir
    Path directory;

    private static Map<String, String> createArguments(String database, String sql) {
        return Map.of("database", database, "sql", sql);
    }

    private static List<String> listQueryParameterNames(ToolClient client) {
        return client.getApplication().getTools().listTools().getFirst().parameters().stream()
                .map(ToolParameter::name)
                .toList();
    }

    @Test
    void addsDatabaseArgumentOnlyForMultipleDatabases() {
        try (ToolClient singleDatabaseClient = createClient(Map.of("POSTERN_DATABASE_STOCK", STOCK.getUrl()));
                ToolClient twoDatabaseClient =
                        ToolClient.of(SALES.getUrl(), "POSTERN_DATABASE_STOCK", STOCK.getUrl())) {
            assertThat(listQueryParameterNames(singleDatabaseClient)).doesNotContain("database");
            assertThat(singleDatabaseClient.queryValue("TABLE t")).contains("stock");

            assertThat(listQueryParameterNames(twoDatabaseClient)).contains("database");
            assertThat(twoDatabaseClient.queryValue("TABLE t")).contains("sales");
            assertThat(twoDatabaseClient.callForText("query", createArguments("stock", "TABLE t")))
                    .contains("stock");
            assertThat(twoDatabaseClient
                            .callTool("query", createArguments("other", "TABLE t"))
                            .text())
                    .contains("default", "stock");
        }
    }

    @Test
    void connectsLazilyWithoutBlockingOtherDatabases() throws Exception {
        try (var proxy = new TcpProxy(TestDatabase.SERVER.getPort());
                ToolClient client = createClient(Map.of(
                        "DATABASE_URL",
                        SALES.getUrl(),
                        "POSTERN_DATABASE_DOWN",
                        "postgres://u@127.0.0.1:" + proxy.getPort()))) {
            proxy.stallTraffic();
            client.getApplication().connectInBackground();
            var _ = client.getApplication().getInstructions();
            var _ = client.getApplication().getTools().listTools();
            assertThat(client.queryValue("TABLE t")).contains("sales");
            assertThat(proxy.getConnectionCount()).isZero();

            Future<ToolResult> blockedCall = ConnectionAssertions.runInBackground(
                    () -> client.callTool("query", createArguments("down", "TABLE t")));
            Polling.waitUntil(() -> proxy.getConnectionCount() == 1);

            assertThat(client.queryValue("TABLE t")).contains("sales");
            assertThat(blockedCall).isNotDone();
        }
    }

    @Test
    void appliesTlsSshAndWriteSettingsPerDatabase() throws Exception {
        try (var bastion = new InProcessSshServer()) {
            var sshSettings = new StringBuilder();
            bastion.createEnvironment()
                    .forEach((name, value) -> sshSettings.append("%s = '%s'\n".formatted(name, value)));
            Path configFile = Files.writeString(
                    directory.resolve("postern.toml"), """
                    [databases.sales]
                    database_url = '%s'
                    %s
                    [databases.stock]
                    database_url = '%s'
                    pg_allow_write = true
                    [databases.strict]
                    database_url = '%3$s'
                    pg_sslmode = 'require'
                    """.formatted(SALES.getUrl(), sshSettings, STOCK.getUrl()));
            try (ToolClient client = createClient(Map.of("POSTERN_CONFIG", configFile.toString()))) {
                client.callForText("execute", createArguments("stock", "UPDATE t SET name = name"));
                assertThat(client.callForError("query", createArguments("strict", "TABLE t"))
                                .path("hint")
                                .asString())
                        .contains("PG_SSLMODE");
                assertThat(client.callForError("execute", createArguments("sales", "DELETE FROM t"))
                                .toString())
                        .contains("PG_ALLOW_WRITE");
                assertThat(bastion.forwardedHosts).isEmpty();

                assertThat(client.callForText("query", createArguments("sales", "TABLE t")))
                        .contains("sales");
                assertThat(bastion.forwardedHosts).isNotEmpty();
            }
        }
    }

    @Test
    void rejectsInvalidDatabaseSectionAtStartup() throws Exception {
        Path configFile = Files.writeString(directory.resolve("postern.toml"), """
                [databases.stock]
                database_url = '%s'
                allowed_tables = ['public.t']
                single_tenant = true
                """.formatted(STOCK.getUrl()));

        assertThatThrownBy(() -> ToolClient.of(SALES.getUrl(), "POSTERN_CONFIG", configFile.toString()))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining("all must have one");
        assertThatThrownBy(() ->
                        ToolClient.of(SALES.getUrl(), "POSTERN_DATABASE_STOCK", STOCK.getUrl() + "?sslmode=strict"))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining("sslmode in the URL of database stock");
    }
}
