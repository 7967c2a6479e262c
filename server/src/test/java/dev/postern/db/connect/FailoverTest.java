package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.createConnectionFactory;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.ToolClient;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Uses a primary and a streaming standby. PostgreSQL 19 reports its role at login, and 13 requires a query. */
class FailoverTest {
    private static final String PORT_QUERY = "SELECT inet_server_port()";

    private static String createUrl(String user, String sessionAttrs, PostgresCluster... servers) {
        String hosts = Stream.of(servers)
                .map(server -> "127.0.0.1:" + server.getPort())
                .collect(Collectors.joining(","));
        return "postgres://%s:secret@%s/postgres?target_session_attrs=%s".formatted(user, hosts, sessionAttrs);
    }

    @ParameterizedTest
    @ValueSource(ints = {13, 19})
    void selectsHostBySessionAttrsAndReconnectsAfterFailover(int version) throws Exception {
        try (PostgresCluster primary =
                (version == 13 ? PostgresCluster.createVersion13() : PostgresCluster.createLatestVersion()).start()) {
            primary.runScript("""
                    CREATE ROLE writer LOGIN PASSWORD 'secret';
                    CREATE ROLE reader LOGIN PASSWORD 'secret';
                    ALTER ROLE reader SET default_transaction_read_only = on""");
            try (PostgresCluster standby = primary.startStandby()) {
                assertSelectsBySessionAttrs(primary, standby);
                assertReconnectsAfterFailover(primary, standby);
            }
        }
    }

    private static void assertSelectsBySessionAttrs(PostgresCluster primary, PostgresCluster standby) throws Exception {
        Map<String, PostgresCluster> expectedServerByUrl = Map.of(
                createUrl("writer", "any", standby, primary), standby,
                createUrl("writer", "read-write", standby, primary), primary,
                createUrl("writer", "read-only", primary, standby), standby,
                createUrl("reader", "read-only", primary, standby), primary,
                createUrl("reader", "primary", standby, primary), primary,
                createUrl("reader", "standby", primary, standby), standby,
                createUrl("reader", "prefer-standby", primary, standby), standby,
                createUrl("reader", "prefer-standby", primary), primary);
        for (var entry : expectedServerByUrl.entrySet()) {
            assertThat(connectAndQuery(createConnectionFactory("DATABASE_URL", entry.getKey()), PORT_QUERY))
                    .as(entry.getKey())
                    .isEqualTo(String.valueOf(entry.getValue().getPort()));
        }
        assertThat(getConnectFailure(createConnectionFactory(
                                "DATABASE_URL", createUrl("reader", "read-write", primary, standby)))
                        .message())
                .contains("target_session_attrs", ":" + primary.getPort(), ":" + standby.getPort());
    }

    private static void assertReconnectsAfterFailover(PostgresCluster primary, PostgresCluster standby)
            throws Exception {
        try (ToolClient anyHostClient = ToolClient.of(createUrl("reader", "any", primary, standby));
                ToolClient preferStandbyClient =
                        ToolClient.of(createUrl("reader", "prefer-standby", primary, standby));
                ToolClient writeClient =
                        ToolClient.of(createUrl("writer", "read-write", primary, standby), "PG_ALLOW_WRITE", "true")) {
            assertThat(anyHostClient.queryValue(PORT_QUERY)).isEqualTo("" + primary.getPort());
            assertThat(writeClient.queryValue(PORT_QUERY)).isEqualTo("" + primary.getPort());
            assertThat(preferStandbyClient.queryValue(PORT_QUERY)).isEqualTo("" + standby.getPort());

            primary.stop();
            assertThat(anyHostClient.queryValue(PORT_QUERY)).isEqualTo("" + standby.getPort());
            assertThat(writeClient.queryError(PORT_QUERY).path("message").asString())
                    .contains("refused", "target_session_attrs");

            assertThat(standby.runScript("SELECT pg_promote()")).isEqualTo("t");
            for (ToolClient client : new ToolClient[] {anyHostClient, preferStandbyClient, writeClient}) {
                assertThat(client.queryValue(PORT_QUERY)).isEqualTo("" + standby.getPort());
            }
        }
    }
}
