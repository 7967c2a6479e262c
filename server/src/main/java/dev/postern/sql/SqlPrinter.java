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
import dev.postern.sql.AuxiliaryNode.Search;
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
import dev.postern.sql.FromItem.Alias;
import dev.postern.sql.FromItem.Derived;
import dev.postern.sql.FromItem.Functions;
import dev.postern.sql.FromItem.Join;
import dev.postern.sql.FromItem.JsonTable;
import dev.postern.sql.FromItem.Table;
import dev.postern.sql.Query.Row;
import dev.postern.sql.Query.Select;
import dev.postern.sql.Query.SetOperation;
import dev.postern.sql.Query.Values;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Prints a tree as SQL that PostgreSQL parses to the same tree.
 *
 * <p>INVARIANT: caller input is printed only through {@link SqlQuoting}, or as a number, bit string or operator that
 * its node has validated. Every name is quoted and every operation is parenthesized, so the result does not depend on
 * the keywords or the operator precedence of the server version.
 */
public final class SqlPrinter {
    private final StringBuilder output = new StringBuilder(512);

    private SqlPrinter() {}

    public static String print(Node node) {
        return new SqlPrinter().printNode(node).output.toString();
    }

    private SqlPrinter printNode(Node node) {
        return switch (node) {
            case ColumnRef column -> printName(column.name());
            case KeywordNode keyword -> printText(keyword.getText());
            case Literal literal -> printLiteral(literal);
            case Operation operation ->
                printText("(")
                        .printOptional("", operation.left())
                        .printNode(operation.operator())
                        .printNode(operation.right())
                        .printText(")");
            case Operator operator ->
                operator.wrapped()
                        ? printText("operator (")
                                .printQualifier(operator.name().getQualifier())
                                .printWithoutSpace(operator.name().getLastPart())
                                .printText(")")
                        : printText(operator.name().getLastPart());
            case Construct construct -> printConstruct(construct);
            case Call call -> printCall(call);
            case Target target -> printNode(target.value()).printOptionalName("as", target.alias());
            case Cast cast ->
                printText("cast (")
                        .printNode(cast.value())
                        .printText("as")
                        .printNode(cast.type())
                        .printText(")");
            case TypeName type -> printType(type);
            case Sort sort -> printSort(sort);
            case Star star -> printQualifier(star.qualifier()).printWithoutSpace("*");
            case Parameter parameter -> printText("$" + parameter.number());
            case Subquery subquery -> printParenthesized(subquery.query());
            case Indirection indirection ->
                printParenthesized(indirection.value()).printSequence(indirection.steps());
            case FieldSelection field ->
                field.name() == null
                        ? printWithoutSpace(".*")
                        : printWithoutSpace(".").printWithoutSpace(SqlQuoting.quoteIdentifierAlways(field.name()));
            case Subscript subscript ->
                printText("[")
                        .printOptional("", subscript.lower())
                        .printIf(subscript.slice(), ":")
                        .printOptional("", subscript.upper())
                        .printText("]");
            case Collation collation -> printName(collation.name());
            case Label label -> printName(label.name());
            case Window window -> printWindow(window);
            case NamedWindow window -> printName(window.name()).printText("as").printNode(window.window());
            case Query query -> printQuery(query);
            case Select select -> printSelect(select);
            case Values values -> printList("values", values.rows());
            case Row row -> printParenthesizedList("", row.values());
            case SetOperation set ->
                printParenthesized(set.left())
                        .printKeyword(set.kind())
                        .printIf(set.all(), "all")
                        .printParenthesized(set.right());
            case Cte cte -> printCte(cte);
            case Cycle cycle -> printCycle(cycle);
            case Table table ->
                printIf(table.only(), "only")
                        .printName(table.name())
                        .printAlias(table.alias())
                        .printOptional("tablesample", table.sample());
            case Sample sample ->
                printName(sample.method())
                        .printParenthesizedList("", sample.arguments())
                        .printEnclosed("repeatable (", sample.seed());
            case Derived derived ->
                printIf(derived.lateral(), "lateral")
                        .printParenthesized(derived.query())
                        .printAlias(derived.alias());
            case Functions functions -> printFunctions(functions);
            case TableFunction function ->
                printNode(function.call()).printParenthesizedList("as", function.definitions());
            case ColumnDefinition column -> printName(column.name()).printOptional("", column.type());
            case JsonTable table ->
                printIf(table.lateral(), "lateral").printNode(table.call()).printAlias(table.alias());
            case Join join -> printJoin(join);
        };
    }

