package dev.postern.tool.schema;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ResourceDescriptor;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A byte that cannot be converted to UTF-8 affects only the catalog text that contains it. */
class CatalogEncodingTest {
    private static final String SCHEMA = """
            CREATE ROLE {role} LOGIN PASSWORD 'secret';
            CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); GRANT SELECT ON t TO {role};
            CREATE TABLE "café" (id int REFERENCES t); COMMENT ON TABLE "café" IS 'thé';
            CREATE TYPE mood AS ENUM ('ok', E'caf{byte}');
            CREATE TABLE old (id int REFERENCES t, name text DEFAULT E'caf{byte}' CHECK (name <> E'{byte}'), mood mood);
            COMMENT ON TABLE old IS E'caf{byte}'; COMMENT ON COLUMN old.id IS E'caf{byte}';
            CREATE POLICY p ON old USING (name = E'caf{byte}');
            CREATE VIEW old_view AS SELECT E'caf{byte}'::text AS name;
            CREATE FUNCTION old_function() RETURNS text LANGUAGE sql AS E'SELECT ''caf{byte}''';
            DO $$BEGIN
              EXECUTE format('CREATE TABLE %1$I (%1$I int REFERENCES t, %2$I int)', E'a{byte}', E'a{other}');
              EXECUTE format('CREATE TABLE %I ()', E'a{other}');
              EXECUTE format('CREATE SCHEMA %I', E'a{byte}');
            END$$""";

    @ParameterizedTest
    @CsvSource({"SQL_ASCII, \\351, \\350", "WIN1252, \\201, \\215"})
    void replacesOnlyTheUndecodableByte(String encoding, String invalidByte, String otherInvalidByte) {
        String name = "encoding_" + encoding.toLowerCase(Locale.ROOT);
        new TestDatabase("postgres")
                .runScript("CREATE DATABASE %s ENCODING '%s' LOCALE 'C' TEMPLATE template0".formatted(name, encoding));
        var database = new TestDatabase(name);
        database.runScript(
                SCHEMA.replace("{role}", name).replace("{byte}", invalidByte).replace("{other}", otherInvalidByte));

        try (var client = ToolClient.of(database.getUrl(), "PG_POOL_SIZE", "1")) {
            assertThat(client.callForText("list_schemas", Map.of())).contains("public");
            assertThat(client.callForText("list_tables", Map.of())).contains("\"café\"", "\"thé\"", "\"caf\uFFFD\"");
            assertThat(client.callForText("search_schema", Map.of("query", "old")))
                    .contains("old (table) -- caf\uFFFD");
            assertThat(client.callForText("find_joins", Map.of("tables", List.of("café", "old"))))
                    .contains("JOIN t ON");
            assertThat(client.callForText("describe_table", Map.of("table", "old")))
                    .contains("[\"ok\",\"caf\uFFFD\"]", "'caf\uFFFD'::text");
            assertThat(client.callForText("describe_table", Map.of("table", "old_view")))
                    .contains("caf\uFFFD");
            assertThat(client.callForText("describe_table", Map.of("table", "café")))
                    .contains("thé");
            assertThat(client.callForText("describe_table", Map.of("table", "t")))
                    .contains("a\uFFFD");
            assertThat(client.getApplication()
                            .getResources()
                            .listResources(null, RequestContext.of(client.identity()))
                            .resources())
                    .extracting(ResourceDescriptor::description)
                    .contains("thé", "caf\uFFFD");
            assertThat(client.callForText("health", Map.of("checks", List.of("unindexed_foreign_keys"))))
                    .contains("\"notChecked\":[]", "a\uFFFD", "café");
            assertThat(client.queryValue("SELECT 'é'"))
                    .as("the session's encoding is restored")
                    .isEqualTo("\"é\"");
        }
        for (String allowedTables : List.of("public.t", "public.*")) {
            try (var client = ToolClient.of(
                    database.getUrl(name, "secret"), "ALLOWED_TABLES", allowedTables, "SINGLE_TENANT", "true")) {
                assertThat(client.queryValue("SELECT id FROM t")).isEqualTo("1");
            }
        }
    }
}
