package dev.postern.admin.check;

import static java.util.stream.Collectors.joining;

import dev.postern.admin.check.PolicyFinding.Severity;
import dev.postern.catalog.RolePrivileges;
import dev.postern.catalog.RolePrivileges.Grant;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.Lineage.RelationColumn;
import dev.postern.policy.SuperuserRule;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds excess privileges of Postern's role, which a query could use if it bypassed the gate. */
public final class RoleChecker {
    private RoleChecker() {}

    public static Optional<PolicyFinding> checkSuperuser(SecurityCatalog securityCatalog) {
        return SuperuserRule.findViolation(securityCatalog)
                .map(message -> PolicyFinding.createFailure("superuser", message, SuperuserRule.REMEDY));
    }

    /** With PG_ROLE, a query that bypassed the gate could switch back to the login role. */
    static Optional<PolicyFinding> checkPrivilegedLogin(SecurityCatalog securityCatalog) {
        Role login = securityCatalog.loginRole();
        boolean isPrivileged = login.bypassesRls()
                || securityCatalog.relations().values().stream()
                        .anyMatch(relation -> login.memberOf().contains(relation.owner()));
        return isPrivileged && !login.equals(securityCatalog.role())
                ? Optional.of(PolicyFinding.createWarning(
                        "login-powers",
                        "The login " + SqlQuoting.quoteIdentifier(login.name())
                                + " owns tables or has BYPASSRLS, and only the gate prevents a query from resetting PG_ROLE.",
                        "Log in as a NOINHERIT role whose only privilege is membership in PG_ROLE."))
                : Optional.empty();
    }

    /** Checks role attributes, memberships, and write and CREATE privileges. Does not require a policy. */
    public static List<PolicyFinding> checkPrivileges(SecurityCatalog securityCatalog, RolePrivileges privileges) {
        var findings = new ArrayList<PolicyFinding>();
        var reportedKeys = new HashSet<String>();
        Role role = securityCatalog.role();
        for (Grant grant : privileges.grants()) {
            String privilegeNames = String.join(", ", grant.items());
            switch (grant.kind()) {
                case READ -> {}
                case POWER -> findings.add(createAttributeFinding(role, grant));
                case WRITE, CREATE -> {
                    // Before PostgreSQL 15, every role may create in the schema public.
                    boolean isDefault = grant.kind() == RolePrivileges.Kind.CREATE && grant.isPublic();
                    if (reportedKeys.add(grant.objectName() + privilegeNames)) {
                        findings.add(new PolicyFinding(
                                isDefault ? Severity.WARNING : Severity.FAILURE,
                                "role-writes",
                                describeGrantee(role, grant) + " can write: it has " + privilegeNames + " on "
                                        + grant.objectName() + ".",
                                buildRevokeSql(role, grant, privilegeNames)));
                    }
                }
            }
        }
        for (SecuredRelation relation : securityCatalog.relations().values()) {
            if (role.memberOf().contains(relation.owner()) && reportedKeys.add(relation.owner())) {
                findings.add(PolicyFinding.createFailure(
                        "role-writes",
                        "The role " + SqlQuoting.quoteIdentifier(role.name()) + " can act as the owner of "
                                + relation.toSqlName() + ", so it can change its grants and policies.",
                        "Use a dedicated role for Postern. `postern policy sql` generates one."));
            }
        }
        return findings;
    }

