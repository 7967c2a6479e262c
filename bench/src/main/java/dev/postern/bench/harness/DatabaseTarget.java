package dev.postern.bench.harness;

import dev.postern.testkit.TcpProxy;
import java.util.HashMap;
import java.util.Map;

/** A database on loopback, and additional settings for the server under test. */
public record DatabaseTarget(int port, String database, String user, String password, Map<String, String> settings) {
    public String getUrl() {
        return "postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable".formatted(user, password, port, database);
    }

    public DatabaseTarget withProxy(TcpProxy proxy) {
        return new DatabaseTarget(proxy.getPort(), database, user, password, settings);
    }

    public DatabaseTarget withSettings(Map<String, String> extraSettings) {
        var mergedSettings = new HashMap<>(settings);
        mergedSettings.putAll(extraSettings);
        return new DatabaseTarget(port, database, user, password, mergedSettings);
    }

    public DatabaseTarget withSetting(String setting, Object value) {
        return withSettings(Map.of(setting, value.toString()));
    }

    /** Returns the environment variables for Postern and mcp-postgres-server. */
    public Map<String, String> toEnvironment() {
        return withSetting("DATABASE_URL", getUrl()).settings();
    }
}
