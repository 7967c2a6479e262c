package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.Collation;
import dev.postern.sql.AuxiliaryNode.ColumnDefinition;
import dev.postern.sql.AuxiliaryNode.Cte;
import dev.postern.sql.AuxiliaryNode.Cycle;
import dev.postern.sql.AuxiliaryNode.FieldSelection;
import dev.postern.sql.AuxiliaryNode.Label;
import dev.postern.sql.AuxiliaryNode.NamedWindow;
import dev.postern.sql.AuxiliaryNode.Operator;
import dev.postern.sql.AuxiliaryNode.Sample;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.Subscript;
import dev.postern.sql.AuxiliaryNode.TableFunction;
import dev.postern.sql.AuxiliaryNode.Target;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.AuxiliaryNode.Window;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Indirection;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.Expr.Subquery;
import dev.postern.sql.FromItem.Derived;
import dev.postern.sql.FromItem.Functions;
import dev.postern.sql.FromItem.Join;
import dev.postern.sql.FromItem.JsonTable;
import dev.postern.sql.FromItem.Table;
import dev.postern.sql.Query.Row;
import dev.postern.sql.Query.Select;
import dev.postern.sql.Query.SetOperation;
import dev.postern.sql.Query.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Enumerates the children of every node type. All traversals use it, so none can skip a child. */
public final class AstWalker {
    private final UnaryOperator<Node> mapper;

    private AstWalker(UnaryOperator<Node> mapper) {
        this.mapper = mapper;
    }

    /** Returns a copy of {@code node} with {@code mapper} applied to each child. It must return a compatible type. */
    @SuppressWarnings("unchecked")
    public static <T extends Node> T mapChildren(T node, UnaryOperator<Node> mapper) {
        return (T) new AstWalker(mapper).rebuildNode(node);
    }

    public static void forEachChild(Node node, Consumer<Node> action) {
        mapChildren(node, child -> {
            action.accept(child);
            return child;
        });
    }

    private Node rebuildNode(Node node) {
        return switch (node) {
            case ColumnRef _, Star _, Literal _, Parameter _ -> node;
            case KeywordNode _, Operator _, Collation _, Label _, FieldSelection _ -> node;
            case Operation n -> new Operation(mapNullableChild(n.left()), mapChild(n.operator()), mapChild(n.right()));
            case Construct n -> new Construct(n.kind(), mapChildList(n.parts()), n.offset());
            case Call n ->
                new Call(
                        n.name(),
                        n.mode(),
                        mapChildList(n.arguments()),
                        mapChildList(n.orderBy()),
                        n.withinGroup(),
                        mapNullableChild(n.filter()),
                        mapNullableChild(n.over()));
            case Cast n -> new Cast(mapChild(n.value()), mapChild(n.type()));
            case TypeName n -> new TypeName(n.name(), mapChildList(n.modifiers()), n.bounds());
            case Target n -> new Target(mapChild(n.value()), n.alias());
            case Sort n -> new Sort(mapChild(n.value()), n.direction(), mapNullableChild(n.using()), n.nulls());
            case Indirection n -> new Indirection(mapChild(n.value()), mapChildList(n.steps()));
            case Subscript n -> new Subscript(mapNullableChild(n.lower()), n.slice(), mapNullableChild(n.upper()));
            case Subquery n -> new Subquery(mapChild(n.query()));
            case Window n ->
                new Window(
                        n.base(),
                        n.bare(),
                        mapChildList(n.partitionBy()),
                        mapChildList(n.orderBy()),
                        mapNullableChild(n.frame()));
            case NamedWindow n -> new NamedWindow(n.name(), mapChild(n.window()));
            case Query n ->
                new Query(
                        n.recursive(),
                        mapChildList(n.with()),
                        mapChild(n.body()),
                        mapChildList(n.orderBy()),
                        mapNullableChild(n.offset()),
                        mapNullableChild(n.limit()),
                        n.withTies());
            case Select n ->
                new Select(
                        n.distinct(),
                        mapChildList(n.distinctOn()),
                        mapChildList(n.targets()),
                        mapChildList(n.from()),
                        mapNullableChild(n.where()),
                        n.groupDistinct(),
                        mapChildList(n.groupBy()),
                        mapNullableChild(n.having()),
                        mapChildList(n.windows()));
            case Values n -> new Values(mapChildList(n.rows()));
            case Row n -> new Row(mapChildList(n.values()));
            case SetOperation n ->
                new SetOperation(n.kind(), n.all(), mapChild(n.left()), mapChild(n.right()), n.offset());
            case Cte n ->
                new Cte(
                        n.name(),
                        n.columns(),
                        n.materialized(),
                        mapChild(n.query()),
                        n.search(),
                        mapNullableChild(n.cycle()),
                        n.offset());
            case Cycle n -> new Cycle(n.columns(), n.markColumn(), mapChildList(n.marks()), n.pathColumn());
            case Table n -> new Table(n.name(), n.only(), n.alias(), mapNullableChild(n.sample()));
            case Sample n -> new Sample(n.method(), mapChildList(n.arguments()), mapNullableChild(n.seed()));
            case Derived n -> new Derived(n.lateral(), mapChild(n.query()), n.alias(), n.offset());
            case Functions n ->
                new Functions(
                        n.lateral(),
                        n.rowsFrom(),
                        mapChildList(n.functions()),
                        n.ordinality(),
                        n.alias(),
                        mapChildList(n.definitions()),
                        n.offset());
            case TableFunction n -> new TableFunction(mapChild(n.call()), mapChildList(n.definitions()));
            case ColumnDefinition n -> new ColumnDefinition(n.name(), mapNullableChild(n.type()));
            case JsonTable n -> new JsonTable(n.lateral(), mapChild(n.call()), n.alias());
            case Join n ->
                new Join(
                        n.kind(),
                        n.natural(),
                        mapChild(n.left()),
                        mapChild(n.right()),
                        mapNullableChild(n.on()),
                        n.using(),
                        n.usingAlias(),
                        n.alias(),
                        n.offset());
        };
    }

    @SuppressWarnings("unchecked")
    private <T extends Node> T mapChild(T child) {
        return (T) mapper.apply(child);
    }

    private <T extends Node> @Nullable T mapNullableChild(@Nullable T child) {
        return child == null ? null : mapChild(child);
    }

    private <T extends Node> List<T> mapChildList(List<T> children) {
        if (children.isEmpty()) {
            return children;
        }
        var mappedChildren = new ArrayList<T>(children.size());
        for (T child : children) {
            mappedChildren.add(mapChild(child));
        }
        return mappedChildren;
    }
}