    private SqlPrinter printQuery(Query query) {
        printList(query.recursive() ? "with recursive" : "with", query.with()).printNode(query.body());
        printList("order by", query.orderBy()).printOptional("offset", query.offset());
        return query.withTies()
                ? printEnclosed("fetch first (", query.limit()).printText("rows with ties")
                : printOptional("limit", query.limit());
    }

    private SqlPrinter printSelect(Select select) {
        printText("select").printIf(select.distinct(), "distinct").printParenthesizedList("on", select.distinctOn());
        printList("", select.targets()).printList("from", select.from()).printOptional("where", select.where());
        printList(select.groupDistinct() ? "group by distinct" : "group by", select.groupBy());
        return printOptional("having", select.having()).printList("window", select.windows());
    }

    private SqlPrinter printCte(Cte cte) {
        printName(cte.name()).printParenthesizedNames(cte.columns()).printText("as");
        if (cte.materialized() != null) {
            printText(cte.materialized() ? "materialized" : "not materialized");
        }
        printParenthesized(cte.query());
        Search search = cte.search();
        if (search != null) {
            printText(search.breadthFirst() ? "search breadth first by" : "search depth first by");
            printNames(search.columns()).printOptionalName("set", search.sequenceColumn());
        }
        return printOptional("cycle", cte.cycle());
    }

    private SqlPrinter printCycle(Cycle cycle) {
        printNames(cycle.columns()).printOptionalName("set", cycle.markColumn());
        if (!cycle.marks().isEmpty()) {
            printOptional("to", cycle.marks().getFirst())
                    .printOptional("default", cycle.marks().getLast());
        }
        return printOptionalName("using", cycle.pathColumn());
    }

    private SqlPrinter printFunctions(Functions functions) {
        printIf(functions.lateral(), "lateral").printIf(functions.rowsFrom(), "rows from (");
        printList("", functions.functions())
                .printIf(functions.rowsFrom(), ")")
                .printIf(functions.ordinality(), "with ordinality");
        return printAlias(functions.alias())
                .printParenthesizedList(functions.alias() == null ? "as" : "", functions.definitions());
    }

    private SqlPrinter printJoin(Join join) {
        boolean isCrossJoin =
                !join.natural() && join.on() == null && join.using().isEmpty();
        printText("(").printNode(join.left()).printIf(join.natural(), "natural");
        (isCrossJoin ? printText("cross") : printKeyword(join.kind()))
                .printText("join")
                .printNode(join.right())
                .printOptional("on", join.on());
        printIf(!join.using().isEmpty(), "using")
                .printParenthesizedNames(join.using())
                .printOptionalName("as", join.usingAlias());
        return printText(")").printAlias(join.alias());
    }

    private SqlPrinter printAlias(@Nullable Alias alias) {
        return alias == null ? this : printOptionalName("as", alias.name()).printParenthesizedNames(alias.columns());
    }

    private SqlPrinter printLiteral(Literal literal) {
        String value = literal.value();
        return switch (literal.kind()) {
            case NUMBER -> printText(value);
            case STRING -> printText(SqlQuoting.quoteLiteral(value));
            case BITS -> printText(value.charAt(0) + SqlQuoting.quoteLiteral(value.substring(1)));
            case TRUE, FALSE, NULL -> printKeyword(literal.kind());
        };
    }

    private SqlPrinter printConstruct(Construct construct) {
        boolean needsParentheses = construct.kind().needsParentheses();
        return printIf(needsParentheses, "(").printSequence(construct.parts()).printIf(needsParentheses, ")");
    }

