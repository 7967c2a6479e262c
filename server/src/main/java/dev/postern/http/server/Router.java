package dev.postern.http.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.config.Settings;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.http.auth.Authenticator;
import dev.postern.http.auth.OAuthAuthenticator;
import java.time.Duration;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.PreEncodedHttpField;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Routes requests by path, and applies each path's origin, authentication and method checks. */
final class Router extends Handler.Abstract {
    private static final HttpField NO_STORE = new PreEncodedHttpField(HttpHeader.CACHE_CONTROL, "no-store");
    private static final HttpField NO_SNIFF = new PreEncodedHttpField("X-Content-Type-Options", "nosniff");

    private final OriginPolicy originPolicy;
    private final Authenticator authenticator;
    private final HttpMetrics metrics;
    private final HttpErrorHandler errorHandler;
    private final ReadinessProbe readinessProbe;
    private final KeepAliveScheduler keepAliveScheduler = new KeepAliveScheduler();
    private final AdmissionController admissionController;
    private final StreamableHttpEndpoint streamableEndpoint;
    private final SseEndpoint sseEndpoint;

    Router(
            Settings settings,
            ApplicationRuntime runtime,
            OriginPolicy originPolicy,
            Authenticator authenticator,
            RequestLimiter requestLimiter) {
        this.originPolicy = originPolicy;
        this.authenticator = authenticator;
        metrics = new HttpMetrics(runtime, requestLimiter);
        errorHandler = new HttpErrorHandler(authenticator, originPolicy, metrics);
        readinessProbe = new ReadinessProbe(runtime);
        admissionController = new AdmissionController(settings, runtime, requestLimiter, metrics);
        streamableEndpoint = new StreamableHttpEndpoint(admissionController, keepAliveScheduler);
        sseEndpoint = new SseEndpoint(admissionController, requestLimiter, keepAliveScheduler, originPolicy);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        var exchange = new HttpExchange(request, response, callback);
        // Ignore the idle timeout while the request waits for its statement.
        request.addIdleTimeoutListener(_ -> false);
        response.getHeaders().add(NO_STORE).add(NO_SNIFF);
        String path = originPolicy.getInternalPath(request);
        try {
            switch (path) {
                case "/healthz" -> sendHealth(exchange, true);
                case "/readyz" ->
                    sendHealth(exchange, admissionController.isAcceptingRequests() && readinessProbe.isReady());
                default -> {
                    originPolicy.checkHostAndOrigin(request, response);
                    routeRequest(exchange, request.getMethod().equals("OPTIONS") ? "*" : path);
                }
            }
        } catch (HttpErrorException error) {
            errorHandler.sendError(exchange, path, error);
        }
        return true;
    }

    private void routeRequest(HttpExchange exchange, String path) {
        switch (path) {
            case "/mcp", "/mcp/" -> streamableEndpoint.handlePost(exchange, authenticateRequest(exchange, "POST"));
            case "/sse" -> sseEndpoint.openSession(exchange, authenticateRequest(exchange, "GET"));
            case SseEndpoint.MESSAGES_PATH -> sseEndpoint.handlePost(exchange, authenticateRequest(exchange, "POST"));
            case "/metrics" -> {
                authenticator.authorizeMetrics(exchange.request().getHeaders());
                exchange.requireMethod("GET");
                exchange.send(200, HttpMetrics.CONTENT_TYPE, metrics.scrape().getBytes(UTF_8));
            }
            case OriginPolicy.METADATA_PATH, OriginPolicy.METADATA_PATH + "/mcp" -> sendMetadata(exchange, "/mcp");
            case OriginPolicy.METADATA_PATH + "/sse" -> sendMetadata(exchange, "/sse");
            // A CORS preflight request has no token. OriginPolicy has already set the response headers.
            case "*" -> exchange.sendStatus(204);
            default ->
                throw new HttpErrorException(
                        Reason.NOT_FOUND, "MCP is served at " + originPolicy.toPublicPath("/mcp") + ".");
        }
    }

    private Identity authenticateRequest(HttpExchange exchange, String method) {
        Identity identity = authenticator.authenticate(exchange.request().getHeaders());
        exchange.requireMethod(method);
        return identity;
    }

    private void sendMetadata(HttpExchange exchange, String resource) {
        if (!(authenticator instanceof OAuthAuthenticator oauth)) {
            throw new HttpErrorException(Reason.NOT_FOUND, "This server does not use OAuth.");
        }
        exchange.requireMethod("GET");
        exchange.sendJson(200, oauth.buildResourceMetadata(originPolicy.buildPublicUrl(exchange.request(), resource)));
    }

    private static void sendHealth(HttpExchange exchange, boolean healthy) {
        exchange.send(healthy ? 200 : 503, "text/plain", (healthy ? "ok\n" : "unavailable\n").getBytes(UTF_8));
    }

    /** Returns when every call has ended. */
    void drain(Duration drainTimeout) {
        admissionController.drain(drainTimeout);
        sseEndpoint.closeAllSessions();
        keepAliveScheduler.close();
    }
}