    /** Reports SELECT grants that are wider or narrower than the policy requires. */
    static List<PolicyFinding> checkReadGrants(EffectivePolicy effectivePolicy, RolePrivileges privileges) {
        Map<SecuredRelation, Set<String>> requiredGrants = effectivePolicy.computeRequiredGrants();
        Role role = effectivePolicy.getSecurityCatalog().role();
        var findings = new ArrayList<PolicyFinding>();
        var reportedKeys = new HashSet<String>();
        var grantedColumns = new HashSet<RelationColumn>();
        for (Grant grant : privileges.grants()) {
            Optional<SecuredRelation> relation =
                    effectivePolicy.getSecurityCatalog().findRelation(grant.oid());
            if (grant.kind() != RolePrivileges.Kind.READ || relation.isEmpty()) {
                continue;
            }
            if (grant.grantee().equals(role.name())) {
                grant.items().forEach(column -> grantedColumns.add(new RelationColumn(relation.get(), column)));
            }
            Set<String> allowedColumns = requiredGrants.getOrDefault(relation.get(), Set.of());
            List<String> excessColumns = grant.items().stream()
                    .filter(column -> !allowedColumns.contains(column))
                    .toList();
            if (!excessColumns.isEmpty() && reportedKeys.add(grant.objectName() + excessColumns)) {
                findings.add(new PolicyFinding(
                        relation.get().isExtensionMember() && grant.isPublic() ? Severity.WARNING : Severity.FAILURE,
                        "role-reads-more",
                        describeGrantee(role, grant) + " can read more than the policy allows: " + grant.objectName()
                                + " (" + joinQuotedNames(excessColumns) + ").",
                        buildRevokeSql(role, grant, "SELECT")
                                + (allowedColumns.isEmpty()
                                        ? ""
                                        : " " + buildGrantSql(relation.get(), allowedColumns, role.name()))));
            }
        }
        requiredGrants.forEach((relation, columns) -> {
            boolean isRejected = effectivePolicy
                    .findRelation(relation.schema(), relation.name())
                    .filter(allowedRelation -> allowedRelation.violation() != null)
                    .isPresent();
            if (!isRejected
                    && !columns.stream()
                            .allMatch(column -> grantedColumns.contains(new RelationColumn(relation, column)))) {
                findings.add(PolicyFinding.createWarning(
                        "role-reads-less",
                        "The role lacks SELECT on some required columns of " + relation.toSqlName() + ".",
                        "GRANT USAGE ON SCHEMA " + SqlQuoting.quoteIdentifier(relation.schema()) + " TO "
                                + SqlQuoting.quoteIdentifier(role.name()) + "; "
                                + buildGrantSql(relation, columns, role.name())));
            }
        });
        return findings;
    }

    private static PolicyFinding createAttributeFinding(Role role, Grant grant) {
        String name = SqlQuoting.quoteIdentifier(role.name());
        String grantee = SqlQuoting.quoteIdentifier(grant.grantee());
        String attributes = String.join(", ", grant.items()).replace("FILES", "access to the server's file system");
        return grant.grantee().equals(role.name())
                ? PolicyFinding.createFailure(
                        "role-powers",
                        "The role " + name + " has " + attributes + ".",
                        grant.items().stream().collect(joining(" NO", "ALTER ROLE " + name + " NO", ";")))
                : PolicyFinding.createFailure(
                        "role-powers",
                        "The role " + name + " can become " + grantee + ", which has " + attributes + ".",
                        "REVOKE " + grantee + " FROM " + name + ";");
    }

    private static String describeGrantee(Role role, Grant grant) {
        String grantee = grant.isPublic() ? "PUBLIC" : SqlQuoting.quoteIdentifier(grant.grantee());
        return "The role " + SqlQuoting.quoteIdentifier(role.name())
                + (grant.grantee().equals(role.name()) ? "" : ", through " + grantee + ",");
    }

    private static String buildRevokeSql(Role role, Grant grant, String privilegeNames) {
        String name = SqlQuoting.quoteIdentifier(role.name());
        if (grant.isPublic() || grant.grantee().equals(role.name())) {
            return "REVOKE " + privilegeNames + " ON " + grant.objectName() + " FROM "
                    + (grant.isPublic() ? "PUBLIC" : name) + ";";
        }
        return "REVOKE " + SqlQuoting.quoteIdentifier(grant.grantee()) + " FROM " + name + ";";
    }

    private static String buildGrantSql(SecuredRelation relation, Set<String> columns, String role) {
        return "GRANT SELECT (" + joinQuotedNames(List.copyOf(columns)) + ") ON " + relation.toSqlName() + " TO "
                + SqlQuoting.quoteIdentifier(role) + ";";
    }

    private static String joinQuotedNames(List<String> columns) {
        return columns.stream().map(SqlQuoting::quoteIdentifier).collect(joining(", "));
    }
}
