package dev.postern.db;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.db.connect.ConnectStepResult;
import dev.postern.db.connect.ConnectionFactory;
import dev.postern.db.value.PgType;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultColumn;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The entry point for running SQL on one database. Connects lazily. All failures are {@link ProblemException}s. */
public final class Database implements AutoCloseable {
    private static final Duration MAX_IDLE_TIME = Duration.ofMinutes(10);

    public record ServerInfo(String version, String timeZone) {}

    private final Settings settings;
    private final SessionMode sessionMode;
    private final ConnectionFactory connectionFactory;
    private final ReadExecutor readExecutor;
    private final WriteExecutor writeExecutor;
    private final ConnectionPool pool;
    private final LeaseExecutor leaseExecutor;
    private final TypeCache typeCache = new TypeCache();
    private final AtomicBoolean superuserWarningLogged = new AtomicBoolean();
    private volatile @Nullable ServerInfo serverInfo;

    public Database(Settings settings) {
        this(settings, SessionMode.POOLED);
    }

    public Database(Settings settings, SessionMode sessionMode) {
        this(settings, sessionMode, ConnectionFactory.of(settings));
    }

    private Database(Settings settings, SessionMode sessionMode, ConnectionFactory connectionFactory) {
        this.settings = settings;
        this.sessionMode = sessionMode;
        this.connectionFactory = connectionFactory;
        var sessionSettings = new SessionSettings(settings, connectionFactory.getLocalSettings());
        this.readExecutor = new ReadExecutor(sessionSettings);
        this.writeExecutor = new WriteExecutor(sessionSettings, sessionMode);
        Duration responseTimeout =
                settings.get(ToolSettings.STATEMENT_TIMEOUT).plus(settings.get(ConnectionSettings.CONNECT_TIMEOUT));
        boolean isPooled = sessionMode == SessionMode.POOLED;
        this.pool = new ConnectionPool(
                this::openConnection,
                () -> new PooledConnection(connectionFactory.openMonitorConnection(), 0),
                isPooled ? settings.get(ConnectionSettings.POOL_SIZE) : 1,
                responseTimeout,
                isPooled ? MAX_IDLE_TIME : ChronoUnit.FOREVER.getDuration());
        this.leaseExecutor = new LeaseExecutor(
                pool, connectionFactory, responseTimeout, settings.get(ToolSettings.STATEMENT_TIMEOUT));
    }

    /** For administrative commands, which do not warn about a superuser login. */
    public static Database createForAdministrator(Settings settings) {
        var database = new Database(settings);
        database.superuserWarningLogged.set(true);
        return database;
    }

    /** Creates a database that shares the TLS settings, tunnel and limits, and uses only the given credentials. */
    public Database createForHost(String host, int port, String user, String password, String database) {
        return new Database(
                settings, sessionMode, connectionFactory.createForHost(host, port, user, password, database));
    }

    public Settings getSettings() {
        return settings;
    }

    /** Connects in the background, so that the first call need not wait. */
    public void connectInBackground() {
        pool.preopenConnection();
    }

    /** Opens one connection outside the pool. Returns the step results up to the first failure. */
    public List<ConnectStepResult> diagnoseConnection() {
        return connectionFactory.diagnoseConnection();
    }

    public boolean isReachable() {
        try {
            return !queryRows(TransactionContext.ADMINISTRATIVE, SqlStatement.of("SELECT"), new CancellationToken())
                    .isEmpty();
        } catch (ProblemException e) {
            return false;
        }
    }

    /** Runs an internal query and returns all its rows. */
    public List<Row> queryRows(TransactionContext context, SqlStatement statement, CancellationToken cancellation) {
        return executeRead(context, statement, ResultLimit.NONE, cancellation).rows();
    }

    public QueryResult executeRead(
            TransactionContext context, SqlStatement statement, ResultLimit limit, CancellationToken cancellation) {
        return executeRead(context, List.of(statement), limit, cancellation).getFirst();
    }

    /**
     * Runs {@code statements} in one round trip and one READ ONLY transaction, which is rolled back.
     *
     * <p>INVARIANT: a statement runs only if all preceding ones succeeded, including BEGIN and the settings,
     * because they share one Sync.
     *
     * @param limit applies to each result; only the last statement can be stopped early
     */
    public List<QueryResult> executeRead(
            TransactionContext context,
            List<SqlStatement> statements,
            ResultLimit limit,
            CancellationToken cancellation) {
        return runWithLease(cancellation, lease -> readExecutor.executeRead(lease, context, statements, limit));
    }

