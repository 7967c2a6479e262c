package dev.postern.gate;

import dev.postern.policy.AllowedRelation;
import java.util.List;

/** A query that the gate has approved. Only the gate can create one. */
public final class ApprovedQuery {
    private final String sql;
    private final List<String> extraParameters;
    private final List<AllowedRelation> relations;

    ApprovedQuery(String sql, List<String> extraParameters, List<AllowedRelation> relations) {
        this.sql = sql;
        this.extraParameters = extraParameters;
        this.relations = relations;
    }

    /** The SQL to execute, printed from the checked tree. */
    public String getSql() {
        return sql;
    }

    /** The values to bind after the caller's. They contain a key, so they must never be logged or returned. */
    public List<String> getExtraParameters() {
        return extraParameters;
    }

    /** The distinct relations that the query reads. */
    public List<AllowedRelation> getRelations() {
        return relations;
    }
}
