package dev.postern.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.JWSObject;
import com.nimbusds.jose.JWSSigner;
import com.nimbusds.jose.Payload;
import com.nimbusds.jose.crypto.factories.DefaultJWSSignerFactory;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jose.util.JSONObjectUtils;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** An authorization server that signs arbitrary claims. */
public final class FakeOAuthIssuer implements AutoCloseable {
    public static final String AUDIENCE = "https://db.example/mcp";
    public static final JWK RSA_KEY = generateKey("rsa");
    public static final JWK EC_KEY = generateKey("ec");

    public final AtomicInteger fetchCount = new AtomicInteger();
    public final String url;
    public volatile List<JWK> keys = List.of(RSA_KEY, EC_KEY);
    public volatile boolean unavailable;
    public volatile boolean metadataUnavailable;
    public volatile String jwksUrl;
    private final HttpServer server;

    public FakeOAuthIssuer() {
        this("/realms/main", "/realms/main/.well-known/openid-configuration");
    }

    public FakeOAuthIssuer(String path, String metadataPath) {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String origin = "http://127.0.0.1:" + server.getAddress().getPort();
        url = origin + path;
        jwksUrl = origin + "/keys";
        server.createContext(
                metadataPath,
                exchange -> sendJson(
                        exchange,
                        metadataUnavailable
                                ? "\"\""
                                : JSONObjectUtils.toJSONString(Map.of("issuer", url, "jwks_uri", jwksUrl))));
        server.createContext("/keys", exchange -> {
            fetchCount.incrementAndGet();
            sendJson(exchange, new JWKSet(keys).toString());
        });
        server.createContext("/moved", exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().add("Location", origin + "/keys");
                exchange.sendResponseHeaders(302, -1);
            }
        });
        server.start();
    }

    private void sendJson(HttpExchange exchange, String json) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(unavailable ? 500 : 200, 0);
            exchange.getResponseBody().write(json.getBytes(UTF_8));
        }
    }

    public static JWK generateKey(String keyId) {
        try {
            return keyId.startsWith("rsa")
                    ? new RSAKeyGenerator(2048).keyID(keyId).generate()
                    : new ECKeyGenerator(Curve.P_256).keyID(keyId).generate();
        } catch (JOSEException e) {
            throw new IllegalStateException(e);
        }
    }

    public Map<String, String> createSettings(String databaseUrl) {
        return Map.of("DATABASE_URL", databaseUrl, "OAUTH_ISSUER", url, "OAUTH_AUDIENCE", AUDIENCE);
    }

    public static long getEpochSecondsFromNow(long seconds) {
        return Instant.now().getEpochSecond() + seconds;
    }

    /** Returns the claims of a valid token, with alternating names and values applied. Null removes a claim. */
    public Map<String, Object> createClaims(@Nullable Object... overrides) {
        Map<String, Object> claims = new HashMap<>(Map.of("iss", url, "aud", AUDIENCE, "sub", "alice"));
        claims.putAll(
                Map.of("scope", "db:read", "iat", getEpochSecondsFromNow(0), "exp", getEpochSecondsFromNow(1800)));
        return NameValuePairs.<Object>applyOverrides(claims, overrides);
    }

    public String issueToken(@Nullable Object... overrides) {
        return signToken(RSA_KEY, JWSAlgorithm.RS256, "JWT", createClaims(overrides));
    }

    public static String signToken(JWK key, JWSAlgorithm algorithm, @Nullable String type, Map<String, Object> claims) {
        try {
            JWSSigner signer = new DefaultJWSSignerFactory().createJWSSigner(key, algorithm);
            JWSHeader header = new JWSHeader.Builder(algorithm)
                    .keyID(key.getKeyID())
                    .type(type == null ? null : new JOSEObjectType(type))
                    .build();
            var token = new JWSObject(header, new Payload(claims));
            token.sign(signer);
            return token.serialize();
        } catch (JOSEException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
