package dev.postern.analyzer;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One occurrence of a table or a view in a query. It equals only itself, so references of two analyses stay distinct.
 *
 * @param printedName its alias in the resolved query, unique in the statement
 * @param columnAliases the names that its alias gives to its first columns
 */
public record TableReference(String printedName, ResolvedRelation relation, List<String> columnAliases) {
    public TableReference {
        columnAliases = List.copyOf(columnAliases);
    }

    /** The name by which the query refers to the column at {@code index}. */
    public String getColumnName(int index) {
        return index < columnAliases.size()
                ? columnAliases.get(index)
                : relation.columns().get(index).name();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return this == other;
    }

    @Override
    public int hashCode() {
        return printedName.hashCode();
    }
}
