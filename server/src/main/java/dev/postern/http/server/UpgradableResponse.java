package dev.postern.http.server;

import dev.postern.http.server.AdmissionController.AdmittedRequest;
import dev.postern.mcp.JsonRpcResponse;
import dev.postern.mcp.OutboundTransport;
import java.util.List;
import java.util.Locale;
import org.eclipse.jetty.http.HttpHeader;
import org.jspecify.annotations.Nullable;

/**
 * The response to one POST of a legacy revision. It becomes an event stream when the call sends the client a request.
 * Streams are not resumable, so a call that waits for a client that has disconnected is cancelled.
 */
final class UpgradableResponse implements OutboundTransport {
    private static final List<String> EVENT_STREAM_MEDIA_RANGES =
            List.of(HttpExchange.SSE_CONTENT_TYPE, "text/*", "*/*");

    private final HttpExchange exchange;
    private final KeepAliveScheduler keepAliveScheduler;
    private final AdmittedRequest admittedRequest;
    private @Nullable EventStream eventStream;
    private volatile boolean waiting;
    private volatile boolean disconnected;

    UpgradableResponse(HttpExchange exchange, KeepAliveScheduler keepAliveScheduler, AdmittedRequest admittedRequest) {
        this.exchange = exchange;
        this.keepAliveScheduler = keepAliveScheduler;
        this.admittedRequest = admittedRequest;
    }

    @Override
    public boolean send(byte[] jsonLine) {
        if (eventStream == null) {
            if (!acceptsEventStream()) {
                return false;
            }
            eventStream = new EventStream(exchange, keepAliveScheduler, () -> {
                disconnected = true;
                cancelIfAbandoned();
            });
        }
        eventStream.sendMessage(jsonLine);
        return true;
    }

    @Override
    public void suspendCall() {
        admittedRequest.releaseConnectionPermit();
        waiting = true;
        cancelIfAbandoned();
    }

    @Override
    public void resumeCall() {
        waiting = false;
        admittedRequest.reacquireConnectionPermit();
    }

    /** Sends {@code response} as the last event. Returns false, and sends nothing, if there is no event stream. */
    boolean endEventStream(@Nullable JsonRpcResponse response) {
        if (eventStream == null) {
            return false;
        }
        if (response != null) {
            eventStream.sendMessage(response.toJsonLine());
        }
        eventStream.end();
        return true;
    }

    private void cancelIfAbandoned() {
        if (waiting && disconnected) {
            admittedRequest.cancel();
        }
    }

    private boolean acceptsEventStream() {
        List<String> mediaRanges = exchange.request().getHeaders().getQualityCSV(HttpHeader.ACCEPT);
        return mediaRanges.isEmpty()
                || mediaRanges.stream()
                        .map(range -> range.split(";", 2)[0].strip().toLowerCase(Locale.ROOT))
                        .anyMatch(EVENT_STREAM_MEDIA_RANGES::contains);
    }
}
