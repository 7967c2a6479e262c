package dev.postern.http;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A rejected HTTP request. The message never contains text from the client. */
public final class HttpErrorException extends RuntimeException {
    /** The lowercase name is the {@code error} field of the response and the {@code reason} metric label. */
    public enum Reason {
        BAD_REQUEST(400),
        INVALID_REQUEST(400),
        MISSING_TOKEN(401),
        INVALID_TOKEN(401),
        INSUFFICIENT_SCOPE(403),
        NO_TENANT(403),
        FORBIDDEN_HOST(403),
        FORBIDDEN_ORIGIN(403),
        NOT_FOUND(404),
        UNKNOWN_SESSION(404),
        METHOD_NOT_ALLOWED(405),
        BODY_TOO_SLOW(408),
        BODY_TOO_LARGE(413),
        UNSUPPORTED_MEDIA_TYPE(415),
        RATE_LIMITED(429),
        BUSY(429),
        ISSUER_UNAVAILABLE(503),
        SHUTTING_DOWN(503);

        public final int status;

        Reason(int status) {
            this.status = status;
        }

        /** Whether authentication or authorization failed. */
        public boolean isAuthFailure() {
            return status == 401 || status == 403 || this == INVALID_REQUEST || this == ISSUER_UNAVAILABLE;
        }
    }

    public final Reason reason;
    public final String description;
    /** The missing scope if {@link #reason} is {@code INSUFFICIENT_SCOPE}, otherwise null. */
    public final @Nullable String requiredScope;

    public HttpErrorException(Reason reason, String description) {
        this(reason, description, null);
    }

    private HttpErrorException(Reason reason, String description, @Nullable String requiredScope) {
        super(description, null, false, false);
        this.reason = reason;
        this.description = description;
        this.requiredScope = requiredScope;
    }

    public String getCode() {
        return reason.name().toLowerCase(Locale.ROOT);
    }

    public static HttpErrorException createInsufficientScope(String requiredScope) {
        return new HttpErrorException(
                Reason.INSUFFICIENT_SCOPE, "The token lacks the scope " + requiredScope + ".", requiredScope);
    }
}
