package dev.postern.analyzer;

import dev.postern.sql.Expr;
import dev.postern.sql.Query;
import dev.postern.sql.Query.Select;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * The clauses of one SELECT, without those of its subqueries. In the keys, result names and positions are resolved.
 *
 * @param query the node of the resolved query whose body is this SELECT
 * @param ranges the FROM items that its expressions can name
 * @param outputColumns the select list, with stars expanded
 * @param groupKeys the GROUP BY keys that apply to every group
 * @param groupingSetKeys the keys inside ROLLUP, CUBE and GROUPING SETS
 */
public record QueryBlock(
        Query query,
        List<TableReference> tables,
        List<RangeVariable> ranges,
        List<JoinCondition> joinConditions,
        List<ColumnSource> outputColumns,
        List<ColumnSource> groupKeys,
        List<ColumnSource> groupingSetKeys,
        List<SortKey> sortKeys) {
    public QueryBlock {
        tables = List.copyOf(tables);
        ranges = List.copyOf(ranges);
        joinConditions = List.copyOf(joinConditions);
        outputColumns = List.copyOf(outputColumns);
        groupKeys = List.copyOf(groupKeys);
        groupingSetKeys = List.copyOf(groupingSetKeys);
        sortKeys = List.copyOf(sortKeys);
    }

    public Select getSelect() {
        return (Select) query.body();
    }

    /** The WHERE and HAVING conditions that are present. */
    public List<Expr> getPredicates() {
        return Stream.of(getSelect().where(), getSelect().having())
                .filter(Objects::nonNull)
                .toList();
    }
}
