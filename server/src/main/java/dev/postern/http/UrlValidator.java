package dev.postern.http;

import dev.postern.config.SettingsException;
import java.net.InetAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Parses and validates URLs and host names, without DNS lookups. */
public final class UrlValidator {
    private UrlValidator() {}

    /** @param name identifies the URL in the error message */
    public static URI parseUrl(String name, String text) {
        try {
            var url = new URI(text);
            boolean isHttp = "http".equalsIgnoreCase(url.getScheme()) || "https".equalsIgnoreCase(url.getScheme());
            if (isHttp && url.getHost() != null && url.getUserInfo() == null && url.getFragment() == null) {
                return url;
            }
        } catch (URISyntaxException e) {
            // Reported below. The message omits the URL, which may contain a password.
        }
        throw new SettingsException(name + " must be a URL such as https://example.com.");
    }

    /**
     * Parses a URL that supplies signing keys. Requires https or loopback, because an attacker who modifies the
     * response can forge tokens.
     */
    public static URI parseSecureUrl(String name, String text) {
        URI url = parseUrl(name, text);
        if (!url.getScheme().equalsIgnoreCase("https") && !isLoopback(url.getHost())) {
            throw new SettingsException(name + " must be an https URL, unless it is on loopback.");
        }
        return url;
    }

    /** Formats {@code url} as the value of an {@code Origin} header. */
    public static String toOrigin(URI url) {
        String scheme = url.getScheme().toLowerCase(Locale.ROOT);
        boolean isDefaultPort = url.getPort() == -1 || url.getPort() == (scheme.equals("https") ? 443 : 80);
        return scheme + "://" + url.getHost().toLowerCase(Locale.ROOT) + (isDefaultPort ? "" : ":" + url.getPort());
    }

    public static boolean isLoopback(@Nullable String host) {
        return "localhost".equalsIgnoreCase(host)
                || parseIpLiteral(host).filter(InetAddress::isLoopbackAddress).isPresent();
    }

    /** Returns empty unless {@code host} is an IP address literal. */
    public static Optional<InetAddress> parseIpLiteral(@Nullable String host) {
        try {
            return Optional.ofNullable(host).map(InetAddress::ofLiteral);
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }
}
