package dev.postern.tool.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class WriteModeTest {
    private final TestDatabase database =
            TestDatabase.create("CREATE TABLE t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
    private final ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "TRUE");

    @AfterEach
    void closeClient() {
        client.close();
    }

    @Test
    void reportsCommandTagForExecute() {
        assertThat(executeSql("INSERT INTO t VALUES (1), (2)")).isEqualTo("{\"rowCount\":2,\"command\":\"INSERT\"}");
        assertThat(executeSql("UPDATE t SET id = 0 WHERE false")).isEqualTo("{\"rowCount\":0,\"command\":\"UPDATE\"}");
        assertThat(executeSql("CREATE TABLE u AS TABLE t")).isEqualTo("{\"rowCount\":2,\"command\":\"SELECT\"}");
        assertThat(executeSql("VACUUM t")).isEqualTo("{\"rowCount\":null,\"command\":\"VACUUM\"}");
        assertThat(executeSql("CREATE INDEX CONCURRENTLY ON t (id)")).contains("CREATE");
        assertThat(executeSql("DO $$ BEGIN COMMIT; END $$")).contains("DO");
        assertThat(executeSql("DELETE FROM t WHERE id = 1 RETURNING id"))
                .isEqualTo(
                        "{\"rowCount\":1,\"command\":\"DELETE\",\"rows\":[{\"id\":1}],\"returnedRows\":1,\"truncated\":false}");
    }

    @Test
    void runsWriteInQueryToCompletion() {
        assertThat(client.callForText("query", ToolClient.createSqlArguments("INSERT INTO t VALUES (0)")))
                .isEqualTo("{\"rows\":[],\"rowCount\":1,\"returnedRows\":0,\"truncated\":false}");
        JsonNode response = client.query("INSERT INTO t SELECT generate_series(1, 50000) RETURNING id");
        assertThat(response.get("rowCount").asInt()).isEqualTo(50_000);
        assertThat(response.get("truncated").asBoolean()).isTrue();
        assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("50001");
    }

    @Test
    void returnsErrorRaisedAtCommit() {
        assertThat(client.queryError("INSERT INTO t VALUES (1), (1)")
                        .get("code")
                        .asString())
                .isEqualTo("23505");
        assertThat(client.queryError("INSERT INTO t VALUES (1); SELECT 1")
                        .get("code")
                        .asString())
                .isEqualTo("42601");
        assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("0");
    }

    @Test
    void sharesOneSessionAcrossStdioCalls() {
        assertThat(client.queryValue("SHOW statement_timeout")).isEqualTo("\"30s\"");
        executeSql("SET statement_timeout = '7s'");
        executeSql("CREATE TEMP TABLE scratch AS SELECT 1");
        assertThat(client.queryError("BEGIN").get("message").asString()).contains("span calls");
        assertThat(client.queryError("SELECT 1 / 0").get("code").asString()).isEqualTo("22012");
        assertThat(client.queryValue("SHOW statement_timeout")).isEqualTo("\"7s\"");
        assertThat(client.queryValue("TABLE scratch")).isEqualTo("1");
        executeSql("INSERT INTO t VALUES (1)");
        assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "RESET ALL",
                "DISCARD ALL",
                "RESET ROLE",
                "SET ROLE NONE",
                "SET role = 'none'",
                "SET SESSION AUTHORIZATION postgres",
                "SET search_path TO DEFAULT",
                "RESET app.region",
                "DO $$ BEGIN RESET ALL; END $$"
            })
    void restoresConfiguredSettingsAfterReset(String resetSql) {
        try (ToolClient configuredClient = ToolClient.of(
                database.getUrl(),
                "PG_ALLOW_WRITE",
                "1",
                "PG_ROLE",
                "pg_monitor",
                "PGOPTIONS",
                "-c search_path=shop -c app.region=eu")) {
            String backendPid = configuredClient.queryValue("SELECT pg_backend_pid()");
            configuredClient.query(resetSql);
            assertThat(configuredClient.queryValue("SELECT pg_backend_pid()")).isEqualTo(backendPid);
            assertThat(configuredClient.queryValue("""
                    SELECT concat_ws(' ', user, current_setting('search_path'), current_setting('app.region'),
                      current_setting('statement_timeout'))""")).isEqualTo("\"pg_monitor shop eu 30s\"");
        }
    }

    @Test
    void allowsEmptyValueForConfiguredSetting() {
        try (ToolClient configuredClient =
                ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "1", "PGOPTIONS", "-c app.region=eu")) {
            configuredClient.query("SET app.region = ''");
            assertThat(configuredClient.queryValue("SHOW app.region")).isEqualTo("\"\"");
        }
    }

    @Test
    void keepsSessionWithoutAccessToPgSettings() {
        database.runScript("REVOKE ALL ON pg_settings FROM PUBLIC");
        try (ToolClient restrictedClient =
                ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "1", "PG_ROLE", "pg_monitor")) {
            restrictedClient.query("SET work_mem = '77MB'");
            restrictedClient.query("DO $$ BEGIN CREATE TEMP TABLE scratch AS SELECT 1; END $$");
            assertThat(restrictedClient.queryValue("SHOW work_mem")).isEqualTo("\"77MB\"");
            assertThat(restrictedClient.queryValue("TABLE scratch")).isEqualTo("1");
        }
    }

    @Test
    void appliesSessionSearchPathToEveryTool() {
        database.runScript("""
                CREATE SCHEMA a; CREATE TABLE a.notes (tags text[]);
                CREATE SCHEMA b; CREATE TABLE b.notes (tags jsonb)""");
        try (ToolClient configuredClient =
                ToolClient.of(database.getUrl() + "?currentSchema=a", "PG_ALLOW_WRITE", "1")) {
            configuredClient.query("SET search_path = b");
            configuredClient.query("RESET work_mem");
            assertThat(configuredClient.queryValue("INSERT INTO notes VALUES ($1) RETURNING tags", List.of()))
                    .isEqualTo("[]");
            assertThat(configuredClient.callForText("describe_table", Map.of("table", "notes")))
                    .contains("b.notes");
        }
    }

    @Test
    void sharesNoSessionStateAcrossHttpCalls() {
        try (ToolClient httpClient = ToolClient.of(
                TransportKind.HTTP_TOKEN, database.getUrl(), "PG_ALLOW_WRITE", "1", "PG_POOL_SIZE", "1")) {
            String backendPid = httpClient.queryValue("SELECT pg_backend_pid()");
            httpClient.query("DO $$ BEGIN SET work_mem = '77MB'; END $$");
            httpClient.query("DO $$ BEGIN CREATE TEMP TABLE scratch (); END $$");
            assertThat(httpClient.queryValue("SHOW work_mem")).isNotEqualTo("\"77MB\"");
            assertThat(httpClient.queryValue("SHOW statement_timeout")).isEqualTo("\"30s\"");
            assertThat(httpClient.queryError("TABLE scratch").get("code").asString())
                    .isEqualTo("42P01");
            assertThat(httpClient.queryValue("SELECT pg_backend_pid()")).isEqualTo(backendPid);

            ToolClient reader = httpClient.withIdentity(Identity.of("reader", null, /* mayWrite= */ false));
            assertThat(reader.queryError("INSERT INTO t VALUES (1)").get("code").asString())
                    .isEqualTo("25006");
            assertThat(reader.callForError("execute", ToolClient.createSqlArguments("SELECT 1"))
                            .get("message")
                            .asString())
                    .contains("db:write");
        }
    }

    @Test
    void returnsCopyOutputAndRejectsCopyInput() {
        assertThat(client.query("COPY (VALUES (1, 'a')) TO STDOUT (FORMAT csv)").get("rows"))
                .hasToString("[{\"copy\":\"1,a\\n\"}]");
        assertThat(client.query("COPY (WITH stdin AS (SELECT 'é') SELECT * FROM stdin) TO STDOUT (ENCODING 'utf-8')")
                        .get("rows"))
                .hasToString("[{\"copy\":\"é\\n\"}]");
        for (String sql : List.of(
                "COPY t FROM STDIN",
                ";COPY t (id) FROM STDOUT",
                "COPY public.to FROM STDIN",
                "COPY (SELECT 'é') TO STDOUT (ENCODING latin1)",
                "COPY (SELECT 'é') TO STDIN WITH ENCODING 'LATIN1'")) {
            assertThat(client.queryError(sql).get("code").asString()).as(sql).isEqualTo("0A000");
        }
    }

    @Test
    void preservesEveryByteOfBinaryCopy() {
        assertThat(client.query("COPY (SELECT 200) TO STDOUT (FORMAT binary)")
                        .get("rows")
                        .findValuesAsString("copy"))
                .containsExactly(
                        "\\x5047434f50590aff0d0a00" + "0000000000000000" + "0001" + "00000004" + "000000c8", "\\xffff");
    }

    @Test
    void reportsNewNameOfRenamedType() {
        executeSql("CREATE TYPE mood AS ENUM ('ok')");
        assertThat(client.queryValue("SELECT 'ok'::mood")).isEqualTo("\"ok\"");
        executeSql("ALTER TYPE mood RENAME TO temper");
        assertThat(client.callForJson("query", Map.of("sql", "SELECT 'ok'::temper", "format", "compact"))
                        .get("types"))
                .hasToString("[\"temper\"]");
    }

    @Test
    void rejectsClientEncodingChangeWithoutAffectingLaterCalls() {
        assertThat(client.queryError("SET client_encoding = 'LATIN1'")
                        .get("message")
                        .asString())
                .contains("UTF8");
        assertThat(client.queryValue("SELECT length('é') || chr(233)")).isEqualTo("\"1é\"");
    }

    private String executeSql(String sql) {
        return client.callForText("execute", Map.of("sql", sql));
    }
}
