package dev.postern.http.server;

import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_METHOD;
import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_NAME;
import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_PROTOCOL_VERSION;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.HEADER_MISMATCH;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_PARAMS;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.UNSUPPORTED_PROTOCOL_VERSION;

import dev.postern.auth.Identity;
import dev.postern.http.server.AdmissionController.AdmittedRequest;
import dev.postern.mcp.ClientInfo;
import dev.postern.mcp.JsonRpcMessage;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.mcp.JsonRpcResponse;
import dev.postern.mcp.McpSession;
import dev.postern.mcp.PendingRequest;
import dev.postern.mcp.ProtocolRevisions;
import dev.postern.util.json.JsonObject;
import io.modelcontextprotocol.modern.server.transport.McpHeaderDecoder;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * {@code /mcp}: Streamable HTTP in every revision. Any replica can serve any call. In the legacy revisions, only the
 * replica that initialized a session knows its client's capabilities, and only the one that sent a request accepts the
 * response.
 */
final class StreamableHttpEndpoint {
    /** The interval at which a slow call writes a space before its JSON response, to detect a client disconnect. */
    private static final Duration KEEP_ALIVE_INTERVAL = Duration.ofMillis(250);

    private final AdmissionController admissionController;
    private final KeepAliveScheduler keepAliveScheduler;
    private final SessionCapabilityCache capabilityCache = new SessionCapabilityCache();

    StreamableHttpEndpoint(AdmissionController admissionController, KeepAliveScheduler keepAliveScheduler) {
        this.admissionController = admissionController;
        this.keepAliveScheduler = keepAliveScheduler;
    }

    void handlePost(HttpExchange exchange, Identity identity) {
        try (AdmittedRequest admittedRequest = admissionController.admitRequest(identity)) {
            JsonRpcMessage message = admittedRequest.readMessage(exchange);
            String revision =
                    Objects.requireNonNullElse(exchange.getHeader(MCP_PROTOCOL_VERSION), ProtocolRevisions.BATCH);
            if (message instanceof Request request && request.isStateless(revision)) {
                handleStatelessRequest(exchange, admittedRequest, request, revision);
            } else if (ProtocolRevisions.isSupported(revision)) {
                handleLegacyMessage(exchange, admittedRequest, message, revision, identity);
            } else {
                sendResponse(exchange, createUnsupportedVersionError(revision));
            }
        }
    }

    /** For a message that is not a request. The SDK checks the version of a request. */
    private static JsonRpcResponse createUnsupportedVersionError(String revision) {
        return JsonRpcResponse.ofError(
                JsonRpcResponse.Outcome.MALFORMED,
                null,
                UNSUPPORTED_PROTOCOL_VERSION,
                "MCP-Protocol-Version must be " + ProtocolRevisions.STATELESS + " or one of " + ProtocolRevisions.LEGACY
                        + ".",
                new JsonObject()
                        .put("supported", List.of(ProtocolRevisions.STATELESS))
                        .put("requested", revision));
    }

    /** A stateless request can be cancelled only by closing its connection. */
    private void handleStatelessRequest(
            HttpExchange exchange, AdmittedRequest admittedRequest, Request request, String revision) {
        JsonRpcResponse errorResponse = validateRoutingHeaders(exchange, request);
        if (errorResponse != null) {
            sendResponse(exchange, errorResponse);
            return;
        }
        PendingRequest pendingRequest = admittedRequest.acceptMessage(
                new McpSession(admissionController.dispatcher, new Object(), revision, ClientInfo.UNKNOWN),
                request,
                _ -> false);
        if (!pendingRequest.isBlocking()) {
            sendResponse(exchange, admittedRequest.run());
            return;
        }
        KeepAliveScheduler.ResponseStream stream = keepAliveScheduler.openStream(
                exchange, HttpExchange.JSON_CONTENT_TYPE, " ", KEEP_ALIVE_INTERVAL, pendingRequest::cancel);
        JsonRpcResponse response = admittedRequest.run();
        stream.end(() -> sendResponse(exchange, response));
    }

