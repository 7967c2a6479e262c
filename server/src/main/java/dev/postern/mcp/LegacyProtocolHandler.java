package dev.postern.mcp;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INTERNAL_ERROR;
import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.METHOD_NOT_FOUND;

import dev.postern.app.Application;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.problem.ProblemException;
import dev.postern.tool.ClientChannel;
import dev.postern.tool.ClientInput;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolResult;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonReader;
import io.modelcontextprotocol.modern.McpException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Revisions 2024-11-05 to 2025-11-25, in which the server sends the client requests during a call. */
final class LegacyProtocolHandler {
    /** Some clients declare elicitation and never respond. */
    private static final Duration INPUT_TIMEOUT = Duration.ofMinutes(5);

    private static final int MAX_INPUT_ROUNDS = 10;

    private final Application application;
    private final McpMethodHandler methodHandler;

    LegacyProtocolHandler(Application application) {
        this.application = application;
        this.methodHandler = new McpMethodHandler(application, /* isStateless= */ false);
    }

    JsonRpcResponse handleRequest(Request request, RequestContext context) {
        try {
            return JsonRpcResponse.ofResult(
                    request.id(), computeResult(request, context).asMap());
        } catch (McpException e) {
            return JsonRpcResponse.ofError(
                    JsonRpcResponse.Outcome.FAILED,
                    request.id(),
                    e.error().code(),
                    e.error().message(),
                    e.error().data());
        }
    }

    private JsonObject computeResult(Request request, RequestContext context) {
        return switch (request.method()) {
            case "initialize" -> buildInitializeResult(request);
            case "ping" -> new JsonObject();
            case "tools/call" -> McpMethodHandler.buildCallResult(callToolUntilComplete(request, context));
            default -> {
                if (!methodHandler.getSupportedMethods().contains(request.method())) {
                    throw new McpException(METHOD_NOT_FOUND, "Method not found: " + request.method());
                }
                yield methodHandler.handleRequest(request, context);
            }
        };
    }

    private JsonObject buildInitializeResult(Request request) {
        if (!(JsonReader.getAtPath(request.params(), "protocolVersion") instanceof String requestedRevision)) {
            throw McpException.invalidParams("params.protocolVersion must be a string.");
        }
        return new JsonObject()
                .put(
                        "capabilities",
                        ServerDescription.buildCapabilities(
                                application.getResources().isEnabled()))
                .put("instructions", application.getInstructions())
                .put("protocolVersion", ProtocolRevisions.negotiateLegacyRevision(requestedRevision))
                .put("serverInfo", ServerDescription.buildServerInfo());
    }

    /**
     * Obtains the input that the tool requires and repeats the call, as a client of revision 2026-07-28 does itself.
     * After a request without a response, the tool is called one last time, with a client that has no capabilities.
     */
    private ToolResult callToolUntilComplete(Request request, RequestContext context) {
        ToolResult result = methodHandler.callTool(request, context);
        boolean isClientResponsive = true;
        for (int round = 0; result instanceof ToolResult.InputRequired inputRequired; round++) {
            if (!isClientResponsive || round == MAX_INPUT_ROUNDS) {
                throw new McpException(INTERNAL_ERROR, "The tool requires input that the client did not provide.");
            }
            ClientInput input;
            try {
                input = requestInput(inputRequired, context.client());
            } catch (ProblemException e) {
                throw methodHandler.toMcpException(e.getProblem(), request);
            }
            isClientResponsive =
                    input.responses().size() == inputRequired.requests().size();
            result = methodHandler.callTool(
                    request,
                    context.withInput(input).withClient(isClientResponsive ? context.client() : ClientChannel.NONE));
        }
        return result;
    }

    /** Stops at the first request that the client does not support or does not respond to. */
    private static ClientInput requestInput(ToolResult.InputRequired inputRequired, ClientChannel client) {
        var responses = new LinkedHashMap<String, Map<String, @Nullable Object>>();
        for (var entry : inputRequired.requests().entrySet()) {
            ToolResult.InputRequest inputRequest = entry.getValue();
            Map<String, @Nullable Object> response =
                    client.hasCapability(DeclaredCapabilities.getRequiredPath(inputRequest))
                            ? client.sendRequest(inputRequest.method(), inputRequest.params(), INPUT_TIMEOUT)
                                    .orElse(null)
                            : null;
            if (response == null) {
                break;
            }
            responses.put(entry.getKey(), response);
        }
        return new ClientInput(responses, inputRequired.state());
    }
}
