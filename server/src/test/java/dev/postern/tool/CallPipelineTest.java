package dev.postern.tool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.app.Application;
import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DirectDataSource;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.testing.AuditRecords;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.NameValuePairs;
import dev.postern.util.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Tools from a provider, their typed results, and their audit records. */
class CallPipelineTest {
    private static final MultiTenantFixture FIXTURE = MultiTenantFixture.create(2, 4);
    private static final TestDatabase DATABASE = TestDatabase.create("CREATE TABLE t (id int)");

    @TempDir
    Path auditDirectory;

    private record ExampleTool(Function<CallContext, ToolResult> handler) implements StandaloneTool {
        @Override
        public ToolSpec getSpec() {
            return new ToolSpec("example", "Example", "An example.", ToolSpec.Effect.READS, List.of());
        }

        @Override
        public ToolResult execute(CallContext context) {
            return handler.apply(context);
        }
    }

    private record TargetTool() implements DirectTool {
        @Override
        public ToolSpec getSpec() {
            return new ToolSpec("target", "Target", "Describes the connection.", ToolSpec.Effect.READS, List.of());
        }

        @Override
        public ToolResult execute(CallContext context, DirectDataSource dataSource) {
            return ToolResult.Success.of(
                    new JsonObject().put("target", dataSource.getDatabase().describeTarget()));
        }
    }

    @Test
    void runsStandaloneToolWithoutConfiguredDatabase() throws IOException {
        var tool = new ExampleTool(context -> ToolResult.Success.of(
                new JsonObject().put("caller", context.request().identity().subject())));
        try (ToolClient client = createClient(Settings.of(Map.of("AUDIT_LOG", auditDirectory.toString())), tool)) {
            assertThat(client.callForText("example", Map.of())).isEqualTo("{\"caller\":\"alice\"}");
            assertThat(client.callForError("example", Map.of("other", 1))
                            .get("code")
                            .asString())
                    .isEqualTo("INVALID_ARGUMENTS");
        }
        assertThat(readAuditField("verdict")).containsExactly("allowed", "refused");
    }

    @Test
    void registersDirectToolInDirectModeOnly() {
        try (ToolClient client = createClient(createDirectSettings(), new TargetTool())) {
            assertThat(client.callForText("target", Map.of())).contains(DATABASE.name());
        }
        try (ToolClient client = createClient(FIXTURE.createSettings(), new TargetTool())) {
            assertThat(client.getApplication().getTools().getToolNames())
                    .contains("query")
                    .doesNotContain("target");
            assertThat(client.callForError("target", Map.of()).get("message").asString())
                    .contains("Tool target not found");
        }
    }

    @ParameterizedTest
    @CsvSource({"REJECTED, refused, true", "DATABASE, failed, false", "INTERNAL, failed, false"})
    void derivesVerdictAndSanitizingFromOriginAlone(Problem.Origin origin, String expectedVerdict, boolean showsMessage)
            throws IOException {
        // The outcome depends neither on the code nor on whether the failure is returned or thrown.
        Problem problem =
                ErrorCode.BLOCKED_TABLE.createProblem("original message").withOrigin(origin);
        List<Function<CallContext, ToolResult>> handlers =
                List.of(context -> ToolResult.Failure.of(problem, context.getMaxResultBytes()), _ -> {
                    throw problem.toException();
                });
        for (Function<CallContext, ToolResult> handler : handlers) {
            Settings settings = FIXTURE.createSettings("AUDIT_LOG", auditDirectory.toString());
            try (ToolClient client = createClient(settings, new ExampleTool(handler))) {
                JsonNode error = client.callForError("example", Map.of());
                assertThat(error.toString().contains("original message")).isEqualTo(showsMessage);
                assertThat(error.has("correlationId")).isTrue();
            }
        }
        assertThat(readAuditField("verdict")).containsExactly(expectedVerdict, expectedVerdict);
    }

