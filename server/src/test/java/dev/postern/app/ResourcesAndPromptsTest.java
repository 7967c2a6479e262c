package dev.postern.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.auth.Identity;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ResourceDescriptor;
import dev.postern.tool.ResourceService;
import dev.postern.tool.schema.TableResources;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResourcesAndPromptsTest {
    private static final TestDatabase POSTGRES = TestDatabase.create("""
            CREATE TABLE orders (id int);
            CREATE TABLE back_orders (id int);
            CREATE TABLE "a/b %+?.é" (odd int);
            CREATE SCHEMA many;
            DO $$ BEGIN FOR i IN 1..120 LOOP EXECUTE format('CREATE VIEW many.v%s AS SELECT', i); END LOOP; END $$;
            """);
    private static final RequestContext REQUEST = RequestContext.of(Identity.ofLocalUser());

    private static void assertFails(ErrorCode expectedCode, ThrowingCallable request) {
        assertThatThrownBy(request)
                .isInstanceOfSatisfying(
                        ProblemException.class,
                        e -> assertThat(e.getProblem().code()).isEqualTo(expectedCode.getCode()));
    }

    @Test
    void listsEveryTableOnceAsReadableResource() {
        try (var client = ToolClient.of(POSTGRES.getUrl(), "PG_MAX_RESULT_BYTES", "2000")) {
            var resources = client.getApplication().getResources();
            var descriptors = new ArrayList<ResourceDescriptor>();
            String cursor = null;
            do {
                ResourceService.ResourcePage page = resources.listResources(cursor, REQUEST);
                assertThat(page.resources()).hasSizeLessThan(30);
                descriptors.addAll(page.resources());
                cursor = page.nextCursor();
            } while (cursor != null);

            assertThat(descriptors).hasSize(123).doesNotHaveDuplicates();
            for (ResourceDescriptor descriptor : descriptors.subList(119, 123)) {
                assertThat(resources.readResource(descriptor.uri(), REQUEST).text())
                        .isEqualTo(client.callForText("describe_table", Map.of("table", descriptor.name())));
            }
            assertFails(ErrorCode.INVALID_ARGUMENTS, () -> resources.listResources("next", REQUEST));
            for (String uri : List.of(
                    "postern://default/public/none",
                    "postern://other/public/orders",
                    "postern://default/%/%zz",
                    "orders")) {
                assertFails(ErrorCode.UNDEFINED_TABLE, () -> resources.readResource(uri, REQUEST));
            }
        }
    }

    @Test
    void ranksPrefixMatchesFirstInCompletion() {
        TestDatabase otherDatabase = TestDatabase.create("CREATE TABLE ordinals (n int)");
        try (var client = ToolClient.of(POSTGRES.getUrl(), "POSTERN_DATABASE_OTHER", otherDatabase.getUrl())) {
            var resources = client.getApplication().getResources();
            assertThat(resources
                            .completeArgument(
                                    TableResources.URI_TEMPLATE, "table", "OR", Map.of("schema", "public"), REQUEST)
                            .values())
                    .containsExactly("orders", "back_orders");
            assertThat(resources
                            .completeArgument(
                                    TableResources.URI_TEMPLATE, "table", "or", Map.of("database", "other"), REQUEST)
                            .values())
                    .containsExactly("ordinals");
            assertThat(resources
                            .completeArgument(
                                    TableResources.URI_TEMPLATE, "database", "o", Map.of("database", "o"), REQUEST)
                            .values())
                    .containsExactly("other");
            assertThat(resources
                            .completeArgument(TableResources.URI_TEMPLATE, "schema", "man", Map.of(), REQUEST)
                            .values())
                    .containsExactly("many");
            ResourceService.Completion views =
                    resources.completeArgument(TableResources.URI_TEMPLATE, "table", "v", Map.of(), REQUEST);
            assertThat(views.values()).hasSize(100);
            assertThat(views.totalCount()).isEqualTo(120);
            assertThat(resources
                            .readResource("postern://other/public/ordinals", REQUEST)
                            .text())
                    .contains("public.ordinals");
        }
    }

    @Test
    void enablesResourcesAndPromptsOnlyWithTheirTools() {
        try (var client = ToolClient.of(POSTGRES.getUrl(), "POSTERN_TOOLS", "query")) {
            var resources = client.getApplication().getResources();
            assertThat(resources.isEnabled()).isFalse();
            assertFails(
                    ErrorCode.INVALID_ARGUMENTS,
                    () -> resources.readResource("postern://default/public/orders", REQUEST));
            assertThat(client.getApplication().getPrompts().listPrompts()).isEmpty();
        }
        try (var client = ToolClient.of(POSTGRES.getUrl(), "POSTERN_TOOLS", "DESCRIBE_TABLE,Explain")) {
            assertThat(client.getApplication().getResources().isEnabled()).isTrue();
            var prompts = client.getApplication().getPrompts();
            assertThat(prompts.listPrompts()).hasSize(2);
            assertThat(prompts.renderPrompt("explore_schema", Map.of("topic", "orders"), REQUEST))
                    .contains("1. Call describe_table")
                    .doesNotContain("search_schema", "list_tables", "find_joins", "2.");
            assertThat(prompts.renderPrompt("tune_query", Map.of("sql", "SELECT 1"), REQUEST))
                    .contains("1. Call explain", "2. Call describe_table")
                    .doesNotContain("advise_indexes");
        }
    }

    @Test
    void rendersPromptArgumentsAndAuditsRequests(@TempDir Path directory) throws Exception {
        Path auditDirectory = directory.resolve("audit");
        try (var client = ToolClient.of(POSTGRES.getUrl(), "AUDIT_LOG", auditDirectory.toString())) {
            var prompts = client.getApplication().getPrompts();
            assertThat(prompts.renderPrompt("explore_schema", Map.of("topic", "100% cotton"), REQUEST))
                    .contains("100% cotton", "search_schema");
            assertThat(prompts.renderPrompt("tune_query", Map.of("sql", "SELECT 1"), REQUEST))
                    .contains("advise_indexes")
                    .endsWith("SELECT 1");
            assertFails(ErrorCode.INVALID_ARGUMENTS, () -> prompts.renderPrompt("tune_query", Map.of(), REQUEST));
            assertFails(ErrorCode.INVALID_ARGUMENTS, () -> prompts.renderPrompt("other", Map.of(), REQUEST));
            client.getApplication().getResources().readResource("postern://default/public/orders", REQUEST);
        }
        var records = new StringBuilder();
        try (var files = Files.walk(auditDirectory)) {
            for (Path file :
                    files.filter(path -> path.toString().endsWith(".jsonl")).toList()) {
                records.append(Files.readString(file));
            }
        }
        assertThat(records).contains("prompts/get tune_query", "resources/read", "public.orders");
    }
}
