package dev.postern.mcp;

import dev.postern.app.Application;
import dev.postern.app.BuildInfo;
import dev.postern.auth.Identity;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.mcp.JsonRpcResponse.Outcome;
import dev.postern.tool.ClientChannel;
import dev.postern.tool.ClientInput;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolResult;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonReader;
import dev.postern.util.json.JsonWriter;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpFeature;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Revision 2026-07-28. The SDK's server validates each request's {@code _meta}, responds to discovery, signs and
 * verifies {@code requestState}, and calls {@link #handle} for the other methods.
 */
final class StatelessProtocolHandler implements McpFeature {
    private final Application application;
    private final McpMethodHandler methodHandler;
    private final McpServer sdkServer;

    /** Passes the request and its context through the SDK to {@link #handle}. */
    private record CallTransportContext(Request request, RequestContext requestContext, AtomicBoolean isDispatched)
            implements RequestStateSigner.StateBinding {
        @Override
        public @Nullable Object get(String key) {
            return null;
        }

        @Override
        public Identity getIdentity() {
            return requestContext.identity();
        }

        @Override
        public Object getArguments() {
            return JsonReader.toObject(JsonReader.getAtPath(request.params(), "arguments"));
        }
    }

    StatelessProtocolHandler(Application application, RequestStateSigner stateSigner) {
        this.application = application;
        methodHandler = new McpMethodHandler(application, /* isStateless= */ true);
        sdkServer = McpServer.builder()
                .serverInfo(McpSchema.Implementation.builder(ServerDescription.NAME, BuildInfo.getVersion())
                        .build())
                .instructions(application.getInstructions())
                .jsonMapper(new SdkJsonMapper())
                .requestStateCodec(stateSigner)
                .feature(this)
                .build();
    }

    Application getApplication() {
        return application;
    }

    JsonRpcResponse handleRequest(Request request, RequestContext context) {
        var sdkRequest = new JSONRPCRequest(request.method(), request.id(), request.params());
        var call = new CallTransportContext(request, context, new AtomicBoolean());
        McpTransportResponse response =
                sdkServer.handleBlocking(call, sdkRequest).block();
        if (response instanceof McpTransportResponse.Result success) {
            var result = new LinkedHashMap<String, @Nullable Object>(
                    JsonReader.toObject(success.response().result()));
            // Replaces the SDK's record with a value that JsonWriter can serialize.
            result.put("_meta", Map.of(McpSchema.MetaKeys.SERVER_INFO, ServerDescription.buildServerInfo()));
            return JsonRpcResponse.ofResult(request.id(), result);
        }
        if (response instanceof McpTransportResponse.Error failure) {
            JSONRPCError error = failure.response().error();
            Object data =
                    error.data() instanceof Record sdkRecord ? SdkJsonMapper.convertToMap(sdkRecord) : error.data();
            return JsonRpcResponse.ofError(
                    classifyError(error, call.isDispatched().get()), request.id(), error.code(), error.message(), data);
        }
        throw new IllegalStateException("No method returns a stream.");
    }

    private static Outcome classifyError(JSONRPCError error, boolean isDispatched) {
        if (error.code() == McpSchema.ErrorCodes.METHOD_NOT_FOUND) {
            return Outcome.UNKNOWN_METHOD;
        }
        return isDispatched && error.code() != McpSchema.ErrorCodes.MISSING_REQUIRED_CLIENT_CAPABILITY
                ? Outcome.FAILED
                : Outcome.MALFORMED;
    }

    /** @param params the request parameters, with {@code requestState} verified and decoded */
    @Override
    public Mono<McpAsyncResponse<McpSchema.Result>> handle(McpRequestContext sdkContext, Object params) {
        CallTransportContext call = (CallTransportContext) sdkContext.transportContext();
        call.isDispatched().set(true);
        Request request = call.request();
        RequestContext context = call.requestContext();
        return Mono.just(McpAsyncResponse.result(
                request.method().equals("tools/call")
                        ? callTool(request, addClientInput(context, params))
                        : toCompleteResult(request, methodHandler.handleRequest(request, context))));
    }

    private McpSchema.Result callTool(Request request, RequestContext context) {
        ToolResult result = methodHandler.callTool(request, context);
        return result instanceof ToolResult.InputRequired inputRequired
                ? toInputRequiredResult(inputRequired, context.client())
                : toCompleteResult(request, McpMethodHandler.buildCallResult(result));
    }

    private static McpSchema.Result toCompleteResult(Request request, JsonObject fields) {
        fields.put("resultType", McpSchema.ResultType.COMPLETE);
        if (request.method().endsWith("/list") || request.method().equals("resources/read")) {
            // The result depends on the caller's token, so a shared cache must not store it.
            fields.put("ttlMs", 0).put("cacheScope", "private");
        }
        return new SdkJsonMapper.CompleteResult(fields);
    }

    /** INVARIANT: the result always has a {@code requestState}, without which responses are ignored. */
    private static McpSchema.Result toInputRequiredResult(
            ToolResult.InputRequired inputRequired, ClientChannel client) {
        var sdkRequests = new LinkedHashMap<String, McpSchema.InputRequest>();
        inputRequired.requests().forEach((key, inputRequest) -> {
            requireCapability(client, DeclaredCapabilities.getRequiredPath(inputRequest));
            // The SDK's typed requests would drop the fields that it does not know.
            sdkRequests.put(
                    key,
                    new McpSchema.UnknownInputRequest(
                            inputRequest.method(), SdkJsonMapper.toSdkObject(inputRequest.params())));
        });
        return new McpSchema.InputRequiredResult(
                sdkRequests, JsonWriter.serialize(inputRequired.state()), McpSchema.ResultType.INPUT_REQUIRED, null);
    }

    private static void requireCapability(ClientChannel client, String[] path) {
        if (!client.hasCapability(path)) {
            throw new McpException(
                    McpSchema.ErrorCodes.MISSING_REQUIRED_CLIENT_CAPABILITY,
                    "The tool requires the client capability " + String.join(".", path) + ".",
                    Map.of(
                            "requiredCapabilities",
                            Map.of(path[0], path.length == 1 ? Map.of() : Map.of(path[1], Map.of()))));
        }
    }

    private static RequestContext addClientInput(RequestContext context, Object params) {
        if (!(JsonReader.getAtPath(params, "requestState") instanceof String stateJson)) {
            return context;
        }
        var responses = new LinkedHashMap<String, Map<String, @Nullable Object>>();
        JsonReader.toObject(JsonReader.getAtPath(params, "inputResponses"))
                .forEach((key, response) -> responses.put(key, JsonReader.toObject(response)));
        return context.withInput(new ClientInput(responses, (String) JsonReader.parseText(stateJson)));
    }

    @Override
    public Set<String> methods() {
        return methodHandler.getSupportedMethods();
    }

    @Override
    public Set<String> inputRequiredMethods() {
        return Set.of("tools/call");
    }

    @Override
    public void capabilities(McpSchema.ServerCapabilities.Builder capabilities) {
        capabilities.tools(false).prompts(false);
        if (application.getResources().isEnabled()) {
            capabilities.resources(false, false).completions();
        }
    }
}
