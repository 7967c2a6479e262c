package dev.postern.tool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.NameValuePairs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.core.type.TypeReference;

class ToolArgumentsTest {
    private static final String SCHEMA = """
            CREATE TABLE t (id int);
            CREATE FUNCTION delete_all() RETURNS void LANGUAGE sql AS 'DELETE FROM t'""";
    private static final TestDatabase PRIMARY = TestDatabase.create(SCHEMA);
    private static final TestDatabase STAGING = TestDatabase.create(SCHEMA);

    private static final String SAVED_QUERIES = """
            [queries.echo]
            description = "Returns its arguments."
            sql = "SELECT concat_ws('|', $1::text, $2::text, $3::int, $4::text) AS v"
            params = [
              { name = "action", type = "string", description = "Text", default = "none" },
              { name = "status", type = "string", description = "Choice", choices = ["new", "paid"], default = "new" },
              { name = "count", type = "integer", description = "Number", default = 7 },
              { name = "session_id", type = "string", description = "Text", required = false },
            ]
            [queries.purge]
            description = "Deletes one row, or all."
            sql = "DELETE FROM t WHERE $1::int IS NULL OR id = $1"
            writes = true
            params = [{ name = "id", type = "integer", description = "The row", required = false }]
            """;

    @TempDir
    Path directory;

