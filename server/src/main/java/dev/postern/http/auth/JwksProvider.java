package dev.postern.http.auth;

import com.nimbusds.jose.KeySourceException;
import com.nimbusds.jose.jwk.JWKMatcher;
import com.nimbusds.jose.jwk.JWKSelector;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.source.JWKSetCacheRefreshEvaluator;
import com.nimbusds.jose.jwk.source.JWKSetSource;
import com.nimbusds.jose.jwk.source.JWKSetUnavailableException;
import com.nimbusds.jose.jwk.source.JWKSource;
import com.nimbusds.jose.jwk.source.JWKSourceBuilder;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jose.util.IOUtils;
import com.nimbusds.jose.util.JSONObjectUtils;
import dev.postern.config.HttpSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.UrlValidator;
import dev.postern.util.text.ControlCharacterEscaper;
import java.io.Closeable;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URL;
import java.text.ParseException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Discovers and caches the issuer's public keys, and fetches them again when a token has an unknown key ID. */
final class JwksProvider implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(JwksProvider.class);
    private static final Duration CACHE_TTL = Duration.ofMinutes(5);
    private static final Duration OUTAGE_TOLERANCE = Duration.ofHours(1);
    /** The keys are fetched at most twice per interval, regardless of the number of unknown key IDs. */
    private static final Duration RATE_LIMIT_INTERVAL = Duration.ofSeconds(5);

    private static final int TIMEOUT_MILLIS = 3000;
    private static final int MAX_RESPONSE_BYTES = 1 << 20;

    private final URI issuer;
    private final JWKSource<SecurityContext> keySource;
    private final @Nullable URI configuredJwksUrl;
    /** The {@code jwks_uri} from the last successful discovery. */
    private volatile @Nullable URI discoveredJwksUrl;

    private volatile boolean reachable;

    private final DefaultResourceRetriever resourceRetriever =
            new DefaultResourceRetriever(TIMEOUT_MILLIS, TIMEOUT_MILLIS, MAX_RESPONSE_BYTES) {
                // A redirect could downgrade the connection to http.
                @Override
                protected HttpURLConnection openHTTPConnection(URL url) throws IOException {
                    HttpURLConnection connection = super.openHTTPConnection(url);
                    connection.setInstanceFollowRedirects(false);
                    return connection;
                }
            };

    JwksProvider(Settings settings) {
        issuer = UrlValidator.parseSecureUrl("OAUTH_ISSUER", settings.get(HttpSettings.OAUTH_ISSUER));
        configuredJwksUrl = settings.find(HttpSettings.OAUTH_JWKS_URL)
                .map(text -> UrlValidator.parseSecureUrl("OAUTH_JWKS_URL", text))
                .orElse(null);
        keySource = JWKSourceBuilder.create(new JwksFetcher())
                .cache(CACHE_TTL.toMillis(), 4L * TIMEOUT_MILLIS)
                .rateLimited(RATE_LIMIT_INTERVAL.toMillis())
                .outageTolerant(OUTAGE_TOLERANCE.toMillis())
                .build();
        Thread.startVirtualThread(this::prefetchKeys);
    }

    JWKSource<SecurityContext> getKeySource() {
        return keySource;
    }

    /** Whether the last attempt to fetch the keys succeeded. */
    boolean isReachable() {
        return reachable;
    }

    /** Fetches the keys at startup, so that a configuration error is logged before the first request. */
    private void prefetchKeys() {
        try {
            var _ = keySource.get(new JWKSelector(new JWKMatcher.Builder().build()), null);
        } catch (KeySourceException e) {
            // JwksFetcher has logged the failure. The first token triggers a retry.
        }
    }

    private final class JwksFetcher implements JWKSetSource<SecurityContext> {
        @Override
        public JWKSet getJWKSet(JWKSetCacheRefreshEvaluator evaluator, long now, SecurityContext context)
                throws KeySourceException {
            try {
                JWKSet keys = JWKSet.parse(fetchText(configuredJwksUrl == null ? resolveJwksUrl() : configuredJwksUrl));
                reachable = true;
                return keys;
            } catch (IOException | ParseException | SettingsException e) {
                reachable = false;
                LOG.warn("Cannot fetch the keys of OAUTH_ISSUER: {}", ControlCharacterEscaper.escapeText(e.toString()));
                throw new JWKSetUnavailableException("The issuer is unavailable.", e);
            }
        }

        @Override
        public void close() {}
    }

    /**
     * Repeats discovery on each fetch, because the issuer may change {@code jwks_uri} while the old URL still serves
     * stale keys. If discovery fails, returns the last known URL.
     */
    private URI resolveJwksUrl() throws IOException {
        URI url = discoveredJwksUrl;
        try {
            url = discoverJwksUrl();
            discoveredJwksUrl = url;
        } catch (IOException e) {
            if (url == null) {
                throw e;
            }
        }
        return url;
    }

    /** Tries the OpenID Connect metadata URL, then the RFC 8414 one. */
    private URI discoverJwksUrl() throws IOException {
        String origin = UrlValidator.toOrigin(issuer);
        String path = issuer.getRawPath().replaceFirst("/$", "");
        var failures = new LinkedHashSet<String>();
        for (String metadataUrl : List.of(
                origin + path + "/.well-known/openid-configuration",
                origin + "/.well-known/oauth-authorization-server" + path)) {
            try {
                Map<String, Object> metadata = JSONObjectUtils.parse(fetchText(URI.create(metadataUrl)));
                if (!issuer.toString().equals(metadata.get("issuer"))) {
                    throw new SettingsException("OAUTH_ISSUER must equal the issuer field of the server metadata: "
                            + metadata.get("issuer"));
                }
                return UrlValidator.parseSecureUrl("The issuer's jwks_uri", String.valueOf(metadata.get("jwks_uri")));
            } catch (IOException | ParseException e) {
                failures.add(e.toString());
            }
        }
        throw new IOException("discovery failed, and OAUTH_JWKS_URL is not set: " + failures);
    }

    private String fetchText(URI url) throws IOException {
        return resourceRetriever.retrieveResource(url.toURL()).getContent();
    }

    @Override
    public void close() {
        IOUtils.closeSilently((Closeable) keySource);
    }
}
