package dev.postern.admin.setup;

import static java.util.stream.Collectors.joining;

import dev.postern.admin.setup.TenantPathFinder.Reference;
import dev.postern.admin.setup.TenantPathFinder.TenantPath;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.config.SettingsException;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.policy.RlsPredicateAnalyzer;
import dev.postern.policy.RlsPredicateAnalyzer.Isolation;
import dev.postern.policy.RlsViolation;
import dev.postern.sql.SqlQuoting;
import dev.postern.util.text.ControlCharacterEscaper;
import dev.postern.util.text.TextTruncation;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Generates the SQL script that enforces a policy in PostgreSQL: a role, its grants, and row-level security. */
public final class PolicySqlGenerator {
    private static final String OPEN_POLICY = "open_to_other_roles";

    private final EffectivePolicy effectivePolicy;
    private final Role role;
    private final String grantee;
    private final Map<SecuredRelation, Set<String>> grants;
    private final StringBuilder script = new StringBuilder();

    private PolicySqlGenerator(EffectivePolicy effectivePolicy) {
        this.effectivePolicy = effectivePolicy;
        this.role = effectivePolicy.getSecurityCatalog().role();
        this.grantee = quoteName(role.name());
        this.grants = effectivePolicy.computeRequiredGrants();
    }

    /**
     * @param mayLogIn false if {@code role} is used only through PG_ROLE
     * @throws SettingsException if {@code role} owns a relation
     */
    public static String generateScript(
            PolicyConfig policy, SecurityCatalog securityCatalog, Catalog catalog, String role, boolean mayLogIn) {
        for (SecuredRelation relation : securityCatalog.relations().values()) {
            if (relation.owner().equals(role)) {
                throw new SettingsException("The role " + SqlQuoting.quoteIdentifier(role) + " owns "
                        + relation.toSqlName() + ". Postern requires a dedicated role: choose another with --role.");
            }
        }
        var unprivilegedRole = new Role(role, false, false, Set.of(role), Set.of(role));
        var generator =
                new PolicySqlGenerator(new EffectivePolicy(policy, securityCatalog.withLoginRole(unprivilegedRole)));
        generator.appendComment("Enforces Postern's policy in PostgreSQL. Review it, then run it as an administrator.");
        generator.appendComment(
                "The script is idempotent. Postern applies the masks: the role can read unmasked values.");
        generator.appendLine("BEGIN;");
        generator.appendLine("SET LOCAL client_min_messages = warning;");
        generator.appendComment("Changing a policy locks its table. The timeout avoids blocking the application.");
        generator.appendLine("SET LOCAL lock_timeout = '5s';");
        generator.createRole(mayLogIn);
        if (policy.requiresRls()) {
            generator.protectTables(catalog);
        }
        generator.grantColumns();
        generator.appendLine("\nCOMMIT;");
        return generator.script.toString();
    }

    private void createRole(boolean mayLogIn) {
        String attributes = "NOSUPERUSER NOCREATEDB NOCREATEROLE NOINHERIT NOREPLICATION NOBYPASSRLS";
        appendSection(
                mayLogIn
                        ? "Create the role. Set its password afterwards, for example with \\password in psql."
                        : "Create the role. Grant it to Postern's login role afterwards.");
        appendDoBlock("""
                IF NOT EXISTS (%1$s) THEN
                  CREATE ROLE %2$s %3$s %4$s;
                ELSIF EXISTS (%1$s AND rolsuper) THEN
                  RAISE 'Postern needs a role of its own, and this one is a superuser.';
                ELSIF EXISTS (%1$s
                    AND 'default_transaction_read_only=on' <> ALL (coalesce(rolconfig, '{}'))
                    AND oid IN (SELECT grantee FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
                      WHERE privilege_type IN ('INSERT', 'UPDATE', 'DELETE'))) THEN
                  RAISE 'Postern needs a role of its own, and this one writes. Choose another with --role.';
                ELSIF EXISTS (%1$s
                    AND (rolcreatedb OR rolcreaterole OR rolinherit OR rolreplication OR rolbypassrls)) THEN
                  ALTER ROLE %2$s %4$s;
                END IF;""".formatted(
                        "SELECT FROM pg_catalog.pg_roles WHERE rolname = " + quoteLiteral(role.name()),
                        grantee,
                        mayLogIn ? "LOGIN" : "NOLOGIN",
                        attributes));
        appendLine("ALTER ROLE " + grantee + " SET default_transaction_read_only = on;");
        appendLine("ALTER ROLE " + grantee + " SET row_security = on;");
        appendLine("GRANT CONNECT ON DATABASE "
                + quoteName(effectivePolicy.getSecurityCatalog().database()) + " TO " + grantee + ";");
    }

