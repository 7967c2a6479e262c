package dev.postern.analyzer;

import dev.postern.sql.Expr;
import dev.postern.sql.FromItem.Join;
import org.jspecify.annotations.Nullable;

/** Where the value of a column comes from: one step of its lineage. */
public sealed interface ColumnSource {
    /** The table column that this source denotes, or null if it is computed or is read through a subquery. */
    default @Nullable TableColumn findTableColumn() {
        return null;
    }

    /** The column at {@code index} of a table or a view. */
    record TableColumn(TableReference table, int index) implements ColumnSource {
        public ResolvedRelation.Column getColumn() {
            return table.relation().columns().get(index);
        }

        @Override
        public TableColumn findTableColumn() {
            return this;
        }
    }

    /** An expression other than a column name. */
    record Computed(Expr expression) implements ColumnSource {}

    /** A result column of a subquery or a CTE. */
    record SubqueryColumn(ColumnSource source) implements ColumnSource {}

    /** The column into which USING or NATURAL merges one column of each side. */
    record UsingColumn(Join.Kind kind, ColumnSource left, ColumnSource right) implements ColumnSource {
        @Override
        public @Nullable TableColumn findTableColumn() {
            return switch (kind) {
                case INNER, LEFT -> left.findTableColumn();
                case RIGHT -> right.findTableColumn();
                case FULL -> null;
            };
        }
    }

    /** A result column of UNION, INTERSECT or EXCEPT. */
    record SetOperationColumn(ColumnSource left, ColumnSource right) implements ColumnSource {}

    /** A column without lineage, such as a system column or a column of VALUES or of a function. */
    enum Unknown implements ColumnSource {
        INSTANCE
    }
}
