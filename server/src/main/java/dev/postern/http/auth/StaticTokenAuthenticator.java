package dev.postern.http.auth;

import dev.postern.auth.Identity;
import dev.postern.config.SettingsException;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.util.crypto.SecureTokens;
import java.security.MessageDigest;
import org.eclipse.jetty.http.HttpFields;

/** Accepts only the bearer token in {@code POSTERN_TOKEN}. */
final class StaticTokenAuthenticator implements Authenticator {
    private final byte[] tokenDigest;

    StaticTokenAuthenticator(String token) {
        if (!token.matches("\\p{Graph}+")) {
            throw new SettingsException("POSTERN_TOKEN must be ASCII with no spaces, and without \"Bearer\".");
        }
        tokenDigest = SecureTokens.computeSha256(token);
    }

    /** Compares digests, so that timing reveals neither the token's content nor its length. */
    @Override
    public Identity authenticate(HttpFields headers) {
        if (!MessageDigest.isEqual(
                tokenDigest, SecureTokens.computeSha256(Authenticator.extractBearerToken(headers)))) {
            throw new HttpErrorException(Reason.INVALID_TOKEN, "The token does not match POSTERN_TOKEN.");
        }
        return Identity.of("token", null, /* mayWrite= */ true);
    }
}
