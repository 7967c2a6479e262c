package dev.postern.cli;

import static dev.postern.testkit.ProcessRunner.runPostern;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner.ProcessResult;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandArgumentsTest {
    private static final Map<String, String> SETTINGS =
            Map.of("DATABASE_URL", TestDatabase.create("SELECT").getUrl());

    @ParameterizedTest
    @ValueSource(
            strings = {
                "postgresql://agent:secret3@127.0.0.1/c",
                "agent:secret3@127.0.0.1/c",
                "host=127.0.0.1|password=secret3",
                "--config|postgres://agent:secret3@127.0.0.1/c",
                "serve|--port=jdbc:postgresql://127.0.0.1/c?password=secret3",
                "install|cursor|--config|Server=127.0.0.1;Pwd=secret3",
                "audit|search|--since|postgres://agent:secret3@127.0.0.1/c",
                "query|postgres://agent:secret3@127.0.0.1/c",
                "query|SELECT $1::int|host=127.0.0.1 password = 'secret3'",
                "call|{\"url\": \"postgres://agent:secret3@127.0.0.1/c\"}"
            })
    void neverPrintsPasswordOfConnectionString(String arguments) {
        ProcessResult result = runPostern(SETTINGS, arguments.split("\\|", 0));

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.stdout() + result.stderr()).contains("DATABASE_URL").doesNotContain("secret3");
    }

    @Test
    void acceptsSqlThatMentionsUrlOrPassword() {
        String sql = "SELECT password FROM (SELECT 'postgres://a:b@c/d' AS password) u WHERE password = $1 OR true";

        assertThat(runPostern(SETTINGS, "query", sql, "https://a:b@c/d").requireSuccess())
                .contains("postgres://a:b@c/d");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{\"sql\": \"SELECT 1\", \"sql\": \"SELECT 2\"}", "{\"sql\": \"SELECT 1\"} {}", "[]", "null"})
    void callRejectsAnythingButOneObjectWithUniqueKeys(String json) {
        ProcessResult result = runPostern(SETTINGS, "call", "query", json);

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.stderr()).startsWith("The arguments must be one JSON object");
    }
}