    /** Calls are cancelled by a {@code notifications/cancelled} from the same caller and session. */
    private void handleLegacyMessage(
            HttpExchange exchange,
            AdmittedRequest admittedRequest,
            JsonRpcMessage message,
            String revision,
            Identity identity) {
        boolean isHandshake =
                message instanceof Request request && request.method().equals("initialize");
        String sessionId = isHandshake ? null : exchange.getHeader(SessionIdCodec.HEADER);
        ClientInfo clientInfo = sessionId == null
                ? ClientInfo.UNKNOWN
                : new ClientInfo(
                        SessionIdCodec.decodeClientName(sessionId, identity),
                        capabilityCache.getCapabilities(sessionId));
        var session = new McpSession(
                admissionController.dispatcher,
                Arrays.asList(identity.subject(), identity.tenant(), sessionId),
                revision,
                clientInfo);
        var upgradableResponse = new UpgradableResponse(exchange, keepAliveScheduler, admittedRequest);
        admittedRequest.acceptMessage(session, message, upgradableResponse);
        JsonRpcResponse response = admittedRequest.run();
        if (upgradableResponse.endEventStream(response)) {
            return;
        }
        if (isHandshake && response != null && response.outcome() == JsonRpcResponse.Outcome.SUCCEEDED) {
            String newSessionId = SessionIdCodec.createSessionId(
                    identity, session.getClientInfo().name());
            capabilityCache.putCapabilities(
                    newSessionId, session.getClientInfo().capabilities());
            exchange.response().getHeaders().put(SessionIdCodec.HEADER, newSessionId);
        }
        if (response == null && !message.getRequests().isEmpty()) {
            // A cancelled request has no JSON-RPC response, and only an event stream may be empty.
            exchange.send(200, HttpExchange.SSE_CONTENT_TYPE, new byte[0]);
        } else {
            sendResponse(exchange, response);
        }
    }

    private static void sendResponse(HttpExchange exchange, @Nullable JsonRpcResponse response) {
        if (exchange.response().isCommitted()) {
            exchange.response()
                    .write(
                            true,
                            ByteBuffer.wrap(response == null ? new byte[0] : response.toJsonLine()),
                            exchange.callback());
        } else if (response == null) {
            exchange.sendStatus(202);
        } else {
            int status = switch (response.outcome()) {
                case SUCCEEDED, FAILED -> 200;
                case MALFORMED -> 400;
                case UNKNOWN_METHOD -> 404;
            };
            exchange.send(status, HttpExchange.JSON_CONTENT_TYPE, response.toJsonLine());
        }
    }

    /** Gateways route and authorize by these headers, so they must match the body. */
    private static @Nullable JsonRpcResponse validateRoutingHeaders(HttpExchange exchange, Request request) {
        if (request.getRevision() == null) {
            return JsonRpcResponse.ofMalformedRequest(
                    request.id(),
                    INVALID_PARAMS,
                    "MCP-Protocol-Version must be one of " + ProtocolRevisions.LEGACY
                            + ", or params._meta must contain io.modelcontextprotocol/protocolVersion.");
        }
        String mismatchedHeader = null;
        if (!getHeaderValues(exchange, MCP_PROTOCOL_VERSION).equals(List.of(request.getRevision()))) {
            mismatchedHeader = MCP_PROTOCOL_VERSION;
        } else if (!getHeaderValues(exchange, MCP_METHOD).equals(List.of(request.method()))) {
            mismatchedHeader = MCP_METHOD;
        } else if (request.getTargetName() != null && !matchesNameHeader(exchange, request.getTargetName())) {
            mismatchedHeader = MCP_NAME;
        }
        return mismatchedHeader == null
                ? null
                : JsonRpcResponse.ofMalformedRequest(
                        request.id(),
                        HEADER_MISMATCH,
                        "The header " + mismatchedHeader + " is absent or differs from the body.");
    }

    private static boolean matchesNameHeader(HttpExchange exchange, String target) {
        List<String> names = getHeaderValues(exchange, MCP_NAME);
        return names.size() == 1 && target.equals(McpHeaderDecoder.decodeValue(names.getFirst()));
    }

    private static List<String> getHeaderValues(HttpExchange exchange, String header) {
        return exchange.request().getHeaders().getValuesList(header);
    }
}
