package dev.postern.tool.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.PgBouncer;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class NoticesTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE t AS SELECT generate_series(1, 70) AS id;
            CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
              RAISE NOTICE 'deleting %', OLD.id;
              PERFORM 1/0;
            END$$;
            CREATE TRIGGER fail BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION f();
            CREATE FUNCTION log_value(value int) RETURNS int IMMUTABLE LANGUAGE plpgsql
              AS $$BEGIN RAISE NOTICE 'value %', value; RETURN value; END$$;
            CREATE TABLE deferred (id int);
            CREATE FUNCTION warn() RETURNS trigger LANGUAGE plpgsql
              AS $$BEGIN RAISE WARNING 'at commit'; RETURN NULL; END$$;
            CREATE CONSTRAINT TRIGGER warn AFTER INSERT ON deferred INITIALLY DEFERRED
              FOR EACH ROW EXECUTE FUNCTION warn();
            CREATE FUNCTION use_password() RETURNS void LANGUAGE plpgsql
              AS $$BEGIN RAISE NOTICE 'hunter2'; PERFORM 1/0, 'hunter2'; END$$;
            CREATE ROLE notices_agent LOGIN PASSWORD 'secret';
            ALTER ROLE notices_agent SET client_min_messages = error;
            GRANT SELECT ON t TO notices_agent;
            GRANT ALL ON deferred TO notices_agent""");

    @AutoClose
    private final ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");

    private static List<String> getNotices(JsonNode response) {
        return response.path("notices").valueStream().map(JsonNode::asString).toList();
    }

    private static JsonNode executeSql(ToolClient client, String sql) {
        return client.callForJson("execute", ToolClient.createSqlArguments(sql));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GRANT SELECT ON t TO PUBLIC    | no privileges were granted      | true
            REVOKE SELECT ON t FROM PUBLIC | no privileges could be revoked  | true
            VACUUM t                       | permission denied to vacuum     | false
            ANALYZE t                      | permission denied to analyze    | false
            """)
    void reportsSkippedStatementDespiteClientMinMessages(String sql, String expectedWarning, boolean hasHint) {
        try (ToolClient agent = ToolClient.of(DATABASE.getUrl("notices_agent", "secret"), "PG_ALLOW_WRITE", "true")) {
            JsonNode response = executeSql(agent, sql);
            assertThat(getNotices(response)).first().asString().startsWith("WARNING: " + expectedWarning);
            assertThat(response.path("hint").asString("").contains("unchanged")).isEqualTo(hasHint);
        }
    }

    @Test
    void returnsNoticesWithDetailAndHintForTheirOwnCallOnly() {
        assertThat(getNotices(executeSql(
                        client, "DO $$BEGIN RAISE NOTICE 'fixed % rows', 5 USING DETAIL = 'd', HINT = 'h'; END$$")))
                .containsExactly("NOTICE: fixed 5 rows\nDETAIL: d\nHINT: h");
        assertThat(getNotices(executeSql(client, "DROP TABLE IF EXISTS typo")))
                .containsExactly("NOTICE: table \"typo\" does not exist, skipping");
        assertThat(client.query("SELECT 1").has("notices")).isFalse();
    }

    @Test
    void countsNoticesOfReadTowardsByteLimit() {
        try (ToolClient reader = ToolClient.of(DATABASE.getUrl(), "PG_MAX_RESULT_BYTES", "2000")) {
            assertThat(getNotices(reader.query("SELECT log_value(7)"))).containsExactly("NOTICE: value 7");
            JsonNode response = reader.query("SELECT log_value(g) FROM generate_series(1, 1000) g");
            assertThat(getNotices(response)).hasSizeGreaterThan(10);
            assertThat(response.get("rows").toString().length()
                            + response.get("notices").toString().length())
                    .isBetween(1900, 2000);
            assertThat(reader.query("SELECT 1").has("notices")).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"100", "32768"})
    void keepsWarningAfterManyNoticesAndCountsOmittedOnes(String maxBytes) {
        try (ToolClient writer =
                ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true", "PG_MAX_RESULT_BYTES", maxBytes)) {
            List<String> notices = getNotices(executeSql(writer, """
                    DO $$BEGIN FOR i IN 1..200000 LOOP RAISE NOTICE 'row %', i; END LOOP; RAISE WARNING 'last'; END$$"""));
            assertThat(notices)
                    .hasSizeLessThan(60)
                    .startsWith("NOTICE: row 1")
                    .endsWith("WARNING: last", "Messages omitted: " + (200_002 - notices.size()) + " (warnings: 0)");
        }
    }

    @Test
    void truncatesLargeNoticesAtCharacterBoundary() {
        String text = client.callForText("execute", ToolClient.createSqlArguments("""
                DO $$BEGIN FOR i IN 1..3 LOOP RAISE INFO '%', repeat('😀', 1000000); END LOOP; END$$"""));
        assertThat(text.getBytes(UTF_8).length).isLessThan(32768 / 4 + 100);
        assertThat(getNotices(ToolClient.JSON.readTree(text)).getFirst()).matches("INFO: 😀+\\.\\.\\.");
    }

    @Test
    void returnsNoticesOfDeferredTriggers() {
        assertReturnsDeferredNotices(client);
    }

    @Test
    void returnsNoticesOfDeferredTriggersBehindPooler() throws Exception {
        try (var pooler = new PgBouncer(Map.of("notices_agent", "secret"));
                ToolClient pooledClient =
                        ToolClient.of(pooler.getUrl(DATABASE, "notices_agent", "secret"), "PG_ALLOW_WRITE", "true")) {
            assertReturnsDeferredNotices(pooledClient);
            assertThat(getNotices(executeSql(pooledClient, "GRANT SELECT ON t TO PUBLIC")))
                    .hasSize(1);
            assertThat(pooledClient.query("SELECT 1").has("notices")).isFalse();
        }
    }

    @Test
    void returnsWarningOfVacuumBehindPooler() throws Exception {
        DATABASE.runScript("CREATE ROLE notices_pooled LOGIN PASSWORD 'secret'");
        try (var pooler = new PgBouncer(Map.of("notices_pooled", "secret"));
                ToolClient pooledClient =
                        ToolClient.of(pooler.getUrl(DATABASE, "notices_pooled", "secret"), "PG_ALLOW_WRITE", "true")) {
            assertThat(getNotices(executeSql(pooledClient, "VACUUM t")))
                    .singleElement()
                    .asString()
                    .contains("permission denied to vacuum");
        }
    }

    /** A dry run also plans the statement, which calls the immutable function a second time. */
    private static void assertReturnsDeferredNotices(ToolClient client) {
        String sql = "INSERT INTO deferred VALUES (log_value(1))";
        for (Map<String, ?> arguments : List.<Map<String, ?>>of(
                Map.of("sql", sql), Map.of("sql", sql, "maxRows", 1), Map.of("sql", sql, "dryRun", true))) {
            assertThat(getNotices(client.callForJson("execute", arguments)))
                    .as("%s", arguments)
                    .containsExactly("NOTICE: value 1", "WARNING: at commit");
        }
    }

    @Test
    void includesContextAndEarlierNoticesInError() {
        JsonNode error = client.callForError("execute", ToolClient.createSqlArguments("DELETE FROM t WHERE id = 4"));
        assertThat(error.get("context").asString()).contains("function f() line 3");
        assertThat(getNotices(error)).containsExactly("NOTICE: deleting 4");
        assertThat(client.queryError("SELECT 1/0").propertyNames()).doesNotContain("context", "notices");
    }

    @ParameterizedTest
    @ValueSource(strings = {"repeat('é', 9000)", "'a' || repeat('é', 9000)", "repeat('中', 9000)", "repeat('😀', 9000)"})
    void truncatesErrorMessageAtCharacterBoundary(String expression) {
        assertThat(client.queryError("SELECT (" + expression + ")::int")
                        .get("message")
                        .asString())
                .matches("(?s)invalid input syntax for type integer: \"a?[é中😀]+\\.\\.\\.");
    }

    @Test
    void omitsContextAndNoticesFromAuditLog(@TempDir Path directory) throws Exception {
        try (ToolClient auditedClient = ToolClient.of(DATABASE.getUrl(), "AUDIT_LOG", directory.toString())) {
            assertThat(auditedClient
                            .queryError("SELECT use_password()")
                            .get("context")
                            .asString())
                    .contains("hunter2");
        }
        var log = new StringBuilder();
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                log.append(new String(Files.readAllBytes(file), UTF_8));
            }
        }
        assertThat(log).contains("division by zero").doesNotContain("hunter2");
    }

    @Test
    void omitsNoticesAndContextInPolicyMode() {
        MultiTenantFixture fixture = MultiTenantFixture.create(1, 3);
        // Both come from PostgreSQL's built-in functions.
        String noticeSql = "SELECT ''::tsquery IS NULL AS empty";
        String contextSql = "SELECT ('{' || id)::jsonb FROM api.orders";
        try (ToolClient directClient = ToolClient.of(fixture.database().getUrl());
                ToolClient policyClient = fixture.createClient()) {
            assertThat(directClient.query(noticeSql).has("notices")).isTrue();
            assertThat(policyClient.query(noticeSql).has("notices")).isFalse();
            assertThat(directClient.queryError(contextSql).has("context")).isTrue();
            JsonNode error = policyClient.queryError(contextSql);
            assertThat(error.get("code").asString()).isEqualTo("22P02");
            assertThat(error.has("context")).isFalse();
        }
    }
}
