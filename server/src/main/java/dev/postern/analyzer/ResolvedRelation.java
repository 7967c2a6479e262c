package dev.postern.analyzer;

import java.util.List;

/**
 * A table or a view, as a {@link RelationResolver} describes it.
 *
 * @param columns in the relation's order, including hidden ones
 * @param hasUnknownColumns whether any name that resolves to nothing else may be one of its columns
 */
public record ResolvedRelation(long oid, String schema, String name, List<Column> columns, boolean hasUnknownColumns) {
    /**
     * A column of a relation.
     *
     * @param isHidden whether it is reported as nonexistent. It still shadows an outer column, as in PostgreSQL
     * @param isRestricted whether uses other than selecting it are passed to {@link AccessControl#checkRestrictedUse}
     */
    public record Column(String name, RowType rowType, boolean isHidden, boolean isRestricted) {}

    public ResolvedRelation {
        columns = List.copyOf(columns);
    }

    /** A relation whose columns are all accessible and have no type information. */
    public static ResolvedRelation of(long oid, String schema, String name, List<String> columnNames) {
        List<Column> columns = columnNames.stream()
                .map(columnName -> new Column(columnName, RowType.SCALAR, false, false))
                .toList();
        return new ResolvedRelation(oid, schema, name, columns, false);
    }

    public static ResolvedRelation ofUnknownColumns(String schema, String name) {
        return new ResolvedRelation(0, schema, name, List.of(), true);
    }
}
