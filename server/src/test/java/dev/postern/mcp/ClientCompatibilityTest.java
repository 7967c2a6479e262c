package dev.postern.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.Schema;
import com.networknt.schema.SchemaLocation;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.mcp.stdio.StdioServer;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ServerProcesses;
import dev.postern.tool.schema.TableResources;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What clients require of the tool schemas and the list methods, beyond the protocol's conformance suite. */
class ClientCompatibilityTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE t (id int);
            CREATE ROLE compatibility_reader LOGIN PASSWORD 'secret';
            GRANT SELECT ON t TO compatibility_reader""");
    private static final String URL = DATABASE.getUrl("compatibility_reader", "secret");
    private static final SchemaRegistry SCHEMAS = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12);
    private static final Map<String, String> DEFAULTS = Map.of("DATABASE_URL", URL);

    private static final String SAVED_QUERIES = """
            [queries.no_parameters]
            description = "None."
            sql = "SELECT 1"
            [queries.all_types]
            description = "Each type."
            sql = "SELECT $1, $2, $3, $4, $5, $6"
            params = [
              { name = "a", type = "string", description = "A", choices = ["x"], required = false },
              { name = "b", type = "integer", description = "B", default = 1 },
              { name = "c", type = "number", description = "C" },
              { name = "d", type = "boolean", description = "D" },
              { name = "e", type = "array", description = "E", required = false },
              { name = "f", type = "array", description = "F", choices = ["x"] },
            ]
            """;

    /** The forms in which the docs show a call. Each pattern has the groups {@code tool} and {@code arguments}. */
    private static final List<Pattern> DOCUMENTED_CALLS = Stream.of(
                    "(?m)^> (?<tool>\\w+) (?<arguments>\\{.*})$",
                    "postern call (?<tool>\\w+) '(?<arguments>\\{.*})'",
                    "`(?<tool>\\w+)` with `(?<arguments>\\{[^`]*})`",
                    "\"name\":\"(?<tool>\\w+)\",\"arguments\":(?<arguments>\\{[^{}]*})")
            .map(Pattern::compile)
            .toList();

    /** Arguments in a JSON block, before a block with the result. The section's heading names the tool. */
    private static final Pattern ARGUMENTS_BLOCK = Pattern.compile("```json\n([^`]*)```\n```json");

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "PG_ALLOW_WRITE=false",
                "PG_ALLOW_WRITE=true PG_ENABLE_RUNTIME_CONNECT=true",
                "PG_ALLOW_WRITE=true POSTERN_DATABASE_STAGING=URL",
                "ALLOWED_TABLES=public.t SINGLE_TENANT=true POSTERN_DATABASE_STAGING=URL"
            })
    void listsValidAndPortableToolSchemas(String variables) throws IOException {
        var environment = new HashMap<>(DEFAULTS);
        for (String variable : variables.split(" ", 0)) {
            String[] nameAndValue = variable.split("=", 2);
            environment.put(nameAndValue[0], nameAndValue[1].replace("URL", URL));
        }
        environment.put("AUDIT_LOG", directory.resolve("audit").toString());
        environment.put("POSTERN_CONFIG", writeSettingsFile(SAVED_QUERIES));
        Schema metaSchema = SCHEMAS.getSchema(SchemaLocation.of(SpecificationVersion.DRAFT_2020_12.getDialectId()));

        Map<String, JsonNode> schemas = listSchemas(environment);

        assertThat(schemas).containsKeys("query", "all_types").allSatisfy((_, schema) -> {
            assertThat(metaSchema.validate(schema)).isEmpty();
            assertThat(schema.get("additionalProperties").asBoolean()).isFalse();
            assertPortable(schema);
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            query   | {"sql":"","params":[[1,2],[[3]],{"a":1},null,"b",1.5,true]} | true
            query   | {"sql":"","params":{"a":1}}                                 | false
            query   | {"sql":"","limit":1}                                        | false
            execute | {"sql":"","database":"staging"}                             | true
            execute | {"sql":""}                                                  | false
            """)
    void validatesSameArgumentsInSchemaAndTool(String tool, String arguments, boolean expectedValid) {
        Map<String, JsonNode> schemas = listSchemas(Map.of(
                "DATABASE_URL",
                DATABASE.getUrl(),
                "POSTERN_DATABASE_STAGING",
                DATABASE.getUrl(),
                "PG_ALLOW_WRITE",
                "true"));

        assertThat(SCHEMAS.getSchema(schemas.get(tool))
                        .validate(JsonRpcMessages.parseJson(arguments))
                        .isEmpty())
                .isEqualTo(expectedValid);
    }

    @Test
    void acceptsEveryDocumentedCallInSchema() throws IOException {
        String tuningPage = Files.readString(Path.of("docs/tuning.md"));
        int savedQueryStart = tuningPage.indexOf("[queries.recent_orders]");
        String savedQuery = tuningPage.substring(savedQueryStart, tuningPage.indexOf("```", savedQueryStart));
        Map<String, JsonNode> schemas = listSchemas(
                Map.of("PG_ENABLE_RUNTIME_CONNECT", "true", "POSTERN_CONFIG", writeSettingsFile(savedQuery)));

        var calls = new ArrayList<>(findCalls(Files.readString(Path.of("README.md"))));
        try (Stream<Path> pages = Files.list(Path.of("docs"))) {
            for (Path page : pages.filter(Files::isRegularFile).toList()) {
                calls.addAll(findCalls(Files.readString(page)));
            }
        }

        assertThat(calls).extracting(Map.Entry::getKey).containsAll(schemas.keySet());
        assertThat(calls).allSatisfy(call -> {
            assertThat(schemas).containsKey(call.getKey());
            assertThat(SCHEMAS.getSchema(schemas.get(call.getKey()))
                            .validate(JsonRpcMessages.parseJson(call.getValue())))
                    .isEmpty();
        });
    }

    @Test
    void keepsDefaultToolListUnder6000Bytes() {
        assertThat(sendRequest(DEFAULTS, "tools/list", Map.of()).toString().getBytes(UTF_8).length)
                .isLessThan(6000);
    }

    @Test
    void includesExecutionFieldOnlyInLegacyRevisions() {
        assertThat(sendRequest(DEFAULTS, "tools/list", Map.of()).at("/result/tools"))
                .isNotEmpty()
                .allMatch(tool -> tool.has("execution"));
        assertThat(sendRequest(DEFAULTS, "tools/list", JsonRpcMessages.withStatelessMeta(Map.of()))
                        .at("/result/tools"))
                .isNotEmpty()
                .noneMatch(tool -> tool.has("execution"));
    }

    @Test
    void returnsEmptyFirstResourcePageWhileDatabaseIsUnavailable() throws IOException {
        String closedUrl = "postgres://reader@127.0.0.1:" + ServerProcesses.findFreePort() + "/shop";
        List<Map<String, String>> environments = List.of(
                Map.of("DATABASE_URL", closedUrl),
                Map.of("DATABASE_URL", DATABASE.getUrl("nobody", "wrong")),
                Map.of("PG_ENABLE_RUNTIME_CONNECT", "true"),
                Map.of(
                        "DATABASE_URL",
                        closedUrl,
                        "ALLOWED_TABLES",
                        "public.t",
                        "SINGLE_TENANT",
                        "true",
                        "AUDIT_LOG",
                        directory.toString()));

        assertThat(environments).allSatisfy(environment -> {
            assertThat(sendRequest(environment, "resources/list", Map.of()).get("result"))
                    .isEqualTo(JsonRpcMessages.parseJson("{\"resources\":[]}"));
            assertThat(sendRequest(environment, "resources/list", Map.of("cursor", "5"))
                            .has("error"))
                    .isTrue();
        });
    }

    @Test
    void rejectsCompletionForUnknownReference() {
        assertThat(completeReference(Map.of("type", "ref/prompt", "name", "tune_query"))
                        .at("/result/completion/values")
                        .toString())
                .isEqualTo("[]");
        assertThat(completeReference(Map.of("type", "ref/resource", "uri", TableResources.URI_TEMPLATE))
                        .at("/result/completion/values")
                        .toString())
                .isEqualTo("[\"t\"]");
        assertThat(List.of(
                        Map.of("type", "ref/prompt", "name", "unknown"),
                        Map.of("type", "ref/resource", "uri", "file:///{table}"),
                        Map.of("type", "ref/tool", "name", "query")))
                .allSatisfy(reference -> assertThat(
                                completeReference(reference).at("/error/code").asInt())
                        .isEqualTo(-32602));
    }

    /** Gemini rejects a list of types, and VS Code rejects an array without a non-empty items schema. */
    private static void assertPortable(JsonNode schema) {
        assertThat(schema.path("type").isArray()).as("%s", schema).isFalse();
        if (schema.path("type").asString("").equals("array")) {
            assertThat(schema.path("items")).isNotEmpty();
            assertPortable(schema.get("items"));
        }
        schema.path("properties").forEach(ClientCompatibilityTest::assertPortable);
    }

    private static List<Map.Entry<String, String>> findCalls(String page) {
        var calls = new ArrayList<Map.Entry<String, String>>();
        for (Pattern pattern : DOCUMENTED_CALLS) {
            for (Matcher call = pattern.matcher(page); call.find(); ) {
                calls.add(Map.entry(call.group("tool"), call.group("arguments")));
            }
        }
        for (Matcher block = ARGUMENTS_BLOCK.matcher(page); block.find(); ) {
            int headingStart = page.lastIndexOf("\n## ", block.start()) + "\n## ".length();
            String heading = page.substring(headingStart, page.indexOf('\n', headingStart));
            calls.add(Map.entry(heading.equals("Write safeguards") ? "execute" : heading, block.group(1)));
        }
        return calls;
    }

    private static JsonNode completeReference(Map<String, String> reference) {
        return sendRequest(
                DEFAULTS,
                "completion/complete",
                Map.of("ref", reference, "argument", Map.of("name", "table", "value", "")));
    }

    private String writeSettingsFile(String toml) throws IOException {
        return Files.writeString(directory.resolve("postern.toml"), toml).toString();
    }

    private static Map<String, JsonNode> listSchemas(Map<String, String> environment) {
        var schemas = new HashMap<String, JsonNode>();
        for (JsonNode tool : sendRequest(environment, "tools/list", Map.of()).at("/result/tools")) {
            schemas.put(tool.get("name").asString(), tool.get("inputSchema"));
        }
        return schemas;
    }

    private static JsonNode sendRequest(Map<String, String> environment, String method, Map<String, ?> params) {
        var out = new ByteArrayOutputStream();
        try (ApplicationRuntime runtime = ApplicationRuntime.open(Settings.of(environment), TransportKind.STDIO)) {
            StdioServer.serve(
                    runtime,
                    new ByteArrayInputStream(
                            JsonRpcMessages.buildRequest(1, method, params).getBytes(UTF_8)),
                    out);
        }
        return JsonRpcMessages.parseJson(out.toString(UTF_8));
    }
}
