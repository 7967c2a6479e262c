package dev.postern.catalog;

import dev.postern.sql.SqlQuoting;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A table, view, materialized view or foreign table.
 *
 * @param parentOids the OIDs of the direct parents, by inheritance or partitioning
 * @param estimatedRows null if the relation was never analyzed; for a partitioned table, the sum over its partitions
 * @param columns sorted by column number
 * @param primaryKey empty if there is no primary key
 * @param uniqueKeys the column lists of the unique keys, including the primary key
 */
public record Relation(
        long oid,
        String schema,
        String name,
        Kind kind,
        boolean isPartition,
        List<Long> parentOids,
        List<Long> childOids,
        @Nullable String comment,
        @Nullable Long estimatedRows,
        Access access,
        List<Attribute> columns,
        List<String> primaryKey,
        List<List<String>> uniqueKeys) {

    public enum Kind {
        TABLE("table"),
        PARTITIONED_TABLE("partitioned table"),
        VIEW("view"),
        MATERIALIZED_VIEW("materialized view"),
        FOREIGN_TABLE("foreign table");

        private final String label;

        Kind(String label) {
            this.label = label;
        }

        public String getLabel() {
            return label;
        }

        public static Kind fromRelkind(String relkind) {
            return values()["rpvmf".indexOf(relkind)];
        }
    }

    /** The access level of the role that loaded the catalog. */
    public enum Access {
        NONE,
        /** The role has a privilege on the relation, but cannot read it. */
        OTHER,
        /** The role has SELECT on at least one column, and USAGE on the schema. */
        READ
    }

    public boolean isReadable() {
        return access == Access.READ;
    }

    /** Whether the relation is in a system schema. */
    public boolean isSystem() {
        return isSystem(schema);
    }

    public static boolean isSystem(String schema) {
        return schema.equals("pg_catalog") || schema.equals("information_schema") || schema.startsWith("pg_toast");
    }

    public static boolean isTemporary(String schema) {
        return schema.startsWith("pg_temp_");
    }

    /** The readable columns, or all columns if the role cannot read the relation. */
    public List<Attribute> listUsableColumns() {
        return isReadable() ? columns.stream().filter(Attribute::readable).toList() : columns;
    }

    /** Whether {@code columns} includes all columns of a unique key. */
    public boolean isUniqueOn(List<String> columns) {
        return uniqueKeys.stream().anyMatch(columns::containsAll);
    }

    public Optional<Attribute> findColumn(String name) {
        return columns.stream().filter(column -> column.name().equals(name)).findFirst();
    }

    /** The schema-qualified name, quoted where necessary. */
    public String toQualifiedName() {
        return SqlQuoting.quoteQualifiedName(schema, name);
    }
}
