package dev.postern.datasource;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.ExternalResources;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each password consists of the letter Q, which a result must never contain twice in a row. */
class StatementTextRedactionTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE users (name text, password text);
            INSERT INTO users VALUES ('ann', 'password=mine');
            CREATE ROLE redaction_test""");
    private static final String FROM_ACTIVITY =
            " FROM pg_stat_activity a WHERE datname = current_database() AND state = 'idle in transaction'";
    private static final ToolClient READER = ToolClient.of(DATABASE.getUrl());
    private static final ToolClient WRITER = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");
    private static final List<Connection> CONNECTIONS = new ArrayList<>();

    @BeforeAll
    static void openIdleTransactions() throws SQLException {
        for (String sql : List.of(
                "SELECT '" + "x".repeat(2000) + "'",
                "ALTER ROLE \"redaction_test\"\nPASSWORD 'QQQQ\"QQQQ''QQQQ\\QQQQ QQQQQQQQQQQQ'",
                "SELECT 1 AS \"" + "y".repeat(60) + "\" -- comment",
                "INSERT INTO users (name, password) VALUES ('bob', 'QQQQQQQQQQQQQQQQQQQQQQ')",
                "SELECT 'postgres://agent:QQQQ@h/d', 'host=h password=QQQQ'")) {
            Connection connection = DATABASE.connect();
            CONNECTIONS.add(connection);
            connection.setAutoCommit(false);
            try (var statement = connection.createStatement()) {
                statement.execute(sql);
            }
        }
    }

    @AfterAll
    static void closeConnections() throws SQLException {
        for (Connection connection : CONNECTIONS) {
            connection.close();
        }
        READER.close();
        WRITER.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "*",
                "query AS renamed",
                "a",
                "a::text",
                "to_jsonb(a)",
                "row_to_json(a)::text",
                "json_agg(json_build_object('q', query, 'row', a::text))",
                "array_agg(query)",
                "array_agg(a)",
                "string_agg(query, '; ' ORDER BY backend_start)",
                "string_agg(left(query, 60), '' ORDER BY backend_start)",
                "string_agg(left(query, 60), ', ' ORDER BY backend_start DESC)",
                "'[' || pid || '] ' || query",
                "left(query, 45)",
                "left(query, 60)",
                "left(to_json(query)::text, 60)",
                "substring(query FROM 1 FOR 60), substr(a.query, 1, 60), split_part(query, ' ', 1)",
                "left(regexp_replace(query, '\\s+', ' ', 'g'), 80), replace(query, E'\\n', ' '), trim(query)",
                "upper(query), quote_literal(query), quote_ident(query)",
                "split_part(application_name, ' ', 2), query",
                "(SELECT query FROM pg_stat_get_activity(a.pid))"
            })
    void redactsStatementTextInBothModes(String selectList) {
        Map<String, String> arguments = Map.of("sql", "SELECT " + selectList + FROM_ACTIVITY);
        for (String result : List.of(
                READER.callForText("query", arguments),
                WRITER.callForText("query", arguments),
                WRITER.callForText("execute", arguments))) {
            assertThat(result).doesNotContain("QQ").contains("[redacted]").containsAnyOf("ALTER ROLE", "SELECT '");
            assertThat(ToolClient.JSON.readTree(result).get("rows")).isNotEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "right(query, 20)",
                "substr(query, 35)",
                "substring(query FROM '''(.*)''')",
                "split_part(query, '''', 2)",
                "regexp_replace(query, 'PASSWORD', '')",
                "reverse(a::text)",
                "query::bytea",
                "query::tsvector",
                "encode(convert_to(query, 'UTF8'), 'base64')"
            })
    void refusesTransformationThatDefeatsRedaction(String selectList) {
        for (ToolClient client : List.of(READER, WRITER)) {
            assertThat(client.queryError("SELECT " + selectList + FROM_ACTIVITY).toString())
                    .contains("42501", "left(text, 200)");
        }
    }

    @Test
    void redactsErrorsAndNotices() {
        String cast = "SELECT query::int" + FROM_ACTIVITY + " AND query LIKE 'ALTER%'";
        String notice = "DO $$BEGIN RAISE NOTICE '%', (SELECT string_agg(query, ';')" + FROM_ACTIVITY
                + " AND query LIKE 'ALTER%'); END$$";
        assertThat(List.of(
                        READER.queryError(cast).toString(),
                        READER.callForError("explain", Map.of("sql", cast, "analyze", true))
                                .toString(),
                        WRITER.callForText("execute", Map.of("sql", notice)),
                        WRITER.callForText("execute", Map.of("sql", notice, "dryRun", true))))
                .allSatisfy(text -> assertThat(text).doesNotContain("QQ").contains("[redacted]"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"repeat(query, 9000)", "array_fill(query, ARRAY[9000])", "to_json(repeat(query, 9000))"})
    void redactsTruncatedCell(String expression) {
        assertThat(READER.query("SELECT " + expression + FROM_ACTIVITY + " AND query LIKE 'INSERT%'")
                        .toString())
                .doesNotContain("QQ")
                .contains("[redacted]", "truncatedCells");
    }

    @Test
    void redactsSourceSpelledWithEscape() {
        assertThat(READER.query("SELECT query FROM U&\"pg_st!0061t_activity\" UESCAPE '!'")
                        .toString())
                .doesNotContain("QQ")
                .contains("[redacted]");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "PERFORM 1/0, 'host=h password=QQQQ'",
                "PERFORM 1/0 AS \"a\",\n'postgres://agent:QQQQ@h/d' AS \"b\"",
                "EXECUTE format('ALTER ROLE %I PASSWORD %L', 'No such role', repeat('Q', 8))"
            })
    void redactsContextOfAnyError(String body) {
        DATABASE.runScript(
                "CREATE OR REPLACE FUNCTION fail() RETURNS void LANGUAGE plpgsql AS $$BEGIN " + body + "; END$$");
        assertThat(WRITER.queryError("SELECT fail()").get("context").asString())
                .doesNotContain("QQ")
                .contains("[redacted]", "function fail() line 1");
    }

    @Test
    void preservesTextAroundPassword() {
        assertThat(READER.queryValue("SELECT query" + FROM_ACTIVITY + " AND query LIKE 'INSERT%'"))
                .isEqualTo("\"INSERT INTO users (name, password) VALUES ('bob', '[redacted]')\"");
    }

    @Test
    void redactsRecordedStatementsAndSettings(@TempDir Path directory) throws Exception {
        ExternalResources.requirePath(Path.of("/usr/share/postgresql/15/extension/pg_stat_statements.control"));
        Path config = Files.writeString(
                directory.resolve("postern.toml"),
                "[queries.recorded]\ndescription = 'Statements.'\nsql = 'SELECT query AS q FROM pg_stat_statements'");
        try (PostgresCluster cluster = PostgresCluster.create(Path.of("/usr/lib/postgresql/15/bin"))
                        .appendConfig(
                                "shared_preload_libraries = pg_stat_statements",
                                "primary_conninfo = 'user=u password=QQQQ'")
                        .start();
                ToolClient client = ToolClient.of(cluster.getUrl(), "POSTERN_CONFIG", config.toString())) {
            cluster.runScript("CREATE EXTENSION pg_stat_statements; CREATE ROLE agent PASSWORD 'QQQQ do QQQQ'");
            assertThat(client.callForText("recorded", Map.of()))
                    .doesNotContain("QQ")
                    .contains("CREATE ROLE agent");
            for (String sql : List.of(
                    "SELECT query FROM pg_stat_statements(true)",
                    "SHOW primary_conninfo",
                    "SELECT current_setting('Primary_Conninfo')",
                    "SELECT current_setting('primary_' || 'conninfo')",
                    "SELECT * FROM pg_settings WHERE name = 'primary_conninfo'",
                    "SELECT json_agg(s) FROM pg_file_settings s")) {
                assertThat(client.query(sql).toString())
                        .as(sql)
                        .doesNotContain("QQ")
                        .contains("[redacted]");
            }
        }
    }

    @Test
    void leavesOtherResultsUnchanged() {
        assertThat(READER.queryValue("SELECT password AS query FROM users WHERE current_setting('port') <> ''"))
                .isEqualTo("\"password=mine\"");
        assertThat(READER.query("SELECT right(xact_start::text, 2)" + FROM_ACTIVITY)
                        .get("rows"))
                .hasSize(5);
        assertThat(READER.query("SELECT split_part(setting, '.', 2) FROM pg_settings WHERE name = 'server_version'")
                        .get("rows"))
                .hasSize(1);
    }
}
