package dev.postern.analyzer;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A FROM item that a qualifier can name.
 *
 * @param name null for a subquery with no alias
 * @param schema non-null for a table with no alias, which can be named with its schema
 * @param printedName its name in the resolved query
 */
public record RangeVariable(
        @Nullable String name, @Nullable String schema, String printedName, Kind kind, List<Field> fields) {
    public enum Kind {
        /** A table, or a join that contains one. */
        TABLE,
        /** A function that returns one column. The range variable's name denotes that value. */
        VALUE,
        ROWS
    }

    public RangeVariable {
        fields = List.copyOf(fields);
    }
}
