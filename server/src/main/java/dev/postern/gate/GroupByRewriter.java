package dev.postern.gate;

import dev.postern.analyzer.Analysis;
import dev.postern.analyzer.ColumnSource;
import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.Field;
import dev.postern.analyzer.QueryBlock;
import dev.postern.analyzer.RangeVariable;
import dev.postern.analyzer.TableReference;
import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.policy.AllowedRelation;
import dev.postern.sql.AstWalker;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.Query.Select;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Preserves functional dependency on a primary key. With GROUP BY on a table's primary key, PostgreSQL lets a query use
 * the table's other columns. This does not apply to the subquery of a {@link TableWrapper}, so those columns are added
 * to GROUP BY, which does not change the groups.
 */
final class GroupByRewriter {
    private static final TypeName TEXT = TypeName.ofBuiltIn("text", Node.NO_OFFSET);

    private final List<Expr> addedKeys = new ArrayList<>();
    /** A type such as json has no equality operator, so its column is grouped as text and then cast back. */
    private final Map<List<String>, Expr> textCastReplacements = new HashMap<>();

    private GroupByRewriter(QueryBlock block, PolicyAccessControl accessControl, GateContext context) {
        Set<TableColumn> keyColumns = findTableColumns(block.groupKeys());
        Set<TableColumn> groupedColumns = findTableColumns(block.groupingSetKeys());
        groupedColumns.addAll(keyColumns);
        for (TableReference table : block.tables()) {
            TableWrapper wrapper = accessControl.getWrapper(table);
            if (!wrapper.isWrapped()
                    || !coversPrimaryKey(
                            keyColumns, table, wrapper.getRelation().getPrimaryKey())) {
                continue;
            }
            for (RangeVariable range : block.ranges()) {
                for (Field field : range.fields()) {
                    TableColumn column = field.source().findTableColumn();
                    if (column != null
                            && column.table().equals(table)
                            && wrapper.isUsed(column.index())
                            && groupedColumns.add(column)) {
                        addGroupingKey(
                                new ColumnRef(QualifiedName.of(Node.NO_OFFSET, range.printedName(), field.name())),
                                wrapper.getRelation().columns().get(column.index()),
                                context);
                    }
                }
            }
        }
    }

    /** The resolved query of {@code analysis}, with the keys added to each SELECT that needs them. */
    static Node rewriteQuery(Analysis analysis, PolicyAccessControl accessControl, GateContext context) {
        var rewriters = new IdentityHashMap<Node, GroupByRewriter>(4);
        for (QueryBlock block : analysis.getQueryBlocks()) {
            if (!block.groupKeys().isEmpty()) {
                var rewriter = new GroupByRewriter(block, accessControl, context);
                if (!rewriter.addedKeys.isEmpty()) {
                    rewriters.put(block.query(), rewriter);
                }
            }
        }
        return rewriters.isEmpty() ? analysis.getQuery() : rewriteNode(analysis.getQuery(), rewriters);
    }

    private static Node rewriteNode(Node node, IdentityHashMap<Node, GroupByRewriter> rewriters) {
        Node rewrittenNode = AstWalker.mapChildren(node, child -> rewriteNode(child, rewriters));
        GroupByRewriter rewriter = rewriters.get(node);
        return rewriter == null ? rewrittenNode : AstWalker.mapChildren(rewrittenNode, rewriter::rewriteClause);
    }

    private Node rewriteClause(Node clause) {
        return switch (clause) {
            case Select select -> rewriteSelect(select);
            case Sort sort -> applyTextCasts(sort);
            default -> clause;
        };
    }

    private static Set<TableColumn> findTableColumns(List<ColumnSource> keys) {
        var columns = new HashSet<TableColumn>();
        for (ColumnSource key : keys) {
            TableColumn column = key.findTableColumn();
            if (column != null) {
                columns.add(column);
            }
        }
        return columns;
    }

    private static boolean coversPrimaryKey(
            Set<TableColumn> keyColumns, TableReference table, List<String> primaryKey) {
        List<String> names = keyColumns.stream()
                .filter(column -> column.table().equals(table))
                .map(column -> column.getColumn().name())
                .toList();
        return !primaryKey.isEmpty() && names.containsAll(primaryKey);
    }

    private void addGroupingKey(ColumnRef column, AllowedRelation.Column definition, GateContext context) {
        long typeOid = TableWrapper.getTypeOid(definition);
        DataType type = context.getFunctionCatalog().findType(typeOid).orElse(null);
        if (definition.mask() != null
                || context.getAllowList().isNameLookupColumnType(typeOid)
                || type == null
                || context.getFunctionCatalog()
                        .findBaseType(type.oid())
                        .filter(DataType::groupable)
                        .isPresent()) {
            addedKeys.add(column);
        } else {
            var text = new Cast(column, TEXT);
            addedKeys.add(text);
            textCastReplacements.put(
                    column.name().parts(),
                    new Cast(
                            text,
                            new TypeName(
                                    QualifiedName.of(Node.NO_OFFSET, type.schema(), type.name()),
                                    List.of(),
                                    List.of())));
        }
    }

    private Select rewriteSelect(Select originalSelect) {

        Select select = applyTextCasts(originalSelect);
        List<Expr> keys =
                Stream.concat(select.groupBy().stream(), addedKeys.stream()).toList();
        return new Select(
                select.distinct(),
                select.distinctOn(),
                select.targets(),
                select.from(),
                select.where(),
                select.groupDistinct(),
                keys,
                select.having(),
                select.windows());
    }

    private <T extends Node> T applyTextCasts(T node) {
        return textCastReplacements.isEmpty()
                ? node
                : AstWalker.mapChildren(
                        node,
                        child -> child instanceof ColumnRef column
                                ? textCastReplacements.getOrDefault(
                                        column.name().parts(), column)
                                : applyTextCasts(child));
    }
}
