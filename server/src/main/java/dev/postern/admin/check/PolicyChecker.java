package dev.postern.admin.check;

import dev.postern.catalog.RolePrivileges;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.RowPolicy;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.policy.RlsAnalyzer;
import dev.postern.policy.RlsPredicateAnalyzer;
import dev.postern.policy.RlsPredicateAnalyzer.Isolation;
import dev.postern.policy.RlsViolation;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Checks, using only the catalog, that PostgreSQL enforces the policy. Stricter than the server's runtime checks. */
public final class PolicyChecker {
    /** The rule name for a policy that static analysis cannot verify, and that requires probing with data. */
    public static final String UNPROVEN_RULE = "policy-unproven";

    private final EffectivePolicy effectivePolicy;
    private final PolicyConfig policy;
    private final SecurityCatalog securityCatalog;
    private final RlsPredicateAnalyzer predicateAnalyzer;
    private final Set<PolicyFinding> findings = new LinkedHashSet<>();

    private PolicyChecker(EffectivePolicy effectivePolicy) {
        this.effectivePolicy = effectivePolicy;
        this.policy = effectivePolicy.getPolicyConfig();
        this.securityCatalog = effectivePolicy.getSecurityCatalog();
        this.predicateAnalyzer = new RlsPredicateAnalyzer(policy, effectivePolicy.getLineage());
    }

    /** Returns the findings, with failures before warnings. */
    public static List<PolicyFinding> checkPolicy(
            EffectivePolicy effectivePolicy, RolePrivileges privileges, FunctionPatterns allowedFunctions) {
        // A superuser fails most other rules too, and those findings would obscure the cause.
        Optional<PolicyFinding> superuserFinding = RoleChecker.checkSuperuser(effectivePolicy.getSecurityCatalog());
        if (superuserFinding.isPresent()) {
            return List.of(superuserFinding.get());
        }
        var checker = new PolicyChecker(effectivePolicy);
        if (effectivePolicy.getPolicyConfig().requiresRls()) {
            effectivePolicy.getRelations().forEach(checker::checkAllowedRelation);
            effectivePolicy.findUnlistedTenantTables().forEach(checker::checkUnlistedTable);
        } else {
            checker.checkSingleTenant();
        }
        var findings = new ArrayList<>(checker.findings);
        findings.addAll(RoleChecker.checkPrivileges(effectivePolicy.getSecurityCatalog(), privileges));
        RoleChecker.checkPrivilegedLogin(effectivePolicy.getSecurityCatalog()).ifPresent(findings::add);
        findings.addAll(RoleChecker.checkReadGrants(effectivePolicy, privileges));
        for (SecurityDefinerFunction function :
                SecurityDefinerFunction.findAllowed(effectivePolicy, allowedFunctions)) {
            findings.add(PolicyFinding.createWarning(
                    "definer-function",
                    "ALLOWED_FUNCTIONS includes " + function.routine().toSqlName()
                            + ", which runs with its owner's privileges.",
                    "Test it with `postern redteam --tenants A,B`."));
        }
        effectivePolicy
                .getSkippedViews()
                .forEach((name, reason) -> findings.add(PolicyFinding.createWarning(
                        "left-out",
                        name + " is excluded: " + reason + ".",
                        "List it by name in ALLOWED_TABLES to allow it.")));
        findings.sort(Comparator.comparing(PolicyFinding::severity));
        return List.copyOf(findings);
    }

    private void checkAllowedRelation(AllowedRelation allowedRelation) {
        SecuredRelation relation = allowedRelation.catalogRelation();
        RlsViolation violation = allowedRelation.violation();
        if (violation != null) {
            findings.add(PolicyFinding.createFailure(
                    "rls", relation.toSqlName() + " is rejected: " + violation.reason() + ".", violation.remedy()));
        } else if (!effectivePolicy.isExempt(relation)) {
            checkPolicies(relation, securityCatalog.role(), new LinkedHashSet<>());
        } else if (exemptionExposesTenantData(relation)) {
            findings.add(PolicyFinding.createFailure(
                    "rls",
                    relation.toSqlName()
                            + " has the tenant column, but is exempt and unprotected: every tenant can read all rows.",
                    "Remove it from RLS_EXEMPT_TABLES or from ALLOWED_TABLES."));
        }
    }

