package dev.postern.db.connect;

import dev.postern.db.conninfo.HostAddress;
import dev.postern.db.conninfo.SslMode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.Deadline;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.Callable;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.HostSpec;

/** Connects to one host: opens the socket, negotiates TLS, authenticates through pgjdbc and checks the server type. */
final class ConnectAttempt {
    /** @param matchesSessionAttrs whether the server matches {@code target_session_attrs} */
    record ConnectResult(PgConnection connection, boolean matchesSessionAttrs, ConnectProgress progress) {}

    private final ConnectionTarget target;
    private final HostAddress host;
    private final SocketProvider socketProvider;
    private final TlsNegotiator configuredTls;
    private final Duration cancelTimeout;

    /** The configuration for the address that the latest attempt connected to. */
    private volatile TlsNegotiator tls;

    /** Whether the latest attempt started a TLS handshake. */
    private volatile boolean triedTls;

    private volatile ConnectProgress progress = ConnectProgress.NONE;

    ConnectAttempt(
            ConnectionTarget target,
            HostAddress host,
            SocketProvider socketProvider,
            TlsNegotiator tls,
            Duration cancelTimeout) {
        this.target = target;
        this.host = host;
        this.socketProvider = socketProvider;
        this.configuredTls = tls;
        this.tls = tls;
        this.cancelTimeout = cancelTimeout;
    }

    /** The progress of {@link #connect}, which identifies the failed step. */
    ConnectProgress getProgress() {
        return progress;
    }

    ConnectResult connect(Deadline deadline) {
        Optional<String> password = target.passwordProvider().findPassword(host, deadline);
        try {
            return connectWithMode(configuredTls.mode(), password, deadline);
        } catch (IOException firstFailure) {
            SslMode mode = selectMode(configuredTls.mode());
            ProblemException problem = toProblemException(firstFailure);
            ConnectProgress firstProgress = progress;
            boolean rejectedForTlsMode = ConnectErrorMapper.isRejectedForTlsMode(firstFailure);
            boolean retryEncrypted = mode == SslMode.ALLOW && rejectedForTlsMode;
            boolean retryPlain =
                    mode == SslMode.PREFER && triedTls && (rejectedForTlsMode || firstFailure instanceof SSLException);
            if (!retryEncrypted && !retryPlain) {
                throw problem;
            }
            try {
                return connectWithMode(retryEncrypted ? SslMode.REQUIRE : SslMode.DISABLE, password, deadline);
            } catch (IOException secondFailure) {
                if (ConnectErrorMapper.isRejectedForTlsMode(secondFailure)
                        || secondFailure instanceof TlsRejectedException) {
                    progress = firstProgress;
                    throw problem;
                }
                throw toProblemException(secondFailure);
            }
        }
    }

    /** INVARIANT: a retry that reaches a public address is not downgraded, whatever mode it requests. */
    private SslMode selectMode(SslMode requestedMode) {
        if (host.isSocket()) {
            // As in libpq, a Unix socket is never encrypted.
            return SslMode.DISABLE;
        }
        return tls.mode().requiresTls() ? tls.mode() : requestedMode;
    }

    private ProblemException toProblemException(IOException failure) {
        Problem problem = ConnectErrorMapper.toProblem(failure, host, socketProvider);
        boolean failedDefaultVerification = !tls.isModeExplicit()
                && tls.mode() == SslMode.VERIFY_FULL
                && progress.currentStep() == ConnectStepResult.Step.TLS
                && (failure instanceof SSLException || failure instanceof TlsRejectedException);
        return (failedDefaultVerification ? ConnectErrorMapper.appendDefaultModeExplanation(problem) : problem)
                .toException();
    }

    private ConnectResult connectWithMode(SslMode requestedMode, Optional<String> password, Deadline deadline)
            throws IOException {
        progress = ConnectProgress.startNetworkStep(socketProvider);
        Socket transportSocket = socketProvider.openSocket(host, deadline);
        progress = progress.completeStep("reached " + host);
        triedTls = false;
        try {
            return runOrCloseSocket(transportSocket, deadline, () -> logIn(transportSocket, requestedMode, password));
        } catch (SocketException | EOFException e) {
            if (!triedTls) {
                throw e;
            }
            // A TCP reset can arrive before the TLS alert that contains the cause.
            String suspectedCause =
                    tls.clientCertificate() == null ? "" : ", possibly because it rejected the client certificate";
            throw new SSLException("the server closed the TLS connection" + suspectedCause, e);
        }
    }

