package dev.postern.analyzer;

import dev.postern.sql.Query;

/**
 * Resolves the names of a SELECT in one pass, by PostgreSQL's rules. It has no policy and does no I/O: its callbacks
 * look up database objects, and may throw to reject the query as soon as it references one.
 */
public final class Analyzer {
    private Analyzer() {}

    /**
     * Analyzes {@code query} without access control or type information. Every function, type and collation is accepted
     * and stays as written. A function in FROM may have any columns, so the resolved query is not meant to be executed.
     *
     * @throws AnalysisException if a name is unknown or ambiguous, or the query exceeds a limit
     */
    public static Analysis analyze(Query query, RelationResolver relationResolver) {
        return analyze(query, relationResolver, new PermissiveFunctionResolver(), new PermissiveAccessControl());
    }

    /**
     * Analyzes {@code query}. An exception from a callback ends the pass and propagates unchanged.
     *
     * @throws AnalysisException if a name is unknown or ambiguous, or the query exceeds a limit
     */
    public static Analysis analyze(
            Query query,
            RelationResolver relationResolver,
            FunctionResolver functionResolver,
            AccessControl accessControl) {
        var context = new AnalysisContext(relationResolver, functionResolver, accessControl);
        return context.buildAnalysis(new QueryAnalyzer(context).resolveQuery(query, Scope.EMPTY));
    }
}
