package dev.postern.http.server;

import dev.postern.config.HttpSettings;
import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.http.UrlValidator;
import java.net.URI;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.jspecify.annotations.Nullable;

/** Validates the {@code Host} and {@code Origin} headers, sets CORS headers, and maps public paths to internal ones. */
public final class OriginPolicy {
    public static final String METADATA_PATH = "/.well-known/oauth-protected-resource";

    private static final String DEFAULT_ALLOWED_HEADERS = "Authorization, Content-Type, Accept, Last-Event-ID, "
            + "MCP-Protocol-Version, Mcp-Session-Id, Mcp-Method, Mcp-Name";

    private final String boundHost;
    private final @Nullable URI publicUrl;
    /** The gateway's path prefix: empty, or with a leading slash and no trailing slash. */
    private final String pathPrefix;

    private final Set<String> allowedOrigins;
    private final String allowedHeaders;

    OriginPolicy(Settings settings, String boundHost) {
        this.boundHost = boundHost;
        publicUrl = settings.find(HttpSettings.PUBLIC_URL)
                .map(text -> UrlValidator.parseUrl(HttpSettings.PUBLIC_URL.name(), text))
                .orElse(null);
        pathPrefix = publicUrl == null ? "" : publicUrl.getRawPath().replaceFirst("(/mcp|/sse)?/*$", "");
        allowedOrigins = settings.find(HttpSettings.ALLOWED_ORIGINS).orElse(List.of()).stream()
                .map(OriginPolicy::parseOrigin)
                .collect(Collectors.toSet());
        allowedHeaders = settings.find(PolicySettings.TENANT_HEADER)
                .map(header -> DEFAULT_ALLOWED_HEADERS + ", " + header)
                .orElse(DEFAULT_ALLOWED_HEADERS);
    }

    private static String parseOrigin(String entry) {
        String text = entry.replace("\"", "");
        if (text.contains("*")) {
            throw new SettingsException("ALLOWED_ORIGINS must not contain a wildcard. List each origin.");
        }
        // Editors and browser extensions use custom URL schemes.
        return text.matches("(?!https?:)[a-z-]+://[^/]+")
                ? text
                : UrlValidator.toOrigin(UrlValidator.parseUrl("Each entry of ALLOWED_ORIGINS", text));
    }

    /** Returns the request path without {@link #pathPrefix}, which the gateway may already have stripped. */
    String getInternalPath(Request request) {
        String path = String.valueOf(request.getHttpURI().getCanonicalPath());
        if ((path + "/").startsWith(METADATA_PATH + pathPrefix + "/")) {
            return METADATA_PATH + path.substring(METADATA_PATH.length() + pathPrefix.length());
        }
        return path.startsWith(pathPrefix + "/") ? path.substring(pathPrefix.length()) : path;
    }

    String toPublicPath(String path) {
        return pathPrefix + path;
    }

    /** Returns the public URL of {@code path}. Without {@code POSTERN_PUBLIC_URL}, uses the validated request host. */
    String buildPublicUrl(Request request, String path) {
        return (publicUrl == null ? getServerOrigin(request) : UrlValidator.toOrigin(publicUrl)) + toPublicPath(path);
    }

    /** Rejects DNS rebinding, and cross-origin requests from origins that are not in {@code ALLOWED_ORIGINS}. */
    void checkHostAndOrigin(Request request, Response response) {
        if (!isAllowedHost(request.getHttpURI().getHost())) {
            throw new HttpErrorException(
                    Reason.FORBIDDEN_HOST, "The Host header does not match this server. Check POSTERN_PUBLIC_URL.");
        }
        for (String origin : request.getHeaders().getValuesList(HttpHeader.ORIGIN)) {
            if (allowedOrigins.contains(origin)) {
                addCorsHeaders(origin, response.getHeaders());
            } else if (!origin.equals(getServerOrigin(request))
                    && !(publicUrl != null && origin.equals(UrlValidator.toOrigin(publicUrl)))) {
                throw new HttpErrorException(
                        Reason.FORBIDDEN_ORIGIN, "The request's origin is not in ALLOWED_ORIGINS.");
            }
        }
    }

    /** DNS rebinding requires a host name that the attacker controls, so an IP address literal is safe. */
    private boolean isAllowedHost(@Nullable String host) {
        return boundHost.equalsIgnoreCase(host)
                || (publicUrl != null && publicUrl.getHost().equalsIgnoreCase(host))
                || UrlValidator.isLoopback(host)
                || (!UrlValidator.isLoopback(boundHost)
                        && UrlValidator.parseIpLiteral(host).isPresent());
    }

    private static String getServerOrigin(Request request) {
        return (request.isSecure() ? "https://" : "http://")
                + request.getHttpURI().getAuthority();
    }

    private void addCorsHeaders(String origin, HttpFields.Mutable headers) {
        headers.put(HttpHeader.VARY, "Origin");
        headers.put(HttpHeader.ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.put(HttpHeader.ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE");
        headers.put(HttpHeader.ACCESS_CONTROL_ALLOW_HEADERS, allowedHeaders);
        headers.put(HttpHeader.ACCESS_CONTROL_EXPOSE_HEADERS, "Mcp-Session-Id, WWW-Authenticate, Retry-After");
        headers.put(HttpHeader.ACCESS_CONTROL_MAX_AGE, "600");
    }
}
