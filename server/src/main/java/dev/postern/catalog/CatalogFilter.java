package dev.postern.catalog;

import dev.postern.catalog.Catalog.ColumnVisibility;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the catalog that is visible in policy mode. Data that is not explicitly copied here is omitted. */
public final class CatalogFilter {
    /** Matches a single word. In scripts without letter case, more than two characters count as a compound name. */
    private static final Pattern PLAIN_WORD = Pattern.compile("\\p{Lu}?\\p{Ll}+|\\p{Lo}{1,2}");

    private final Catalog fullCatalog;
    private final BiFunction<Relation, Attribute, ColumnVisibility> columnVisibility;
    private final Map<Long, Relation> visibleRelations = new LinkedHashMap<>();

    /** Matches the hidden names that a comment must not contain. */
    private final NameMatcher hiddenNameMatcher;

    private CatalogFilter(
            Catalog fullCatalog,
            Predicate<Relation> isVisible,
            BiFunction<Relation, Attribute, ColumnVisibility> columnVisibility) {
        this.fullCatalog = fullCatalog;
        this.columnVisibility = columnVisibility;
        Set<String> visibleRelationNames = fullCatalog.getRelations().stream()
                .filter(isVisible)
                .map(Relation::name)
                .collect(Collectors.toSet());
        var hiddenNames = new HashSet<String>();
        var visibleNames = new HashSet<String>();
        for (Relation relation : fullCatalog.getRelations()) {
            if (isVisible.test(relation)) {
                visibleRelations.put(relation.oid(), relation);
                visibleNames.add(relation.name());
                for (Attribute column : relation.columns()) {
                    boolean isHidden = columnVisibility.apply(relation, column) == ColumnVisibility.HIDDEN;
                    (isHidden ? hiddenNames : visibleNames).add(column.name());
                    if (isHidden) {
                        hiddenNames.add(relation.name() + '.' + column.name());
                    }
                }
            } else if (!relation.isSystem()) {
                hiddenNames.add(relation.name());
                hiddenNames.add(relation.schema() + '.' + relation.name());
                // Single-word column names are excluded, because they would match almost every comment.
                boolean isBehindView = visibleRelationNames.contains(relation.name());
                relation.columns().stream()
                        .map(Attribute::name)
                        .filter(name ->
                                isBehindView || !PLAIN_WORD.matcher(name).matches())
                        .forEach(hiddenNames::add);
            }
        }
        hiddenNames.removeAll(visibleNames);
        hiddenNameMatcher = new NameMatcher(hiddenNames);
    }

    /**
     * Returns a catalog of the visible relations and columns. Omits everything that could reveal hidden objects or row
     * data: row estimates, child relations, routines, and keys or comments that name a hidden object.
     */
    public static Catalog filterVisible(
            Catalog fullCatalog,
            Predicate<Relation> isVisible,
            BiFunction<Relation, Attribute, ColumnVisibility> columnVisibility) {
        return new CatalogFilter(fullCatalog, isVisible, columnVisibility).buildCatalog();
    }

    private Catalog buildCatalog() {
        List<Relation> relations =
                visibleRelations.values().stream().map(this::filterRelation).toList();
        List<String> schemas =
                relations.stream().map(Relation::schema).distinct().toList();
        return new Catalog(
                schemas,
                fullCatalog.getSearchPath().stream().filter(schemas::contains).toList(),
                relations,
                fullCatalog.getForeignKeys().stream()
                        .flatMap(key -> Stream.of(key.toPartitionRootKey(), key))
                        .filter(key -> isJoinable(key.from()) && isJoinable(key.to()))
                        .map(key -> new ForeignKey(key.from(), key.to(), key.hasPeriod(), null, "", null))
                        .distinct()
                        .toList(),
                List.of(),
                visibleRelations.values().stream()
                        .filter(fullCatalog::isShadowed)
                        .map(Relation::oid)
                        .collect(Collectors.toSet()));
    }

    private Relation filterRelation(Relation relation) {
        var hiddenColumnMatcher = new NameMatcher(relation.columns().stream()
                .filter(column -> columnVisibility.apply(relation, column) == ColumnVisibility.HIDDEN)
                .map(Attribute::name)
                .toList());
        // A relation is reported as a partition only if its parent is visible.
        List<Long> parents = relation.parentOids().stream()
                .filter(visibleRelations::containsKey)
                .toList();
        var columns = new ArrayList<Attribute>();
        var visibleColumnNames = new HashSet<String>();
        for (Attribute column : relation.columns()) {
            ColumnVisibility visibility = columnVisibility.apply(relation, column);
            if (visibility != ColumnVisibility.HIDDEN) {
                boolean masked = visibility == ColumnVisibility.MASKED;
                visibleColumnNames.add(column.name());
                columns.add(new Attribute(
                        // Renumbered, because a gap would reveal a hidden column.
                        columns.size() + 1,
                        column.name(),
                        filterType(column.type(), masked),
                        column.notNull(),
                        false,
                        filterComment(column.comment(), hiddenColumnMatcher),
                        column.readable(),
                        masked));
            }
        }
        return new Relation(
                relation.oid(),
                relation.schema(),
                relation.name(),
                relation.kind(),
                relation.isPartition() && !parents.isEmpty(),
                parents,
                List.of(),
                filterComment(relation.comment(), hiddenColumnMatcher),
                null,
                relation.access(),
                List.copyOf(columns),
                visibleColumnNames.containsAll(relation.primaryKey()) ? relation.primaryKey() : List.of(),
                relation.uniqueKeys().stream()
                        .filter(visibleColumnNames::containsAll)
                        .toList());
    }

    private Attribute.Type filterType(Attribute.Type type, boolean masked) {
        boolean isHiddenRowType =
                fullCatalog.findRelation(type.rowTypeRelationOid()).isPresent()
                        && !visibleRelations.containsKey(type.rowTypeRelationOid());
        return new Attribute.Type(
                type.oid(),
                isHiddenRowType ? type.family() : type.name(),
                type.family(),
                masked ? List.of() : type.enumLabels(),
                0);
    }

    /** Whether all key columns are visible and unmasked. The gate rejects a join on a masked column. */
    private boolean isJoinable(ForeignKey.KeyColumns keyColumns) {
        Relation relation = visibleRelations.get(keyColumns.relationOid());
        return relation != null
                && keyColumns.columns().stream()
                        .allMatch(name -> relation.findColumn(name)
                                .filter(column -> columnVisibility.apply(relation, column) == ColumnVisibility.VISIBLE)
                                .isPresent());
    }

    /**
     * Returns {@code comment}, or null if it contains a hidden name. {@code hiddenColumnMatcher} matches the relation's
     * own hidden columns, even if a visible object has the same name.
     */
    private @Nullable String filterComment(@Nullable String comment, NameMatcher hiddenColumnMatcher) {
        return comment == null
                        || hiddenNameMatcher.containsAnyName(comment)
                        || hiddenColumnMatcher.containsAnyName(comment)
                ? null
                : comment;
    }
}
