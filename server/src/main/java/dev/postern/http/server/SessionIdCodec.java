package dev.postern.http.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.auth.Identity;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.util.crypto.SecureTokens;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the {@code Mcp-Session-Id} of the legacy revisions. The ID is self-contained, so any replica can serve the
 * session. It is not a credential and is not signed: a caller who forges one can still run and cancel calls only under
 * their own identity.
 */
final class SessionIdCodec {
    static final String HEADER = "Mcp-Session-Id";

    private SessionIdCodec() {}

    static String createSessionId(Identity identity, @Nullable String clientName) {
        String payload = SecureTokens.generateToken()
                + '.'
                + (clientName == null ? "" : SecureTokens.encodeBase64Url(clientName.getBytes(UTF_8)));
        return payload + '.' + computeChecksum(identity, payload);
    }

    /**
     * Returns the client name in {@code sessionId}, or null if it has none.
     *
     * @throws HttpErrorException if {@code sessionId} was not issued to {@code identity}
     */
    static @Nullable String decodeClientName(String sessionId, Identity identity) {
        String[] parts = sessionId.split("\\.", 4);
        if (parts.length != 3 || !parts[2].equals(computeChecksum(identity, parts[0] + '.' + parts[1]))) {
            throw createUnknownSessionError();
        }
        try {
            String clientName = new String(Base64.getUrlDecoder().decode(parts[1]), UTF_8);
            return clientName.isEmpty() ? null : clientName;
        } catch (IllegalArgumentException e) {
            throw createUnknownSessionError();
        }
    }

    /** The error is identical for another caller's session and for a nonexistent one. */
    static HttpErrorException createUnknownSessionError() {
        return new HttpErrorException(Reason.UNKNOWN_SESSION, "Session not found. Start a new session.");
    }

    private static String computeChecksum(Identity identity, String payload) {
        return SecureTokens.encodeBase64Url(
                SecureTokens.computeSha256(identity.subject() + '\0' + identity.tenant() + '\0' + payload));
    }
}
