package dev.postern.analyzer;

import dev.postern.sql.SqlQuoting;
import org.jspecify.annotations.Nullable;

/**
 * A column or a FROM item that is in scope. Never a hidden column.
 *
 * @param qualifier the name of a column's FROM item, if it has one and several items are in scope
 * @param source unknown for a FROM item
 */
public record NameCandidate(@Nullable String qualifier, String name, ColumnSource source) {
    public String toSql() {
        return (qualifier == null ? "" : SqlQuoting.quoteIdentifier(qualifier) + ".")
                + SqlQuoting.quoteIdentifier(name);
    }
}
