package dev.postern.bench.harness;

import dev.postern.testkit.ServerProcesses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** The compared servers, with their launch commands, query tools and result formats. */
public enum ServerUnderTest {
    POSTERN("Postern", "query"),
    NPM("mcp-postgres-server", "query"),
    DBHUB("DBHub", "execute_sql"),
    TOOLBOX("Toolbox", "execute_sql");

    /** The {@link DatabaseTarget} setting for DBHub's optional row limit. */
    public static final String DBHUB_MAX_ROWS = "max_rows";

    private final String title;
    private final String queryTool;

    ServerUnderTest(String title, String queryTool) {
        this.title = title;
        this.queryTool = queryTool;
    }

    public String getTitle() {
        return title;
    }

    public StdioClient startStdio(DatabaseTarget target) throws IOException {
        return new StdioClient(startProcess(target, this == TOOLBOX ? List.of("--stdio") : List.of()));
    }

    public HttpServerProcess startHttp(DatabaseTarget target) throws IOException, InterruptedException {
        int port = ServerProcesses.findFreePort();
        String portText = String.valueOf(port);
        List<String> arguments = switch (this) {
            case POSTERN -> List.of("serve", "--port", portText);
            case DBHUB -> List.of("--transport", "http", "--host", "127.0.0.1", "--port", portText);
            case TOOLBOX -> List.of("--address", "127.0.0.1", "--port", portText);
            case NPM -> throw new IllegalArgumentException(title + " has no HTTP transport");
        };
        return HttpServerProcess.awaitListening(startProcess(target, arguments), port);
    }

    private ManagedProcess startProcess(DatabaseTarget target, List<String> arguments) throws IOException {
        var command =
                new ArrayList<>(this == POSTERN ? List.of("bin/postern") : CompetitorInstaller.buildCommand(this));
        command.addAll(arguments);
        return switch (this) {
            case POSTERN, NPM -> new ManagedProcess(command, target.toEnvironment());
            case DBHUB -> {
                command.addAll(List.of("--config", writeDbhubConfig(target).toString()));
                yield new ManagedProcess(command, Map.of());
            }
            case TOOLBOX -> {
                // At its default log level, Toolbox logs each HTTP request. The other servers do not.
                command.addAll(List.of("--prebuilt", "postgres", "--disable-version-check", "--log-level", "WARN"));
                yield new ManagedProcess(
                        command,
                        Map.of(
                                "POSTGRES_HOST", "127.0.0.1",
                                "POSTGRES_PORT", String.valueOf(target.port()),
                                "POSTGRES_DATABASE", target.database(),
                                "POSTGRES_USER", target.user(),
                                "POSTGRES_PASSWORD", target.password()));
            }
        };
    }

    private static Path writeDbhubConfig(DatabaseTarget target) throws IOException {
        String maxRows = target.settings().get(DBHUB_MAX_ROWS);
        Path file = Files.createTempFile("dbhub", ".toml");
        file.toFile().deleteOnExit();
        return Files.writeString(file, """
                [[sources]]
                id = "main"
                dsn = "%s"

                [[tools]]
                name = "search_objects"
                source = "main"

                [[tools]]
                name = "execute_sql"
                source = "main"
                readonly = true
                %s
                """.formatted(target.getUrl(), maxRows == null ? "" : "max_rows = " + maxRows));
    }

    public JsonRpcRequest createQueryRequest(String sql) {
        return JsonRpcRequest.createToolCall(queryTool, Map.of("sql", sql));
    }

    /** Returns the rows in the response to a {@link #createQueryRequest}. Throws if the call failed. */
    public List<JsonNode> extractRows(TimedResponse response) {
        Assertions.assertTrue(!response.isError(), () -> "the query failed: " + response);
        return switch (this) {
            case POSTERN, NPM ->
                response.parseResult().path("rows").valueStream().toList();
            case DBHUB ->
                response.parseResult()
                        .at("/data/statements/0/rows")
                        .valueStream()
                        .toList();
            case TOOLBOX ->
                response.getTextBlocks().stream().map(BenchmarkJson::parse).toList();
        };
    }
}
