package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.Computed;
import dev.postern.analyzer.FunctionResolver.ResolvedFunction;
import dev.postern.analyzer.FunctionResolver.ResolvedType;
import dev.postern.sql.AstWalker;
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
import dev.postern.sql.AuxiliaryNode.Step;
import dev.postern.sql.AuxiliaryNode.Subscript;
import dev.postern.sql.AuxiliaryNode.TableFunction;
import dev.postern.sql.AuxiliaryNode.Target;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.AuxiliaryNode.Window;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr;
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
import dev.postern.sql.FromItem;
import dev.postern.sql.ImplicitColumnName;
import dev.postern.sql.KeywordNode;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.Query;
import dev.postern.sql.Query.Body;
import dev.postern.sql.Query.Row;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Resolves every name in an expression, and returns a copy with qualified names. */
final class ExpressionAnalyzer {
    private final AnalysisContext context;
    private final QueryAnalyzer queryAnalyzer;
    private final ColumnResolver columnResolver;
    private final FunctionResolver functionResolver;
    private final RowTypeInference rowTypeInference;
    /** The name of each scalar subquery's first column, keyed by the original node. */
    private final IdentityHashMap<Query, String> subqueryNames = new IdentityHashMap<>(4);

    ExpressionAnalyzer(AnalysisContext context, QueryAnalyzer queryAnalyzer) {
        this.context = context;
        this.queryAnalyzer = queryAnalyzer;
        this.columnResolver = new ColumnResolver(context);
        this.functionResolver = context.getFunctionResolver();
        this.rowTypeInference = new RowTypeInference(context);
    }

    RowTypeInference getRowTypeInference() {
        return rowTypeInference;
    }

    /** Resolves a node whose value the query uses. A restricted column in it is reported to access control. */
    @SuppressWarnings("unchecked") // An expression stays an expression, and any other node keeps its class.
    <T extends Node> T resolveNode(T node, Scope scope) {
        context.enterNesting();
        Node resolvedNode = switch (node) {
            case Expr expression -> resolveExpression(expression, scope);
            case Query query -> resolveOperandQuery(query, scope);
            case TypeName type -> functionResolver.resolveType(type).name();
            case Collation collation -> new Collation(functionResolver.resolveCollation(collation.name()));
            case Sample sample ->
                AstWalker.mapChildren(
                        new Sample(
                                functionResolver.resolveSamplingMethod(sample.method()),
                                sample.arguments(),
                                sample.seed()),
                        child -> resolveNode(child, scope));
            // An operator stays as written: its overload depends on types, which the analyzer does not infer.
            case KeywordNode _, Label _, Operator _ -> node;
            case Sort _, Window _, NamedWindow _, Subscript _, ColumnDefinition _, Row _ ->
                resolveChildren(node, scope);
            case FieldSelection _, Target _, Cte _, Cycle _, TableFunction _, Body _, FromItem _ ->
                throw new IllegalArgumentException("not part of an expression: " + node.getClass());
        };
        context.exitNesting();
        return (T) resolvedNode;
    }

    <T extends Node> List<T> resolveAll(List<T> nodes, Scope scope) {
        var resolvedNodes = new ArrayList<T>(nodes.size());
        for (T node : nodes) {
            resolvedNodes.add(resolveNode(node, scope));
        }
        return resolvedNodes;
    }

    @Nullable
    Expr resolveOptional(@Nullable Expr expression, Scope scope) {
        return expression == null ? null : resolveNode(expression, scope);
    }

    private <T extends Node> T resolveChildren(T node, Scope scope) {
        return AstWalker.mapChildren(node, child -> resolveNode(child, scope));
    }

    /** Resolves a select list item. Selecting a restricted column does not count as a use of its value. */
    AnalyzedExpression resolveSelectItem(Expr expression, Scope scope) {
        return switch (expression) {
            case ColumnRef column -> resolveColumn(column.name(), scope);
            case Subquery subquery -> resolveSubquery(subquery.query(), scope);
            default -> createComputedExpression(resolveNode(expression, scope));
        };
    }

    /** Returns the implicit column name of {@code original}, which must already have been resolved. */
    String deriveResultName(Expr original) {
        return ImplicitColumnName.deriveName(
                original, query -> subqueryNames.getOrDefault(query, ImplicitColumnName.DEFAULT_NAME));
    }

    private AnalyzedExpression createComputedExpression(Expr resolvedExpression) {
        return new AnalyzedExpression(
                resolvedExpression,
                Field.ofResult(
                        ImplicitColumnName.DEFAULT_NAME,
                        false,
                        rowTypeInference.getRowType(resolvedExpression),
                        new Computed(resolvedExpression)));
    }

