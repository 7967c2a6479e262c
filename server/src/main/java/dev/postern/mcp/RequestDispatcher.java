package dev.postern.mcp;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INTERNAL_ERROR;

import dev.postern.app.Application;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.tool.RequestContext;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Runs the requests of all sessions of one server on the calling thread, and tracks those in progress. */
public final class RequestDispatcher {
    /** The calls that can be cancelled, each with its session's key and its id, which need not be unique. */
    final Map<CancellationToken, List<Object>> runningCalls = new ConcurrentHashMap<>();

    final OutboundRequests outboundRequests = new OutboundRequests();

    private final @Nullable String requestStateSecret;
    private @Nullable RequestStateSigner stateSigner;
    private @Nullable StatelessProtocolHandler statelessHandler;

    /** @param requestStateSecret shared by the replicas that accept each other's {@code requestState}, if any do */
    public RequestDispatcher(@Nullable String requestStateSecret) {
        this.requestStateSecret = requestStateSecret;
    }

    /** Cancels every call in progress. */
    public void cancelAll() {
        runningCalls.keySet().forEach(CancellationToken::cancel);
    }

    /** Call when no more messages can arrive. Calls that wait for a response from their client continue without it. */
    public void abandonOutboundRequests() {
        outboundRequests.close();
    }

    void cancel(List<Object> key) {
        runningCalls.forEach((cancellation, callKey) -> {
            if (callKey.equals(key)) {
                cancellation.cancel();
            }
        });
    }

    JsonRpcResponse dispatchRequest(
            Application application, Request request, boolean isStateless, RequestContext context) {
        try {
            return isStateless
                    ? getStatelessHandler(application).handleRequest(request, context)
                    : new LegacyProtocolHandler(application).handleRequest(request, context);
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(RequestDispatcher.class).error("Internal error while handling a request.", e);
            return JsonRpcResponse.ofError(
                    JsonRpcResponse.Outcome.FAILED, request.id(), INTERNAL_ERROR, "Internal error", null);
        }
    }

    /** Built on first use, so that a legacy client does not wait for the SDK to load. */
    @SuppressWarnings("ReferenceEquality") // An application is replaced, never modified.
    private synchronized StatelessProtocolHandler getStatelessHandler(Application application) {
        if (stateSigner == null) {
            stateSigner = new RequestStateSigner(requestStateSecret);
        }
        if (statelessHandler == null || statelessHandler.getApplication() != application) {
            statelessHandler = new StatelessProtocolHandler(application, stateSigner);
        }
        return statelessHandler;
    }
}
