package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.catalog.SecurityCatalog.ViewDependencies;
import dev.postern.policy.RlsPredicateAnalyzer.Isolation;
import dev.postern.sql.SqlQuoting;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Checks whether row-level security isolates tenants in a relation. An undecidable case is a violation. */
public final class RlsAnalyzer {
    private static final String EXEMPTION_REMEDY = "If it contains no tenant data, list it in RLS_EXEMPT_TABLES.";

    private final PolicyConfig policy;
    private final Lineage lineage;
    private final SecurityCatalog securityCatalog;
    private final RlsPredicateAnalyzer predicateAnalyzer;
    private final Predicate<SecuredRelation> isExempt;

    public RlsAnalyzer(PolicyConfig policy, Lineage lineage, Predicate<SecuredRelation> isExempt) {
        this.policy = policy;
        this.lineage = lineage;
        this.securityCatalog = lineage.securityCatalog;
        this.predicateAnalyzer = new RlsPredicateAnalyzer(policy, lineage);
        this.isExempt = isExempt;
    }

    /**
     * The role whose privileges apply to the sources of {@code view}. A {@code security_invoker} view runs as the query
     * role, even if it is nested in a view with another owner. The same applies to functions.
     */
    public static Role getSourceReader(SecuredRelation view, SecurityCatalog securityCatalog) {
        return Objects.requireNonNull(view.viewDependencies()).runsAsInvoker()
                ? securityCatalog.role()
                : Objects.requireNonNull(securityCatalog.roles().get(view.owner()));
    }

    public Optional<RlsViolation> findViolation(SecuredRelation relation) {
        return findViolation(relation, securityCatalog.role(), new HashSet<>())
                .or(() -> lineage.collectSources(relation).stream().anyMatch(isExempt)
                        ? findMissingBarrier(relation, new HashSet<>())
                        : Optional.empty());
    }

    /**
     * The tables that {@code relation} depends on for which {@code row_security_active} is true in this snapshot, and
     * must remain true.
     */
    List<SecuredRelation> findGuardedTables(SecuredRelation relation) {
        return isExempt.test(relation)
                ? List.of()
                : lineage.collectSourcesAndPolicyTables(relation).stream()
                        .filter(source ->
                                !isExempt.test(source) && RlsEnforcement.isRlsEnforced(source, securityCatalog.role()))
                        .toList();
    }

    private Optional<RlsViolation> findViolation(
            SecuredRelation relation, Role reader, Set<SecuredRelation> visitedViews) {
        if (isExempt.test(relation)) {
            return findMissingBarrier(relation, new HashSet<>());
        }
        String name = relation.toSqlName();
        return switch (relation.kind()) {
            case TABLE -> findTableViolation(relation, reader);
            case VIEW -> visitedViews.add(relation) ? findViewViolation(relation, visitedViews) : Optional.empty();
            case MATERIALIZED_VIEW -> createUnsupportedRlsViolation(name + " is a materialized view");
            case FOREIGN_TABLE -> createUnsupportedRlsViolation(name + " is a foreign table");
        };
    }

