package dev.postern.datasource;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.Identity;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Hints for malformed SQL, refused writes, cursors and encodings name the real cause. */
class ErrorHintTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE t AS SELECT generate_series(1, 70) AS id;
            CREATE ROLE hint_test LOGIN PASSWORD 'x'; GRANT SELECT ON t TO hint_test;
            CREATE FUNCTION open_cursor() RETURNS refcursor LANGUAGE plpgsql
              AS 'DECLARE c refcursor := ''c''; BEGIN OPEN c FOR SELECT 42; RETURN c; END'""");
    private static final ToolClient READER = ToolClient.of(DATABASE.getUrl());
    private static final ToolClient WRITER = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");
    private static final ToolClient POLICY_READER =
            ToolClient.of(DATABASE.getUrl("hint_test", "x"), "ALLOWED_TABLES", "public.t", "SINGLE_TENANT", "true");

    @AfterAll
    static void closeClients() {
        List.of(READER, WRITER, POLICY_READER).forEach(ToolClient::close);
    }

    static Stream<Arguments> listMalformedSql() {
        return Stream.of(
                Arguments.of("```sql\nSELECT 1\n```", "code fence"),
                Arguments.of("```\nSELECT 1;\n```", "code fence"),
                Arguments.of("SELECT `id` FROM t", "backticks"),
                Arguments.of("SELECT id FROM `t`", "backticks"),
                Arguments.of("SELECT id FROM t WHERE `id` = 1", "backticks"),
                Arguments.of("SELECT ‘a’", "smart quotes"),
                Arguments.of("SELECT “id” FROM t", "smart quotes"),
                Arguments.of("SELECT id FROM “t”", "smart quotes"),
                Arguments.of("SELECT id FROM t WHERE id::text = ‘1’", "smart quotes"),
                Arguments.of("SELECT ‘two words’", "smart quotes"),
                Arguments.of("SELECT\u00A0id FROM t", "no-break space"),
                Arguments.of("SELECT id\u00A0FROM t", "no-break space"),
                Arguments.of("\uFEFFSELECT 1", "U+FEFF"),
                Arguments.of("SELECT id FROM t WHERE id = ?", "$1, $2"),
                Arguments.of("SELECT id FROM t WHERE id=? LIMIT 1", "$1, $2"),
                Arguments.of("SELECT id FROM t WHERE id IN (?, ?)", "$1, $2"),
                Arguments.of("SELECT id FROM t WHERE id = %s", "$1, $2"),
                Arguments.of("SELECT id FROM t WHERE id=%s", "$1, $2"),
                Arguments.of("SELECT id FROM t WHERE id = %(id)s", "$1, $2"),
                Arguments.of("SELECT id FROM t WHERE id = :id", "$1, $2"),
                Arguments.of("", "no statement"),
                Arguments.of(";", "no statement"),
                Arguments.of("-- note", "no statement"),
                Arguments.of("SELECT 'a\\'b'", "standard_conforming_strings"),
                Arguments.of("SELECT 'a\\' b', 'c\\' d'", "standard_conforming_strings"));
    }

    @ParameterizedTest
    @MethodSource("listMalformedSql")
    void namesCauseOfMalformedSql(String sql, String expectedCause) {
        Map<String, String> arguments = Map.of("sql", sql);
        assertThat(List.of(
                        READER.callForError("query", arguments),
                        READER.callForError("explain", arguments),
                        WRITER.callForError("query", arguments),
                        WRITER.callForError("execute", arguments),
                        WRITER.callForError("execute", Map.of("sql", sql, "dryRun", true)),
                        POLICY_READER.callForError("query", arguments)))
                .allSatisfy(error -> assertThat(getHint(error)).as("%s", error).contains(expectedCause));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT '{}'::jsonb ? 'a', '{}'::jsonb ?| ARRAY['a'], id %s, (ARRAY[1])[:id] FROM t, abs(2) s",
                "SELECT '`?%s‘\u00A0' AS \"`“?\", 'C:\\' FROM t /* ``` */"
            })
    void ignoresPlaceholderAndQuoteCharactersInValidSql(String sql) {
        assertThat(READER.query(sql).get("rows")).isNotEmpty();
        assertThat(getHint(READER.queryError(sql + " WHERE"))).isEmpty();
        assertThat(getHint(READER.queryError(sql + " WHERE idd = 1"))).contains("t.id");
    }

    @Test
    void advisesWriteModeOnlyWhereItWouldHelp() {
        assertThat(getHint(READER.queryError("DELETE FROM t"))).contains("PG_ALLOW_WRITE=true");
        assertHint(
                WRITER.callForError("explain", Map.of("sql", "SELECT * FROM t FOR UPDATE", "analyze", true)),
                "explain is always read-only");
        assertHint(READER.callForError("explain", Map.of("sql", "DELETE FROM t")), "explain is always read-only");
        assertHint(
                WRITER.withIdentity(Identity.of("reader", null, /* mayWrite= */ false))
                        .queryError("DELETE FROM t"),
                "db:write");
        assertHint(READER.queryError("SET timezone = 'UTC'"), "PGTZ");
        assertHint(READER.queryError("BEGIN"), "its own transaction");
        assertHint(POLICY_READER.queryError("DELETE FROM t"), "Only SELECT");
    }

    @Test
    void namesWritesKeyForSavedQuery(@TempDir Path directory) throws IOException {
        Path config = Files.writeString(
                directory.resolve("postern.toml"),
                "[queries.locking]\ndescription = 'Locks rows.'\nsql = 'SELECT * FROM t FOR UPDATE'");
        for (String allowWrite : List.of("true", "false")) {
            try (ToolClient client = ToolClient.of(
                    DATABASE.getUrl(), "POSTERN_CONFIG", config.toString(), "PG_ALLOW_WRITE", allowWrite)) {
                assertHint(client.callForError("locking", Map.of()), "writes = true");
            }
        }
    }

    @Test
    void explainsThatCursorEndedWithCall() {
        for (ToolClient client : List.of(READER, WRITER)) {
            assertThat(client.queryValue("SELECT open_cursor()")).isEqualTo("\"c\"");
            assertHint(client.queryError("FETCH ALL FROM c"), "ends with the call");
        }
    }

    @Test
    void namesDatabaseEncodingAndValidRemedy() {
        for (String encoding : List.of("SQL_ASCII", "WIN1252")) {
            var database = new TestDatabase(DATABASE.name() + "_" + encoding.length());
            DATABASE.runScript("CREATE DATABASE %s ENCODING '%s' LOCALE 'C' TEMPLATE template0"
                    .formatted(database.name(), encoding));
            database.runScript("CREATE TABLE names AS SELECT E'caf\\351\\201'::text AS name");
            try (ToolClient client = ToolClient.of(database.getUrl())) {
                String hint = getHint(client.queryError("SELECT name FROM names"));
                assertThat(hint).contains("encoding is " + encoding);
                String remedy = hint.substring(hint.indexOf("select "), hint.length() - 1);
                assertThat(client.queryValue(remedy + " FROM names")).containsAnyOf("café", "636166e981");
            }
        }
        assertHint(READER.queryError("SELECT $1::text", "a\0"), "U+0000");
    }

    private static void assertHint(JsonNode error, String expected) {
        assertThat(getHint(error)).contains(expected).doesNotContain("PG_ALLOW_WRITE");
    }

    private static String getHint(JsonNode error) {
        return error.path("hint").asString("");
    }
}
