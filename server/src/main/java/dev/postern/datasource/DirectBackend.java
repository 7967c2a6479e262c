package dev.postern.datasource;

import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.catalog.RelationDdl;
import dev.postern.catalog.loader.CatalogCache;
import dev.postern.catalog.loader.RelationDdlLoader;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.db.Database;
import dev.postern.db.SessionMode;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.SqlStatement;
import dev.postern.guard.ReadGuard;
import dev.postern.guard.SqlLengthLimit;
import dev.postern.guard.WriteGuard;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.TokenizedStatement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Direct mode: sends the caller's SQL to PostgreSQL unchanged, and returns PostgreSQL's errors to the caller. */
final class DirectBackend extends DatabaseBackend {
    private final ReadGuard guard;
    private final SqlLengthLimit sqlLengthLimit;
    private final CatalogCache catalogCache;

    DirectBackend(Settings settings, Database database) {
        super(settings, database);
        this.guard = new ReadGuard(settings);
        this.sqlLengthLimit = SqlLengthLimit.of(settings);
        // With a single session, a background load would block the next statement.
        boolean hasSpareConnection = !getInfo().allowsWrites() && settings.get(ConnectionSettings.POOL_SIZE) > 1;
        this.catalogCache = new CatalogCache(database, TransactionContext.ADMINISTRATIVE, hasSpareConnection);
    }

    static DatabaseBackend open(Settings settings, TransportKind transport) {
        boolean sharesSession = transport == TransportKind.STDIO && settings.get(ToolSettings.ALLOW_WRITE);
        return new DirectBackend(
                settings, new Database(settings, sharesSession ? SessionMode.SHARED : SessionMode.POOLED));
    }

    /** The transaction context is empty, so that a write runs in autocommit, as VACUUM requires. */
    @Override
    public Principal resolvePrincipal(Identity identity) {
        return new Principal(
                identity.tenant(), TransactionContext.ADMINISTRATIVE, getInfo().allowsWrites() && identity.mayWrite());
    }

    @Override
    public Optional<String> describeServer(Duration timeout) {
        return getDatabase()
                .getServerInfo(timeout)
                .map(server -> "PostgreSQL " + server.version() + ", session time zone " + server.timeZone() + ".");
    }

    @Override
    public Optional<Catalog> findSharedCatalog() {
        return Optional.empty();
    }

    @Override
    QueryResult executeQuery(ExecutionContext context, String sql, List<@Nullable Object> params) {
        if (context.mayWrite()) {
            return executeWrite(context, sql, params);
        }
        SqlStatement statement = prepareRead(context, sql, params);
        return ResultRedactor.runAndRedact(
                statement,
                () -> getDatabase()
                        .executeRead(
                                context.getTransactionContext(),
                                statement,
                                createResultLimit(),
                                context.cancellation()));
    }

    QueryResult executeWrite(ExecutionContext context, String sql, List<@Nullable Object> params) {
        SqlStatement statement = prepareWrite(context, sql, params);
        return ResultRedactor.runAndRedact(
                statement,
                () -> getDatabase()
                        .executeWrite(
                                context.getTransactionContext(),
                                statement,
                                createResultLimit(),
                                context.cancellation()));
    }

    SqlStatement prepareRead(ExecutionContext context, String sql, List<@Nullable Object> params) {
        SqlStatement unboundStatement = checkStatement(sql, tokens -> guard.checkStatement(tokens, params));
        return ParameterBinder.bindParameters(unboundStatement, params, getDatabase(), context);
    }

    /** INVARIANT: the listener has recorded the intent to write before the statement is returned. */
    SqlStatement prepareWrite(ExecutionContext context, String sql, List<@Nullable Object> params) {
        requireWriteAccess(context);
        SqlStatement unboundStatement = checkStatement(sql, tokens -> WriteGuard.checkStatement(tokens, params));
        SqlStatement statement = ParameterBinder.bindParameters(unboundStatement, params, getDatabase(), context);
        context.listener().beforeWrite();
        catalogCache.invalidateIfAlter(sql);
        return statement;
    }

    @Override
    Catalog getCatalog(ExecutionContext context, CatalogScope scope) {
        return catalogCache.getCatalog(scope, context.cancellation());
    }

    @Override
    CatalogSnapshot getCatalogSnapshot(ExecutionContext context) {
        return catalogCache.getSnapshot(context.cancellation());
    }

    @Override
    Optional<RelationDdl> loadRelationDdl(ExecutionContext context, Relation relation) {
        return RelationDdlLoader.load(getDatabase(), context.getTransactionContext(), relation, context.cancellation());
    }

    @Override
    Problem toClientProblem(ExecutionContext context, Problem problem, @Nullable String sql) {
        return MalformedSqlHints.addHint(problem, sql).orElseGet(() -> {
            Problem hintedProblem = ReadOnlyHints.addHint(
                    problem, sql, context.mayWrite(), getInfo().allowsWrites());
            hintedProblem = EncodingHints.addHint(hintedProblem, getDatabase(), context);
            return NameHintAppender.addHint(hintedProblem, sql, scope -> getCatalog(context, scope));
        });
    }

    /**
     * Returns the statement with its tokens, which later checks reuse, and without parameter values. The guards reuse
     * PostgreSQL's SQLSTATEs, so the origin of their errors is set here.
     */
    private SqlStatement checkStatement(String sql, Consumer<TokenizedStatement> guardCheck) {
        try {
            if (sqlLengthLimit.isExceededBy(sql)) {
                throw ErrorCode.STATEMENT_TOO_LONG.createException(
                        "The statement is longer than " + sqlLengthLimit.maxLength() + " characters.");
            }
            TokenizedStatement tokens = TokenizedStatement.tokenize(sql);
            guardCheck.accept(tokens);
            return new SqlStatement(tokens, List.of());
        } catch (ProblemException e) {
            throw e.getProblem().withOrigin(Problem.Origin.REJECTED).toException();
        }
    }
}