    private boolean exemptionExposesTenantData(SecuredRelation relation) {
        if (effectivePolicy.findTenantColumn(relation).isEmpty()
                || (relation.kind() == Kind.VIEW && effectivePolicy.filtersByTenant(relation))) {
            return false;
        }
        Predicate<SecuredRelation> isShared = source -> effectivePolicy.isExempt(source)
                && effectivePolicy.findTenantColumn(source).isEmpty();
        return new RlsAnalyzer(policy, effectivePolicy.getLineage(), isShared)
                .findViolation(relation)
                .isPresent();
    }

    private void checkSingleTenant() {
        effectivePolicy.getRelations().stream()
                .filter(relation -> effectivePolicy
                        .findTenantColumn(relation.catalogRelation())
                        .isPresent())
                .findFirst()
                .ifPresent(relation -> findings.add(PolicyFinding.createWarning(
                        "single-tenant",
                        "SINGLE_TENANT is set, but " + relation.getSqlName() + " has the tenant column.",
                        "Unset SINGLE_TENANT, unless every caller may read every tenant's rows.")));
    }

    private void checkPolicies(SecuredRelation relation, Role reader, Set<SecuredRelation> visitedViews) {
        if (effectivePolicy.isExempt(relation)) {
            return;
        }
        if (relation.kind() == Kind.VIEW) {
            if (visitedViews.add(relation)) {
                Role sourceReader = RlsAnalyzer.getSourceReader(relation, securityCatalog);
                effectivePolicy
                        .getLineage()
                        .findDirectSources(relation)
                        .forEach(source -> checkPolicies(source, sourceReader, visitedViews));
            }
            return;
        }
        Optional<RowPolicy> leakingPolicy =
                predicateAnalyzer.findPolicyWeakerThan(Isolation.UNPROVEN, relation, reader);
        if (leakingPolicy.isPresent()) {
            findings.add(PolicyFinding.createFailure(
                    "policy-leaks",
                    describePolicy(leakingPolicy.get(), relation)
                            + " allows other tenants' rows, and no restrictive policy excludes them.",
                    RlsAnalyzer.buildCreatePolicySql(policy, relation, reader, "RESTRICTIVE")));
        } else if (predicateAnalyzer
                .findPolicyWeakerThan(Isolation.EXACT, relation, reader)
                .isPresent()) {
            findings.add(PolicyFinding.createWarning(
                    UNPROVEN_RULE,
                    "The policies on " + relation.toSqlName()
                            + " depend on the tenant, but static analysis cannot prove isolation.",
                    "Compare real tenants with --tenants A,B."));
        } else if (relation.policies().stream()
                .noneMatch(rowPolicy -> rowPolicy.isPermissive() && rowPolicy.appliesTo(reader))) {
            findings.add(PolicyFinding.createWarning(
                    "no-rows",
                    "No permissive policy on " + relation.toSqlName() + " applies to the role, so no rows are visible.",
                    RlsAnalyzer.buildCreatePolicySql(policy, relation, reader, "PERMISSIVE")));
        }
    }

    private void checkUnlistedTable(SecuredRelation table) {
        if (!table.hasRls()) {
            findings.add(PolicyFinding.createFailure(
                    "rls",
                    table.toSqlName() + " has the tenant column but no row-level security. It is not allowed, but one"
                            + " grant would expose all its rows.",
                    "Apply `postern policy sql` again, or list it in RLS_EXEMPT_TABLES."));
        }
    }

    private static String describePolicy(RowPolicy rowPolicy, SecuredRelation table) {
        return "The policy " + SqlQuoting.quoteIdentifier(rowPolicy.name()) + " on " + table.toSqlName() + ", USING "
                + rowPolicy.condition().replaceAll("\\s+", " ") + ",";
    }
}
