package dev.postern.analyzer;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.sql.QualifiedName;
import java.util.Optional;

/** Resolves relations in a catalog, with no policy. */
public final class CatalogRelationResolver implements RelationResolver {
    private final Catalog catalog;

    public CatalogRelationResolver(Catalog catalog) {
        this.catalog = catalog;
    }

    @Override
    public Optional<ResolvedRelation> findRelation(QualifiedName name) {
        Optional<Relation> match = name.isQualified()
                ? catalog.findRelation(name.getQualifier().getLastPart(), name.getLastPart())
                : catalog.findOnSearchPath(name.getLastPart());
        return match.map(relation -> ResolvedRelation.of(
                relation.oid(),
                relation.schema(),
                relation.name(),
                relation.columns().stream().map(Attribute::name).toList()));
    }
}
