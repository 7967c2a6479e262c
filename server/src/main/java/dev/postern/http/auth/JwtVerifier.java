package dev.postern.http.auth;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.KeySourceException;
import com.nimbusds.jose.proc.BadJOSEException;
import com.nimbusds.jose.proc.DefaultJOSEObjectTypeVerifier;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.postern.config.HttpSettings;
import dev.postern.config.Settings;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Verifies the signature, issuer, audience and validity period of a JWT. */
final class JwtVerifier implements AutoCloseable {
    /** The tolerance for {@code iat} and {@code nbf} values in the future. It does not apply to {@code exp}. */
    private static final Duration MAX_CLOCK_SKEW = Duration.ofMinutes(1);

    private final String issuer;
    private final List<String> audiences;
    private final Duration maxAge;
    private final JwksProvider jwksProvider;
    private final DefaultJWTProcessor<SecurityContext> jwtProcessor = new DefaultJWTProcessor<>();

    JwtVerifier(Settings settings) {
        issuer = settings.get(HttpSettings.OAUTH_ISSUER);
        audiences = settings.get(HttpSettings.OAUTH_AUDIENCE);
        maxAge = settings.get(HttpSettings.OAUTH_MAX_TOKEN_AGE);
        jwksProvider = new JwksProvider(settings);
        var asymmetricAlgorithms = new HashSet<JWSAlgorithm>(JWSAlgorithm.Family.RSA);
        asymmetricAlgorithms.addAll(Set.of(JWSAlgorithm.ES256, JWSAlgorithm.ES384, JWSAlgorithm.ES512));
        jwtProcessor.setJWSKeySelector(
                new JWSVerificationKeySelector<>(asymmetricAlgorithms, jwksProvider.getKeySource()));
        jwtProcessor.setJWSTypeVerifier(new DefaultJOSEObjectTypeVerifier<>(
                JOSEObjectType.JWT, new JOSEObjectType("at+jwt"), new JOSEObjectType("application/at+jwt"), null));
        jwtProcessor.setJWTClaimsSetVerifier((claims, _) -> validateClaims(claims));
    }

    /** @throws HttpErrorException if {@code token} is invalid or the issuer's keys are unavailable */
    JWTClaimsSet verify(String token) {
        try {
            return jwtProcessor.process(SignedJWT.parse(token), null);
        } catch (HttpErrorException error) {
            throw error;
        } catch (KeySourceException e) {
            throw jwksProvider.isReachable()
                    ? createInvalidTokenError("The token's signing key is not in the issuer's key set.")
                    : new HttpErrorException(Reason.ISSUER_UNAVAILABLE, "The keys of OAUTH_ISSUER cannot be fetched.");
        } catch (BadJOSEException | JOSEException e) {
            throw createInvalidTokenError(
                    "The token is not an access token signed with an RSA or EC key of the issuer.");
        } catch (ParseException | RuntimeException e) {
            throw createInvalidTokenError("The token is not a signed JWT.");
        }
    }

    /** Runs once the signature has been verified. */
    private void validateClaims(JWTClaimsSet claims) {
        Instant now = Instant.now();
        Instant expiry =
                getTimeClaim(claims, "exp").orElseThrow(() -> createInvalidTokenError("The token has no expiry."));
        Instant issuedAt = getTimeClaim(claims, "iat").orElse(now);
        require(issuer.equals(claims.getIssuer()), "The token's issuer is not exactly OAUTH_ISSUER.");
        require(
                claims.getAudience().stream().anyMatch(name -> name != null && audiences.contains(name)),
                "The token's audience is not OAUTH_AUDIENCE.");
        require(now.isBefore(expiry), "The token has expired.");
        require(
                issuedAt.isBefore(now.plus(MAX_CLOCK_SKEW))
                        && getTimeClaim(claims, "nbf").orElse(now).isBefore(now.plus(MAX_CLOCK_SKEW)),
                "The token is not valid yet.");
        require(
                !expiry.isAfter(issuedAt.plus(maxAge)),
                "The token's lifetime exceeds OAUTH_MAX_TOKEN_AGE (" + maxAge.toSeconds() + " seconds).");
        // A sender-constrained token requires proof of possession, which Postern does not verify.
        require(claims.getClaim("cnf") == null, "The token is bound to a key. Send a plain bearer token.");
    }

    private static Optional<Instant> getTimeClaim(JWTClaimsSet claims, String name) {
        return claims.getClaim(name) instanceof Date date ? Optional.of(date.toInstant()) : Optional.empty();
    }

    private static void require(boolean condition, String errorMessage) {
        if (!condition) {
            throw createInvalidTokenError(errorMessage);
        }
    }

    private static HttpErrorException createInvalidTokenError(String description) {
        return new HttpErrorException(Reason.INVALID_TOKEN, description);
    }

    @Override
    public void close() {
        jwksProvider.close();
    }
}
