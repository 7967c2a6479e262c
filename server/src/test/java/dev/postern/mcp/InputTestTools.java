package dev.postern.mcp;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.mcp.stdio.StdioServer;
import dev.postern.tool.CallContext;
import dev.postern.tool.ClientInput;
import dev.postern.tool.StandaloneTool;
import dev.postern.tool.Tool;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolProvider;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.util.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Tools that request input from the client, or report what the server knows of it. */
public final class InputTestTools implements ToolProvider {
    public static final String STATE = "state é\"";

    private record TestTool(String name, Function<CallContext, ToolResult> action) implements StandaloneTool {
        @Override
        public ToolSpec getSpec() {
            return new ToolSpec(
                    name,
                    name,
                    name,
                    ToolSpec.Effect.READS,
                    List.of(
                            ToolParameter.required("message", ToolParameter.Type.STRING, "The prompt."),
                            ToolParameter.optional("timeoutMs", ToolParameter.Type.INTEGER, "The timeout.")));
        }

        @Override
        public ToolResult execute(CallContext context) {
            return action.apply(context);
        }
    }

    /** Serves these tools on stdio. */
    static void main() {
        try (var runtime =
                ApplicationRuntime.open(Settings.of(Map.of()), TransportKind.STDIO, List.of(new InputTestTools()))) {
            StdioServer.serve(runtime, System.in, System.out);
        }
    }

    @Override
    public List<Tool> listTools() {
        return List.of(
                new TestTool("require_input", InputTestTools::requireInput),
                new TestTool("always_require_input", InputTestTools::createInputRequired),
                new TestTool("send_request", InputTestTools::sendRequest),
                new TestTool("get_identity", InputTestTools::getIdentity));
    }

    private static ToolResult requireInput(CallContext context) {
        ClientInput input = context.request().input();
        if (input != null && input.responses().containsKey("approve")) {
            return ToolResult.Success.of(new JsonObject()
                    .put("response", input.responses().get("approve"))
                    .put("state", input.state()));
        }
        return context.request().client().hasCapability("elicitation", "form")
                ? createInputRequired(context)
                : ToolResult.Success.of(new JsonObject().put("response", null));
    }

    private static ToolResult createInputRequired(CallContext context) {
        return new ToolResult.InputRequired(
                Map.of("approve", new ToolResult.InputRequest("elicitation/create", buildForm(context))), STATE);
    }

    private static ToolResult sendRequest(CallContext context) {
        var timeout = Duration.ofMillis(
                context.arguments().findInteger("timeoutMs", 1, 60_000).orElse(600_000));
        var response = context.request().client().sendRequest("elicitation/create", buildForm(context), timeout);
        return ToolResult.Success.of(new JsonObject().put("response", response.orElse(null)));
    }

    private static ToolResult getIdentity(CallContext context) {
        var identity = context.request().identity();
        return ToolResult.Success.of(
                new JsonObject().put("scopes", identity.scopes()).put("claims", identity.claims()));
    }

    private static JsonObject buildForm(CallContext context) {
        return new JsonObject()
                .put("message", context.arguments().getString("message"))
                .put(
                        "requestedSchema",
                        new JsonObject()
                                .put("type", "object")
                                .put("properties", Map.of("yes", Map.of("type", "boolean"))));
    }
}
