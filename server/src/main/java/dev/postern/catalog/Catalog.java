package dev.postern.catalog;

import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** An immutable snapshot of the schema of a database, as visible to one role. */
public final class Catalog {
    /** The visibility of a column in a catalog built by {@link CatalogFilter}. */
    public enum ColumnVisibility {
        HIDDEN,
        MASKED,
        VISIBLE
    }

    private final List<String> schemas;
    private final List<String> searchPath;
    private final List<Relation> relations;
    private final List<ForeignKey> foreignKeys;
    private final List<Routine> routines;

    /** The OIDs of the relations that are shadowed on the search path by a relation that this catalog omits. */
    private final Set<Long> shadowedOids;

    private final Map<Long, Relation> relationsByOid = new HashMap<>();
    private final Map<String, List<Relation>> relationsByName = new HashMap<>();

    public Catalog(
            List<String> schemas,
            List<String> searchPath,
            List<Relation> relations,
            List<ForeignKey> foreignKeys,
            List<Routine> routines,
            Set<Long> shadowedOids) {
        this.schemas = List.copyOf(schemas);
        this.searchPath = List.copyOf(searchPath);
        this.relations = List.copyOf(relations);
        this.foreignKeys = List.copyOf(foreignKeys);
        this.routines = List.copyOf(routines);
        this.shadowedOids = Set.copyOf(shadowedOids);
        for (Relation relation : relations) {
            relationsByOid.put(relation.oid(), relation);
            relationsByName
                    .computeIfAbsent(relation.name(), _ -> new ArrayList<>(1))
                    .add(relation);
        }
    }

    /** The schemas on which the role has USAGE or CREATE, sorted by name. */
    public List<String> getSchemas() {
        return schemas;
    }

    /** The search path in resolution order, including the implicit schemas. */
    public List<String> getSearchPath() {
        return searchPath;
    }

    /**
     * All relations, sorted bytewise by schema and name. Includes system relations and relations on which the role has
     * no privilege.
     */
    public List<Relation> getRelations() {
        return relations;
    }

    /** The relations on which the role has at least one privilege. */
    public List<Relation> listAccessibleRelations() {
        return relations.stream().filter(Catalog::isAccessible).toList();
    }

    /** The accessible relations, excluding partitions whose parent is accessible. */
    public List<Relation> listTopLevelRelations() {
        return relations.stream()
                .filter(relation ->
                        isAccessible(relation) && findPartitionParent(relation).isEmpty())
                .toList();
    }

    /** The topmost accessible ancestor of a partition, or {@code relation} itself if it has none. */
    public Relation findPartitionRoot(Relation relation) {
        return findPartitionParent(relation).map(this::findPartitionRoot).orElse(relation);
    }

    private Optional<Relation> findPartitionParent(Relation relation) {
        return relation.isPartition()
                ? relation.parentOids().stream()
                        .findFirst()
                        .flatMap(this::findRelation)
                        .filter(Catalog::isAccessible)
                : Optional.empty();
    }

    private static boolean isAccessible(Relation relation) {
        return relation.access() != Relation.Access.NONE;
    }

    public List<ForeignKey> getForeignKeys() {
        return foreignKeys;
    }

    public List<Routine> getRoutines() {
        return routines;
    }

    public Optional<Relation> findRelation(long oid) {
        return Optional.ofNullable(relationsByOid.get(oid));
    }

    public Optional<Relation> findRelation(String schema, String name) {
        for (Relation relation : relationsByName.getOrDefault(name, List.of())) {
            if (relation.schema().equals(schema)) {
                return Optional.of(relation);
            }
        }
        return Optional.empty();
    }

    /** Resolves the unqualified {@code name}. Empty if it resolves to no relation in this catalog. */
    public Optional<Relation> findOnSearchPath(String name) {
        return searchPath.stream()
                .flatMap(schema -> findRelation(schema, name).stream())
                .findFirst()
                .filter(firstMatch -> !shadowedOids.contains(firstMatch.oid()));
    }

    /** Whether the schema of {@code relation} is on the search path, but its name resolves to another relation. */
    public boolean isShadowed(Relation relation) {
        return searchPath.contains(relation.schema()) && !isVisible(relation);
    }

    private boolean isVisible(Relation relation) {
        return findOnSearchPath(relation.name())
                .filter(firstMatch -> firstMatch.oid() == relation.oid())
                .isPresent();
    }

    /** The index of {@code schema} in the search path, or the length of the path if it is absent. */
    public int getSearchPathIndex(String schema) {
        int index = searchPath.indexOf(schema);
        return index < 0 ? searchPath.size() : index;
    }

    /** Formats the relation name of {@code keyColumns}. The relation does not have to be in this catalog. */
    public String formatSqlName(ForeignKey.KeyColumns keyColumns) {
        return findRelation(keyColumns.relationOid())
                .map(this::formatSqlName)
                .orElseGet(() -> SqlQuoting.quoteQualifiedName(keyColumns.schema(), keyColumns.name()));
    }

    /** The quoted name of {@code relation}, schema-qualified only if the search path does not resolve to it. */
    public String formatSqlName(Relation relation) {
        return isVisible(relation) ? SqlQuoting.quoteIdentifier(relation.name()) : relation.toQualifiedName();
    }
}
