package dev.postern.mcp;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.postern.tool.ClientChannel;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.crypto.SecureTokens;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonWriter;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The requests that this process has sent to clients of the legacy revisions, and that await a response.
 *
 * <p>INVARIANT: a response completes only a request that was sent to the same session.
 */
final class OutboundRequests {
    /** @param requestId random, so that a response meant for another replica or an earlier process matches nothing */
    private record RequestKey(Object sessionKey, Object requestId) {}

    /** A future completes with null if its wait ends without a response. */
    private final Map<RequestKey, CompletableFuture<JsonRpcMessage.@Nullable Response>> pendingResponses =
            new ConcurrentHashMap<>();

    private volatile boolean closed;

    /** The channel of one call. */
    ClientChannel openChannel(
            Object sessionKey,
            DeclaredCapabilities capabilities,
            OutboundTransport transport,
            CancellationToken cancellation) {
        return new Channel(sessionKey, capabilities, transport, cancellation);
    }

    /** Ignores a response that is late, repeated or from another session. */
    void routeResponse(Object sessionKey, JsonRpcMessage.Response response) {
        var pendingResponse = pendingResponses.get(new RequestKey(sessionKey, response.id()));
        if (pendingResponse != null) {
            pendingResponse.complete(response);
        }
    }

    /** Ends every wait, and rejects later requests. */
    void close() {
        closed = true;
        pendingResponses.values().forEach(pendingResponse -> pendingResponse.complete(null));
    }

    private final class Channel implements ClientChannel {
        private final Object sessionKey;
        private final DeclaredCapabilities capabilities;
        private final OutboundTransport transport;
        private final CancellationToken cancellation;

        Channel(
                Object sessionKey,
                DeclaredCapabilities capabilities,
                OutboundTransport transport,
                CancellationToken cancellation) {
            this.sessionKey = sessionKey;
            this.capabilities = capabilities;
            this.transport = transport;
            this.cancellation = cancellation;
        }

        @Override
        public boolean hasCapability(String... path) {
            return capabilities.contains(path);
        }

        @Override
        public Optional<Map<String, @Nullable Object>> sendRequest(String method, JsonObject params, Duration timeout) {
            String requestId = SecureTokens.generateToken();
            var key = new RequestKey(sessionKey, requestId);
            var pendingResponse = new CompletableFuture<JsonRpcMessage.@Nullable Response>();
            cancellation.registerCallback(() -> pendingResponse.complete(null));
            pendingResponses.put(key, pendingResponse);
            JsonRpcMessage.Response response;
            try {
                if (closed || !sendMessage(requestId, method, params)) {
                    return Optional.empty();
                }
                transport.suspendCall();
                response = pendingResponse
                        .completeOnTimeout(null, timeout.toNanos(), NANOSECONDS)
                        .join();
            } finally {
                pendingResponses.remove(key);
                cancellation.unregisterCallback();
            }
            if (response == null) {
                // So that the client closes its dialog.
                sendMessage(null, "notifications/cancelled", new JsonObject().put("requestId", requestId));
            }
            cancellation.throwIfCancelled();
            transport.resumeCall();
            return Optional.ofNullable(response == null ? null : response.result());
        }

        /** @param requestId null for a notification */
        private boolean sendMessage(@Nullable String requestId, String method, JsonObject params) {
            return transport.send(JsonWriter.serializeLine(new JsonObject()
                    .put("jsonrpc", "2.0")
                    .putIfNotNull("id", requestId)
                    .put("method", method)
                    .put("params", params)));
        }
    }
}