    private void protectTables(Catalog catalog) {
        appendSection(
                "Other roles keep their row access when row-level security is enabled. However, PostgreSQL rejects their");
        appendComment(
                "COPY FROM, and pg_dump needs --enable-row-security, unless they own the table or have BYPASSRLS.");
        var readRelations = new TreeSet<>(SecuredRelation.BY_NAME);
        for (AllowedRelation relation : effectivePolicy.getRelations()) {
            if (!effectivePolicy.isExempt(relation.catalogRelation())) {
                readRelations.addAll(effectivePolicy.getLineage().collectSources(relation.catalogRelation()));
            }
        }
        var tables = new TreeSet<>(readRelations);
        tables.addAll(effectivePolicy.findUnlistedTenantTables());
        tables.removeIf(relation -> relation.kind() != Kind.TABLE || effectivePolicy.isExempt(relation));
        Map<SecuredRelation, TenantPath> tenantPaths = TenantPathFinder.findPaths(
                tables, effectivePolicy.getPolicyConfig().getTenantColumn(), catalog);
        for (SecuredRelation table : tables) {
            TenantPath tenantPath = tenantPaths.get(table);
            if (isProtectedByExistingPolicies(table, tenantPath)) {
                appendSection(table.toSqlName() + " keeps its existing policies.");
            } else if (tenantPath == null) {
                appendSection("TO DO: " + table.toSqlName() + " has no tenant column, and no foreign key path to one.");
                appendComment(
                        "Write its policy manually, or add it to RLS_EXEMPT_TABLES if all tenants may read all rows.");
                withholdGrants(table);
            } else {
                appendSection(table.toSqlName()
                        + (readRelations.contains(table)
                                ? ""
                                : " is not allowed, but has tenant data that a later grant could expose."));
                protectTable(table, buildCondition(tenantPath));
            }
        }
        for (AllowedRelation relation : effectivePolicy.getRelations()) {
            RlsViolation violation = relation.violation();
            if (violation != null && requiresManualFix(relation.catalogRelation())) {
                appendSection("TO DO: " + relation.getSqlName() + " will be rejected: " + violation.reason() + ".");
                appendComment("The remedy affects other roles, so apply it manually. Then regenerate this script.");
                appendComment(violation.remedy());
                withholdGrants(relation.catalogRelation());
            }
        }
    }

    /** Removes the grants on an unprotected relation, where only the gate would protect other tenants' rows. */
    private void withholdGrants(SecuredRelation relation) {
        appendComment("Until then, the role gets no grant on it.");
        grants.replace(relation, new LinkedHashSet<>());
    }

    /** Returns true if policies on its source tables are not sufficient to protect {@code relation}. */
    private boolean requiresManualFix(SecuredRelation relation) {
        return effectivePolicy.getLineage().collectSources(relation).stream()
                .anyMatch(source -> source.kind() != Kind.TABLE
                        && (source.viewDependencies() == null
                                || !source.viewDependencies().runsAsInvoker()
                                || effectivePolicy.getLineage().readsSystemCatalog(source)
                                || effectivePolicy.getLineage().findCalledRoutines(source).stream()
                                        .anyMatch(RoutineSource::isSecurityDefiner)));
    }

