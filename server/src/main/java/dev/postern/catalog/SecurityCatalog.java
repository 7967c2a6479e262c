package dev.postern.catalog;

import dev.postern.sql.SqlQuoting;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The roles, row policies and view dependencies of one database, from which the effective policy is computed. Contains
 * all user relations, including those that the role cannot read.
 *
 * @param role the role that queries run as
 * @param roles {@code loginRole}, {@code role} and the owners of views, keyed by name
 * @param relations keyed by OID; excludes system relations
 * @param routines keyed by name; excludes system routines
 * @param isComplete false if concurrent DDL prevented a policy or a function body from being read
 * @param lockedRelationOids the relations whose locks prevented such a read
 */
public record SecurityCatalog(
        String database,
        int serverVersion,
        Role loginRole,
        Role role,
        Map<String, Role> roles,
        Map<Long, SecuredRelation> relations,
        Map<String, List<RoutineSource>> routines,
        boolean isComplete,
        Set<Long> lockedRelationOids) {

    /** Returns a copy in which {@code loginRole} is both the login role and the query role. */
    public SecurityCatalog withLoginRole(Role loginRole) {
        return new SecurityCatalog(
                database,
                serverVersion,
                loginRole,
                loginRole,
                roles,
                relations,
                routines,
                isComplete,
                lockedRelationOids);
    }

    public Optional<SecuredRelation> findRelation(long oid) {
        return Optional.ofNullable(relations.get(oid));
    }

    /** The routines named {@code name} in {@code schema}, or in any schema if {@code schema} is null. */
    public List<RoutineSource> findRoutines(@Nullable String schema, String name) {
        return routines.getOrDefault(name, List.of()).stream()
                .filter(routine -> schema == null || routine.schema().equals(schema))
                .toList();
    }

    /**
     * A role with its attributes and memberships.
     *
     * @param memberOf the roles that it is a member of, including itself
     * @param inheritedRoles the roles whose privileges and policies apply to it without SET ROLE
     */
    public record Role(
            String name, boolean isSuperuser, boolean bypassesRls, Set<String> memberOf, Set<String> inheritedRoles) {}

    public enum Kind {
        TABLE,
        VIEW,
        MATERIALIZED_VIEW,
        FOREIGN_TABLE
    }

    /**
     * A table or view with its row-level security configuration.
     *
     * @param columns sorted by column number
     * @param parentOids the OIDs of the direct parents, by inheritance or partitioning
     * @param policies the policies that apply to SELECT
     * @param hasUnreadPolicy whether concurrent DDL prevented a policy condition from being read
     * @param viewDependencies null unless the relation is a view or a materialized view
     */
    public record SecuredRelation(
            long oid,
            String schema,
            String name,
            Kind kind,
            String owner,
            boolean isExtensionMember,
            List<SecuredColumn> columns,
            List<String> primaryKey,
            List<Long> parentOids,
            boolean hasRls,
            boolean forcesRls,
            List<RowPolicy> policies,
            boolean hasUnreadPolicy,
            @Nullable ViewDependencies viewDependencies) {

        public static final Comparator<SecuredRelation> BY_NAME =
                Comparator.comparing(SecuredRelation::schema).thenComparing(SecuredRelation::name);

        public String toSqlName() {
            return SqlQuoting.quoteQualifiedName(schema, name);
        }

        public Optional<SecuredColumn> findColumn(String columnName) {
            return columns.stream()
                    .filter(column -> column.name().equals(columnName))
                    .findFirst();
        }

        /** Compares only the OID, which identifies the relation and is cheaper than comparing all components. */
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof SecuredRelation relation && oid == relation.oid;
        }

        @Override
        public int hashCode() {
            return Long.hashCode(oid);
        }
    }

    /**
     * A column with its lineage.
     *
     * @param type the SQL type name without modifiers; for a domain, its base type
     * @param sourceColumns the inputs of a generated column, or the columns that a view column selects unchanged
     */
    public record SecuredColumn(int number, String name, int typeOid, String type, List<ColumnId> sourceColumns) {}

    public record ColumnId(long relationOid, int number) {}

    /**
     * A row-level security policy.
     *
     * @param roles empty for PUBLIC
     * @param condition the USING expression, in which all names outside pg_catalog are schema-qualified
     * @param referencedColumns the columns of other relations that {@code condition} references
     */
    public record RowPolicy(
            String name, boolean isPermissive, Set<String> roles, String condition, List<ColumnId> referencedColumns) {
        public boolean appliesTo(Role role) {
            return roles.isEmpty() || roles.stream().anyMatch(role.inheritedRoles()::contains);
        }
    }

    /**
     * The relations, columns and functions that a view references, and its security options.
     *
     * @param relationOids includes system relations
     * @param readsWholeRows whether the view has a whole-row reference, and so may read more than {@code columns}
     */
    public record ViewDependencies(
            boolean runsAsInvoker,
            boolean isBarrier,
            List<Long> relationOids,
            List<ColumnId> columns,
            boolean readsWholeRows,
            List<FunctionName> functions) {}

    public record FunctionName(String schema, String name) {}

    /**
     * A function or an aggregate.
     *
     * @param requiredArgumentCount the number of arguments without a default
     * @param defaultExpressions the default expressions of the optional arguments
     * @param body empty for a C, internal or extension function; for an aggregate, SQL that calls its support functions
     * @param hasUnreadBody whether {@code body} is empty because concurrent DDL prevented it from being read
     * @param settings the lowercase parameter names in its SET clauses
     */
    public record RoutineSource(
            String schema,
            String name,
            boolean isSecurityDefiner,
            int requiredArgumentCount,
            String defaultExpressions,
            String body,
            boolean hasUnreadBody,
            String language,
            List<String> settings) {
        public boolean acceptsOneArgument() {
            return requiredArgumentCount == 1 || (requiredArgumentCount == 0 && !defaultExpressions.isEmpty());
        }

        public String toSqlName() {
            return SqlQuoting.quoteQualifiedName(schema, name);
        }
    }
}
