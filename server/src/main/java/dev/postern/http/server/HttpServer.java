package dev.postern.http.server;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.TransportKind;
import dev.postern.config.HttpSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.ListenOptions;
import dev.postern.http.UrlValidator;
import dev.postern.http.auth.Authenticator;
import dev.postern.http.auth.AuthenticatorFactory;
import dev.postern.tool.ToolProvider;
import dev.postern.util.json.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.HostPort;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Configures, starts and gracefully stops the Jetty server. */
public final class HttpServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HttpServer.class);
    private static final int MAX_CONNECTIONS = 4096;
    /** A token that lists a user's groups can be several kilobytes long. */
    private static final int MAX_HEADER_BYTES = 32 << 10;
    /** Exceeds the 60-second idle timeout that is common in load balancers. */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(75);
    /** Leaves time for the remaining shutdown steps within the 30-second default grace period of Kubernetes. */
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(24);
    /** Threads for Jetty's internal tasks and for requests that are not yet authenticated. */
    private static final int RESERVED_THREADS = 64;

    private final Server jetty;
    private final ServerConnector connector;
    private final Authenticator authenticator;
    private final ApplicationRuntime runtime;
    private final Router router;
    private final String scheme;

    /**
     * Starts the server and returns when it is listening.
     *
     * @throws SettingsException if {@code settings} are invalid or the address cannot be bound
     */
    public HttpServer(Settings settings, ListenOptions listenOptions) {
        this(settings, listenOptions, List.of());
    }

    /** @param additionalProviders provide tools that are listed after the built-in tools */
    HttpServer(Settings settings, ListenOptions listenOptions, List<ToolProvider> additionalProviders) {
        var originPolicy = new OriginPolicy(settings, listenOptions.host());
        var requestLimiter = new RequestLimiter(settings);
        SslContextFactory.Server sslContextFactory = ServerTlsFactory.createSslContextFactory(settings);
        scheme = sslContextFactory == null ? "http" : "https";
        authenticator = AuthenticatorFactory.createAuthenticator(settings, listenOptions);
        runtime = ApplicationRuntime.open(settings, getTransportKind(settings), additionalProviders);
        router = new Router(settings, runtime, originPolicy, authenticator, requestLimiter);

        jetty = new Server(new QueuedThreadPool(requestLimiter.concurrencyLimiter.totalLimit + RESERVED_THREADS));
        jetty.setHandler(new GracefulHandler(router));
        jetty.setErrorHandler(HttpServer::sendGenericError);
        jetty.setStopTimeout(2000);
        jetty.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, jetty));
        connector = new ServerConnector(
                jetty,
                sslContextFactory,
                new HttpConnectionFactory(createHttpConfiguration(sslContextFactory != null)));
        connector.setHost(listenOptions.host());
        connector.setPort(listenOptions.port());
        connector.setAcceptQueueSize(1024);
        connector.setIdleTimeout(IDLE_TIMEOUT.toMillis());
        connector.setShutdownIdleTimeout(200);
        jetty.addConnector(connector);
        startListening();
        runtime.getApplication().connectInBackground();
        if (sslContextFactory == null
                && !UrlValidator.isLoopback(listenOptions.host())
                && !settings.has(HttpSettings.PUBLIC_URL)) {
            LOG.warn("Tokens and query results are sent unencrypted. Set TLS_CERT and TLS_KEY, or use a proxy.");
        }
    }

    public static TransportKind getTransportKind(Settings settings) {
        return settings.has(HttpSettings.OAUTH_ISSUER) ? TransportKind.HTTP_OAUTH : TransportKind.HTTP_TOKEN;
    }

    /** Validates the HTTP settings as the constructor does, without binding a port. */
    public static void validateSettings(Settings settings) {
        var _ = new OriginPolicy(settings, "localhost");
        var _ = ServerTlsFactory.createSslContextFactory(settings);
        boolean hasNoToken = !settings.has(HttpSettings.TOKEN) && !settings.has(HttpSettings.OAUTH_ISSUER);
        AuthenticatorFactory.createAuthenticator(settings, new ListenOptions("localhost", 0, hasNoToken))
                .close();
    }

    private static HttpConfiguration createHttpConfiguration(boolean secure) {
        var configuration = new HttpConfiguration();
        configuration.setSendServerVersion(false);
        configuration.setRequestHeaderSize(MAX_HEADER_BYTES);
        // Jetty's header cache is case-insensitive by default, and would confuse tokens that differ only in case.
        configuration.setHeaderCacheCaseSensitive(true);
        if (secure) {
            // Disables the SNI host check, which would reject probes by IP address. OriginPolicy validates the host.
            configuration.addCustomizer(new SecureRequestCustomizer(false));
        }
        return configuration;
    }

    private void startListening() {
        try {
            connector.open();
        } catch (IOException e) {
            close();
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            throw new SettingsException("Cannot listen on " + connector.getHost() + ", port " + connector.getPort()
                    + ": " + Objects.requireNonNullElse(cause.getMessage(), "unknown host")
                    + ". Choose another --host or --port.");
        }
        LifeCycle.start(jetty);
    }

    /** Handles requests that Jetty rejects. Its default error page would include the URL and a stack trace. */
    private static boolean sendGenericError(Request request, Response response, Callback callback) {
        int status = response.getStatus();
        new HttpExchange(request, response, callback)
                .sendJson(status, new JsonObject().put("error", HttpStatus.getMessage(status)));
        return true;
    }

    /** Returns the URL that the server listens on, without a path. */
    public String getUrl() {
        return scheme + "://" + HostPort.normalizeHost(connector.getHost()) + ":" + connector.getLocalPort();
    }

    /** Stops listening and waits up to {@link #DRAIN_TIMEOUT} for running calls. */
    @Override
    public void close() {
        close(DRAIN_TIMEOUT);
    }

    void close(Duration drainTimeout) {
        connector.close();
        router.drain(drainTimeout);
        try {
            jetty.stop();
        } catch (Exception e) {
            LOG.warn("Some responses were not fully sent before shutdown.");
        }
        authenticator.close();
        runtime.close();
    }
}
