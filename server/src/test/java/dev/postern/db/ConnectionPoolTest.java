package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.config.Settings;
import dev.postern.db.connect.ConnectionFactory;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.Polling;
import dev.postern.util.concurrent.CancellationToken;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ConnectionPoolTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final TestDatabase database = TestDatabase.create("");

    @Test
    void closesIdleConnectionsWhetherUsedOrNot() {
        try (ConnectionFactory connectionFactory =
                        ConnectionFactory.of(Settings.of(Map.of("DATABASE_URL", database.getUrl())));
                var pool = new ConnectionPool(
                        () -> new PooledConnection(connectionFactory.openConnection(), 0),
                        () -> new PooledConnection(connectionFactory.openMonitorConnection(), 0),
                        1,
                        TIMEOUT,
                        Duration.ofMillis(50))) {
            pool.preopenConnection();
            pool.awaitPreopenedConnection(TIMEOUT);
            waitUntilDisconnected();

            pool.releaseLease(pool.acquireLease(new CancellationToken()));
            waitUntilDisconnected();
        }
    }

    private void waitUntilDisconnected() {
        Polling.waitUntilAsserted(() -> assertThat(
                        database.queryColumn(
                                "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"))
                .isEmpty());
    }
}
