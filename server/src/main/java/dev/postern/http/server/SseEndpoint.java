package dev.postern.http.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.auth.Identity;
import dev.postern.http.server.AdmissionController.AdmittedRequest;
import dev.postern.mcp.JsonRpcResponse;
import dev.postern.mcp.McpSession;
import dev.postern.mcp.OutboundTransport;
import dev.postern.mcp.PendingRequest;
import dev.postern.util.crypto.SecureTokens;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.eclipse.jetty.server.Request;

/** The HTTP+SSE transport of revision 2024-11-05 ({@code /sse}, {@code /messages}). A session ends with its stream. */
final class SseEndpoint {
    static final String MESSAGES_PATH = "/messages";

    private final AdmissionController admissionController;
    private final RequestLimiter requestLimiter;
    private final KeepAliveScheduler keepAliveScheduler;
    private final OriginPolicy originPolicy;
    private final Map<String, SseSession> sessionsById = new ConcurrentHashMap<>();

    private record SseSession(
            Identity owner, McpSession mcpSession, EventStream stream, Set<PendingRequest> pendingRequests) {}

    /** Sends the requests of one call on its session's stream. */
    private record SessionTransport(EventStream stream, AdmittedRequest admittedRequest) implements OutboundTransport {
        @Override
        public boolean send(byte[] jsonLine) {
            stream.sendMessage(jsonLine);
            return true;
        }

        @Override
        public void suspendCall() {
            admittedRequest.releaseConnectionPermit();
        }

        @Override
        public void resumeCall() {
            admittedRequest.reacquireConnectionPermit();
        }
    }

    SseEndpoint(
            AdmissionController admissionController,
            RequestLimiter requestLimiter,
            KeepAliveScheduler keepAliveScheduler,
            OriginPolicy originPolicy) {
        this.admissionController = admissionController;
        this.requestLimiter = requestLimiter;
        this.keepAliveScheduler = keepAliveScheduler;
        this.originPolicy = originPolicy;
    }

    void openSession(HttpExchange exchange, Identity identity) {
        admissionController.requireNotDraining();
        requestLimiter.consumeRateLimit(identity, 1);
        ConcurrencyLimiter.Permit sessionPermit = requestLimiter.sseSessionLimiter.acquirePermit(identity);
        String sessionId = SecureTokens.generateToken();
        Set<PendingRequest> pendingRequests = ConcurrentHashMap.newKeySet();
        var stream = new EventStream(exchange, keepAliveScheduler, () -> {
            sessionsById.remove(sessionId);
            pendingRequests.forEach(PendingRequest::cancel);
            sessionPermit.close();
        });
        sessionsById.put(
                sessionId,
                new SseSession(identity, new McpSession(admissionController.dispatcher), stream, pendingRequests));
        stream.sendEvent(
                "endpoint",
                (originPolicy.toPublicPath(MESSAGES_PATH) + "?sessionId=" + sessionId + "\n").getBytes(UTF_8));
    }

    /** Each message is authorized by its own token, not by the token that opened the session. */
    void handlePost(HttpExchange exchange, Identity identity) {
        String sessionId = String.valueOf(
                Request.extractQueryParameters(exchange.request()).getValue("sessionId"));
        SseSession sseSession = sessionsById.get(sessionId);
        if (sseSession == null
                || !sseSession.owner().subject().equals(identity.subject())
                || !Objects.equals(sseSession.owner().tenant(), identity.tenant())) {
            throw SessionIdCodec.createUnknownSessionError();
        }
        AdmittedRequest admittedRequest = admissionController.admitRequest(identity);
        PendingRequest pendingRequest;
        try {
            pendingRequest = admittedRequest.acceptMessage(
                    sseSession.mcpSession(),
                    admittedRequest.readMessage(exchange),
                    new SessionTransport(sseSession.stream(), admittedRequest));
        } catch (RuntimeException e) {
            admittedRequest.close();
            throw e;
        }
        if (pendingRequest instanceof PendingRequest.Completed(JsonRpcResponse errorResponse)
                && errorResponse != null) {
            admittedRequest.close();
            exchange.send(400, HttpExchange.JSON_CONTENT_TYPE, errorResponse.toJsonLine());
            return;
        }
        // Run on another thread. Otherwise the connection's next request, possibly a cancellation, would be blocked.
        exchange.request()
                .getComponents()
                .getExecutor()
                .execute(() -> runAndSendResponse(sessionId, sseSession, admittedRequest, pendingRequest));
        exchange.sendStatus(202);
    }

    private void runAndSendResponse(
            String sessionId, SseSession sseSession, AdmittedRequest admittedRequest, PendingRequest pendingRequest) {
        try (admittedRequest) {
            sseSession.pendingRequests().add(pendingRequest);
            if (!sessionsById.containsKey(sessionId)) {
                // The stream ended while the call was queued.
                pendingRequest.cancel();
            }
            JsonRpcResponse response = admittedRequest.run();
            sseSession.pendingRequests().remove(pendingRequest);
            if (response != null) {
                sseSession.stream().sendMessage(response.toJsonLine());
            }
        }
    }

    /** Uses one thread per session, so that a client that does not read cannot block the others. */
    void closeAllSessions() {
        for (SseSession sseSession : sessionsById.values()) {
            Thread.startVirtualThread(sseSession.stream()::end);
        }
    }
}