    @Test
    void returnsInputRequiredAndPassesInputToRepeatedCall() throws IOException {
        var inputRequired = new ToolResult.InputRequired(
                Map.of("approval", new ToolResult.InputRequest("elicitation/create", new JsonObject())), "state-1");
        var tool = new ExampleTool(context -> {
            ClientInput input = context.request().input();
            return input == null
                    ? inputRequired
                    : ToolResult.Success.of(new JsonObject().put(input.state(), input.responses()));
        });
        try (ToolClient client = createClient(createDirectSettings(), tool)) {
            assertThat(client.callTool("example", Map.of())).isEqualTo(inputRequired);
            RequestContext request = RequestContext.of(client.identity())
                    .withInput(new ClientInput(Map.of("approval", Map.of("action", "accept")), "state-1"));
            assertThat(client.getApplication()
                            .getTools()
                            .executeTool("example", Map.of(), request)
                            .text())
                    .isEqualTo("{\"state-1\":{\"approval\":{\"action\":\"accept\"}}}");
        }
        assertThat(readAuditField("verdict")).containsExactly("allowed", "allowed");
    }

    @ParameterizedTest
    @ValueSource(strings = {"objects", "compact"})
    void exposesColumnsAndValuesInEitherFormat(String format) {
        String sql = """
                SELECT 1 AS a, 'x"y' AS a, NULL::text AS n, true AS b, '{"k": [1.10]}'::jsonb AS j, ARRAY[1, 2] AS l
                FROM generate_series(1, 2)""";
        try (ToolClient client = createClient(createDirectSettings())) {
            ResultRows rows =
                    ((ToolResult.Success) client.callTool("query", Map.of("sql", sql, "format", format))).rows();
            assertThat(rows.columns()).containsExactly("a", "a_2", "n", "b", "j", "l");
            assertThat(rows.typeNames()).containsExactly("integer", "text", "text", "boolean", "jsonb", "integer[]");
            assertThat(rows.rowCount()).isEqualTo(2);
            List<String> expectedValues = Arrays.asList("1", "x\"y", null, "true", "{\"k\":[1.10]}", "[1,2]");
            assertThat(rows.decodeValues()).isEqualTo(List.of(expectedValues, expectedValues));
        }
    }

    @Test
    void auditsWriteRejectionWithoutRunningTheTool() throws IOException {
        try (ToolClient client = createClient(createDirectSettings("PG_ALLOW_WRITE", "true"))) {
            client.getApplication()
                    .getTools()
                    .recordWriteRejection(
                            "execute", Map.of("sql", "INSERT INTO t VALUES (1)"), RequestContext.of(client.identity()));
        }
        assertThat(DATABASE.queryValue("SELECT count(*) FROM t")).isEqualTo("0");
        assertThat(readAuditField("verdict")).containsExactly("refused");
        assertThat(readAuditField("sql")).containsExactly("INSERT INTO t VALUES (1)");
    }

    @Test
    void connectReplacesApplicationAndKeepsAuditLog() throws IOException {
        try (ToolClient client =
                createClient(createDirectSettings("PG_ENABLE_RUNTIME_CONNECT", "true"), new TargetTool())) {
            Application previousApplication = client.getApplication();
            DatabaseBackend previousDatabase =
                    previousApplication.getDatabases().getDefault();
            var url = URI.create(FIXTURE.getUrl());
            String[] credentials = url.getUserInfo().split(":", 2);
            var _ = client.callForText(
                    "connect_db",
                    Map.of(
                            "host",
                            url.getHost(),
                            "port",
                            url.getPort(),
                            "user",
                            credentials[0],
                            "password",
                            credentials[1],
                            "database",
                            FIXTURE.database().name()));

            assertThat(client.getApplication()).isNotSameAs(previousApplication);
            assertThat(previousApplication.getDatabases().getDefault()).isSameAs(previousDatabase);
            assertThat(client.callForText("target", Map.of()))
                    .endsWith("/" + FIXTURE.database().name() + "\"}");
        }
        assertThat(readAuditField("tool")).containsExactly("connect_db", "target");
    }

    private Settings createDirectSettings(String... overrides) {
        var environment =
                new HashMap<>(Map.of("DATABASE_URL", DATABASE.getUrl(), "AUDIT_LOG", auditDirectory.toString()));
        return Settings.of(NameValuePairs.applyOverrides(environment, overrides));
    }

    private static ToolClient createClient(Settings settings, Tool... tools) {
        return new ToolClient(
                ApplicationRuntime.open(settings, TransportKind.STDIO, List.of(() -> List.of(tools))),
                Identity.of("alice", null, /* mayWrite= */ true));
    }

    private List<String> readAuditField(String name) throws IOException {
        return AuditRecords.readCalls(auditDirectory).stream()
                .map(record -> record.get(name).asString())
                .toList();
    }
}
