package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog.ColumnId;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.config.SettingsException;
import dev.postern.policy.Lineage.RelationColumn;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Resolves the policy's entries against the catalog, and propagates column restrictions along the data lineage. */
final class ColumnRules {
    /** The restrictions on one column. */
    record ColumnRule(boolean isHidden, @Nullable MaskType mask) {
        static final ColumnRule UNRESTRICTED = new ColumnRule(false, null);

        ColumnRule combineWith(ColumnRule other) {
            return new ColumnRule(isHidden || other.isHidden, MaskType.combineMasks(mask, other.mask));
        }
    }

    private final Lineage lineage;
    private final boolean hasColumnAllowList;
    private final Set<SecuredRelation> selectedRelations = new TreeSet<>(SecuredRelation.BY_NAME);
    private final Set<SecuredRelation> explicitRelations = new HashSet<>();
    private final Set<SecuredRelation> exemptRelations = new HashSet<>();
    private final Set<String> schemasWithTables = new HashSet<>();
    private final Map<SecuredRelation, Set<String>> listedColumns = new HashMap<>();
    private final Map<RelationColumn, MaskType> masks = new HashMap<>();
    private final List<String> unmatchedMessages = new ArrayList<>();

    /** @throws SettingsException naming each entry that matches nothing */
    ColumnRules(PolicyConfig policy, Lineage lineage) {
        this.lineage = lineage;
        this.hasColumnAllowList = !policy.columns.isEmpty();
        for (NamePattern pattern : policy.tables) {
            List<SecuredRelation> relations = matchRelations(pattern);
            selectedRelations.addAll(relations);
            explicitRelations.addAll(pattern.getTablePart().isWildcard() ? List.of() : relations);
        }
        policy.exemptTables.forEach(pattern -> exemptRelations.addAll(matchRelations(pattern)));
        for (NamePattern pattern : policy.columns) {
            for (RelationColumn match : requireMatches(pattern, findColumns(pattern, false))) {
                listedColumns
                        .computeIfAbsent(match.relation(), _ -> new HashSet<>())
                        .add(match.column());
            }
        }
        for (PolicyConfig.MaskEntry mask : policy.masks) {
            // If the case-folded name and the original name match different columns, both are masked.
            requireMatches(mask.pattern(), findColumns(mask.pattern(), true))
                    .forEach(match -> addMask(match, mask.mask()));
        }
        if (!unmatchedMessages.isEmpty()) {
            throw new SettingsException(String.join(" ", unmatchedMessages));
        }
        selectedRelations.stream()
                .filter(relation -> relation.viewDependencies() == null)
                .forEach(table -> schemasWithTables.add(table.schema()));
    }

    /** The relations that {@code ALLOWED_TABLES} matches. */
    Set<SecuredRelation> getSelectedRelations() {
        return selectedRelations;
    }

    /**
     * Whether {@code relation} is exempt from row-level security. A child without additional columns inherits the
     * exemption, because its parent already exposes all of its data.
     */
    boolean isExempt(SecuredRelation relation) {
        return lineage.collectAncestors(relation).stream()
                .anyMatch(ancestor -> exemptRelations.contains(ancestor)
                        && ancestor.columns().size() == relation.columns().size());
    }

    /** The reason why {@code schema.*} excludes {@code relation}, or empty if it is included. */
    Optional<String> findSkipReason(SecuredRelation relation) {
        if (explicitRelations.contains(relation)) {
            return Optional.empty();
        }
        if (!relation.parentOids().isEmpty()) {
            return Optional.of("it is a partition or child table, whose rows are read through its parent");
        }
        // A schema that contains only views is an interface to tables in other schemas.
        boolean mayReadOthers = !schemasWithTables.contains(relation.schema());
        for (SecuredRelation source : lineage.collectSources(relation)) {
            if (lineage.readsSystemCatalog(source) || (source.isExtensionMember() && source.kind() == Kind.VIEW)) {
                return Optional.of("it exposes system data");
            }
            Optional<String> opaqueCall = lineage.findOpaqueCall(source);
            if (opaqueCall.isPresent()) {
                return Optional.of("it calls " + opaqueCall.get() + ", which may read anything");
            }
            if (source.viewDependencies() == null && !mayReadOthers && !isSelected(source)) {
                return Optional.of("it reads " + source.toSqlName() + ", which is not allowed");
            }
            for (RelationColumn readColumn : lineage.findColumnsReadBy(source)) {
                if (!computeRule(readColumn, new HashSet<>()).equals(ColumnRule.UNRESTRICTED)) {
                    return Optional.of("it reads " + readColumn.relation().toSqlName() + "."
                            + SqlQuoting.quoteIdentifier(readColumn.column()) + ", which is hidden or masked");
                }
            }
        }
        return Optional.empty();
    }

