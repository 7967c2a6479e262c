package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.config.SettingsException;
import dev.postern.sql.SqlQuoting;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The result of applying a {@link PolicyConfig} to one {@link SecurityCatalog} snapshot. Immutable. */
public final class EffectivePolicy {
    private final PolicyConfig policy;
    private final SecurityCatalog securityCatalog;
    private final Lineage lineage;
    private final ColumnRules columnRules;
    private final List<AllowedRelation> relations;
    private final Map<String, Map<String, AllowedRelation>> relationsBySchema = new HashMap<>();
    private final Map<String, String> skippedViews = new TreeMap<>();

    /** @throws SettingsException if an entry of {@code policy} matches nothing in the database */
    public EffectivePolicy(PolicyConfig policy, SecurityCatalog securityCatalog) {
        this.policy = policy;
        this.securityCatalog = securityCatalog;
        this.lineage = new Lineage(securityCatalog);
        this.columnRules = new ColumnRules(policy, lineage);
        var rlsAnalyzer = new RlsAnalyzer(policy, lineage, columnRules::isExempt);
        for (SecuredRelation relation : columnRules.getSelectedRelations()) {
            Optional<String> reason = columnRules.findSkipReason(relation);
            if (reason.isEmpty()) {
                addAllowedRelation(relation, rlsAnalyzer);
            } else if (relation.viewDependencies() != null) {
                skippedViews.put(relation.toSqlName(), reason.get());
            }
        }
        this.relations = relationsBySchema.values().stream()
                .flatMap(schema -> schema.values().stream())
                .sorted(Comparator.comparing(AllowedRelation::catalogRelation, SecuredRelation.BY_NAME))
                .toList();
    }

    public Optional<AllowedRelation> findRelation(String schema, String name) {
        return Optional.ofNullable(
                relationsBySchema.getOrDefault(schema, Map.of()).get(name));
    }

    /** The allowed relations sorted by schema and name, including those with a {@link AllowedRelation#violation}. */
    public List<AllowedRelation> getRelations() {
        return relations;
    }

    /** The views that a {@code schema.*} entry excludes, each mapped to the reason. */
    public Map<String, String> getSkippedViews() {
        return skippedViews;
    }

    public Optional<SecuredColumn> findTenantColumn(SecuredRelation relation) {
        return RlsPredicateAnalyzer.findTenantColumn(policy, relation);
    }

    /**
     * Builds a predicate that is true if a row of alias {@code t} belongs to a tenant other than {@code $1}. Empty in
     * single-tenant mode, or if the tenant column is absent, hidden or masked.
     */
    public Optional<String> buildForeignRowPredicate(AllowedRelation relation) {
        return findTenantColumn(relation.catalogRelation())
                .map(SecuredColumn::name)
                .filter(column -> policy.requiresRls()
                        && relation.getUnmaskedColumnNames().contains(column))
                .map(column -> "(t." + SqlQuoting.quoteIdentifier(column) + " <> $1)");
    }

    /** Whether {@code relation} is a view that filters rows by tenant, directly or through another view. */
    public boolean filtersByTenant(SecuredRelation relation) {
        return lineage.collectSources(relation).stream()
                .anyMatch(new RlsPredicateAnalyzer(policy, lineage)::filtersByTenant);
    }

    public Lineage getLineage() {
        return lineage;
    }

    /**
     * The columns on which the role needs SELECT: the visible columns, and the columns that views and policies read
     * with the role's privileges.
     */
    public Map<SecuredRelation, Set<String>> computeRequiredGrants() {
        var requiredGrants = new TreeMap<SecuredRelation, Set<String>>(SecuredRelation.BY_NAME);
        for (AllowedRelation relation : relations) {
            Set<String> columns =
                    requiredGrants.computeIfAbsent(relation.catalogRelation(), _ -> new LinkedHashSet<>());
            relation.getVisibleColumns().forEach(column -> columns.add(column.name()));
        }
        relations.stream()
                .flatMap(relation -> lineage.collectSources(relation.catalogRelation()).stream())
                .flatMap(source -> lineage.findColumnsReadAsRole(securityCatalog.role(), source).stream())
                .forEach(readColumn -> requiredGrants
                        .computeIfAbsent(readColumn.relation(), _ -> new LinkedHashSet<>())
                        .add(readColumn.column()));
        return requiredGrants;
    }

    /** The non-exempt tables that have the tenant column and are not allowed, in the schemas of allowed relations. */
    public List<SecuredRelation> findUnlistedTenantTables() {
        return securityCatalog.relations().values().stream()
                .filter(table -> table.kind() == SecurityCatalog.Kind.TABLE
                        && table.parentOids().isEmpty())
                .filter(table -> relationsBySchema.containsKey(table.schema())
                        && findRelation(table.schema(), table.name()).isEmpty())
                .filter(table -> findTenantColumn(table).isPresent() && !isExempt(table))
                .sorted(SecuredRelation.BY_NAME)
                .toList();
    }

    public boolean isExempt(SecuredRelation relation) {
        return columnRules.isExempt(relation);
    }

    public PolicyConfig getPolicyConfig() {
        return policy;
    }

    public SecurityCatalog getSecurityCatalog() {
        return securityCatalog;
    }

    private void addAllowedRelation(SecuredRelation relation, RlsAnalyzer rlsAnalyzer) {
        List<AllowedRelation.Column> columns = relation.columns().stream()
                .map(attribute -> createColumn(relation, attribute))
                .toList();
        RlsViolation violation = findUnreadableExpression(relation)
                .or(() -> policy.requiresRls() ? rlsAnalyzer.findViolation(relation) : Optional.empty())
                .orElse(null);
        var allowedRelation = new AllowedRelation(
                relation,
                columns,
                violation,
                policy.requiresRls() ? rlsAnalyzer.findGuardedTables(relation) : List.of());
        relationsBySchema
                .computeIfAbsent(relation.schema(), _ -> new HashMap<>())
                .put(relation.name(), allowedRelation);
    }

    /** INVARIANT: a relation is rejected if it depends on a policy or a function body that could not be read. */
    private Optional<RlsViolation> findUnreadableExpression(SecuredRelation relation) {
        if (securityCatalog.isComplete()) {
            return Optional.empty();
        }
        var predicateAnalyzer = new RlsPredicateAnalyzer(policy, lineage);
        boolean isUnread = lineage.collectSourcesAndPolicyTables(relation).stream()
                .anyMatch(source -> lineage.findCalledRoutines(source).stream()
                                .anyMatch(SecurityCatalog.RoutineSource::hasUnreadBody)
                        || (policy.requiresRls() && predicateAnalyzer.dependsOnUnreadExpression(source)));
        return isUnread ? Optional.of(RlsViolation.UNREAD_EXPRESSION) : Optional.empty();
    }

    private AllowedRelation.Column createColumn(SecuredRelation relation, SecuredColumn attribute) {
        ColumnRules.ColumnRule rule = columnRules.computeRule(relation, attribute);
        return new AllowedRelation.Column(
                attribute.name(), attribute.typeOid(), rule.isHidden(), rule.isHidden() ? null : rule.mask());
    }
}
