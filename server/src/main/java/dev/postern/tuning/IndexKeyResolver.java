package dev.postern.tuning;

import dev.postern.analyzer.Analysis;
import dev.postern.analyzer.ColumnSource;
import dev.postern.analyzer.ColumnSource.Computed;
import dev.postern.analyzer.ColumnSource.SetOperationColumn;
import dev.postern.analyzer.ColumnSource.SubqueryColumn;
import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.ColumnSource.Unknown;
import dev.postern.analyzer.ColumnSource.UsingColumn;
import dev.postern.sql.AstWalker;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.Node;
import dev.postern.sql.Query;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Translates the expressions of an {@link Analysis} to index keys, by following each column to its source. */
final class IndexKeyResolver {
    private final Analysis analysis;
    private final Function<TableColumn, Optional<TableKey>> columnKeyLookup;

    /** Nested subqueries can reach one source by exponentially many paths. */
    private final IdentityHashMap<ColumnSource, Optional<TableKey>> keysBySource = new IdentityHashMap<>();

    IndexKeyResolver(Analysis analysis, Function<TableColumn, Optional<TableKey>> columnKeyLookup) {
        this.analysis = analysis;
        this.columnKeyLookup = columnKeyLookup;
    }

    Optional<TableKey> resolveKey(ColumnSource source) {
        if (!keysBySource.containsKey(source)) {
            keysBySource.put(source, computeKey(source));
        }
        return Objects.requireNonNull(keysBySource.get(source));
    }

    private Optional<TableKey> computeKey(ColumnSource source) {
        return switch (source) {
            case TableColumn column -> columnKeyLookup.apply(column);
            case Computed column -> resolveKey(column.expression());
            case SubqueryColumn column -> resolveKey(column.source());
            case SetOperationColumn column -> resolveKey(column.left());
            case UsingColumn column ->
                switch (column.kind()) {
                    case INNER, LEFT -> resolveKey(column.left());
                    case RIGHT -> resolveKey(column.right());
                    // The value is COALESCE of both sides, which no index contains.
                    case FULL -> Optional.empty();
                };
            case Unknown _ -> Optional.empty();
        };
    }

    /** Empty unless the expression depends on the columns of one table access and on nothing else. */
    Optional<TableKey> resolveKey(Expr expression) {
        if (expression instanceof ColumnRef column) {
            return resolveKey(analysis.getSource(column));
        }
        var tableAccesses = new HashSet<@Nullable TableAccess>();
        var keyExpression = (Expr) substituteColumns(expression, tableAccesses);
        TableAccess tableAccess =
                tableAccesses.size() == 1 ? tableAccesses.iterator().next() : null;
        return tableAccess == null
                ? Optional.empty()
                : Optional.of(new TableKey(tableAccess, new IndexKey(tableAccess.table, keyExpression, null)));
    }

    /** The table accesses whose columns the expression reads outside its subqueries. */
    Set<TableAccess> findReferencedTables(Expr expression) {
        var tableAccesses = new HashSet<@Nullable TableAccess>();
        var _ = substituteColumns(expression, tableAccesses);
        return tableAccesses.stream().filter(Objects::nonNull).collect(Collectors.toSet());
    }

    /**
     * Replaces each column reference with the expression of its key.
     *
     * @param tableAccesses receives the table access of each column, and null for each part that cannot be indexed
     */
    private Node substituteColumns(Node node, Set<@Nullable TableAccess> tableAccesses) {
        if (node instanceof ColumnRef column) {
            TableKey tableKey = resolveKey(column).orElse(null);
            tableAccesses.add(tableKey == null ? null : tableKey.tableAccess());
            return tableKey == null ? node : tableKey.key().expression();
        }
        if (node instanceof Query || node instanceof Parameter || node instanceof Star) {
            tableAccesses.add(null);
            return node;
        }
        return AstWalker.mapChildren(node, child -> substituteColumns(child, tableAccesses));
    }
}
