package dev.postern.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@UnitTest
class SettingsTest {
    @TempDir
    Path directory;

    @Test
    void normalizesWhitespaceQuotesAndCase() {
        Settings settings = Settings.of(Map.of(
                "PG_ALLOW_WRITE", " True\r",
                "PG_STATEMENT_TIMEOUT", "\"1.5 S\"",
                "PG_CONNECT_TIMEOUT", "0",
                "PG_POOL_SIZE", "",
                "PG_PASSWORD", " 'p' ",
                "ALLOWED_FUNCTIONS", "a, b\r\n\"My Schema\".c\u00A0d,"));
        assertThat(settings.get(ToolSettings.ALLOW_WRITE)).isTrue();
        assertThat(settings.get(ToolSettings.STATEMENT_TIMEOUT)).isEqualTo(Duration.ofMillis(1500));
        assertThat(settings.get(ConnectionSettings.CONNECT_TIMEOUT)).isEqualTo(Duration.ofSeconds(10));
        assertThat(settings.get(ConnectionSettings.POOL_SIZE)).isEqualTo(10);
        assertThat(settings.get(ConnectionSettings.PASSWORD)).isEqualTo(" 'p' ");
        assertThat(settings.get(ToolSettings.ALLOWED_FUNCTIONS)).containsExactly("a", "b", "\"My Schema\".c", "d");
    }