    private Optional<RlsViolation> findTableViolation(SecuredRelation table, Role reader) {
        String name = table.toSqlName();
        String role = SqlQuoting.quoteIdentifier(reader.name());
        if (RlsEnforcement.bypassesAllRls(reader)) {
            return createViolation(
                    "the role " + role + " bypasses row-level security",
                    "ALTER ROLE " + role + (reader.isSuperuser() ? " NOSUPERUSER" : "") + " NOBYPASSRLS;");
        }
        if (!table.hasRls()) {
            String inheritanceNote =
                    table.parentOids().isEmpty() ? "" : ", and its parent's policies do not apply to it";
            return createViolation(
                    "row-level security is off on " + name + inheritanceNote,
                    "ALTER TABLE " + name + " ENABLE ROW LEVEL SECURITY; "
                            + buildCreatePolicySql(policy, table, reader, "PERMISSIVE")
                            + " -- Other roles then need a policy too: `postern policy sql` generates the complete script.");
        }
        if (RlsEnforcement.bypassesAsOwner(table, reader)) {
            return createViolation(
                    "the role " + role + " owns " + name + ", or is a member of its owner, and FORCE is off",
                    "ALTER TABLE " + name + " FORCE ROW LEVEL SECURITY;");
        }
        if (!table.parentOids().isEmpty()
                && table.policies().stream().noneMatch(rowPolicy -> rowPolicy.appliesTo(reader))) {
            return createViolation(
                    name + " has no policy of its own", buildCreatePolicySql(policy, table, reader, "PERMISSIVE"));
        }
        return predicateAnalyzer
                .findPolicyWeakerThan(Isolation.LEAKY, table, reader)
                .map(leakingPolicy -> new RlsViolation(
                        "the policy " + SqlQuoting.quoteIdentifier(leakingPolicy.name()) + " on " + name
                                + " applies to " + role + " and does not filter rows by " + policy.getTenantSetting(),
                        buildCreatePolicySql(policy, table, reader, "RESTRICTIVE")));
    }

    private Optional<RlsViolation> findViewViolation(SecuredRelation view, Set<SecuredRelation> visitedViews) {
        String name = view.toSqlName();
        if (lineage.readsSystemCatalog(view) || view.isExtensionMember()) {
            return createViolation(name + " exposes system data", EXEMPTION_REMEDY);
        }
        Optional<String> opaqueCall = lineage.findOpaqueCall(view);
        if (opaqueCall.isPresent()) {
            return createViolation(
                    name + " calls " + opaqueCall.get() + ", which may read anything",
                    "Remove the call from the view. " + EXEMPTION_REMEDY);
        }
        for (RoutineSource routine : lineage.findCalledRoutines(view)) {
            if (routine.isSecurityDefiner()) {
                return createViolation(
                        name + " calls the SECURITY DEFINER function " + routine.toSqlName(),
                        "ALTER FUNCTION " + routine.toSqlName() + " SECURITY INVOKER;");
            }
            for (String setting : List.of(SqlQuoting.foldCase(policy.getTenantSetting()), "role")) {
                if (routine.settings().contains(setting)) {
                    return createViolation(
                            name + " calls " + routine.toSqlName() + ", which sets " + setting,
                            "ALTER FUNCTION " + routine.toSqlName() + " RESET " + setting + ";");
                }
            }
        }
        Role reader = getSourceReader(view, securityCatalog);
        for (SecuredRelation source : lineage.findDirectSources(view)) {
            Optional<RlsViolation> violation = findViolation(source, reader, visitedViews);
            if (violation.isPresent()) {
                boolean isCausedByOwner = source.kind() == Kind.TABLE && !reader.equals(securityCatalog.role());
                return isCausedByOwner ? Optional.of(createOwnerViolation(view, violation.get())) : violation;
            }
        }
        return lineage.findFunctionSources(view).stream()
                .flatMap(source -> findViolation(source, securityCatalog.role(), visitedViews).stream())
                .findFirst();
    }

    private RlsViolation createOwnerViolation(SecuredRelation view, RlsViolation cause) {
        return new RlsViolation(
                view.toSqlName() + " runs with its owner's privileges, and " + cause.reason(),
                securityCatalog.serverVersion() >= 15_00_00
                        ? "ALTER VIEW " + view.toSqlName() + " SET (security_invoker = true);"
                        : "Change the view's owner to a role that the policies of its tables restrict to the tenant.");
    }

