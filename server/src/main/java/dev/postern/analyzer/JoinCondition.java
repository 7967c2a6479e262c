package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.UsingColumn;
import dev.postern.sql.Expr;
import dev.postern.sql.FromItem.Join;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The condition of one JOIN. A cross join has neither {@code on} nor {@code usingColumns}.
 *
 * @param usingColumns the columns that USING or NATURAL compares
 */
public record JoinCondition(Join.Kind kind, @Nullable Expr on, List<UsingColumn> usingColumns) {
    public JoinCondition {
        usingColumns = List.copyOf(usingColumns);
    }
}