    @Test
    void usesSeparateDefaultsInPolicyMode() {
        Settings policy = Settings.of(Map.of("ALLOWED_TABLES", "public.*"));
        assertThat(policy.get(ToolSettings.STATEMENT_TIMEOUT)).isEqualTo(Duration.ofSeconds(3));
        assertThat(policy.get(ToolSettings.ROW_CAP)).isEqualTo(200);
        assertThat(Settings.of(Map.of()).find(ToolSettings.ROW_CAP)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", textBlock = """
            PG_ALLOW_WRITE=maybe => PG_ALLOW_WRITE must be true or false
            PG_PORT=70000 => PG_PORT must be a whole number
            PG_STATEMENT_TIMEOUT=-5 => PG_STATEMENT_TIMEOUT must be a duration
            PG_SSLMODE=sure => PG_SSLMODE must be one of
            ALLOWED_TABLES= => ALLOWED_TABLES is empty
            ALLOWED_TABLES=, => ALLOWED_TABLES must be a list
            ALLOWED_TABLES=a.b&MASKED_COLUMNS="" => MASKED_COLUMNS is empty
            ALLOWED_TABLE=a.b => Did you mean ALLOWED_TABLES
            masked_columns=a.b.c => Did you mean MASKED_COLUMNS
            APP_TENANT=acme => APP_TENANT is set without ALLOWED_TABLES
            TENANT_CLAIM=org => TENANT_CLAIM is set without ALLOWED_TABLES
            ALLOWED_TABLES=a.b&PG_ALLOW_WRITE=1 => PG_ALLOW_WRITE cannot be combined
            ALLOWED_TABLES=a.b&PG_ENABLE_RUNTIME_CONNECT=1 => PG_ENABLE_RUNTIME_CONNECT cannot be combined
            POSTERN_CONFIG=/nonexistent.toml => Cannot read the settings file
            """)
    void rejectsInvalidSettingAtStartup(String variables, String expectedMessage) {
        var environment = new HashMap<String, String>();
        for (String variable : variables.split("&", 0)) {
            environment.put(variable.split("=", 2)[0], variable.split("=", 2)[1]);
        }
        assertThatThrownBy(() -> Settings.of(environment))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(expectedMessage);
    }

    @Test
    void prefersEnvironmentToFileWithBomAndCrlf() throws IOException {
        Path file = writeSettingsFile("\uFEFFpg_pool_size = 3\r\nROW_CAP = 7\r\nallowed_functions = ['a', 'b']\r\n");
        Settings settings = Settings.load(Map.of("PG_POOL_SIZE", "4", "ROW_CAP", ""), file);
        assertThat(settings.get(ConnectionSettings.POOL_SIZE)).isEqualTo(4);
        assertThat(settings.get(ToolSettings.ROW_CAP)).isEqualTo(7);
        assertThat(settings.get(ToolSettings.ALLOWED_FUNCTIONS)).containsExactly("a", "b");
    }

    @Test
    void preservesTomlArrayEntriesVerbatim() throws IOException {
        Path file =
                writeSettingsFile("allowed_functions = ['\"MyFunction\"']\naudit_former_keys = ['an old, old key']");
        Settings settings = Settings.load(Map.of(), file);
        assertThat(settings.get(ToolSettings.ALLOWED_FUNCTIONS)).containsExactly("\"MyFunction\"");
        assertThat(settings.get(AuditSettings.FORMER_KEYS)).containsExactly("an old, old key");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a key,b", "\"a key, b\"", "'a key', \"b\",", "a key\r\nb\r\n"})
    void doesNotSplitKeysAtSpaces(String keys) {
        assertThat(Settings.of(Map.of("AUDIT_FORMER_KEYS", keys)).get(AuditSettings.FORMER_KEYS))
                .containsExactly("a key", "b");
    }

    @Test
    void namedDatabaseInheritsAllExceptConnectionSettings() throws IOException {
        Path file = writeSettingsFile("""
                pg_allow_write = true
                pg_ssh_host = "bastion"
                pg_password_command = "vault"
                [databases.Reports]
                pg_host = "replica"
                pg_allow_write = false
                pg_ssh_host = ""
                """);
        List<Settings> databases = Settings.load(Map.of("POSTERN_DATABASE_EU", "postgres://eu"), file)
                .listDatabases();
        assertThat(databases).extracting(Settings::getDatabaseName).containsExactly("reports", "eu");
        assertThat(databases)
                .extracting(database -> database.get(ToolSettings.ALLOW_WRITE))
                .containsExactly(false, true);
        assertThat(databases)
                .extracting(database -> database.has(SshSettings.HOST))
                .containsExactly(false, true);
        assertThat(databases).noneMatch(database -> database.has(ConnectionSettings.PASSWORD_COMMAND));
    }

    @Test
    void acceptsFingerprintsAsArray() throws IOException {
        Path file = writeSettingsFile("""
                pg_ssh_host = "bastion"
                pg_ssh_user = "jump"
                pg_ssh_fingerprint = ["256 SHA256:old root@bastion (ED25519)", "SHA256:new"]""");
        assertThat(Settings.load(Map.of(), file).get(SshSettings.FINGERPRINT).lines())
                .containsExactly("256 SHA256:old root@bastion (ED25519)", "SHA256:new");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", textBlock = """
            alowed_tables = "a.b" => Unknown key "alowed_tables"
            allowed_tables = [] => ALLOWED_TABLES is empty
            pg_password = ["s3cret"] => pg_password in the settings file takes one value
            | | => is empty
            pg_password = s3cret => not valid TOML at line 1
            [databases.a]|pg_port = 1 => [databases.a] needs database_url
            [databases.a]|pg_host = "h"|audit_log = "x" => AUDIT_LOG applies to all databases
            [databases.a]|pg_host = "h"|row_cap = "x" => Database a: ROW_CAP must be
            pg_host = "h"|[databases.a]|pg_host = "h"|allowed_tables = "a.b" => all must have one
            """)
    void rejectsInvalidSettingsFileAtStartup(String lines, String expectedMessage) throws IOException {
        Path file = writeSettingsFile(lines.replace('|', '\n'));
        assertThatThrownBy(() -> Settings.load(Map.of(), file))
                .hasMessageContaining(expectedMessage)
                .hasMessageNotContaining("s3cret");
    }

    @Test
    void rejectsFileThatIsNotUtf8() throws IOException {
        Path file = Files.writeString(directory.resolve("wide.toml"), "row_cap = 1", StandardCharsets.UTF_16);
        assertThatThrownBy(() -> Settings.load(Map.of(), file)).hasMessageContaining("UTF-8");
    }

    private Path writeSettingsFile(String text) throws IOException {
        return Files.writeString(directory.resolve("postern.toml"), text);
    }
}