    private boolean isProtectedByExistingPolicies(SecuredRelation table, @Nullable TenantPath tenantPath) {
        // Without a tenant column, existing policies take precedence over one derived from a foreign key.
        Isolation requiredIsolation =
                tenantPath instanceof TenantPathFinder.DirectColumn ? Isolation.EXACT : Isolation.UNPROVEN;
        return table.hasRls()
                && table.policies().stream().noneMatch(policy -> policy.name().equals(createPolicyName("tenant_of_")))
                && hasExistingPermissivePolicy(table)
                && new RlsPredicateAnalyzer(effectivePolicy.getPolicyConfig(), effectivePolicy.getLineage())
                        .findPolicyWeakerThan(requiredIsolation, table, role)
                        .isEmpty();
    }

    /**
     * Adds a restrictive policy. A row must pass one permissive policy and all restrictive policies, so this policy can
     * only reduce access.
     */
    private void protectTable(SecuredRelation table, String condition) {
        String name = quoteName(table);
        if (!table.hasRls()) {
            if (table.policies().stream()
                    .anyMatch(
                            policy -> !policy.isPermissive() && !policy.roles().equals(Set.of(role.name())))) {
                appendComment(
                        "TO DO: enabling row-level security activates this table's inactive restrictive policies.");
            }
            appendDoBlock("""
                    IF NOT (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = %s) THEN
                      -- Other roles keep access to all rows, subject to their grants.
                      DROP POLICY IF EXISTS %3$s ON %2$s;
                      CREATE POLICY %3$s ON %2$s USING (true) WITH CHECK (true);
                      ALTER TABLE %2$s ENABLE ROW LEVEL SECURITY;
                    END IF;""".formatted(toRegclassLiteral(table), name, quoteName(OPEN_POLICY)));
        } else if (!hasExistingPermissivePolicy(table)) {
            appendPolicy(createPolicyName("rows_for_"), table, "PERMISSIVE FOR SELECT", condition);
        }
        appendPolicy(createPolicyName("tenant_of_"), table, "RESTRICTIVE FOR ALL", condition);
    }

    private boolean hasExistingPermissivePolicy(SecuredRelation table) {
        return table.policies().stream()
                .anyMatch(policy -> policy.isPermissive()
                        && policy.appliesTo(role)
                        && !policy.name().equals(createPolicyName("rows_for_")));
    }

    private void appendPolicy(String name, SecuredRelation table, String kind, String condition) {
        String policy = quoteName(name) + " ON " + quoteName(table);
        appendLine("DROP POLICY IF EXISTS " + policy + ";");
        appendLine("CREATE POLICY " + policy + " AS " + kind + " TO " + grantee + "\n  USING (" + condition + ");");
    }

    private String buildCondition(TenantPath tenantPath) {
        return switch (tenantPath) {
            case TenantPathFinder.DirectColumn(var column) ->
                RlsPredicateAnalyzer.buildTenantPredicate(
                        effectivePolicy.getPolicyConfig(), quoteName(column.name()), column);
            case TenantPathFinder.ViaForeignKeys foreignKeyPath -> buildCondition(foreignKeyPath);
        };
    }

    private String buildCondition(TenantPathFinder.ViaForeignKeys tenantPath) {
        appendComment("A row is visible only if the tenant can read the referenced rows in "
                + tenantPath.describeParents() + ".");
        if (tenantPath.references().size() > 1) {
            appendComment("TO DO: a row that references two tenants is visible to neither."
                    + " If one key determines the tenant, keep only its condition.");
        }
        var visibilityConditions = new ArrayList<String>();
        var nullOrVisibleConditions = new ArrayList<String>();
        for (Reference reference : tenantPath.references()) {
            String visibilityCondition = buildParentVisibilityCondition(reference);
            visibilityConditions.add(visibilityCondition);
            nullOrVisibleConditions.add(reference.key().from().columns().stream()
                    .map(column -> quoteName(column) + " IS NULL OR ")
                    .collect(joining("", "(", visibilityCondition + ")")));
        }
        return tenantPath.mayBeNull() && visibilityConditions.size() > 1
                ? "(" + String.join("\n    OR ", visibilityConditions) + ")\n    AND "
                        + String.join("\n    AND ", nullOrVisibleConditions)
                : String.join("\n    AND ", visibilityConditions);
    }

