package dev.postern.datasource;

import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.SqlStatement;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One database in direct mode, as one caller may use it during one call. It exposes the raw {@link Database}. */
public final class DirectDataSource {
    /** @param affectedRowCount the rows changed in all tables, or null if they cannot be counted */
    public record GuardedResult(
            QueryResult queryResult, @Nullable Long affectedRowCount) {}

    private final DirectBackend backend;
    private final DataSource dataSource;
    private final ExecutionContext context;

    private DirectDataSource(DirectBackend backend, DataSource dataSource) {
        this.backend = backend;
        this.dataSource = dataSource;
        this.context = dataSource.getContext();
    }

    /**
     * Requires {@code databases}, which no tool receives, so that a tool cannot convert its {@link DataSource}.
     *
     * @throws IllegalArgumentException in policy mode
     */
    public static DirectDataSource of(DatabaseRegistry databases, DataSource dataSource) {
        String name = dataSource.getInfo().name();
        if (databases.getByName(name) instanceof DirectBackend backend) {
            return new DirectDataSource(backend, dataSource);
        }
        throw new IllegalArgumentException("The database " + name + " is in policy mode.");
    }

    /** The operations that both modes have. */
    public DataSource asDataSource() {
        return dataSource;
    }

    public Database getDatabase() {
        return backend.getDatabase();
    }

    /** The caller's context, to be passed to every method of {@link #getDatabase}. */
    public TransactionContext getTransactionContext() {
        return context.getTransactionContext();
    }

    /** Checks {@code sql} with the read guard, in write mode too, and binds {@code params}. */
    public SqlStatement prepareRead(String sql, List<@Nullable Object> params) {
        return backend.prepareRead(context, sql, params);
    }

    /** Runs {@code sql} and commits it. */
    public QueryResult executeWrite(String sql, List<@Nullable Object> params) {
        return backend.executeWrite(context, sql, params);
    }

    /** Runs {@code sql}, and rolls it back if {@code dryRun} is set or it affects more than {@code maxRows} rows. */
    public GuardedResult executeGuardedWrite(
            String sql, List<@Nullable Object> params, boolean dryRun, Optional<Integer> maxRows) {
        SqlStatement statement = backend.prepareWrite(context, sql, params);
        var guardedWrite = new GuardedWrite(statement, dryRun, maxRows);
        QueryResult result = ResultRedactor.runAndRedact(
                statement,
                () -> getDatabase()
                        .runInWriteTransaction(
                                getTransactionContext(),
                                statement,
                                context.cancellation(),
                                transaction -> guardedWrite.execute(transaction, backend.createResultLimit())));
        return new GuardedResult(result, guardedWrite.getAffectedRowCount());
    }

    /**
     * Opens another database with the name, TLS, tunnel and limits of this one. The caller must close it.
     *
     * @throws dev.postern.problem.ProblemException if the login fails
     */
    public DatabaseBackend connectTo(String host, int port, String user, String password, String databaseName) {
        Database database = getDatabase().createForHost(host, port, user, password, databaseName);
        try {
            var _ = database.queryRows(getTransactionContext(), SqlStatement.of("SELECT"), context.cancellation());
        } catch (RuntimeException e) {
            database.close();
            throw e;
        }
        return new DirectBackend(database.getSettings(), database);
    }
}