    private ConnectResult logIn(Socket transportSocket, SslMode requestedMode, Optional<String> password)
            throws IOException {
        AddressScope scope = socketProvider.classifyPeer(host, transportSocket);
        tls = configuredTls.applyDefaultMode(scope);
        SslMode mode = selectMode(requestedMode);
        triedTls = mode.requestsTls() && tls.requestTls(transportSocket, mode);
        Socket outerSocket = triedTls ? tls.performHandshake(transportSocket, host) : transportSocket;
        progress = progress.completeStep(tls.describeEncryption(outerSocket));
        try {
            PgConnection connection =
                    authenticate(transportSocket, outerSocket, password, tls.allowsCleartextPassword(scope));
            target.clientEncoding().validateConversion(connection.getParameterStatus("server_encoding"));
            return new ConnectResult(connection, target.sessionAttrs().matchesServer(connection), progress);
        } catch (SQLException e) {
            throw e.getCause() instanceof IOException cause ? cause : new ConnectErrorMapper.LoginRejectedException(e);
        }
    }

    private PgConnection authenticate(
            Socket transportSocket, Socket outerSocket, Optional<String> password, boolean allowsCleartextPassword)
            throws IOException, SQLException {
        boolean encrypted = outerSocket instanceof SSLSocket;
        var properties = new Properties();
        properties.setProperty("user", target.user());
        properties.setProperty("PGDBNAME", target.database());
        password.ifPresent(text -> properties.setProperty("password", text));
        properties.setProperty("channelBinding", tls.selectChannelBinding(encrypted));
        if (target.requireAuth() != null) {
            properties.setProperty("requireAuth", target.requireAuth());
        }
        if (!target.options().startupOptions().isEmpty()) {
            properties.setProperty("options", target.options().startupOptions());
        }
        properties.setProperty("kerberosServerName", target.kerberosServiceName());
        properties.setProperty("ApplicationName", target.applicationName());
        // Otherwise pgjdbc sets application_name with an additional statement.
        properties.setProperty("assumeMinServerVersion", "13");
        // TLS is negotiated before pgjdbc receives the socket.
        properties.setProperty("sslmode", "disable");
        properties.setProperty("gssEncMode", "disable");
        properties.setProperty("cancelSignalTimeout", String.valueOf(Math.ceilDiv(cancelTimeout.toMillis(), 1000)));

        // A host name may resolve to several servers, and a cancel request must reach the same one.
        InetAddress address = transportSocket.getInetAddress();
        HostAddress resolvedHost =
                address == null ? host : new HostAddress(host.name(), address.getHostAddress(), host.port());
        DriverSocketFactory.install(
                properties,
                DriverSocket.forLogin(transportSocket, outerSocket, allowsCleartextPassword),
                () -> openCancelSocket(resolvedHost, encrypted));
        return new PgConnection(
                new HostSpec[] {new HostSpec(host.name(), host.port())}, properties, "jdbc:postgresql:");
    }

    /** A cancel request contains the session's secret key, so it is encrypted if the session is. */
    private Socket openCancelSocket(HostAddress resolvedHost, boolean encrypted) throws IOException {
        Deadline deadline = Deadline.after(cancelTimeout);
        try {
            Socket transportSocket = socketProvider.openSocket(resolvedHost, deadline);
            return runOrCloseSocket(transportSocket, deadline, () -> {
                boolean tlsAccepted = encrypted && tls.requestTls(transportSocket, SslMode.REQUIRE);
                return DriverSocket.forCancel(
                        transportSocket,
                        tlsAccepted ? tls.performHandshake(transportSocket, resolvedHost) : transportSocket);
            });
        } catch (ProblemException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    private static <T> T runOrCloseSocket(Socket transportSocket, Deadline deadline, Callable<T> work)
            throws IOException {
        try {
            return deadline.runWithTimeout(work);
        } catch (IOException | RuntimeException e) {
            transportSocket.close();
            throw e;
        }
    }
}
