package dev.postern.analyzer;

import dev.postern.sql.FromItem;
import java.util.List;

/**
 * A resolved FROM item.
 *
 * @param ranges the range variables that it adds to the scope
 * @param fields the columns that need no qualifier, in the order of {@code *}
 * @param tableReferences the tables in it, without those in its subqueries
 * @param joinConditions the joins in it, without those in its subqueries
 */
record FromClauseItem(
        FromItem item,
        List<RangeVariable> ranges,
        List<Field> fields,
        List<TableReference> tableReferences,
        List<JoinCondition> joinConditions) {
    static FromClauseItem of(FromItem item, RangeVariable range, List<TableReference> tableReferences) {
        return new FromClauseItem(item, List.of(range), range.fields(), tableReferences, List.of());
    }
}
