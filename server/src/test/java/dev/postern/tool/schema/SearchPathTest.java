package dev.postern.tool.schema;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The schema tools resolve an unqualified name to the table that {@code query} reads. */
class SearchPathTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE ROLE path_user LOGIN PASSWORD 'secret'; CREATE ROLE path_default LOGIN PASSWORD 'secret';
            CREATE ROLE path_empty LOGIN PASSWORD 'secret';
            ALTER ROLE path_default SET search_path = app, public;
            CREATE SCHEMA app; CREATE SCHEMA path_user; CREATE SCHEMA path_empty; CREATE SCHEMA zone;
            CREATE TABLE public.users AS SELECT 'public' AS in_public;
            CREATE TABLE app.users AS SELECT 'app' AS in_app;
            CREATE TABLE zone.users AS SELECT 'zone' AS in_zone;
            CREATE TABLE path_user.users AS SELECT 'path_user' AS in_path_user;
            CREATE TABLE app.secrets (hidden int); CREATE TABLE public.secrets (shown int);
            GRANT USAGE ON SCHEMA app, path_user, path_empty, zone TO PUBLIC;
            GRANT SELECT ON public.users, app.users, zone.users, path_user.users, public.secrets TO PUBLIC""");

    @Test
    void followsTheSearchPathOfTheUrl() {
        try (var client = ToolClient.of(DATABASE.getUrl() + "?search_path=zone,app,public")) {
            assertResolvesTo(client, "zone");
        }
    }

    @Test
    void followsTheDefaultOfTheRole() {
        try (var client = ToolClient.of(DATABASE.getUrl("path_default", "secret"))) {
            assertResolvesTo(client, "app");
        }
    }

    @Test
    void followsTheUserSchemaOfPgRole() {
        try (var client = ToolClient.of(DATABASE.getUrl(), "PG_ROLE", "path_user")) {
            assertResolvesTo(client, "path_user");
        }
    }

    @Test
    void skipsAnEmptyUserSchema() {
        try (var client = ToolClient.of(DATABASE.getUrl("path_empty", "secret"))) {
            assertResolvesTo(client, "public");
        }
    }

    @Test
    void followsSetAndTemporaryTablesInWriteMode() {
        try (var client = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true")) {
            assertResolvesTo(client, "public");
            client.callForJson("execute", Map.of("sql", "SET search_path = app, public"));
            assertResolvesTo(client, "app");
            client.callForJson("execute", Map.of("sql", "CREATE TEMP TABLE users (in_temp int)"));
            assertThat(describeFirstColumn(client, "users")).isEqualTo("in_temp");
            assertThat(describeFirstColumn(client, "pg_temp.users")).isEqualTo("in_temp");
            assertThat(client.callForText("list_tables", Map.of("schema", "pg_temp")))
                    .contains("[\"users\"]");
            assertThat(client.callForText("list_tables", Map.of())).contains("\"schema\":\"app\"");
            assertThat(client.callForText("search_schema", Map.of("query", "users")))
                    .contains("app.users (table)");
            client.callForJson("execute", Map.of("sql", "SET search_path = ''"));
            assertThat(client.callForJson("list_tables", Map.of()).get("tables"))
                    .isEmpty();
        }
    }

    @Test
    void followsTheSearchPathInPolicyMode() {
        try (var client = openPolicyClient("app.users, public.users")) {
            assertResolvesTo(client, "app");
        }
    }

    @Test
    void doesNotDescribeATableThatAnInaccessibleOneShadows() {
        try (var directClient = ToolClient.of(DATABASE.getUrl("path_default", "secret"));
                var policyClient = openPolicyClient("public.secrets")) {
            for (ToolClient client : List.of(directClient, policyClient)) {
                client.queryError("SELECT shown FROM secrets");
                JsonNode error = client.callForError("describe_table", Map.of("table", "secrets"));
                assertThat(error.get("hint").asString()).startsWith("Did you mean public.secrets?");
                assertThat(describeFirstColumn(client, "public.secrets")).isEqualTo("shown");
            }
        }
    }

    private static ToolClient openPolicyClient(String allowedTables) {
        return ToolClient.of(
                DATABASE.getUrl("path_default", "secret"), "ALLOWED_TABLES", allowedTables, "SINGLE_TENANT", "true");
    }

    private static void assertResolvesTo(ToolClient client, String schema) {
        assertThat(client.query("SELECT in_" + schema + " FROM users").get("rows"))
                .hasSize(1);
        assertThat(describeFirstColumn(client, "users")).isEqualTo("in_" + schema);
        assertThat(client.callForJson("list_tables", Map.of()).get("schema").asString())
                .isEqualTo(schema);
        assertThat(client.callForJson("search_schema", Map.of("query", "users"))
                        .at("/matches/0")
                        .asString())
                .isEqualTo("users (table)");
        assertThat(client.callForJson("find_joins", Map.of("tables", List.of("users", "users")))
                        .get("from")
                        .asString())
                .isEqualTo("FROM users");
    }

    private static String describeFirstColumn(ToolClient client, String table) {
        return client.callForJson("describe_table", Map.of("table", table))
                .at("/columns/0/column")
                .asString();
    }
}
