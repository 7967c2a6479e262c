package dev.postern.demo;

import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.jackson3.JacksonMcpJsonMapper;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.json.JsonMapper;

/** Calls the real server through the MCP SDK's client, and prints each call and its response. */
final class Tour {
    private static final JsonMapper JSON = new JsonMapper();
    private static final int MAX_RESPONSE_LENGTH = 400;

    private final String launcher;
    private final BillingDatabase database;
    private final PrintStream out;

    Tour(String launcher, BillingDatabase database, PrintStream out) {
        this.launcher = launcher;
        this.database = database;
        this.out = out;
    }

    void run() {
        out.println("Postern, on a temporary PostgreSQL database with the invoices of three tenants.");
        showDirectMode();
        showPolicyMode();
        printHeading("To use it, paste this into your editor's MCP settings, with your own DATABASE_URL");
        out.println("""
                {"mcpServers": {"postgres": {
                  "command": %s,
                  "env": {"DATABASE_URL": "postgres://user:password@localhost:5432/database"}
                }}}
                To try this database first, replace "env" with "args": ["demo", "--serve"].""".formatted(JSON.writeValueAsString(launcher)));
    }

    private void showDirectMode() {
        try (McpSyncClient client = connect(database.getDirectModeSettings())) {
            printHeading("Numbers and timestamps keep their full precision");
            showCall(
                    client,
                    "query",
                    Map.of(
                            "sql",
                            "SELECT total, due_on, issued_at, details FROM invoices WHERE id = $1",
                            "params",
                            List.of(1)));
            printHeading("A large result is truncated and has truncated: true");
            showCall(client, "query", Map.of("sql", "SELECT id FROM invoices"));
            printHeading("Errors include a hint, and writes are rejected");
            showRejectedQuery(client, "SELECT totl FROM invoices");
            showRejectedQuery(client, "COMMIT; DROP TABLE payments");
            printHeading("find_joins finds the join path between tables");
            showCall(client, "find_joins", Map.of("tables", List.of("customers", "payments")));
        }
    }

    private void showPolicyMode() {
        for (String tenant : List.of("acme", "globex")) {
            try (McpSyncClient client = connect(database.getPolicyModeSettings(tenant))) {
                printHeading("In policy mode, " + tenant + " sees its own rows, and email addresses are masked");
                showCall(client, "query", Map.of("sql", "SELECT name, email FROM customers ORDER BY id LIMIT 2"));
            }
        }
        try (McpSyncClient client = connect(database.getPolicyModeSettings("acme"))) {
            printHeading("The gate rejects policy violations, and the audit log records each call");
            showRejectedQuery(client, "SELECT set_config('app.tenant_id', 'globex', true)");
            showRejectedQuery(client, "SELECT card_token FROM customers");
            showRejectedQuery(client, "SELECT id FROM customers WHERE email LIKE 'a%'");
        }
    }

    private McpSyncClient connect(Map<String, String> settings) {
        var transport =
                new StdioClientTransport(ServerParameters.builder(launcher).build(), new JacksonMcpJsonMapper(JSON)) {
                    @Override
                    protected ProcessBuilder getProcessBuilder() {
                        return BillingDatabase.replaceEnvironment(settings, new ProcessBuilder());
                    }
                };
        transport.setStdErrorHandler(System.err::println);
        McpSyncClient client = McpClient.sync(transport)
                .initializationTimeout(Duration.ofMinutes(1))
                .requestTimeout(Duration.ofMinutes(1))
                .build();
        client.initialize();
        return client;
    }

    private void printHeading(String text) {
        out.println("\n# " + text);
    }

    private void showCall(McpSyncClient client, String tool, Map<String, Object> arguments) {
        callAndPrint(client, tool, arguments, false);
    }

    private void showRejectedQuery(McpSyncClient client, String sql) {
        callAndPrint(client, "query", Map.of("sql", sql), true);
    }

    private void callAndPrint(McpSyncClient client, String tool, Map<String, Object> arguments, boolean expectsError) {
        out.println("> " + tool + " " + JSON.writeValueAsString(new TreeMap<>(arguments).descendingMap()));
        CallToolResult result = client.callTool(
                CallToolRequest.builder(tool).arguments(arguments).build());
        String text = ((TextContent) result.content().getFirst()).text();
        out.println("< "
                + (text.length() <= MAX_RESPONSE_LENGTH
                        ? text
                        : text.substring(0, 40) + " ... " + text.substring(text.length() - 240)));
        if (Boolean.TRUE.equals(result.isError()) != expectsError) {
            throw new IllegalStateException("Expected " + tool + (expectsError ? " to fail." : " to succeed."));
        }
    }
}
