package dev.postern.mcp;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INVALID_REQUEST;

import dev.postern.app.Application;
import dev.postern.auth.Identity;
import dev.postern.mcp.JsonRpcMessage.Batch;
import dev.postern.mcp.JsonRpcMessage.Cancel;
import dev.postern.mcp.JsonRpcMessage.Invalid;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.mcp.JsonRpcMessage.Response;
import dev.postern.tool.ClientChannel;
import dev.postern.tool.RequestContext;
import dev.postern.tool.RequestSequence;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.json.JsonReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One client's session: the result of its handshake, and the scope of its cancellations and responses. */
public final class McpSession {
    private final RequestDispatcher dispatcher;
    private final Object key;
    private volatile @Nullable String revision;
    private volatile ClientInfo clientInfo;

    /** A session that begins with a handshake, or is stateless and needs none. */
    public McpSession(RequestDispatcher dispatcher) {
        this(dispatcher, new Object(), null, ClientInfo.UNKNOWN);
    }

    /**
     * A session that is rebuilt for each HTTP request.
     *
     * @param key sessions with equal keys can cancel each other's calls and respond to each other's requests
     */
    public McpSession(RequestDispatcher dispatcher, Object key, @Nullable String revision, ClientInfo clientInfo) {
        this.dispatcher = dispatcher;
        this.key = key;
        this.revision = revision;
        this.clientInfo = clientInfo;
    }

    /** What the client declared in the handshake. */
    public ClientInfo getClientInfo() {
        return clientInfo;
    }

    /**
     * Accepts a message without blocking. A cancellation or a response takes effect here.
     *
     * @param transport delivers the requests that a call in {@code message} sends to the client
     */
    public PendingRequest accept(JsonRpcMessage message, RequestContext context, OutboundTransport transport) {
        if (message instanceof Request request) {
            return acceptRequest(request, context, transport);
        }
        if (message instanceof Batch batch) {
            return acceptBatch(batch, context, transport);
        }
        if (message instanceof Invalid invalid) {
            return new PendingRequest.Completed(
                    JsonRpcResponse.ofMalformedRequest(invalid.id(), invalid.code(), invalid.reason()));
        }
        if (message instanceof Cancel cancel) {
            dispatcher.cancel(List.of(key, cancel.requestId()));
        } else if (message instanceof Response response) {
            dispatcher.outboundRequests.routeResponse(key, response);
        }
        return new PendingRequest.Completed(null);
    }

    /** Audits a {@code tools/call} that the transport rejected because its caller lacks the write scope. */
    public void recordWriteRejection(Application application, Request request, Identity identity) {
        application
                .getTools()
                .recordWriteRejection(
                        Objects.requireNonNull(request.getTargetName()),
                        JsonReader.toObject(JsonReader.getAtPath(request.params(), "arguments")),
                        RequestContext.of(identity)
                                .withClientName(findClientInfo(request).name()));
    }

    private PendingRequest acceptBatch(Batch batch, RequestContext context, OutboundTransport transport) {
        if (!ProtocolRevisions.BATCH.equals(revision)) {
            return new PendingRequest.Completed(JsonRpcResponse.ofMalformedRequest(
                    null, INVALID_REQUEST, "Only revision " + ProtocolRevisions.BATCH + " supports batches."));
        }
        // A batch is a pipeline on every transport: all its calls are sent before any response.
        RequestContext batchContext =
                context.sequenceEntry() == null ? context.withSequenceEntry(new RequestSequence().addEntry()) : context;
        var pendingRequests = new ArrayList<PendingRequest>();
        for (JsonRpcMessage message : batch.messages()) {
            pendingRequests.add(accept(message, batchContext, transport));
        }
        return new PendingRequest.Batch(pendingRequests);
    }

    private PendingRequest acceptRequest(Request request, RequestContext context, OutboundTransport transport) {
        boolean isStateless = request.isStateless(revision);
        if (!isStateless && request.method().equals("initialize")) {
            recordHandshake(request);
        }
        var cancellation = new CancellationToken();
        ClientInfo client = findClientInfo(request);
        ClientChannel channel = isStateless
                ? new StatelessChannel(client.capabilities())
                : dispatcher.outboundRequests.openChannel(key, client.capabilities(), transport, cancellation);
        return new PendingRequest.Call(
                dispatcher,
                List.of(key, request.id()),
                request,
                isStateless,
                context.withCancellation(cancellation)
                        .withClientName(client.name())
                        .withClient(channel));
    }

    /** A stateless request uses nothing from earlier messages. */
    private ClientInfo findClientInfo(Request request) {
        return request.isStateless(revision) ? ClientInfo.fromMeta(request) : clientInfo;
    }

    private void recordHandshake(Request request) {
        if (JsonReader.getAtPath(request.params(), "protocolVersion") instanceof String requestedRevision) {
            revision = ProtocolRevisions.negotiateLegacyRevision(requestedRevision);
        }
        clientInfo = ClientInfo.fromInitialize(request);
    }
}
