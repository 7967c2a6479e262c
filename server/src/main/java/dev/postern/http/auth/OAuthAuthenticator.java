package dev.postern.http.auth;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.nimbusds.jwt.JWTClaimsSet;
import dev.postern.auth.Identity;
import dev.postern.config.HttpSettings;
import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.util.crypto.SecureTokens;
import dev.postern.util.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpFields;
import org.jspecify.annotations.Nullable;

/** An OAuth 2.1 resource server. Derives the subject, tenant and scopes of a request from its token's claims. */
public final class OAuthAuthenticator implements Authenticator {
    static final String READ_SCOPE = "db:read";

    private final String issuer;
    private final JwtVerifier verifier;
    private final @Nullable TenantResolver tenantResolver;
    /** With OAuth enabled, {@code POSTERN_TOKEN} authorizes only {@code /metrics}. */
    private final @Nullable StaticTokenAuthenticator metricsToken;

    /** Avoids a signature verification per request. Keyed by SHA-256 digest, so that no token is retained. */
    private final Cache<String, VerifiedToken> verifiedTokenCache = Caffeine.newBuilder()
            .maximumSize(10_000)
            .expireAfterWrite(Duration.ofSeconds(30))
            .build();

    private record VerifiedToken(
            String subject, Set<String> scopes, Map<String, Object> claims, List<String> tenants, Instant expiry) {}

    OAuthAuthenticator(Settings settings) {
        issuer = settings.get(HttpSettings.OAUTH_ISSUER);
        tenantResolver = settings.has(PolicySettings.TENANT_CLAIM) ? new TenantResolver(settings) : null;
        metricsToken = settings.find(HttpSettings.TOKEN)
                .map(StaticTokenAuthenticator::new)
                .orElse(null);
        verifier = new JwtVerifier(settings);
    }

    @Override
    public Identity authenticate(HttpFields headers) {
        VerifiedToken verifiedToken = verifyToken(headers);
        String tenant = tenantResolver == null ? null : tenantResolver.selectTenant(verifiedToken.tenants(), headers);
        return new Identity(
                verifiedToken.subject(),
                tenant,
                verifiedToken.scopes(),
                Collections.unmodifiableMap(verifiedToken.claims()));
    }

    @Override
    public void authorizeMetrics(HttpFields headers) {
        if (metricsToken == null) {
            var _ = verifyToken(headers);
        } else {
            metricsToken.authorizeMetrics(headers);
        }
    }

    private VerifiedToken verifyToken(HttpFields headers) {
        String token = Authenticator.extractBearerToken(headers);
        String digest = SecureTokens.encodeBase64Url(SecureTokens.computeSha256(token));
        VerifiedToken verifiedToken = verifiedTokenCache.getIfPresent(digest);
        if (verifiedToken == null || !Instant.now().isBefore(verifiedToken.expiry())) {
            verifiedToken = parseClaims(verifier.verify(token));
            verifiedTokenCache.put(digest, verifiedToken);
        }
        if (!verifiedToken.scopes().contains(READ_SCOPE)
                && !verifiedToken.scopes().contains(Identity.WRITE_SCOPE)) {
            throw HttpErrorException.createInsufficientScope(READ_SCOPE);
        }
        return verifiedToken;
    }

    private VerifiedToken parseClaims(JWTClaimsSet claims) {
        // A client credentials token may have a client ID but no sub claim.
        String subject = Stream.of("sub", "client_id", "azp")
                .map(name -> claims.getClaim(name) instanceof String text ? text : "")
                .filter(text -> !text.isBlank())
                .findFirst()
                .orElseThrow(() -> new HttpErrorException(
                        Reason.INVALID_TOKEN, "The token has no subject (sub, client_id or azp)."));
        var scopes = new HashSet<String>();
        for (String name : List.of("scope", "scp")) {
            switch (claims.getClaim(name)) {
                case String scopeClaim -> scopes.addAll(List.of(scopeClaim.split(" ", -1)));
                case List<?> scopeClaim -> scopeClaim.forEach(scopeName -> scopes.add(String.valueOf(scopeName)));
                case null, default -> {}
            }
        }
        List<String> tenants = tenantResolver == null ? List.of() : tenantResolver.extractTenants(claims.getClaims());
        return new VerifiedToken(
                subject,
                Set.copyOf(scopes),
                claims.toJSONObject(true),
                tenants,
                claims.getExpirationTime().toInstant());
    }

    /** Builds the RFC 9728 metadata. It omits {@code db:write}, which clients request when a challenge names it. */
    public JsonObject buildResourceMetadata(String resource) {
        return new JsonObject()
                .put("resource", resource)
                .put("resource_name", "Postern")
                .put("authorization_servers", List.of(issuer))
                .put("scopes_supported", List.of(READ_SCOPE))
                .put("bearer_methods_supported", List.of("header"));
    }

    @Override
    public @Nullable String buildChallenge(HttpErrorException error, String metadataUrl) {
        String baseChallenge = Authenticator.super.buildChallenge(error, metadataUrl);
        String scope = error.requiredScope == null ? READ_SCOPE : error.requiredScope;
        return baseChallenge == null
                ? null
                : baseChallenge + ", scope=\"" + scope + "\", resource_metadata=\"" + metadataUrl + '"';
    }

    @Override
    public void close() {
        verifier.close();
    }
}
