package dev.postern.testing;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.db.connect.ConnectionAssertions;
import dev.postern.testkit.Polling;
import dev.postern.tool.ToolResult;
import dev.postern.util.concurrent.CancellationToken;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Future;

/** Helpers for tests that access a database through tool calls. */
public final class ToolCallHelpers {
    private ToolCallHelpers() {}

    public static ToolClient createClient(Map<String, String> baseEnvironment, String... variables) {
        var environment = new HashMap<>(baseEnvironment);
        environment.putAll(ConnectionAssertions.createEnvironment(variables));
        return new ToolClient(
                ApplicationRuntime.open(Settings.of(environment), TransportKind.STDIO), Identity.ofLocalUser());
    }

    public static String queryErrorCode(ToolClient client, String sql) {
        return client.queryError(sql).path("code").asString();
    }

    /** Starts a long-running query, and returns once PostgreSQL is executing it. */
    public static Future<ToolResult> startSleepQuery(
            ToolClient client, TestDatabase database, CancellationToken cancellation) throws Exception {
        Future<ToolResult> call = ConnectionAssertions.runInBackground(
                () -> client.callTool("query", ToolClient.createSqlArguments("SELECT pg_sleep(120)"), cancellation));
        Polling.waitUntil(() -> countSleepingBackends(database) == 1);
        return call;
    }

    static int countSleepingBackends(TestDatabase database) {
        return Integer.parseInt(database.queryValue(
                "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"));
    }

    /**
     * Asserts that cancelling a call or truncating a large result stops the statement, and does not affect later calls.
     */
    public static void assertStopsStatements(ToolClient client, TestDatabase database) throws Exception {
        var cancellation = new CancellationToken();
        Future<ToolResult> call = startSleepQuery(client, database, cancellation);
        cancellation.cancel();
        assertThat(call.get(60, SECONDS).problem().code()).isEqualTo("57014");
        Polling.waitUntil(() -> countSleepingBackends(database) == 0);

        for (int i = 0; i < 5; i++) {
            assertThat(client.query("SELECT generate_series(1, 2000000000), repeat('x', 200)")
                            .path("truncated")
                            .asBoolean())
                    .isTrue();
            assertThat(client.queryValue("SELECT 1 FROM pg_sleep(0.05)")).isEqualTo("1");
        }
        Polling.waitUntil(() -> database.queryValue("SELECT count(*) FROM pg_stat_activity "
                        + "WHERE state = 'active' AND datname = current_database() AND pid <> pg_backend_pid()")
                .equals("0"));
    }
}
