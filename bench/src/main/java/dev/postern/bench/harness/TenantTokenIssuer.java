package dev.postern.bench.harness;

import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.jwk.JWK;
import dev.postern.testkit.FakeOAuthIssuer;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Issues one access token for each tenant, and caches it so that signing is not measured. */
public final class TenantTokenIssuer implements AutoCloseable {
    private static final long TOKEN_LIFETIME_SECONDS = 3600;

    private final FakeOAuthIssuer issuer = new FakeOAuthIssuer();
    private volatile Signer signer;

    private record Signer(JWK key, Map<Integer, String> tokens) {}

    public TenantTokenIssuer() {
        signer = publishNewKey();
    }

    public Map<String, String> getSettings() {
        return Map.of(
                "OAUTH_ISSUER",
                issuer.url,
                "OAUTH_JWKS_URL",
                issuer.jwksUrl,
                "OAUTH_AUDIENCE",
                FakeOAuthIssuer.AUDIENCE,
                "TENANT_CLAIM",
                "org");
    }

    /** Replaces the published key immediately. Later tokens are signed with the new key. */
    public void rotateKey() {
        signer = publishNewKey();
    }

    private Signer publishNewKey() {
        JWK key = FakeOAuthIssuer.generateKey("rsa-" + UUID.randomUUID());
        issuer.keys = List.of(key);
        return new Signer(key, new ConcurrentHashMap<>());
    }

    public String getToken(int tenant) {
        Signer currentSigner = signer;
        return currentSigner.tokens().computeIfAbsent(tenant, _ -> signToken(currentSigner.key(), tenant));
    }

    private String signToken(JWK key, int tenant) {
        long issuedAt = FakeOAuthIssuer.getEpochSecondsFromNow(0);
        Map<String, Object> claims = issuer.createClaims(
                "sub",
                "user-" + tenant,
                "org",
                String.valueOf(tenant),
                "iat",
                issuedAt,
                "exp",
                issuedAt + TOKEN_LIFETIME_SECONDS);
        return FakeOAuthIssuer.signToken(key, JWSAlgorithm.RS256, null, claims);
    }

    @Override
    public void close() {
        issuer.close();
    }
}