    private SqlPrinter printCall(Call call) {
        printName(call.name())
                .printWithoutSpace("(")
                .printIf(call.mode() == Call.Mode.STAR, "*")
                .printIf(call.mode() == Call.Mode.DISTINCT, "distinct");
        int argumentCount = call.arguments().size();
        for (int i = 0; i < argumentCount; i++) {
            printIf(i > 0, ",")
                    .printIf(i == argumentCount - 1 && call.mode() == Call.Mode.VARIADIC, "variadic")
                    .printNode(call.arguments().get(i));
        }
        printIf(call.withinGroup(), ") within group (")
                .printList("order by", call.orderBy())
                .printText(")");
        return printEnclosed("filter (where", call.filter()).printOptional("over", call.over());
    }

    private SqlPrinter printWindow(Window window) {
        printIf(!window.bare(), "(")
                .printOptionalName("", window.base())
                .printList("partition by", window.partitionBy());
        return printList("order by", window.orderBy())
                .printOptional("", window.frame())
                .printIf(!window.bare(), ")");
    }

    private SqlPrinter printSort(Sort sort) {
        printNode(sort.value()).printOptional("using", sort.using());
        if (sort.direction() != Sort.Direction.DEFAULT) {
            printKeyword(sort.direction());
        }
        return sort.nulls() == Sort.Nulls.DEFAULT ? this : printText("nulls").printKeyword(sort.nulls());
    }

    private SqlPrinter printType(TypeName type) {
        printName(type.name()).printParenthesizedList("", type.modifiers());
        for (int bound : type.bounds()) {
            printWithoutSpace(bound < 0 ? "[]" : "[" + bound + "]");
        }
        return this;
    }

    private SqlPrinter printOptional(String prefix, @Nullable Node node) {
        return node == null ? this : printText(prefix).printNode(node);
    }

    private SqlPrinter printEnclosed(String opening, @Nullable Node node) {
        return printOptional(opening, node).printIf(node != null, ")");
    }

    private SqlPrinter printParenthesized(Node node) {
        return printEnclosed("(", node);
    }

    private SqlPrinter printSequence(List<? extends Node> nodes) {
        for (Node node : nodes) {
            printNode(node);
        }
        return this;
    }

    private SqlPrinter printList(String prefix, List<? extends Node> nodes) {
        for (int i = 0; i < nodes.size(); i++) {
            printText(i == 0 ? prefix : ",").printNode(nodes.get(i));
        }
        return this;
    }

    private SqlPrinter printParenthesizedList(String prefix, List<? extends Node> nodes) {
        return nodes.isEmpty() ? this : printText(prefix).printList("(", nodes).printText(")");
    }

    private SqlPrinter printNames(List<String> names) {
        for (int i = 0; i < names.size(); i++) {
            printIf(i > 0, ",").printName(names.get(i));
        }
        return this;
    }

    private SqlPrinter printParenthesizedNames(List<String> names) {
        return names.isEmpty() ? this : printText("(").printNames(names).printText(")");
    }

    private SqlPrinter printOptionalName(String prefix, @Nullable String name) {
        return name == null ? this : printText(prefix).printName(name);
    }

    private SqlPrinter printName(String name) {
        return printText(SqlQuoting.quoteIdentifierAlways(name));
    }

    private SqlPrinter printName(QualifiedName name) {
        printQualifier(name);
        output.setLength(output.length() - 1);
        return this;
    }

    /** Prints each part of {@code name}, followed by a dot. */
    private SqlPrinter printQualifier(QualifiedName name) {
        printSpace();
        for (String part : name.parts()) {
            output.append(SqlQuoting.quoteIdentifierAlways(part)).append('.');
        }
        return this;
    }

    private SqlPrinter printKeyword(Enum<?> word) {
        return printText(word.name().toLowerCase(Locale.ROOT));
    }

    private SqlPrinter printIf(boolean condition, String text) {
        return condition ? printText(text) : this;
    }

    /** Separates tokens with a space, so that two operators cannot form a comment marker. */
    private SqlPrinter printText(String text) {
        if (!text.isEmpty() && text.charAt(0) != ',' && text.charAt(0) != ')') {
            printSpace();
        }
        return printWithoutSpace(text);
    }

    private void printSpace() {
        if (!output.isEmpty() && output.charAt(output.length() - 1) != '(') {
            output.append(' ');
        }
    }

    private SqlPrinter printWithoutSpace(String text) {
        output.append(text);
        return this;
    }
}