    /**
     * Without {@code security_barrier}, a caller's predicate can be evaluated before the view's filter, and raise an
     * error that reveals another tenant's row.
     */
    private Optional<RlsViolation> findMissingBarrier(SecuredRelation view, Set<SecuredRelation> visitedViews) {
        ViewDependencies definition = view.viewDependencies();
        if (view.kind() != Kind.VIEW || definition == null || definition.isBarrier() || !visitedViews.add(view)) {
            return Optional.empty();
        }
        if (filtersTenantRows(view)) {
            return createViolation(
                    view.toSqlName()
                            + " filters by tenant but is not a security barrier, so errors can reveal other rows",
                    "ALTER VIEW " + view.toSqlName() + " SET (security_barrier = true);");
        }
        return lineage.findSources(view).stream()
                .flatMap(source -> findMissingBarrier(source, visitedViews).stream())
                .findFirst();
    }

    /**
     * Whether {@code view} filters rows by tenant, with its own predicate or by joining an unfiltered source to a
     * tenant-filtered source.
     */
    private boolean filtersTenantRows(SecuredRelation view) {
        List<SourceAccess> accesses = listSourceAccesses(view);
        List<SourceAccess> unfilteredAccesses =
                accesses.stream().filter(access -> !isFilteredByTenant(access)).toList();
        boolean hasTenantData =
                unfilteredAccesses.stream().map(SourceAccess::source).anyMatch(this::mayContainTenantData);
        if (predicateAnalyzer.filtersByTenant(view)) {
            return isExempt.test(view)
                    || hasTenantData
                    || unfilteredAccesses.stream().anyMatch(SourceAccess::isDirect);
        }
        return unfilteredAccesses.size() < accesses.size() && hasTenantData;
    }

    private record SourceAccess(SecuredRelation source, Role reader, boolean isDirect) {}

    private List<SourceAccess> listSourceAccesses(SecuredRelation view) {
        Role reader = getSourceReader(view, securityCatalog);
        return Stream.concat(
                        lineage.findDirectSources(view).stream().map(source -> new SourceAccess(source, reader, true)),
                        lineage.findFunctionSources(view).stream()
                                .map(source -> new SourceAccess(source, securityCatalog.role(), false)))
                .toList();
    }

    /** Whether the rows returned by {@code access} depend on the tenant. */
    private boolean isFilteredByTenant(SourceAccess access) {
        if (access.source().kind() != Kind.VIEW) {
            return isProtected(access);
        }
        return lineage.collectSources(access.source()).stream()
                .filter(view -> view.kind() == Kind.VIEW)
                .anyMatch(view -> predicateAnalyzer.filtersByTenant(view)
                        || listSourceAccesses(view).stream().anyMatch(this::isProtected));
    }

    private boolean isProtected(SourceAccess access) {
        return access.source().kind() == Kind.TABLE
                && findTableViolation(access.source(), access.reader()).isEmpty();
    }

    private boolean mayContainTenantData(SecuredRelation source) {
        return lineage.collectSources(source).stream()
                .filter(relation -> relation.kind() != Kind.VIEW)
                .anyMatch(table -> !isExempt.test(table)
                        || RlsPredicateAnalyzer.findTenantColumn(policy, table).isPresent());
    }

    public static String buildCreatePolicySql(PolicyConfig policy, SecuredRelation table, Role reader, String kind) {
        return "CREATE POLICY %s ON %s AS %s FOR SELECT TO %s USING (%s);"
                .formatted(
                        kind.equals("PERMISSIVE") ? "tenant_rows" : "tenant_rows_only",
                        table.toSqlName(),
                        kind,
                        SqlQuoting.quoteIdentifier(reader.name()),
                        RlsPredicateAnalyzer.findTenantColumn(policy, table)
                                .map(column -> RlsPredicateAnalyzer.buildTenantPredicate(
                                        policy, SqlQuoting.quoteIdentifier(column.name()), column))
                                .orElse("/* add a tenant predicate, or list the table in RLS_EXEMPT_TABLES */ false"));
    }

    private static Optional<RlsViolation> createUnsupportedRlsViolation(String description) {
        return createViolation(description + ", which cannot have row-level security", EXEMPTION_REMEDY);
    }

    private static Optional<RlsViolation> createViolation(String reason, String remedy) {
        return Optional.of(new RlsViolation(reason, remedy));
    }
}
