package dev.postern.db.connect;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import dev.postern.config.SshSettings;
import dev.postern.db.conninfo.ConnectionParameters;
import dev.postern.db.conninfo.HostAddress;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;

/** Opens connections to one database. Thread-safe; concurrent calls do not block each other. */
public final class ConnectionFactory implements AutoCloseable {
    private final Settings settings;
    private final @Nullable ConnectionTarget target;
    private final TlsNegotiator tlsNegotiator;
    private final SocketProvider socketProvider;
    private final AtomicBoolean closed = new AtomicBoolean();

    private ConnectionFactory(
            Settings settings,
            @Nullable ConnectionTarget target,
            TlsNegotiator tlsNegotiator,
            SocketProvider socketProvider) {
        this.settings = settings;
        this.target = target;
        this.tlsNegotiator = tlsNegotiator;
        this.socketProvider = socketProvider;
    }

    /**
     * Validates {@code settings}. Performs no network I/O.
     *
     * @throws dev.postern.config.SettingsException if a connection setting is invalid
     */
    public static ConnectionFactory of(Settings settings) {
        return of(settings, new Network());
    }

    static ConnectionFactory of(Settings settings, Network network) {
        ConnectionParameters parameters = ConnectionParameters.resolve(settings);
        ConnectionTarget target = parameters.specifiesDatabase() ? ConnectionTarget.of(parameters) : null;
        SocketProvider socketProvider = settings.has(SshSettings.HOST)
                ? new SshSocketProvider(settings)
                : new DirectSocketProvider(network, TcpKeepalive.of(parameters));
        return new ConnectionFactory(settings, target, TlsNegotiator.of(parameters), socketProvider);
    }

    /**
     * Creates a factory for another database that shares the TLS settings and the SSH session. Each factory must be
     * closed separately.
     *
     * <p>INVARIANT: the caller chooses {@code host}, so it receives only the credentials in the arguments: no password
     * file or command, and no client certificate. Unix sockets are rejected, because they allow peer authentication as
     * the process's user.
     */
    public ConnectionFactory createForHost(String host, int port, String user, String password, String database) {
        String name = HostAddress.stripBrackets(host.strip());
        if (!HostAddress.isHostNameOrAddress(name)) {
            throw ErrorCode.INVALID_ARGUMENTS.createException("host must be one host name or IP address.");
        }
        if (port < 1 || port > 65535) {
            throw ErrorCode.INVALID_ARGUMENTS.createException("port must be an integer from 1 to 65535.");
        }
        if (user.isEmpty() || (user + password + database).indexOf('\0') >= 0) {
            throw ErrorCode.INVALID_ARGUMENTS.createException(
                    "user must not be empty, and no argument may contain a zero byte.");
        }
        ConnectionTarget otherTarget = ConnectionTarget.createWithCredentials(
                ConnectionParameters.fromEnvironment(settings),
                new HostAddress(name, name, port),
                user,
                password,
                database);
        socketProvider.retain();
        return new ConnectionFactory(settings, otherTarget, tlsNegotiator.withoutClientCertificate(), socketProvider);
    }

    /**
     * Connects to the first available host that matches {@code target_session_attrs}. {@code PG_CONNECT_TIMEOUT} limits
     * the total time.
     *
     * @throws ProblemException with a hint that names the setting to change
     */
    public PgConnection openConnection() {
        return connectToFirstMatchingHost(socketProvider, new ArrayList<>()).connection();
    }

    /** As {@link #openConnection}, but a failure never closes the SSH tunnel that running calls use. */
    public PgConnection openMonitorConnection() {
        return connectToFirstMatchingHost(socketProvider.withoutLivenessCheck(), new ArrayList<>())
                .connection();
    }