    private Expr resolveExpression(Expr expression, Scope scope) {
        return switch (expression) {
            case Literal _ -> expression;
            case Parameter parameter -> {
                context.getAccessControl().checkParameter(parameter);
                yield parameter;
            }
            case ColumnRef column ->
                useValue(resolveColumn(column.name(), scope), column.name().offset());
            case Subquery subquery -> useValue(resolveSubquery(subquery.query(), scope), Node.NO_OFFSET);
            case Star star -> {
                columnResolver.checkValueUse(
                        columnResolver.expandStar(star.qualifier(), scope),
                        "a whole row",
                        star.qualifier().offset());
                RangeVariable range = columnResolver.resolveRange(star.qualifier(), scope);
                yield rowTypeInference.recordRowType(
                        createStar(range, star.qualifier().offset()), RowTypeInference.getRowType(range));
            }
            case Operation operation -> rowTypeInference.recordRowType(resolveChildren(operation, scope));
            case Cast cast -> {
                Expr value = resolveNode(cast.value(), scope);
                ResolvedType type = functionResolver.resolveType(cast.type());
                yield rowTypeInference.recordRowType(
                        new Cast(value, type.name()), rowTypeInference.inferFromType(type));
            }
            case Call call -> qualifyCall(resolveChildren(call, scope));
            case Indirection indirection -> resolveIndirection(indirection, scope);
            case Construct construct -> resolveConstruct(construct, scope);
        };
    }

    private Expr useValue(AnalyzedExpression value, int offset) {
        columnResolver.checkValueUse(List.of(value.field()), "an expression or a condition", offset);
        return rowTypeInference.recordRowType(value.expression(), value.field().rowType());
    }

    private AnalyzedExpression resolveColumn(QualifiedName name, Scope scope) {
        if (name.isQualified()) {
            return resolveQualifiedColumn(name, scope);
        }
        for (Scope currentScope = scope; currentScope != null; currentScope = currentScope.outer()) {
            List<Field> candidates = currentScope.findFields(name.getLastPart());
            Field field = columnResolver.selectCandidate(candidates, name, scope);
            if (field == null) {
                continue;
            }
            if (field.itemName() != null || candidates.size() > 1) {
                return new AnalyzedExpression(columnResolver.createReference(field, name.offset()), field);
            }
            // A merged column keeps its exact type and its GROUP BY semantics only if it is unqualified. A column of
            // the same name that is added later would cause an error at this query level, but shadow it in a subquery.
            scope.getTableReferencesUpTo(currentScope).forEach(context.getAccessControl()::onColumnSetDependency);
            return new AnalyzedExpression(context.recordColumnReference(name, field.source()), field);
        }
        if (scope.getRanges().anyMatch(range -> columnResolver.mayHaveUnlistedColumn(range, name.getLastPart()))) {
            return createUnlistedColumn(name);
        }
        RangeVariable range = columnResolver.findRange(name, scope);
        if (range == null) {
            throw columnResolver.createMissingColumnError(name, scope);
        }
        return resolveWholeRow(range, name);
    }

    private AnalyzedExpression resolveQualifiedColumn(QualifiedName name, Scope scope) {
        RangeVariable range = columnResolver.resolveRange(name.getQualifier(), scope);
        Field field =
                columnResolver.selectCandidate(Scope.filterByName(range.fields(), name.getLastPart()), name, scope);
        if (field != null) {
            return new AnalyzedExpression(columnResolver.createReference(field, name.offset()), field);
        }
        if (columnResolver.mayHaveUnlistedColumn(range, name.getLastPart())) {
            return createUnlistedColumn(QualifiedName.of(name.offset(), range.printedName(), name.getLastPart()));
        }
        if (range.kind() == RangeVariable.Kind.TABLE
                || !functionResolver.isFunctionOf(name.getLastPart(), RowTypeInference.getRowType(range))) {
            throw columnResolver.createMissingColumnError(name, scope);
        }
        Expr row = useValue(resolveWholeRow(range, name.getQualifier()), name.offset());
        return createComputedExpression(qualifyCall(Call.of(QualifiedName.of(name.offset(), name.getLastPart()), row)));
    }

    private AnalyzedExpression createUnlistedColumn(QualifiedName name) {
        Field field = Field.ofUnknownSource(name.getLastPart(), RowType.SCALAR);
        return new AnalyzedExpression(context.recordColumnReference(name, field.source()), field);
    }

    /** The cast prevents the expansion of {@code t.*}. An unqualified {@code t} could resolve to a column instead. */
    private AnalyzedExpression resolveWholeRow(RangeVariable range, QualifiedName name) {
        List<Field> fields = columnResolver.expandWholeRow(range, name.offset());
        Expr resolvedExpression = range.kind() == RangeVariable.Kind.VALUE
                ? columnResolver.createReference(fields.getFirst(), name.offset())
                : castToRecord(createStar(range, name.offset()), name.offset());
        return new AnalyzedExpression(
                resolvedExpression,
                Field.ofResult(
                        name.getLastPart(),
                        Field.isAnyRestricted(fields),
                        RowTypeInference.getRowType(range),
                        new Computed(resolvedExpression)));
    }

