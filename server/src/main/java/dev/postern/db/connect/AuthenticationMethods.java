package dev.postern.db.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Decides which authentication methods a server may request. */
final class AuthenticationMethods {
    private static final List<String> LIBPQ_METHODS =
            List.of("password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none");
    private static final int CLEARTEXT_PASSWORD_REQUEST = 3;
    private static final int SASL_REQUEST = 10;

    private AuthenticationMethods() {}

    /** Converts {@code require_auth} to pgjdbc's {@code requireAuth}, which has no {@code oauth}. Null allows all. */
    static @Nullable String parseRequireAuth(ConnectionParameters parameters) {
        Optional<String> methodList =
                parameters.find(ConnectionParameter.REQUIRE_AUTH).map(String::strip);
        if (methodList.isEmpty()) {
            return null;
        }
        String prefix = methodList.get().startsWith("!") ? "!" : "";
        var supportedMethods = new StringJoiner(",");
        for (String entry : methodList.get().split("\\s*,\\s*", -1)) {
            if (!entry.startsWith(prefix) || !LIBPQ_METHODS.contains(entry.substring(prefix.length()))) {
                throw parameters.createInvalidValueError(
                        ConnectionParameter.REQUIRE_AUTH,
                        "a list of " + String.join(", ", LIBPQ_METHODS) + ", with ! before all entries or none");
            }
            if (!entry.equals(prefix + "oauth")) {
                supportedMethods.add(entry);
            }
        }
        if (supportedMethods.length() == 0 && prefix.isEmpty()) {
            throw parameters.createInvalidValueError(
                    ConnectionParameter.REQUIRE_AUTH,
                    "a method other than oauth: Postern does not support OAuth database logins");
        }
        return supportedMethods.length() == 0 ? null : supportedMethods.toString();
    }

    /**
     * Validates the body of an Authentication message.
     *
     * <p>INVARIANT: this runs before pgjdbc receives the message, so a rejected request gets no response.
     */
    static void validateRequest(byte[] body, boolean allowsCleartextPassword) throws IOException {
        if (body.length < Integer.BYTES) {
            throw new NotPostgresException();
        }
        int requestType = ByteBuffer.wrap(body).getInt();
        if (requestType == CLEARTEXT_PASSWORD_REQUEST && !allowsCleartextPassword) {
            throw new ConnectRejectedException(
                    "the server requested a clear-text password, and its identity is not verified. Set PG_SSL_CA to "
                            + "verify it, or set a mode such as sslmode=require in the URL to send the password anyway",
                    "The password was not sent. A server that uses scram-sha-256 needs neither setting.");
        }
        if (requestType == SASL_REQUEST) {
            String mechanisms = new String(body, ISO_8859_1);
            if (mechanisms.contains("OAUTHBEARER") && !mechanisms.contains("SCRAM-SHA-256")) {
                throw new ConnectRejectedException(
                        "the server requires OAuth authentication (oauth in pg_hba.conf), which Postern does not support",
                        "Use a role for which pg_hba.conf specifies scram-sha-256 or cert.");
            }
        }
    }
}