    /** Opens and closes one connection. Returns the step results in order, up to the first failure. */
    public List<ConnectStepResult> diagnoseConnection() {
        var attempts = new ArrayList<ConnectAttempt>();
        try {
            ConnectAttempt.ConnectResult connectResult = connectToFirstMatchingHost(socketProvider, attempts);
            closeConnection(connectResult);
            return connectResult
                    .progress()
                    .completeStep("logged in as " + describeTarget())
                    .completedSteps();
        } catch (ProblemException e) {
            return attempts.stream()
                    .map(ConnectAttempt::getProgress)
                    .max(Comparator.comparingInt(
                            progress -> progress.completedSteps().size()))
                    .orElse(ConnectProgress.NONE)
                    .failStep(e.getProblem());
        }
    }

    private ConnectAttempt.ConnectResult connectToFirstMatchingHost(
            SocketProvider provider, List<ConnectAttempt> attempts) {
        if (target == null) {
            throw ErrorCode.NOT_CONFIGURED.createException(
                    "No database is configured: DATABASE_URL, PG_HOST, PG_USER and PG_DATABASE are all unset.");
        }
        Duration timeout = settings.get(ConnectionSettings.CONNECT_TIMEOUT);
        Deadline deadline = Deadline.after(timeout);
        var hosts = new ArrayList<>(target.hosts());
        if (target.shufflesHosts()) {
            Collections.shuffle(hosts);
        }
        var problems = new ArrayList<Problem>();
        ConnectAttempt.ConnectResult fallbackResult = null;
        for (int i = 0; i < hosts.size(); i++) {
            attempts.add(new ConnectAttempt(target, hosts.get(i), provider, tlsNegotiator, timeout));
            try {
                ConnectAttempt.ConnectResult connectResult = attempts.getLast()
                        .connect(deadline.divideAmong(hosts.size() - i).limitTo(target.hostTimeout()));
                if (connectResult.matchesSessionAttrs()) {
                    closeConnection(fallbackResult);
                    return connectResult;
                }
                if (target.sessionAttrs().isPreference() && fallbackResult == null) {
                    fallbackResult = connectResult;
                } else {
                    closeConnection(connectResult);
                    problems.add(ErrorCode.CANNOT_CONNECT
                            .createProblem(hosts.get(i) + " does not match target_session_attrs.")
                            .withHint("Check the hosts and target_session_attrs in DATABASE_URL."));
                }
            } catch (ProblemException e) {
                problems.add(e.getProblem());
                if (e.getProblem().hasCode(ErrorCode.SSH_AUTH_FAILED)
                        || e.getProblem().hasCode(ErrorCode.SSH_HOST_KEY_MISMATCH)) {
                    break;
                }
            }
        }
        if (fallbackResult != null) {
            return fallbackResult;
        }
        throw mergeProblems(problems).toException();
    }

    /** Joins the messages of all hosts. Prefers the code of a host that responded, which is the most specific. */
    private static Problem mergeProblems(List<Problem> problems) {
        Problem primaryProblem = problems.stream()
                .filter(problem -> Character.isDigit(problem.code().charAt(0)))
                .findFirst()
                .orElse(problems.getFirst());
        String message = problems.stream().map(Problem::message).distinct().collect(Collectors.joining(" "));
        return primaryProblem.withMessage(message);
    }

    private static void closeConnection(ConnectAttempt.@Nullable ConnectResult connectResult) {
        if (connectResult != null) {
            connectResult.connection().getQueryExecutor().close();
        }
    }

    /** The PostgreSQL settings from the URL and libpq's variables, for each transaction. Names are in lower case. */
    public Map<String, String> getLocalSettings() {
        return target == null ? Map.of() : target.options().settings();
    }

    /** Returns {@code SSH_CONNECTION_LOST} if a connection just failed because the SSH tunnel disconnected. */
    public Optional<Problem> findTunnelFailure() {
        return socketProvider.findTunnelFailure();
    }

    /** Returns {@code user@host:port/database}, which contains no secret. */
    public String describeTarget() {
        return target == null ? "no database" : target.toString();
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            socketProvider.release();
        }
    }
}
