package dev.postern.tool.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.auth.Identity;
import dev.postern.config.SettingsException;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.tool.ToolSpec;
import dev.postern.util.json.JsonWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SavedQueryTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE books (id int, title text, format text);
            INSERT INTO books VALUES (1, 'Emma', 'paper'), (2, 'Ulysses', 'compact'), (3, 'Kim', 'paper');
            CREATE TABLE notes (text text);
            CREATE FUNCTION insert_note() RETURNS text LANGUAGE sql AS $$INSERT INTO notes VALUES ('x') RETURNING text$$""");

    private static final String FIND_BOOKS_CONFIG = """
            [queries.find_books]
            description = "Books by their ids."
            sql = "SELECT title FROM books WHERE id = ANY($1) AND format = $2 AND ($3::text IS NULL OR title = $3) ORDER BY id"
            params = [
              { name = "ids", type = "array", description = "Ids" },
              { name = "format", type = "string", description = "Binding", default = "paper", choices = ["paper", "compact"] },
              { name = "title", type = "string", description = "Exact title", required = false },
            ]
            """;

    @TempDir
    Path directory;

    @Test
    void registersToolWithTypedParameters() throws IOException {
        try (ToolClient client = openClient("postern_tools = 'find_books'\n" + FIND_BOOKS_CONFIG)) {
            assertThat(client.getApplication().getTools().listTools())
                    .singleElement()
                    .satisfies(spec -> {
                        assertThat(spec.description()).isEqualTo("Books by their ids.");
                        assertThat(spec.buildAnnotations()).containsEntry("readOnlyHint", true);
                        assertThat(JsonWriter.serialize(spec.buildInputSchema()))
                                .contains("\"required\":[\"ids\"]")
                                .contains("""
                                "format":{"type":"string","enum":["paper","compact"],"description":"Binding (default: \\"paper\\")"}""");
                    });
            List<Integer> allIds = List.of(1, 2, 3);
            assertThat(findTitles(client, Map.of("ids", allIds))).containsExactly("Emma", "Kim");
            assertThat(findTitles(client, Map.of("ids", allIds, "format", "compact")))
                    .containsExactly("Ulysses");
            assertThat(findTitles(client, Map.of("ids", allIds, "title", "' OR ''='")))
                    .isEmpty();
            assertThat(client.callTool("find_books", Map.of("ids", 1)).text()).contains("ids must be an array");
            assertThat(client.callTool("find_books", Map.of("ids", allIds, "format", "x"))
                            .text())
                    .contains("paper, compact");
        }
    }

    @Test
    void derivesHintFromSavedStatement() throws IOException {
        try (ToolClient client =
                openClient("[queries.old]\ndescription = 'Stale.'\nsql = 'SELECT book_title FROM books'")) {
            assertThat(client.callForError("old", Map.of()).get("hint").asString())
                    .startsWith("Did you mean title?");
        }
    }

    @Test
    void writesOnlyIfDeclaredAsWrite() throws IOException {
        try (ToolClient client = openClient("""
                pg_allow_write = true
                [queries.undeclared_write]
                description = "Looks like a read."
                sql = "SELECT insert_note()"
                [queries.note]
                description = "Adds a note."
                writes = true
                sql = "INSERT INTO notes VALUES ($1)"
                [[queries.note.params]]
                name = "text"
                type = "string"
                description = "The note"
                """)) {
            assertThat(client.callForError("undeclared_write", Map.of())
                            .get("code")
                            .asString())
                    .isEqualTo("25006");
            assertThat(client.withIdentity(Identity.of("guest", null, /* mayWrite= */ false))
                            .callTool("note", Map.of("text", "no"))
                            .text())
                    .contains("db:write");
            assertThat(client.callForJson("note", Map.of("text", "yes"))
                            .get("rowCount")
                            .asInt())
                    .isEqualTo(1);
            assertThat(DATABASE.queryColumn("TABLE notes")).containsExactly("yes");
        }
    }

    @Test
    void appliesGateInPolicyMode() throws IOException {
        DATABASE.runScript("CREATE ROLE saved_reader LOGIN PASSWORD 'x'; GRANT SELECT ON books, notes TO saved_reader");
        String url = DATABASE.getUrl("saved_reader", "x");
        String policyConfig = """
                allowed_tables = "public.books"
                single_tenant = true
                row_cap = 1
                audit_log = '%s'
                """.formatted(directory.resolve("audit"));
        String hiddenQueryConfig = "[queries.hidden]\ndescription = 'd'\nsql = 'SELECT text FROM notes'\n";
        try (ToolClient client = openClient(url, policyConfig + FIND_BOOKS_CONFIG + hiddenQueryConfig)) {
            assertThat(findTitles(client, Map.of("ids", List.of(1, 2, 3)))).containsExactly("Emma");
            assertThat(client.callForError("hidden", Map.of()).get("code").asString())
                    .isEqualTo("BLOCKED_TABLE");
            assertThat(client.getApplication().getTools().listTools())
                    .extracting(ToolSpec::name)
                    .doesNotContain("explain", "advise_indexes", "health");
        }
        assertThatThrownBy(() -> openClient(url, policyConfig + hiddenQueryConfig.replace("SELECT text", "DELETE")))
                .hasMessageStartingWith("[queries.hidden]: sql is rejected");
    }

    @Test
    void runsOnConfiguredDatabase() throws IOException {
        TestDatabase otherDatabase = TestDatabase.create("SELECT");
        try (ToolClient client = openClient("""
                [databases.other]
                database_url = "%s"
                [queries.where]
                description = "Where it runs."
                database = "Other"
                sql = "SELECT current_database()"
                """.formatted(otherDatabase.getUrl()))) {
            assertThat(client.callForText("where", Map.of())).contains('"' + otherDatabase.name() + '"');
            assertThat(client.callForError("where", Map.of("database", "default"))
                            .get("code")
                            .asString())
                    .isEqualTo("INVALID_ARGUMENTS");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            sql = 'SELECT 1'                                          | description is missing
            description = 'd'                                         | sql is missing
            description = 'd' ; sql = ''                              | sql must be a non-empty string
            description = 'd' ; sql = '-- later'                      | contains no statement
            description = 'd' ; sql = 'SELECT 1' ; parms = []         | unknown key "parms"
            description = 'd' ; sql = 'SELECT 1' ; writes = 'no'      | writes must be true or false
            description = 'd' ; sql = 'SELECT 1' ; writes = true      | requires PG_ALLOW_WRITE
            description = 'd' ; sql = 'SELECT 1' ; database = 'x'     | database must be one of default
            description = 'd' ; sql = 'DELETE FROM books'             | cannot execute DELETE
            description = 'd' ; sql = 'SELECT pg_read_file(1)'        | pg_read_file
            description = 'd' ; sql = "SELECT 'open"                  | unterminated
            description = 'd' ; sql = 'SELECT $1'                     | no entry for $1
            description = 'd' ; sql = 'SELECT $1' ; params = ['id']   | parameter 1: it must be a table such as
            description = 'd' ; sql = 'SELECT $1' ; params = {a = 1}  | params must be a list
            """)
    void rejectsInvalidSectionAtStartup(String lines, String expectedMessage) {
        assertConfigError(lines.replace(" ; ", "\n"), expectedMessage);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            name = 'a', type = 'int'                                    | type must be string, integer
            name = 'a b', type = 'string'                               | name must be
            name = 'database', type = 'string'                          | not database
            name = 'a', type = 'integer', default = 1.5                 | default of a must be an integer
            name = 'a', type = 'number', default = nan                  | must be finite
            name = 'a', type = 'string', default = 'x', choices = ['y'] | default of a must be a string (allowed values: y)
            name = 'a', type = 'string', default = 'x', required = true | cannot have a default
            name = 'a', type = 'integer', choices = [1]                 | choices must be
            name = 'a', type = 'string', optional = true                | unknown key "optional"
            name = 'a', type = 'string', description = 'd' }, { name = 'a', type = 'string' | two parameters are named a
            name = 'a', type = 'string', description = 'd' }, { name = 'b', type = 'string' | no $2 for the parameter b
            """)
    void rejectsInvalidParameterAtStartup(String keys, String expectedMessage) {
        assertConfigError(
                "description = 'd'\nsql = 'SELECT $1'\nparams = [{ " + keys + ", description = 'd' }]",
                expectedMessage);
    }

    @Test
    void rejectsNameOfAnotherTool() {
        assertThatThrownBy(() -> openClient("[queries.health]\ndescription = 'd'\nsql = 'SELECT 1'"))
                .hasMessage("[queries.health] has the name of another tool.");
    }

    /** The section is validated even though {@code postern_tools} disables its tool. */
    private void assertConfigError(String section, String expectedMessage) {
        assertThatThrownBy(() -> openClient("postern_tools = 'query'\n[queries.mine]\n" + section))
                .isInstanceOf(SettingsException.class)
                .hasMessageStartingWith("[queries.mine]")
                .hasMessageContaining(expectedMessage);
    }

    private static List<String> findTitles(ToolClient client, Map<String, ?> arguments) {
        return client.callForJson("find_books", arguments).get("rows").findValuesAsString("title");
    }

    private ToolClient openClient(String toml) throws IOException {
        return openClient(DATABASE.getUrl(), toml);
    }

    private ToolClient openClient(String url, String toml) throws IOException {
        Path file = Files.writeString(directory.resolve("postern.toml"), toml);
        return ToolClient.of(url, "POSTERN_CONFIG", file.toString());
    }
}
