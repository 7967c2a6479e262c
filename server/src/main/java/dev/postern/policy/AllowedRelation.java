package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A table or view that the policy allows.
 *
 * @param columns all columns in table order, including hidden columns
 * @param violation why row-level security does not protect the relation; null if there is no violation
 * @param guardedTables the tables on which row-level security must be active whenever the relation is read
 */
public record AllowedRelation(
        SecuredRelation catalogRelation,
        List<Column> columns,
        @Nullable RlsViolation violation,
        List<SecuredRelation> guardedTables) {

    /** @param mask null if the column is hidden or unmasked */
    public record Column(
            String name,
            int typeOid,
            boolean isHidden,
            @Nullable MaskType mask) {}

    public String getSchema() {
        return catalogRelation.schema();
    }

    public String getName() {
        return catalogRelation.name();
    }

    /** The schema-qualified name, quoted where necessary. */
    public String getSqlName() {
        return catalogRelation.toSqlName();
    }

    /** Empty unless the primary key is non-deferrable, as GROUP BY requires for functional dependency. */
    public List<String> getPrimaryKey() {
        return catalogRelation.primaryKey();
    }

    /** The columns that are not hidden, including masked columns. */
    public List<Column> getVisibleColumns() {
        return columns.stream().filter(column -> !column.isHidden()).toList();
    }

    /** The names of the columns that are neither hidden nor masked. */
    public List<String> getUnmaskedColumnNames() {
        return getVisibleColumns().stream()
                .filter(column -> column.mask() == null)
                .map(Column::name)
                .toList();
    }

    public Optional<Column> findVisibleColumn(String name) {
        return columns.stream()
                .filter(column -> !column.isHidden() && column.name().equals(name))
                .findFirst();
    }

    public boolean isBlockedByLock() {
        return RlsViolation.UNREAD_EXPRESSION.equals(violation);
    }

    /**
     * The error for a query that references this relation, or null if it can be queried. Omits the reason of the
     * violation, which only the operator may see.
     */
    public @Nullable Problem getRejection() {
        if (isBlockedByLock()) {
            return ErrorCode.BLOCKED_UNPROTECTED
                    .createProblem("The protection of " + getSqlName()
                            + " cannot be verified while another transaction holds a lock.")
                    .withHint("Retry shortly.");
        }
        return violation == null
                ? null
                : ErrorCode.BLOCKED_UNPROTECTED.createProblem(
                        getSqlName() + " is unavailable because row-level security does not isolate tenants in it.");
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof AllowedRelation relation && catalogRelation.equals(relation.catalogRelation);
    }

    @Override
    public int hashCode() {
        return catalogRelation.hashCode();
    }
}
