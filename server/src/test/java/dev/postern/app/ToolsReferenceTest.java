package dev.postern.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import tools.jackson.core.type.TypeReference;

class ToolsReferenceTest {
    private static final Pattern EXAMPLE =
            Pattern.compile("^> (\\w+) ([^\n]*)\n(.*?)\n(?=> |```)", Pattern.MULTILINE | Pattern.DOTALL);

    @Test
    void matchesEveryDocumentedExampleOnDemoDatabase() throws Exception {
        // Roles are shared with other tests, so the demo's roles get a prefix.
        TestDatabase postgres = TestDatabase.create(Files.readString(Path.of("demo/src/main/resources/billing.sql"))
                .replace(":password", "'secret'")
                .replaceAll("\\b(developer|agent)\\b", "reference_$1"));
        var documentedTools = new HashSet<String>();
        try (var client =
                ToolClient.of(postgres.getUrl(), "PG_ALLOW_WRITE", "true", "PG_ENABLE_RUNTIME_CONNECT", "true")) {
            for (Matcher example = EXAMPLE.matcher(Files.readString(Path.of("docs/tools.md"))); example.find(); ) {
                Map<String, Object> arguments = ToolClient.JSON.readValue(example.group(2), new TypeReference<>() {});
                arguments.replace("port", URI.create(postgres.getUrl()).getPort());
                arguments.replace("user", "reference_developer");
                arguments.replace("database", postgres.name());
                String response =
                        client.callTool(example.group(1), arguments).text().replace(postgres.name(), "billing");
                assertThat(ToolClient.JSON.readTree(response))
                        .as(example.group(2))
                        .isEqualTo(ToolClient.JSON.readTree(example.group(3)));
                documentedTools.add(example.group(1));
            }
        }
        assertThat(documentedTools)
                .containsExactlyInAnyOrder(
                        "query",
                        "execute",
                        "list_schemas",
                        "list_tables",
                        "describe_table",
                        "search_schema",
                        "find_joins",
                        "connect_db");
    }
}
