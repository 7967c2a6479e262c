package dev.postern.datasource;

import dev.postern.auth.Identity;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.catalog.RelationDdl;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One configured database, with its pool and caches, for all calls. The methods that run a caller's SQL are
 * package-private: a tool reaches them through a {@link DataSource}, which is bound to one {@link Principal}.
 */
public abstract sealed class DatabaseBackend implements AutoCloseable permits DirectBackend, PolicyBackend {
    private final DatabaseInfo info;
    private final Database database;

    DatabaseBackend(Settings settings, Database database) {
        this.info = DatabaseInfo.of(settings);
        this.database = database;
    }

    public final DatabaseInfo getInfo() {
        return info;
    }

    /** Maps {@code identity} to a tenant and a transaction context, without I/O. */
    public abstract Principal resolvePrincipal(Identity identity);

    /** A one-sentence description of the server. Empty if no connection is opened within {@code timeout}. */
    public abstract Optional<String> describeServer(Duration timeout);

    /** The catalog that every caller may see, if the mode has one and it is loaded. Never fails or blocks long. */
    public abstract Optional<Catalog> findSharedCatalog();

    public final void connectInBackground() {
        database.connectInBackground();
    }

    public final boolean isReachable() {
        return database.isReachable();
    }

    /** Lets calls run again after SESSION_LOST. */
    public final void acknowledgeSessionLoss() {
        database.acknowledgeSessionLoss();
    }

    /** Stops the statements that are still running. */
    @Override
    public final void close() {
        database.close();
    }

    final Database getDatabase() {
        return database;
    }

    /** INVARIANT: notices are collected in direct mode only. They can quote a hidden name or a masked value. */
    final ResultLimit createResultLimit() {
        CallLimits limits = info.limits();
        return new ResultLimit(
                limits.maxResultBytes(),
                Objects.requireNonNullElse(limits.rowCap(), Integer.MAX_VALUE),
                /* truncatesCells= */ true,
                /* collectsNotices= */ !info.isPolicyMode());
    }

    final void requireWriteAccess(ExecutionContext context) {
        if (!context.mayWrite()) {
            throw createWriteAccessProblem().toException();
        }
    }

    /** The rejection of a write by a caller that may only read. */
    public final Problem createWriteAccessProblem() {
        return ErrorCode.READ_ONLY
                .createProblem(
                        info.allowsWrites()
                                ? "Writing requires a token with the scope db:write."
                                : "This server is read-only. Its operator can allow writes with PG_ALLOW_WRITE=true.")
                .withHint("Use query to read.")
                .withOrigin(Problem.Origin.REJECTED);
    }

    abstract QueryResult executeQuery(ExecutionContext context, String sql, List<@Nullable Object> params);

    abstract Catalog getCatalog(ExecutionContext context, CatalogScope scope);

    abstract CatalogSnapshot getCatalogSnapshot(ExecutionContext context);

    abstract Optional<RelationDdl> loadRelationDdl(ExecutionContext context, Relation relation);

    abstract Problem toClientProblem(ExecutionContext context, Problem problem, @Nullable String sql);
}
