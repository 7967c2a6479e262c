package dev.postern.admin.setup;

import static java.util.stream.Collectors.groupingBy;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.policy.NamePattern;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Determines how each table's rows map to a tenant: by a tenant column, or through foreign keys. */
final class TenantPathFinder {
    sealed interface TenantPath {}

    /** {@code column} contains the tenant ID. In the tenants table itself, it is the referenced key. */
    record DirectColumn(SecuredColumn column) implements TenantPath {}

    /**
     * A row belongs to a tenant if all the rows that it references through {@code references} do.
     *
     * @param mayBeNull true if the keys are nullable, so that a row may reference no parent
     */
    record ViaForeignKeys(List<Reference> references, boolean mayBeNull) implements TenantPath {
        String describeParents() {
            return references.stream()
                    .map(reference -> reference.parent().toSqlName())
                    .distinct()
                    .collect(Collectors.joining(" and "));
        }
    }

    record Reference(SecuredRelation child, ForeignKey key, SecuredRelation parent) {}

    /** How reliably a foreign key identifies a tenant, best first. A less reliable key would hide more rows. */
    private enum PathReliability {
        ALWAYS,
        PARENT_MAY_BE_SHARED,
        KEY_MAY_BE_NULL
    }

    private final Catalog catalog;
    private final Map<SecuredRelation, TenantPath> tenantPaths = new HashMap<>();

    private TenantPathFinder(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Returns acyclic paths that pass only through {@code tables}. A table without a path is omitted. */
    static Map<SecuredRelation, TenantPath> findPaths(
            Collection<SecuredRelation> tables, String tenantColumn, Catalog catalog) {
        var finder = new TenantPathFinder(catalog);
        tables.forEach(table -> NamePattern.findColumn(table, tenantColumn)
                .ifPresent(column -> finder.tenantPaths.put(table, new DirectColumn(column))));
        List<Reference> references = finder.findReferences(tables);
        for (Reference reference : references) {
            ForeignKey key = reference.key();
            if (NamePattern.findColumn(reference.child(), tenantColumn)
                    .filter(column -> key.from().columns().equals(List.of(column.name())))
                    .isPresent()) {
                reference
                        .parent()
                        .findColumn(key.to().columns().getFirst())
                        .ifPresent(
                                column -> finder.tenantPaths.putIfAbsent(reference.parent(), new DirectColumn(column)));
            }
        }
        finder.followForeignKeys(references);
        return finder.tenantPaths;
    }

    private List<Reference> findReferences(Collection<SecuredRelation> tables) {
        Map<Long, SecuredRelation> tablesByOid =
                tables.stream().collect(Collectors.toMap(SecuredRelation::oid, table -> table));
        return catalog.getForeignKeys().stream()
                .flatMap(key -> List.of(key, key.toPartitionRootKey()).stream())
                .distinct()
                .flatMap(key -> Optional.ofNullable(tablesByOid.get(key.from().relationOid()))
                        .flatMap(child -> Optional.ofNullable(
                                        tablesByOid.get(key.to().relationOid()))
                                .map(parent -> new Reference(child, key, parent)))
                        .stream())
                .sorted(Comparator.comparing(Reference::parent, SecuredRelation.BY_NAME))
                .toList();
    }

    /** Searches breadth-first, so that each table gets the shortest of its most reliable paths. */
    private void followForeignKeys(List<Reference> references) {
        while (true) {
            TreeMap<PathReliability, List<Reference>> candidatesByReliability = references.stream()
                    .filter(reference ->
                            !tenantPaths.containsKey(reference.child()) && tenantPaths.containsKey(reference.parent()))
                    .collect(groupingBy(this::classifyReliability, TreeMap::new, Collectors.toList()));
            if (candidatesByReliability.isEmpty()) {
                return;
            }
            boolean mayBeNull = candidatesByReliability.firstKey() == PathReliability.KEY_MAY_BE_NULL;
            candidatesByReliability.firstEntry().getValue().stream()
                    .collect(groupingBy(Reference::child))
                    .forEach((child, bestReferences) ->
                            tenantPaths.put(child, new ViaForeignKeys(bestReferences, mayBeNull)));
        }
    }

    private PathReliability classifyReliability(Reference reference) {
        if (!reference.key().from().columns().stream().allMatch(column -> isNotNull(reference.child(), column))) {
            return PathReliability.KEY_MAY_BE_NULL;
        }
        return tenantPaths.get(reference.parent()) instanceof DirectColumn(SecuredColumn tenant)
                        && !isNotNull(reference.parent(), tenant.name())
                ? PathReliability.PARENT_MAY_BE_SHARED
                : PathReliability.ALWAYS;
    }

    private boolean isNotNull(SecuredRelation table, String column) {
        return catalog.findRelation(table.oid())
                .flatMap(relation -> relation.findColumn(column))
                .filter(attribute -> attribute.notNull())
                .isPresent();
    }
}
