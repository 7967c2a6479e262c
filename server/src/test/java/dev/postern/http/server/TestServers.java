package dev.postern.http.server;

import dev.postern.config.Settings;
import dev.postern.http.ListenOptions;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testkit.NameValuePairs;
import dev.postern.testkit.Polling;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Starts Postern on a free loopback port. */
public final class TestServers {
    public static final String TOKEN = "a-token-for-these-tests";

    private TestServers() {}

    /** @param overrides alternating setting names and values */
    public static Map<String, String> mergeSettings(Map<String, String> baseSettings, String... overrides) {
        var mergedSettings = new HashMap<>(Map.of("RATE_LIMIT", "0"));
        mergedSettings.putAll(baseSettings);
        return NameValuePairs.applyOverrides(mergedSettings, overrides);
    }

    public static HttpServer startServer(Map<String, String> baseSettings, String... overrides) {
        return new HttpServer(
                Settings.of(mergeSettings(baseSettings, overrides)), new ListenOptions("127.0.0.1", 0, false));
    }

    static HttpServer startWithoutAuth(Map<String, String> baseSettings, String... overrides) {
        return new HttpServer(
                Settings.of(mergeSettings(baseSettings, overrides)), new ListenOptions("127.0.0.1", 0, true));
    }

    /** Runs {@code postern serve} in a child process. */
    record ServerProcess(Process process, Path logFile) implements AutoCloseable {
        static ServerProcess start(Path directory, Map<String, String> settings) throws Exception {
            Path logFile = Files.createTempFile(directory, "serve", ".log");
            var processBuilder = new ProcessBuilder(JsonRpcMessages.buildPosternCommand("serve", "--port", "0"));
            processBuilder.environment().clear();
            processBuilder.environment().putAll(settings);
            return new ServerProcess(
                    processBuilder
                            .redirectErrorStream(true)
                            .redirectOutput(logFile.toFile())
                            .start(),
                    logFile);
        }

        String readLog() throws Exception {
            return Files.readString(logFile);
        }

        /** Waits until the server is listening and returns its URL. */
        String awaitUrl() throws Exception {
            Polling.waitUntil(() -> !process.isAlive() || readLog().contains("/mcp\n"));
            return findInLog("listening on (\\S+)/mcp");
        }

        String findInLog(String pattern) throws Exception {
            String log = readLog();
            return Pattern.compile(pattern)
                    .matcher(log)
                    .results()
                    .findFirst()
                    .orElseThrow(() -> new AssertionError(log))
                    .group(1);
        }

        @Override
        public void close() {
            process.destroyForcibly();
        }
    }
}
