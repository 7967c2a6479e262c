package dev.postern.db.connect;

import dev.postern.db.conninfo.HostAddress;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Objects;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Maps a connection failure to a {@link Problem} whose hint names the setting to change. */
final class ConnectErrorMapper {
    private static final String CLIENT_CERTIFICATE_HINT =
            "Check the client certificate: sslcert and sslkey in DATABASE_URL.";

    /** The connection was established, but the server or pgjdbc rejected the login. */
    static final class LoginRejectedException extends IOException {
        private final transient @Nullable ServerErrorMessage serverError;

        LoginRejectedException(SQLException cause) {
            super(cause.getMessage(), cause);
            serverError = cause instanceof PSQLException driverError ? driverError.getServerErrorMessage() : null;
        }
    }

    private ConnectErrorMapper() {}

    /** True if a retry with TLS toggled might succeed. PostgreSQL reports 28000, and PgBouncer 08P01. */
    static boolean isRejectedForTlsMode(IOException failure) {
        return failure instanceof LoginRejectedException rejection
                && rejection.serverError != null
                && ("28000".equals(rejection.serverError.getSQLState())
                        || "SSL required".equals(rejection.serverError.getMessage()));
    }

    static Problem toProblem(IOException failure, HostAddress host, SocketProvider socketProvider) {
        String reason = failure instanceof EOFException ? "the server closed the connection" : failure.getMessage();
        String message = "Cannot connect to " + host + ": " + reason + ".";
        return switch (failure) {
            case LoginRejectedException rejection ->
                rejection.serverError == null ? mapDriverError(rejection) : mapServerError(rejection.serverError);
            case UnknownHostException _ ->
                ErrorCode.ENOTFOUND.createProblem("Cannot resolve the host name " + host.address() + ".");
            case SocketTimeoutException _ ->
                ErrorCode.ETIMEDOUT.createProblem(host + " did not respond within the connect timeout.");
            case ConnectException _ -> ErrorCode.ECONNREFUSED.createProblem(message);
            case ConnectRejectedException rejection ->
                ErrorCode.CANNOT_CONNECT.createProblem(message).withHint(rejection.getHint());
            case SSLException tlsError
            when tlsError.getCause() instanceof CertificateException ->
                createUntrustedCertificateProblem(tlsError, host);
            case SSLException tlsError
            when containsIgnoringCase(tlsError.getMessage(), "cert")
                    || containsIgnoringCase(tlsError.getMessage(), "_ca") ->
                ErrorCode.CANNOT_CONNECT.createProblem(message).withHint(CLIENT_CERTIFICATE_HINT);
            case ProtocolException _ -> ErrorCode.CANNOT_CONNECT.createProblem(message);
            default ->
                socketProvider.findTunnelFailure().orElseGet(() -> ErrorCode.CANNOT_CONNECT.createProblem(message));
        };
    }

    /** Extends the message, not the hint: errors of the audit connection and of a second host have no hint. */
    static Problem appendDefaultModeExplanation(Problem problem) {
        return ErrorCode.CANNOT_CONNECT
                .createProblem(
                        problem.message() + " Without an sslmode, a public address requires verify-full. Set PG_SSL_CA"
                                + " to the server's CA file, or add sslmode=require to the URL to encrypt without verification.")
                .withHint(Objects.requireNonNullElse(problem.hint(), "Check PG_SSL_CA and PG_SSLMODE."));
    }

    private static Problem createUntrustedCertificateProblem(Throwable tlsError, HostAddress host) {
        Throwable rootCause = tlsError;
        while (rootCause.getCause() != null) {
            rootCause = rootCause.getCause();
        }
        return ErrorCode.CANNOT_CONNECT
                .createProblem("The TLS certificate of " + host + " is not trusted: " + rootCause.getMessage() + ".")
                .withHint("Set PG_SSL_CA, or sslrootcert in DATABASE_URL, to the PEM file of the CA that signed "
                        + "it, and check that it has not expired.");
    }

    private static Problem mapServerError(ServerErrorMessage error) {
        String message = Objects.requireNonNullElse(error.getMessage(), "The server rejected the login.");
        if (message.indexOf('\uFFFD') >= 0) {
            // The server applies client_encoding only after the login.
            message += " (This message is not UTF-8: the server sent it in the encoding of its lc_messages locale.)";
        }
        String sqlState = Objects.requireNonNullElse(error.getSQLState(), ErrorCode.CANNOT_CONNECT.getCode());
        Problem problem = Problem.fromServer(sqlState, message, error.getHint(), error.getDetail(), null);
        if (error.getHint() != null || !(sqlState.equals("28000") || sqlState.equals("08P01"))) {
            return problem;
        }
        // PgBouncer reports every rejection as 08P01, whose default hint is about query parameters.
        if (containsIgnoringCase(message, "certificate")) {
            return problem.withHint(CLIENT_CERTIFICATE_HINT);
        }
        return problem.withHint(
                containsIgnoringCase(message, "ssl") || containsIgnoringCase(message, "pg_hba")
                        ? "Check PG_SSLMODE, PG_USER and PG_DATABASE, or DATABASE_URL, against the server's pg_hba.conf."
                        : "Check PG_USER, PG_PASSWORD and PG_DATABASE, or DATABASE_URL.");
    }

    private static Problem mapDriverError(LoginRejectedException rejection) {
        String message = Objects.requireNonNullElse(rejection.getMessage(), "The login failed.");
        if (containsIgnoringCase(message, "no password was provided")
                || containsIgnoringCase(message, "password is an empty")) {
            return ErrorCode.INVALID_PASSWORD
                    .createProblem("The server requires a password, but none was provided.")
                    .withHint("Set the password in DATABASE_URL or, with PG_HOST and PG_USER, in PG_PASSWORD, "
                            + "or use PG_PASSWORD_COMMAND or ~/.pgpass (chmod 600).");
        }
        return ErrorCode.CANNOT_CONNECT
                .createProblem(message)
                .withHint("Check channel_binding and require_auth in DATABASE_URL against the server's pg_hba.conf.");
    }

    private static boolean containsIgnoringCase(@Nullable String message, String substring) {
        return message != null && message.toLowerCase(Locale.ROOT).contains(substring);
    }
}