    @BeforeEach
    void resetTables() {
        for (TestDatabase database : new TestDatabase[] {PRIMARY, STAGING}) {
            database.runScript("TRUNCATE t; INSERT INTO t SELECT generate_series(1, 70)");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            1 | execute | {"sql":"DELETE FROM t","dry_run":true}          | Did you mean dryRun?
            1 | execute | {"sql":"DELETE FROM t","DryRun":true}           | Did you mean dryRun?
            1 | execute | {"sql":"DELETE FROM t","max_rows":1}            | Did you mean maxRows?
            1 | execute | {"query":"DELETE FROM t"}                       | Did you mean sql?
            1 | query   | {"sql":"DELETE FROM t","dryRun":true}           | unknown argument "dryRun"
            1 | query   | {"sql":"DELETE FROM t","maxRows":1}             | unknown argument "maxRows"
            1 | query   | {"sql":"SELECT id FROM t","limit":1}            | The arguments are sql, params, format
            1 | query   | {"sql":"SELECT id FROM t","offset":10}          | unknown argument "offset"
            1 | execute | {"sql":"DELETE FROM t","database":"staging"}    | unknown argument "database"
            1 | execute | {"sql":"DELETE FROM t","dryRun":""}             | dryRun must be true or false, or omitted
            1 | execute | {"sql":"DELETE FROM t","dryRun":"yes"}          | dryRun must be true or false
            1 | execute | {"sql":"DELETE FROM t","dryRun":[true]}         | dryRun must be true or false
            1 | execute | {"sql":"DELETE FROM t","maxRows":""}            | maxRows must be an integer
            1 | execute | {"sql":"DELETE FROM t","maxRows":"1,000"}       | maxRows must be an integer
            1 | execute | {"sql":"DELETE FROM t","maxRows":"1.5"}         | maxRows must be an integer
            1 | execute | {"sql":"DELETE FROM t","maxRows":"1e9999999999"} | maxRows must be an integer
            1 | query   | {"sql":"SELECT $1","params":"[1] [2]"}          | params must be an array
            1 | query   | {"sql":"SELECT $1","params":"1"}                | params must be an array
            1 | purge   | {"ids":1}                                       | Did you mean id?
            1 | purge   | {"id":""}                                       | id must be an integer
            1 | echo    | {"sessionId":"a"}                               | Did you mean session_id?
            2 | execute | {"sql":"DELETE FROM t","db":"staging"}          | Did you mean database?
            2 | execute | {"sql":"DELETE FROM t"}                         | database is required
            2 | execute | {"sql":"DELETE FROM t","database":""}           | database must be
            2 | purge   | {}                                              | database is required
            2 | query   | {"sql":"DELETE FROM t"}                         | database is required
            2 | query   | {"sql":"DELETE FROM t","database":""}           | database is required
            2 | query   | {"sql":"SELECT delete_all()"}                   | database is required
            2 | query   | {"sql":"WITH d AS (DELETE FROM t) SELECT 1"}    | database is required
            2 | query   | {"sql":"SET search_path = other"}               | database is required
            """)
    void rejectsCallBeforeAnyRowChanges(int databaseCount, String tool, String arguments, String expectedMessage)
            throws IOException {
        try (ToolClient client = openClient(databaseCount)) {
            var error = client.callForError(tool, parseArguments(arguments));

            assertThat(error.get("code").asString()).isEqualTo("INVALID_ARGUMENTS");
            assertThat(error.get("message").asString()).contains(expectedMessage);
        }
        assertThat(countRows()).isEqualTo("70 70");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " | ", quoteCharacter = '`', textBlock = """
            1 | execute     | {"sql":"DELETE FROM t","dryRun":"true"}       | "dryRun":true  | 70 70
            1 | execute     | {"sql":"DELETE FROM t","dryRun":"True"}       | "dryRun":true  | 70 70
            1 | execute     | {"sql":"DELETE FROM t","dryRun":1}            | "dryRun":true  | 70 70
            1 | execute     | {"sql":"DELETE FROM t","dryRun":"false"}      | "rowCount":70  | 0 70
            1 | execute     | {"sql":"DELETE FROM t","maxRows":"1"}         | TOO_MANY_ROWS  | 70 70
            1 | execute     | {"sql":"DELETE FROM t","params":""}           | "rowCount":70  | 0 70
            1 | list_tables | {"offset":"0","schema":""}                    | "tables":["t"] | 70 70
            1 | health      | {"checks":"[\\"Bloat\\"]"}                    | ["bloat"]      | 70 70
            1 | query       | {"sql":"SELECT 1 v","format":""}              | [{"v":1}]      | 70 70
            1 | query       | {"sql":"SELECT 1 v","format":"Compact"}       | "rows":[[1]]   | 70 70
            1 | query       | {"sql":"SELECT $1::numeric","params":"[9007199254740993.000000000000000000001]"} | 9007199254740993.000000000000000000001 | 70 70
            1 | query       | {"sql":"SELECT $1::text v","params":["[1]"]}  | {"v":"[1]"}    | 70 70
            1 | echo        | {"action":"","status":"","count":""}          | "|new|7"       | 70 70
            1 | echo        | {"action":"1","status":"PAID","count":"2"}    | "1|paid|2"     | 70 70
            1 | echo        | {"session_id":"a","sessionId":"b","tool":"c"} | "none|new|7|a" | 70 70
            2 | query       | {"sql":"SELECT count(*) FROM t"}              | "count":"70"   | 70 70
            2 | query       | {"sql":"SELECT count(*) FROM t","database":""} | "count":"70"  | 70 70
            2 | query       | {"sql":"SELECT 1 / 0"}                        | 22012          | 70 70
            2 | query       | {"sql":"DELETE FROM t","database":"default"}  | "rowCount":70  | 0 70
            2 | execute     | {"sql":"DELETE FROM t","database":"Staging"}  | "rowCount":70  | 70 0
            2 | purge       | {"id":"3","database":"staging"}               | "rowCount":1   | 70 69
            """)
    void acceptsValueWithOneInterpretation(
            int databaseCount, String tool, String arguments, String expectedText, String expectedRowCounts)
            throws IOException {
        try (ToolClient client = openClient(databaseCount)) {
            assertThat(client.callTool(tool, parseArguments(arguments)).text()).contains(expectedText);
        }
        assertThat(countRows()).isEqualTo(expectedRowCounts);
    }

    @Test
    void ignoresArgumentsThatClientsInject() throws IOException {
        try (ToolClient client = openClient(1)) {
            assertThat(client.callForText("execute", parseArguments("""
                            {"sql": "DELETE FROM t", "wait_for_previous": true, "toolCallId": "1", "sessionId": "2",
                             "action": "sendMessage", "chatInput": "Delete the rows", "tool": "execute"}"""))).contains("\"rowCount\":70");
        }
    }

    @Test
    void rejectsUndeclaredArgumentInEveryToolAndPrompt() throws IOException {
        try (ToolClient client = openClient(2, "PG_ENABLE_RUNTIME_CONNECT", "true")) {
            assertThat(client.getApplication().getTools().listTools())
                    .hasSizeGreaterThan(12)
                    .allSatisfy(tool -> assertThat(client.callForError(tool.name(), Map.of("undeclared", 1))
                                    .get("message")
                                    .asString())
                            .contains("unknown argument \"undeclared\""));
            var prompts = client.getApplication().getPrompts();
            assertThatThrownBy(() -> prompts.renderPrompt(
                            "explore_schema", Map.of("topics", "a"), RequestContext.of(client.identity())))
                    .hasMessageEndingWith("Did you mean topic? The arguments are topic.");
        }
    }

    @Test
    void queuesCallForTargetDatabase() throws IOException {
        try (ToolClient client = openClient(2, "PG_ENABLE_RUNTIME_CONNECT", "true")) {
            assertThat(client.getApplication().getTools().resolveDatabaseName("execute", "Staging"))
                    .isEqualTo("staging");
            assertThat(client.getApplication().getTools().resolveDatabaseName("query", ""))
                    .isEqualTo("default");
            // This argument of connect_db is a PostgreSQL database name, and the tool replaces the first database.
            assertThat(client.getApplication().getTools().resolveDatabaseName("connect_db", "staging"))
                    .isEqualTo("default");
        }
    }

    @Test
    void redactsPasswordInParamsSentAsJsonText() throws IOException {
        Path auditDirectory = directory.resolve("audit");
        try (ToolClient client = openClient(1, "AUDIT_LOG", auditDirectory.toString())) {
            client.callForText(
                    "query",
                    Map.of(
                            "sql",
                            "SELECT 1 FROM (SELECT '' AS password) u WHERE password = $1",
                            "params",
                            "[\"hunter22\"]"));
        }
        var log = new StringBuilder();
        try (Stream<Path> files = Files.list(auditDirectory)) {
            for (Path file :
                    files.filter(path -> path.toString().endsWith(".jsonl")).toList()) {
                log.append(Files.readString(file));
            }
        }
        assertThat(log).contains("\"params\":[\"[redacted]\"]").doesNotContain("hunter22");
    }

    private ToolClient openClient(int databaseCount, String... namesAndValues) throws IOException {
        var environment = new HashMap<>(Map.of("DATABASE_URL", PRIMARY.getUrl(), "PG_ALLOW_WRITE", "true"));
        if (databaseCount == 2) {
            environment.put("POSTERN_DATABASE_STAGING", STAGING.getUrl());
        }
        Path file = Files.writeString(directory.resolve("postern.toml"), SAVED_QUERIES);
        return new ToolClient(
                ApplicationRuntime.open(
                        Settings.load(NameValuePairs.applyOverrides(environment, namesAndValues), file),
                        TransportKind.STDIO),
                Identity.ofLocalUser());
    }

    private static Map<String, Object> parseArguments(String json) {
        return ToolClient.JSON.readValue(json, new TypeReference<>() {});
    }

    private static String countRows() {
        return PRIMARY.queryValue("SELECT count(*) FROM t") + " " + STAGING.queryValue("SELECT count(*) FROM t");
    }
}