    /** The cast is a no-op for a row, and fails for any other type. */
    private static Expr castToRecord(Expr row, int offset) {
        return new Cast(row, TypeName.ofBuiltIn("record", offset));
    }

    static Star createStar(RangeVariable range, int offset) {
        return new Star(QualifiedName.of(offset, range.printedName()));
    }

    private AnalyzedExpression resolveSubquery(Query original, Scope scope) {
        ResolvedQuery resolvedQuery = queryAnalyzer.resolveQuery(original, scope);
        List<Field> results = resolvedQuery.results();
        Field firstField = results.isEmpty()
                ? Field.ofUnknownSource(ImplicitColumnName.DEFAULT_NAME, RowType.SCALAR)
                : results.getFirst();
        subqueryNames.put(original, firstField.name());
        // A row comparison accepts a subquery with several columns, any of which may be restricted.
        Field valueField =
                results.stream().filter(Field::isRestricted).findFirst().orElse(firstField);
        var subquery = new Subquery(resolvedQuery.query());
        return new AnalyzedExpression(
                subquery,
                Field.ofResult(
                        valueField.name(), valueField.isRestricted(), valueField.rowType(), new Computed(subquery)));
    }

    private Query resolveOperandQuery(Query original, Scope scope) {
        ResolvedQuery resolvedQuery = queryAnalyzer.resolveQuery(original, scope);
        List<Field> results = resolvedQuery.results();
        columnResolver.checkValueUse(results, "an expression or a condition", Node.NO_OFFSET);
        return rowTypeInference.recordRowType(
                resolvedQuery.query(),
                results.isEmpty() ? RowType.SCALAR : results.getFirst().rowType());
    }

    private Expr resolveConstruct(Construct construct, Scope scope) {
        String functionName = construct.kind().getFunctionName();
        if (functionName != null) {
            functionResolver.checkSyntaxFunction(QualifiedName.of(construct.offset(), functionName));
        }
        if (construct.kind() == ConstructKind.EXISTS) {
            return AstWalker.mapChildren(
                    construct,
                    part -> part instanceof Query query ? queryAnalyzer.resolveExistsQuery(query, scope) : part);
        }
        return rowTypeInference.recordRowType(resolveChildren(construct, scope));
    }

    /** Resolves the function of a call whose arguments have been resolved. */
    private Call qualifyCall(Call call) {
        ResolvedFunction function = functionResolver.resolveFunction(call.name());
        return rowTypeInference.recordRowType(
                call.withName(function.name()), rowTypeInference.inferResultType(call, function.overloads()));
    }

    private Expr resolveIndirection(Indirection original, Scope scope) {
        Expr value = resolveNode(original.value(), scope);
        RowType rowType = rowTypeInference.getRowType(value);
        // Consecutive subscripts are one access to a multidimensional array, so they must stay in one node.
        var steps = new ArrayList<Step>();
        for (Step step : original.steps()) {
            if (!(step instanceof FieldSelection field)) {
                steps.add(resolveNode(step, scope));
                rowType = step instanceof Subscript subscript && subscript.slice()
                        ? rowType.toArrayType()
                        : rowType.getElementType();
                continue;
            }
            if (!functionResolver.hasTypeInformation()) {
                steps.add(field);
                rowType = RowType.SCALAR;
                continue;
            }
            if (field.name() == null) {
                if (rowType.isScalar()) {
                    throw new AnalysisException(
                            AnalysisException.Kind.UNKNOWN_ROW_TYPE,
                            field.offset(),
                            "cannot expand .* because the row type of the value is unknown",
                            "Cast the value to its composite type, or select it without .*.");
                }
                steps.add(field);
                continue;
            }
            QualifiedName name = QualifiedName.of(field.offset(), field.name());
            RowType.RowField rowField = rowType.findField(field.name()).orElse(null);
            if (rowField != null) {
                if (!rowType.isCertain()) {
                    functionResolver.checkUncertainField(name);
                }
                // INVARIANT: fields are selected only from rows. On any other value, (x).regclass would be a cast.
                value = castToRecord(steps.isEmpty() ? value : new Indirection(value, steps), field.offset());
                steps.clear();
                steps.add(field);
                rowType = rowType.getFieldType(rowField);
            } else if (functionResolver.isFunctionOf(field.name(), rowType)) {
                value = qualifyCall(Call.of(
                        name,
                        steps.isEmpty()
                                ? value
                                : rowTypeInference.recordRowType(new Indirection(value, steps), rowType)));
                rowType = rowTypeInference.getRowType(value);
                steps.clear();
            } else {
                throw rowType.isScalar()
                        ? new UnresolvedNameException(AnalysisException.Kind.UNKNOWN_FUNCTION, name, List.of())
                        : columnResolver.createMissingColumnError(
                                name,
                                List.of(new RangeVariable(
                                        null, null, "", RangeVariable.Kind.ROWS, Field.listRowFields(rowType))));
            }
        }
        return steps.isEmpty() ? value : rowTypeInference.recordRowType(new Indirection(value, steps), rowType);
    }
}
