package dev.postern.http.auth;

import dev.postern.auth.Identity;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import java.util.List;
import java.util.Locale;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.jspecify.annotations.Nullable;

/** Authenticates requests: by OAuth token, by static token, or anonymously on a loopback address. */
public interface Authenticator extends AutoCloseable {
    /** @throws HttpErrorException if {@code headers} contain no valid credentials */
    Identity authenticate(HttpFields headers);

    /** @throws HttpErrorException if {@code headers} do not authorize access to {@code /metrics} */
    default void authorizeMetrics(HttpFields headers) {
        var _ = authenticate(headers);
    }

    @Override
    default void close() {}

    /** Returns the token in the {@code Authorization} header. A token in the query string is ignored. */
    static String extractBearerToken(HttpFields headers) {
        List<String> values = headers.getValuesList(HttpHeader.AUTHORIZATION);
        if (values.size() > 1) {
            throw new HttpErrorException(Reason.INVALID_REQUEST, "The request has more than one Authorization header.");
        }
        String value = values.isEmpty() ? "" : values.getFirst();
        int spaceIndex = value.indexOf(' ');
        String scheme = spaceIndex < 0 ? value : value.substring(0, spaceIndex);
        if (!scheme.toLowerCase(Locale.ROOT).equals("bearer")) {
            throw new HttpErrorException(
                    Reason.MISSING_TOKEN, "Send a token in the header Authorization: Bearer TOKEN.");
        }
        String token = value.substring(scheme.length()).strip();
        if (token.isEmpty() || token.indexOf(' ') >= 0) {
            throw new HttpErrorException(
                    Reason.INVALID_REQUEST, "The Authorization header must have the form Bearer TOKEN.");
        }
        return token;
    }

    /** Returns the {@code WWW-Authenticate} value for {@code error}, or null if it requires no challenge. */
    default @Nullable String buildChallenge(HttpErrorException error, String metadataUrl) {
        return switch (error.reason) {
            case MISSING_TOKEN -> "Bearer realm=\"postern\"";
            case INVALID_REQUEST, INVALID_TOKEN, INSUFFICIENT_SCOPE ->
                "Bearer error=\"" + error.getCode() + "\", error_description=\"" + error.description + '"';
            default -> null;
        };
    }
}
