package dev.postern.analyzer;

import dev.postern.sql.QualifiedName;
import java.util.Optional;
import java.util.Set;

/** Finds tables and views for the analyzer. The defaults follow PostgreSQL. */
public interface RelationResolver {
    /** The relation that {@code name} denotes. Empty if it is nonexistent or hidden. */
    Optional<ResolvedRelation> findRelation(QualifiedName name);

    /** Whether the qualifier of {@code relationName} denotes {@code schema}. */
    default boolean matchesSchema(QualifiedName relationName, String schema) {
        return relationName.getQualifier().getLastPart().equals(schema);
    }

    /** Whether a query may read a column of this name from a table that does not list it. */
    default boolean isSystemColumn(String name) {
        return Set.of("tableoid", "ctid", "xmin", "xmax", "cmin", "cmax").contains(name);
    }
}
