package dev.postern.analyzer;

import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Query;
import java.util.List;

/** The result of name resolution for one statement. Immutable. Every syntax node in it belongs to the resolved query. */
public final class Analysis {
    private final ResolvedQuery resolvedQuery;
    private final List<TableReference> tableReferences;
    private final List<ColumnReference> columnReferences;
    private final List<QueryBlock> queryBlocks;

    Analysis(
            ResolvedQuery resolvedQuery,
            List<TableReference> tableReferences,
            List<ColumnReference> columnReferences,
            List<QueryBlock> queryBlocks) {
        this.resolvedQuery = resolvedQuery;
        this.tableReferences = List.copyOf(tableReferences);
        this.columnReferences = List.copyOf(columnReferences);
        this.queryBlocks = List.copyOf(queryBlocks);
    }

    /** The resolved query: relations are schema-qualified, FROM items have unique names, and columns are qualified. */
    public Query getQuery() {
        return resolvedQuery.query();
    }

    /** The statement's result columns, as an enclosing query would see them. */
    public List<ColumnSource> getOutputColumns() {
        return resolvedQuery.results().stream().map(Field::source).toList();
    }

    /** Every occurrence of a table or a view, in the order of resolution. */
    public List<TableReference> getTableReferences() {
        return tableReferences;
    }

    /** Every read of a column, including the implicit reads of {@code *} in a select list and of USING. */
    public List<ColumnReference> getColumnReferences() {
        return columnReferences;
    }

    /** One block for each SELECT. A subquery precedes the query that contains it. */
    public List<QueryBlock> getQueryBlocks() {
        return queryBlocks;
    }

    /** The source of {@code column}, which must be a node of {@link #getQuery}. Unknown for any other node. */
    @SuppressWarnings("ReferenceEquality") // Equal nodes can denote different columns.
    public ColumnSource getSource(ColumnRef column) {
        for (ColumnReference reference : columnReferences) {
            if (reference.node() == column) {
                return reference.source();
            }
        }
        return ColumnSource.Unknown.INSTANCE;
    }
}