    /** The subquery relies on the parent's policy, so the condition is false while RLS is inactive on the parent. */
    private String buildParentVisibilityCondition(Reference reference) {
        ForeignKey key = reference.key();
        grants.computeIfAbsent(reference.parent(), _ -> new LinkedHashSet<>())
                .addAll(key.to().columns());
        String joinCondition = IntStream.range(0, key.to().columns().size())
                .mapToObj(
                        i -> "\"parent\"." + quoteName(key.to().columns().get(i)) + " = " + quoteName(reference.child())
                                + "." + quoteName(key.from().columns().get(i)))
                .collect(joining(" AND "));
        return "(SELECT row_security_active(%s))\n    AND EXISTS (SELECT FROM %s \"parent\" WHERE %s)"
                .formatted(toRegclassLiteral(reference.parent()), quoteName(reference.parent()), joinCondition);
    }

    private void grantColumns() {
        appendSection("In these schemas, the role can read only the following columns and what is granted to PUBLIC.");
        grants.keySet().stream()
                .map(SecuredRelation::schema)
                .distinct()
                .map(PolicySqlGenerator::quoteName)
                .forEach(schema -> {
                    for (String objects : List.of("SCHEMA", "ALL TABLES IN SCHEMA", "ALL SEQUENCES IN SCHEMA")) {
                        appendLine("REVOKE ALL ON " + objects + " " + schema + " FROM " + grantee + ";");
                    }
                    appendLine("GRANT USAGE ON SCHEMA " + schema + " TO " + grantee + ";");
                });
        grants.forEach((relation, columns) -> {
            if (!columns.isEmpty()) {
                appendLine("GRANT SELECT ("
                        + columns.stream().map(PolicySqlGenerator::quoteName).collect(joining(", ")) + ")\n  ON "
                        + quoteName(relation) + " TO " + grantee + ";");
            }
        });
    }

    /** Truncates the name to PostgreSQL's identifier limit of 63 bytes, at a character boundary. */
    private String createPolicyName(String prefix) {
        return TextTruncation.truncateUtf8(prefix + role.name(), 63);
    }

    private void appendDoBlock(String body) {
        String tag = "$do$";
        while (body.contains(tag)) {
            tag = tag.replace("o$", "oo$");
        }
        appendLine("DO " + tag + " BEGIN\n" + body.indent(2) + "END " + tag + ";");
    }

    private void appendSection(String title) {
        appendLine("");
        appendComment(title);
    }

    private void appendComment(String text) {
        appendLine("-- " + ControlCharacterEscaper.escapeText(text));
    }

    private void appendLine(String text) {
        script.append(text).append('\n');
    }

    private static String quoteName(SecuredRelation relation) {
        return quoteName(relation.schema()) + "." + quoteName(relation.name());
    }

    private static String quoteName(String name) {
        return quoteWithUnicodeEscapes('"', name);
    }

    private static String toRegclassLiteral(SecuredRelation relation) {
        return quoteLiteral(relation.toSqlName()) + "::regclass";
    }

    private static String quoteLiteral(String text) {
        return text.equals(ControlCharacterEscaper.escapeText(text))
                ? SqlQuoting.quoteLiteral(text)
                : quoteWithUnicodeEscapes('\'', text);
    }

    /** Quotes {@code text}, and writes control and invisible characters as SQL Unicode escapes ({@code U&}). */
    private static String quoteWithUnicodeEscapes(char quote, String text) {
        String quotedText = quote + text.replace("" + quote, "" + quote + quote) + quote;
        if (text.equals(ControlCharacterEscaper.escapeText(text))) {
            return quotedText;
        }
        return quotedText
                .codePoints()
                .mapToObj(c -> c == '\\' || ControlCharacterEscaper.isInvisible(c)
                        ? "\\+%06X".formatted(c)
                        : Character.toString(c))
                .collect(joining("", "U&", ""));
    }
}
