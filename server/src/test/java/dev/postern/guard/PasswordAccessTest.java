package dev.postern.guard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Tests the guards on the catalogs that contain passwords. All calls run as a superuser. */
class PasswordAccessTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE EXTENSION postgres_fdw;
            CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw;
            CREATE USER MAPPING FOR CURRENT_USER SERVER s OPTIONS (password 'secret1');
            CREATE TABLE t AS SELECT g AS id, 1 AS pg_shadow, 2 AS rolpassword FROM generate_series(1, 70) g;
            CREATE TABLE public.user_mapping_options AS SELECT 1 AS option_value;
            ANALYZE t""");
    private static final ToolClient READER = ToolClient.of(DATABASE.getUrl());
    private static final ToolClient WRITER = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");

    @AfterAll
    static void closeClients() {
        READER.close();
        WRITER.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT rolpassword FROM pg_authid",
                "SELECT passwd FROM pg_shadow",
                "SELECT umoptions FROM pg_user_mapping",
                "SELECT umoptions FROM pg_user_mappings",
                "SELECT option_value FROM information_schema.user_mapping_options",
                "TABLE information_schema._pg_user_mappings",
                "TABLE information_schema._pg_foreign_servers",
                "SELECT * FROM information_schema.foreign_server_options",
                "TABLE PG_CATALOG . /**/ \"pg_authid\"",
                "SELECT * FROM U&\"pg\\005Fauthid\"",
                "SELECT * FROM ONLY (pg_authid)",
                "SELECT * FROM t JOIN t u ON u.id IN (SELECT 1 WHERE true), pg_authid",
                "SELECT * FROM t JOIN (SELECT 1 AS where) u ON u.where = 1, pg_authid",
                "SELECT * FROM ((pg_authid CROSS JOIN t))",
                "SELECT 1. FROM pg_authid",
                "WITH a AS (TABLE pg_shadow) SELECT * FROM a",
                "EXPLAIN ANALYZE SELECT 1 FROM pg_authid WHERE rolpassword::int = 1",
                "SELECT subconninfo FROM pg_subscription",
                "SELECT * FROM pg_subscription",
                "SELECT DISTINCT ON (subname) * FROM pg_subscription",
                "SELECT s.* FROM pg_subscription s",
                "SELECT s FROM pg_subscription s",
                "SELECT s.to_json FROM pg_subscription AS s",
                "SELECT to_json(pg_subscription) FROM pg_subscription",
                "SELECT h FROM pg_foreign_server f(a, b, c, d, e, f, g, h)",
                "SELECT j FROM (pg_foreign_server CROSS JOIN t) j",
                "SELECT srvoptions FROM pg_foreign_server",
                "SELECT options FROM pg_hba_file_rules",
                "SELECT * FROM pg_hba_file_rules()",
                "SELECT pg_hba_file_rules()",
                "SELECT stavalues1 FROM pg_statistic",
                "SELECT * FROM pg_stats",
                "SELECT * FROM pg_stats WHERE tablename = 'pg_authid'",
                "SELECT * FROM pg_stats WHERE tablename = 't' OR true",
                "SELECT * FROM pg_stats WHERE tablename = 't' IS FALSE",
                "SELECT * FROM pg_stats WHERE schemaname NOT IN ('public')",
                "SELECT * FROM pg_stats WHERE '' BETWEEN '' AND tablename = 't'",
                "SELECT b.* FROM pg_stats a, pg_stats b WHERE a.tablename = 't'",
                "SELECT * FROM pg_stats UNION ALL SELECT * FROM pg_stats WHERE tablename = 't'",
                "SELECT 1 FROM (SELECT * FROM pg_stats) s",
                "SELECT x FROM (SELECT (SELECT s) AS x FROM (SELECT 1) a, pg_stats s) s",
                "SELECT (SELECT histogram_bounds::text) FROM (SELECT 1) a, pg_stats",
                "SELECT (SELECT (SELECT x.histogram_bounds::text FROM t LIMIT 1) FROM pg_stats x LIMIT 1)",
                "SELECT chunk_data FROM pg_toast.pg_toast_1418"
            })
    void rejectsPasswordCatalogInBothModes(String sql) {
        assertPasswordAccessError(READER.queryError(sql));
        assertPasswordAccessError(WRITER.queryError(sql));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "COPY pg_authid TO STDOUT",
                "COPY pg_foreign_server TO STDOUT",
                "CREATE TABLE copied AS SELECT * FROM pg_shadow",
                "DELETE FROM t USING pg_authid a WHERE false RETURNING a.*",
                "DO $$BEGIN RAISE NOTICE '%', (SELECT max(passwd) FROM pg_shadow); END$$",
                "SELECT query_to_xml('TABLE pg_authid', true, true, '')",
                "SELECT table_to_xml('pg_catalog.pg_authid', true, true, '')",
                "SELECT schema_to_xml('pg_catalog', true, true, '')"
            })
    void rejectsIndirectReadInWriteMode(String sql) {
        assertPasswordAccessError(WRITER.callForError("execute", Map.of("sql", sql)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id, pg_shadow, t.pg_shadow, (pg_shadow), rolpassword AS pg_authid FROM t ORDER BY id, pg_shadow",
                "SELECT 'pg_authid'::regclass, 'SELECT * FROM pg_shadow' -- FROM pg_authid",
                "SELECT * FROM public.user_mapping_options",
                "SELECT id IS DISTINCT FROM pg_shadow, pg_shadow FROM t",
                "SELECT * FROM pg_roles",
                "SELECT * FROM information_schema.user_mappings",
                "SELECT count(*) FROM pg_subscription",
                "SELECT s.srvname, 2 * 3 FROM pg_foreign_server s",
                "SELECT type, auth_method FROM pg_hba_file_rules",
                "SELECT tablename, n_distinct FROM pg_stats",
                "SELECT width FROM (SELECT sum(s.avg_width) AS width FROM pg_stats AS s) AS s",
                "WITH w AS (SELECT tablename, sum(avg_width) FROM pg_stats GROUP BY 1) SELECT * FROM w",
                "SELECT * FROM t WHERE NOT EXISTS (SELECT 1 FROM pg_foreign_table f WHERE f.ftrelid = t.id)",
                "SELECT * FROM (SELECT split_part(version(), ' ', 2), (SELECT count(*) FROM pg_stat_activity)) v",
                "SELECT substr(id::text, 2) FROM t WHERE current_setting('app.tenant'::text, true) IS NULL",
                "SELECT string_to_array(setting, ',') FROM pg_settings WHERE name IN ('search_path', 'DateStyle')",
                "SELECT query, substr(query_start::text, 12, 8) FROM pg_stat_activity",
                "SELECT * FROM pg_stats WHERE tablename = 't' ORDER BY attname",
                "SELECT * FROM pg_stats s WHERE null_frac BETWEEN 0 AND 1 AND s.schemaname IN ('public', 'app')",
                "SELECT * FROM pg_stats WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
            })
    void allowsReadThatExposesNoPassword(String sql) {
        assertThat(READER.query(sql).get("rows")).isNotEmpty();
        assertThat(WRITER.query(sql).get("rows")).isNotEmpty();
    }

    @Test
    void checksParameterValues() {
        String sql = "SELECT * FROM pg_stats WHERE tablename = ANY($1)";
        assertThat(READER.query(sql, List.of("t")).get("rows")).hasSize(3);
        assertPasswordAccessError(READER.queryError(sql, List.of("t", "pg_authid")));
        assertPasswordAccessError(WRITER.queryError("SELECT query_to_xml($1, true, true, '')", "TABLE pg_shadow"));
    }

    @Test
    void rejectsPasswordAccessWithoutRequiringDatabaseArgument() {
        try (ToolClient client = ToolClient.of(
                DATABASE.getUrl(), "PG_ALLOW_WRITE", "true", "POSTERN_DATABASE_STAGING", DATABASE.getUrl())) {
            assertPasswordAccessError(client.queryError("TABLE pg_authid"));
        }
    }

    private static void assertPasswordAccessError(JsonNode error) {
        assertThat(error.get("code").asString()).isEqualTo("42501");
        assertThat(error.get("message").asString()).contains("can contain passwords");
    }
}