    ColumnRule computeRule(SecuredRelation relation, SecuredColumn column) {
        return computeRule(new RelationColumn(relation, column.name()), new HashSet<>());
    }

    private ColumnRule computeRule(RelationColumn column, Set<RelationColumn> visitedColumns) {
        SecuredRelation relation = column.relation();
        Optional<SecuredColumn> attribute = relation.findColumn(column.column());
        if (attribute.isEmpty() || !visitedColumns.add(column)) {
            return ColumnRule.UNRESTRICTED;
        }
        ColumnRule rule = new ColumnRule(isHidden(column), masks.get(column));
        for (ColumnId id : attribute.get().sourceColumns()) {
            for (RelationColumn source : lineage.resolveColumns(id)) {
                ColumnRule inheritedRule = computeRule(source, visitedColumns);
                // A partial or hash mask on a generated value or a whole row could reveal data that the same mask
                // hides in the source column, so such a column is redacted.
                boolean isComputed =
                        (source.relation().equals(relation) || id.number() == 0) && inheritedRule.mask() != null;
                rule = rule.combineWith(
                        isComputed ? new ColumnRule(inheritedRule.isHidden(), MaskType.REDACT) : inheritedRule);
            }
        }
        return rule;
    }

    /**
     * A column is visible only if {@code ALLOWED_COLUMNS} has entries for its relation or an ancestor, and lists the
     * column for each of those relations that has it.
     */
    private boolean isHidden(RelationColumn column) {
        if (!hasColumnAllowList || !isSelected(column.relation())) {
            return false;
        }
        boolean isListed = false;
        for (SecuredRelation ancestor : lineage.collectAncestors(column.relation())) {
            Set<String> columnNames = listedColumns.get(ancestor);
            if (columnNames != null && ancestor.findColumn(column.column()).isPresent()) {
                if (!columnNames.contains(column.column())) {
                    return true;
                }
                isListed = true;
            }
        }
        return !isListed;
    }

    private boolean isSelected(SecuredRelation relation) {
        return lineage.collectAncestors(relation).stream().anyMatch(selectedRelations::contains);
    }

    /** Also masks the column in all descendants and in their ancestors, because they expose the same rows. */
    private void addMask(RelationColumn match, MaskType mask) {
        for (SecuredRelation descendant : lineage.collectDescendants(match.relation())) {
            for (SecuredRelation ancestor : lineage.collectAncestors(descendant)) {
                masks.merge(new RelationColumn(ancestor, match.column()), mask, MaskType::combineMasks);
            }
        }
    }

    private List<SecuredRelation> matchRelations(NamePattern pattern) {
        return requireMatches(pattern, findRelations(pattern, false));
    }

    private List<SecuredRelation> findRelations(NamePattern pattern, boolean matchBothSpellings) {
        NamePattern.Part table = pattern.getTablePart();
        var candidates = new HashSet<SecuredRelation>();
        if (table.isWildcard()) {
            candidates.addAll(lineage.securityCatalog.relations().values());
        } else {
            candidates.addAll(lineage.findRelations(null, table.foldedName()));
            candidates.addAll(lineage.findRelations(null, table.originalName()));
        }
        List<SecuredRelation> schemaMatches =
                pattern.getSchemaPart().filterMatches(candidates, SecuredRelation::schema, matchBothSpellings);
        return table.filterMatches(schemaMatches, SecuredRelation::name, matchBothSpellings);
    }

    private List<RelationColumn> findColumns(NamePattern pattern, boolean matchBothSpellings) {
        return findRelations(pattern, matchBothSpellings).stream()
                .flatMap(
                        relation -> pattern
                                .getColumnPart()
                                .filterMatches(relation.columns(), SecuredColumn::name, matchBothSpellings)
                                .stream()
                                .map(column -> new RelationColumn(relation, column.name())))
                .toList();
    }

    private <T> List<T> requireMatches(NamePattern pattern, List<T> matches) {
        if (matches.isEmpty()) {
            boolean hasTable =
                    pattern.parts().size() > 2 && !findRelations(pattern, true).isEmpty();
            unmatchedMessages.add(
                    pattern.setting() + ": " + pattern.text() + " matches no " + (hasTable ? "column" : "table or view")
                            + " in the database " + lineage.securityCatalog.database() + ".");
        }
        return matches;
    }
}
