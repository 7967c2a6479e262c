package dev.postern.analyzer;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The names that are in scope at one position in a query.
 *
 * @param outer the scope of the enclosing query
 * @param fromItems the FROM items of this query level that are in scope
 */
record Scope(@Nullable Scope outer, List<FromClauseItem> fromItems, Map<String, CteBinding> cteBindings) {
    static final Scope EMPTY = new Scope(null, List.of(), Map.of());

    /** Returns the initial scope of a subquery. */
    Scope createInnerScope(Map<String, CteBinding> innerCteBindings) {
        return new Scope(this, List.of(), innerCteBindings);
    }

    Scope withFromItems(List<FromClauseItem> visibleItems) {
        return new Scope(outer, visibleItems, cteBindings);
    }

    Scope addFromItem(FromClauseItem fromItem) {
        var visibleItems = new ArrayList<>(fromItems);
        visibleItems.add(fromItem);
        return withFromItems(visibleItems);
    }

    @Nullable
    CteBinding findCte(String name) {
        CteBinding binding = cteBindings.get(name);
        return binding != null || outer == null ? binding : outer.findCte(name);
    }

    /** Returns the columns named {@code name} at this query level, including hidden ones. */
    List<Field> findFields(String name) {
        var matches = new ArrayList<Field>(1);
        for (FromClauseItem fromItem : fromItems) {
            addMatchingFields(fromItem.fields(), name, matches);
        }
        return matches;
    }

    static List<Field> filterByName(List<Field> fields, String name) {
        var matches = new ArrayList<Field>(1);
        addMatchingFields(fields, name, matches);
        return matches;
    }

    private static void addMatchingFields(List<Field> fields, String name, List<Field> matches) {
        for (Field field : fields) {
            if (field.name().equals(name)) {
                matches.add(field);
            }
        }
    }

    List<Field> getFields() {
        return fromItems.stream()
                .flatMap(fromItem -> fromItem.fields().stream())
                .toList();
    }

    /** Returns the tables of this scope and its outer scopes, up to but excluding {@code boundaryScope}. */
    @SuppressWarnings("ReferenceEquality") // The scopes of two query levels can be equal.
    Stream<TableReference> getTableReferencesUpTo(Scope boundaryScope) {
        return this == boundaryScope || outer == null
                ? Stream.empty()
                : Stream.concat(
                        fromItems.stream().flatMap(fromItem -> fromItem.tableReferences().stream()),
                        outer.getTableReferencesUpTo(boundaryScope));
    }

    /** Returns the range variables of this query level only. */
    List<RangeVariable> listLocalRanges() {
        var ranges = new ArrayList<RangeVariable>();
        for (FromClauseItem fromItem : fromItems) {
            ranges.addAll(fromItem.ranges());
        }
        return ranges;
    }

    /** Returns the range variables of all query levels, innermost first. */
    Stream<RangeVariable> getRanges() {
        Stream<RangeVariable> localRanges = listLocalRanges().stream();
        return outer == null ? localRanges : Stream.concat(localRanges, outer.getRanges());
    }
}
