package dev.postern.analyzer;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.analyzer.FunctionResolver.ResolvedType;
import dev.postern.analyzer.RowType.RowField;
import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.catalog.FunctionCatalog.Overload;
import dev.postern.sql.AuxiliaryNode.FieldSelection;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Indirection;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.KeywordNode;
import dev.postern.sql.Node;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Infers the {@link RowType} of the resolved expressions of one query. */
final class RowTypeInference {
    private static final Set<String> BRANCH_KEYWORDS = Set.of("then", "else");

    private final AnalysisContext context;
    private final FunctionResolver functionResolver;
    /** Contains only non-scalar types, so it is empty for most queries. */
    private final IdentityHashMap<Node, RowType> rowTypesByNode = new IdentityHashMap<>(4);

    RowTypeInference(AnalysisContext context) {
        this.context = context;
        this.functionResolver = context.getFunctionResolver();
    }

    <T extends Node> T recordRowType(T node, RowType rowType) {
        if (!rowType.isScalar()) {
            rowTypesByNode.put(node, rowType);
        }
        return node;
    }

    Construct recordRowType(Construct node) {
        if (node.kind() == ConstructKind.ROW || node.kind() == ConstructKind.IMPLICIT_ROW) {
            return recordRowType(node, inferFromRow(node.getOperands()));
        }
        if (node.kind() == ConstructKind.JSON_QUERY || node.kind() == ConstructKind.JSON_VALUE) {
            for (Node part : node.parts()) {
                if (part instanceof TypeName returning) {
                    return recordRowType(node, inferFromType(returning));
                }
            }
        }
        return rowTypesByNode.isEmpty()
                ? node
                : recordRowType(
                        node,
                        switch (node.kind()) {
                            case ARRAY -> inferCommonType(node.parts()).toArrayType();
                            case CASE, SIMPLE_CASE -> inferCommonType(getCaseBranches(node));
                            case COALESCE, NULLIF, GREATEST, LEAST, NAMED_ARGUMENT -> inferCommonType(node.parts());
                            default -> RowType.SCALAR;
                        });
    }

    /** {@code ||} concatenates arrays or tsvectors. With a text operand, it converts a row to text. */
    Operation recordRowType(Operation node) {
        if (rowTypesByNode.isEmpty()
                || node.left() == null
                || !node.operator().name().getLastPart().equals("||")) {
            return node;
        }
        return recordRowType(
                node,
                inferCommonType(Stream.of(node.left(), node.right())
                        .filter(side -> !getRowType(side).isRow())
                        .toList()));
    }

    private static List<Node> getCaseBranches(Construct caseExpression) {
        List<Node> parts = caseExpression.parts();
        return IntStream.range(1, parts.size())
                .filter(i ->
                        parts.get(i - 1) instanceof KeywordNode keyword && BRANCH_KEYWORDS.contains(keyword.getText()))
                .mapToObj(parts::get)
                .toList();
    }

    RowType getRowType(Node node) {
        return rowTypesByNode.isEmpty() ? RowType.SCALAR : rowTypesByNode.getOrDefault(node, RowType.SCALAR);
    }

    static RowType getRowType(RangeVariable range) {
        return range.kind() == RangeVariable.Kind.VALUE
                ? range.fields().getFirst().rowType()
                : RowType.ofRecord(range.fields().stream()
                        .map(field -> new RowField(field.name(), field.rowType()))
                        .toList());
    }

    RowType inferFromType(@Nullable TypeName node) {
        return node == null ? RowType.SCALAR : inferFromType(functionResolver.resolveType(node));
    }

    RowType inferFromType(ResolvedType type) {
        RowType rowType = RowType.ofType(type.oid(), functionResolver::findType);
        return type.name().bounds().isEmpty() ? rowType : rowType.toArrayType();
    }

    RowType inferFromRow(List<Expr> values) {
        var rowFields = new ArrayList<RowField>();
        for (Expr value : values) {
            RowType rowType = getRowType(value);
            for (RowType fieldType : isStarExpansion(value)
                    ? rowType.fields().stream().map(RowField::rowType).toList()
                    : List.of(rowType)) {
                rowFields.add(new RowField("f" + (rowFields.size() + 1), fieldType));
            }
            context.checkRowWidth(rowFields.size());
        }
        return RowType.ofRecord(rowFields);
    }

    /** Whether {@code value} expands to several items in a list: {@code t.*} or {@code (x).*}. */
    static boolean isStarExpansion(Expr value) {
        return value instanceof Star
                || (value instanceof Indirection indirection
                        && indirection.steps().getLast() instanceof FieldSelection field
                        && field.name() == null);
    }

    /** The row type of {@code nodes}, which PostgreSQL coerces to one type. */
    private RowType inferCommonType(List<? extends Node> nodes) {
        RowType rowType = RowType.SCALAR;
        for (Node node : nodes) {
            rowType = rowType.mergeWith(getRowType(node));
        }
        return rowType.asUncertain();
    }

    RowType inferResultType(Call call, List<Overload> overloads) {
        RowType rowType = RowType.SCALAR;
        int argumentCount =
                call.arguments().size() + (call.withinGroup() ? call.orderBy().size() : 0);
        for (Overload overload : overloads) {
            if (rowType.isScalar() && overload.acceptsArgumentCount(argumentCount)) {
                rowType = inferResultType(call, overload);
            }
        }
        return overloads.size() > 1 ? rowType.asUncertain() : rowType;
    }

    private RowType inferResultType(Call call, Overload overload) {
        if (overload.schema().equals(SYSTEM_SCHEMA) && overload.name().equals("unnest")) {
            return inferCommonType(call.arguments()).toUnnestedType();
        }
        if (overload.outputArguments().size() > 1) {
            return RowType.ofFields(overload.outputArguments(), functionResolver::findType)
                    .asUncertain();
        }
        DataType type = functionResolver.findType(overload.resultType()).orElse(null);
        if (type == null || type.kind() != DataType.Kind.PSEUDO || !type.name().startsWith("any")) {
            return RowType.ofType(overload.resultType(), functionResolver::findType);
        }
        RowType argumentType = inferCommonType(
                call.withinGroup() ? call.orderBy().stream().map(Sort::value).toList() : call.arguments());
        return type.name().endsWith("array") && !type.name().endsWith("nonarray")
                ? argumentType.toArrayType()
                : argumentType;
    }

    /** The name of a function's only OUT argument. In FROM it names the column, even if the item has an alias. */
    Optional<String> findOutputName(Expr node) {
        return findOverloads(node)
                .filter(overload -> overload.outputArguments().size() == 1)
                .map(overload -> overload.outputArguments().getFirst().name())
                .filter(name -> !name.isEmpty())
                .findFirst();
    }

    private Stream<Overload> findOverloads(Expr node) {
        return node instanceof Call call
                ? functionResolver.resolveFunction(call.name()).overloads().stream()
                        .filter(overload ->
                                overload.acceptsArgumentCount(call.arguments().size()))
                : Stream.empty();
    }
}
