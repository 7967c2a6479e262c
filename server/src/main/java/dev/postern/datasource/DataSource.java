package dev.postern.datasource;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.catalog.RelationDdl;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.db.value.PgType;
import dev.postern.db.value.QueryResult;
import dev.postern.problem.Problem;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One database, as one caller may use it during one call. In policy mode every method applies the policy.
 *
 * <p>INVARIANT: no public method returns the database, its settings or the backend, and this final class is unrelated
 * to {@link DirectDataSource}, so no cast or {@code instanceof} between them compiles.
 */
public final class DataSource {
    private final DatabaseBackend backend;
    private final ExecutionContext context;

    public DataSource(
            DatabaseBackend backend, Principal principal, CancellationToken cancellation, ExecutionListener listener) {
        this(backend, new ExecutionContext(principal, cancellation, listener));
    }

    private DataSource(DatabaseBackend backend, ExecutionContext context) {
        this.backend = backend;
        this.context = context;
    }

    public DatabaseInfo getInfo() {
        return backend.getInfo();
    }

    public boolean mayWrite() {
        return context.mayWrite();
    }

    /** @throws dev.postern.problem.ProblemException unless {@link #mayWrite} */
    public void requireWriteAccess() {
        backend.requireWriteAccess(context);
    }

    /** The same database and caller, without write access. */
    public DataSource toReadOnly() {
        return new DataSource(backend, context.toReadOnly());
    }

    /** Runs {@code sql} if the guard or the gate accepts it. It can write only if {@link #mayWrite}. */
    public QueryResult executeQuery(String sql, List<@Nullable Object> params) {
        return backend.executeQuery(context, sql, params);
    }

    /** The type of each column of {@code result}. */
    public List<PgType> getColumnTypes(QueryResult result) {
        return backend.getDatabase()
                .getColumnTypes(context.getTransactionContext(), result.columns(), context.cancellation());
    }

    /** The part of the schema that the caller may see. It contains at least {@code scope}. */
    public Catalog getCatalog(CatalogScope scope) {
        return backend.getCatalog(context, scope);
    }

    /** All of the schema that the caller may see, with its search index and join graph. */
    public CatalogSnapshot getCatalogSnapshot() {
        return backend.getCatalogSnapshot(context);
    }

    /** Returns {@link RelationDdl#NONE} in policy mode, and empty if {@code relation} has been dropped. */
    public Optional<RelationDdl> loadRelationDdl(Relation relation) {
        return backend.loadRelationDdl(context, relation);
    }

    /**
     * The error that the caller receives for {@code problem}: sanitized in policy mode, and with hints.
     *
     * @param sql the statement of the call, if it has one
     */
    public Problem toClientProblem(Problem problem, @Nullable String sql) {
        return backend.toClientProblem(context, problem, sql);
    }

    ExecutionContext getContext() {
        return context;
    }
}
