package dev.postern.http.server;

import dev.postern.http.HttpErrorException;
import dev.postern.http.auth.Authenticator;
import dev.postern.util.json.JsonObject;
import io.github.bucket4j.Bucket;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends the error response for a rejected request, counts it, and logs authentication and authorization failures. */
final class HttpErrorHandler {
    private static final Logger LOG = LoggerFactory.getLogger(HttpErrorHandler.class);

    private final Authenticator authenticator;
    private final OriginPolicy originPolicy;
    private final HttpMetrics metrics;
    /** Unauthenticated clients can cause rejections, so logging is rate-limited to protect disk space. */
    private final Bucket logRateLimiter = Bucket.builder()
            .addLimit(limit -> limit.capacity(10).refillGreedy(1, Duration.ofSeconds(1)))
            .build();

    private final AtomicLong suppressedLogCount = new AtomicLong();

    HttpErrorHandler(Authenticator authenticator, OriginPolicy originPolicy, HttpMetrics metrics) {
        this.authenticator = authenticator;
        this.originPolicy = originPolicy;
        this.metrics = metrics;
    }

    void sendError(HttpExchange exchange, String path, HttpErrorException error) {
        metrics.recordRejection(error);
        if (error.reason.isAuthFailure()) {
            logError(exchange.request(), error);
        }
        HttpFields.Mutable headers = exchange.response().getHeaders();
        String resource = path.equals("/sse") || path.equals(SseEndpoint.MESSAGES_PATH) ? "/sse" : "/mcp";
        String challenge = authenticator.buildChallenge(
                error, originPolicy.buildPublicUrl(exchange.request(), OriginPolicy.METADATA_PATH + resource));
        if (challenge != null) {
            headers.put(HttpHeader.WWW_AUTHENTICATE, challenge);
        }
        int status = error.reason.status;
        if (status == 429 || status == 503) {
            headers.put(HttpHeader.RETRY_AFTER, "1");
        }
        if (status == 408 || status == 413) {
            headers.put(HttpHeader.CONNECTION, "close");
        }
        Callback callback = exchange.callback();
        Callback discardBodyCallback = Callback.from(
                () -> RequestBodyReader.discardBody(exchange.request(), callback::succeeded), callback::failed);
        new HttpExchange(exchange.request(), exchange.response(), discardBodyCallback)
                .sendJson(
                        status,
                        new JsonObject().put("error", error.getCode()).put("error_description", error.description));
    }

    private void logError(Request request, HttpErrorException error) {
        if (!logRateLimiter.tryConsume(1)) {
            suppressedLogCount.incrementAndGet();
            return;
        }
        long suppressedCount = suppressedLogCount.getAndSet(0);
        LOG.warn(
                "Refused a request from {} ({}): {}{}",
                Request.getRemoteAddr(request),
                error.getCode(),
                error.description,
                suppressedCount == 0 ? "" : " " + suppressedCount + " earlier refusals were not logged.");
    }
}