    /**
     * Runs {@code statement} in autocommit mode, to completion regardless of {@code limit}, and at most once. With a
     * nonempty {@code context} it runs in a transaction block, so PostgreSQL rejects VACUUM and a procedure that
     * commits.
     */
    public QueryResult executeWrite(
            TransactionContext context, SqlStatement statement, ResultLimit limit, CancellationToken cancellation) {
        var commands = new SessionCommands(statement);
        if (sessionMode == SessionMode.POOLED) {
            commands.rejectSessionOnly();
        }
        QueryResult result = runWithLease(
                cancellation, lease -> writeExecutor.executeWrite(lease, context, commands, limit, cancellation));
        if (result.getCommand().equals(Optional.of("ALTER"))) {
            typeCache.invalidate();
        }
        return result;
    }

    /** Runs {@code work} in a READ ONLY transaction. Retries once if the connection is stale. */
    public <T> T runInReadTransaction(
            TransactionContext context, CancellationToken cancellation, Function<Transaction, T> work) {
        return runWithLease(cancellation, lease -> readExecutor.runInTransaction(lease, context, cancellation, work));
    }

    /**
     * Runs {@code work} at most once, in a transaction that may write.
     *
     * @param statement the caller's statement, which {@code work} runs
     */
    public <T> T runInWriteTransaction(
            TransactionContext context,
            SqlStatement statement,
            CancellationToken cancellation,
            Function<Transaction, T> work) {
        var commands = new SessionCommands(statement);
        return runWithLease(
                cancellation, lease -> writeExecutor.runInTransaction(lease, context, commands, cancellation, work));
    }

    /**
     * Clears the SESSION_LOST state. Until then every use of this database fails, so that a request that suppresses its
     * errors cannot hide the loss from the caller.
     */
    public void acknowledgeSessionLoss() {
        writeExecutor.acknowledgeSessionLoss();
    }

    /** Returns the type of each column. A type that is not cached costs one round trip. */
    public List<PgType> getColumnTypes(
            TransactionContext context, List<ResultColumn> columns, CancellationToken cancellation) {
        var oids = new ArrayList<Integer>(columns.size());
        columns.forEach(column -> oids.add(column.typeOid()));
        return typeCache.getTypes(context, oids, query -> queryRows(context, query, cancellation));
    }

    /** The types that the server infers for $1, $2, ... The statement does not run. */
    public List<PgType> inferParameterTypes(TransactionContext context, String sql, CancellationToken cancellation) {
        List<Integer> oids = runWithLease(cancellation, lease -> readExecutor.describeParameters(lease, context, sql));
        return typeCache.getTypes(context, oids, query -> queryRows(context, query, cancellation));
    }

    /** Returns the values reported at the last login. Waits up to {@code timeout} for a background connection. */
    public Optional<ServerInfo> getServerInfo(Duration timeout) {
        pool.awaitPreopenedConnection(timeout);
        return Optional.ofNullable(serverInfo);
    }

    /** Returns {@code user@host:port/database}, which contains no secret. */
    public String describeTarget() {
        return connectionFactory.describeTarget();
    }

    @Override
    public void close() {
        pool.close();
        connectionFactory.close();
    }

    private <T> T runWithLease(CancellationToken cancellation, LeaseExecutor.Work<T> work) {
        try {
            return leaseExecutor.runWithLease(cancellation, lease -> {
                writeExecutor.verifySession(lease);
                return work.run(lease);
            });
        } catch (ProblemException e) {
            throw TransactionPoolerWriter.addPoolModeHint(e);
        }
    }

    private PooledConnection openConnection() {
        long startNanos = System.nanoTime();
        var connection = new PooledConnection(connectionFactory.openConnection(), System.nanoTime() - startNanos);
        // After a failover, the address may belong to a server that has different types under the same OIDs.
        typeCache.invalidate();
        serverInfo = new ServerInfo(
                connection.getReportedSetting("server_version"),
                connectionFactory
                        .getLocalSettings()
                        .getOrDefault("timezone", connection.getReportedSetting("TimeZone")));
        if (connection.getReportedSetting("is_superuser").equals("on") && !superuserWarningLogged.getAndSet(true)) {
            LoggerFactory.getLogger(Database.class)
                    .warn(
                            "Connected as a superuser ({}). Use a least-privilege role to enforce access limits.",
                            describeTarget());
        }
        return connection;
    }
}
