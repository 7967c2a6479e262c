package dev.postern.analyzer;

import dev.postern.sql.AstWalker;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.Target;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.ImplicitColumnName;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.Query;
import dev.postern.sql.SqlPrinter;
import java.util.ArrayList;
import java.util.List;

/**
 * Resolves a query's select list, and the clauses that can reference it by name or by position. Such a name is
 * rewritten to a position, which no table column can shadow.
 */
final class SelectListAnalyzer {
    /** PostgreSQL 13 names this column {@code date_part}, so an explicit alias would rename it on that version. */
    private static final String VERSION_DEPENDENT_NAME = "extract";

    private final AnalysisContext context;
    private final ExpressionAnalyzer expressionAnalyzer;
    private final ColumnResolver columnResolver;
    private final Scope scope;
    private final List<Field> results = new ArrayList<>();
    /** The expression of each element of {@code results}. */
    private final List<AnalyzedExpression> resultExpressions = new ArrayList<>();

    private final List<ColumnSource> groupKeys = new ArrayList<>();
    private final List<ColumnSource> groupingSetKeys = new ArrayList<>();
    private final List<SortKey> sortKeys = new ArrayList<>();

    SelectListAnalyzer(AnalysisContext context, ExpressionAnalyzer expressionAnalyzer, Scope scope) {
        this.context = context;
        this.expressionAnalyzer = expressionAnalyzer;
        this.columnResolver = new ColumnResolver(context);
        this.scope = scope;
    }

    /** Creates an analyzer for the result columns of VALUES or of a set operation. */
    static SelectListAnalyzer of(
            List<Field> results, AnalysisContext context, ExpressionAnalyzer expressionAnalyzer, Scope scope) {
        var list = new SelectListAnalyzer(context, expressionAnalyzer, scope);
        results.forEach(list::addImplicitResult);
        return list;
    }

    List<Field> getResults() {
        return results;
    }

    /** Describes {@code resolvedQuery}, whose clauses this analyzer has resolved. */
    QueryBlock createQueryBlock(Query resolvedQuery) {
        var tables = new ArrayList<TableReference>();
        var joinConditions = new ArrayList<JoinCondition>();
        for (FromClauseItem fromItem : scope.fromItems()) {
            tables.addAll(fromItem.tableReferences());
            joinConditions.addAll(fromItem.joinConditions());
        }
        var outputColumns = new ArrayList<ColumnSource>(resultExpressions.size());
        for (AnalyzedExpression value : resultExpressions) {
            outputColumns.add(value.field().source());
        }
        return new QueryBlock(
                resolvedQuery,
                tables,
                scope.listLocalRanges(),
                joinConditions,
                outputColumns,
                groupKeys,
                groupingSetKeys,
                sortKeys);
    }

    Target addTarget(Target target) {
        if (target.value() instanceof Star star) {
            QualifiedName qualifier = star.qualifier();
            for (Field field : columnResolver.expandStar(qualifier, scope)) {
                if (field.isWildcard()) {
                    addImplicitResult(Field.WILDCARD);
                } else if (!field.isHidden()) {
                    addResult(
                            field.toResult(field.name()),
                            new AnalyzedExpression(columnResolver.createReference(field, qualifier.offset()), field));
                }
            }
            // The star is not expanded. Unless it covers a table, the printed text fixes its columns.
            return qualifier.parts().isEmpty()
                    ? target
                    : new Target(
                            ExpressionAnalyzer.createStar(
                                    columnResolver.resolveRange(qualifier, scope), qualifier.offset()),
                            null);
        }
        AnalyzedExpression value = expressionAnalyzer.resolveSelectItem(target.value(), scope);
        if (RowTypeInference.isStarExpansion(value.expression())) {
            RowType rowType = value.field().rowType();
            List<Field> rowFields = rowType.isScalar() ? List.of(Field.WILDCARD) : Field.listRowFields(rowType);
            rowFields.forEach(this::addImplicitResult);
            return new Target(value.expression(), null);
        }
        String name = target.alias() != null ? target.alias() : expressionAnalyzer.deriveResultName(target.value());
        addResult(value.field().toResult(name), value);
        boolean omitsAlias = target.alias() == null
                && (name.equals(ImplicitColumnName.DEFAULT_NAME) || name.equals(VERSION_DEPENDENT_NAME));
        return new Target(value.expression(), omitsAlias ? null : name);
    }

    /** Adds a result that has no expression. Its placeholder equals no other result's expression. */
    private void addImplicitResult(Field result) {
        addResult(result, new AnalyzedExpression(new Parameter(-results.size(), Node.NO_OFFSET), result));
    }

    private void addResult(Field result, AnalyzedExpression value) {
        results.add(result);
        resultExpressions.add(value);
        context.checkRowWidth(results.size());
    }

    List<Sort> resolveOrderBy(List<Sort> sorts) {
        var resolvedSorts = new ArrayList<Sort>(sorts.size());
        for (Sort sort : sorts) {
            AnalyzedExpression key = resolveKey(sort.value(), "ORDER BY");
            var resolvedSort = new Sort(key.expression(), sort.direction(), sort.using(), sort.nulls());
            resolvedSorts.add(resolvedSort);
            sortKeys.add(new SortKey(key.field().source(), resolvedSort));
        }
        return resolvedSorts;
    }

    List<Expr> resolveDistinctOn(List<Expr> keys) {
        return keys.isEmpty()
                ? keys
                : keys.stream()
                        .map(key -> resolveKey(key, "DISTINCT ON").expression())
                        .toList();
    }

    List<Expr> resolveGroupBy(List<Expr> keys) {
        return keys.isEmpty()
                ? keys
                : keys.stream().map(key -> resolveGroupKey(key, groupKeys)).toList();
    }

    private Expr resolveGroupKey(Expr key, List<ColumnSource> keySources) {
        if (key instanceof Construct list && isList(list)) {
            List<ColumnSource> nestedKeySources =
                    list.kind() == ConstructKind.GROUPING_SET ? groupingSetKeys : keySources;
            return AstWalker.mapChildren(
                    list, part -> part instanceof Expr item ? resolveGroupKey(item, nestedKeySources) : part);
        }
        // Unlike ORDER BY, GROUP BY prefers a column of FROM to a result of the same name.
        boolean isInputColumn = key instanceof ColumnRef column
                && !scope.findFields(column.name().getLastPart()).isEmpty();
        AnalyzedExpression value = isInputColumn ? resolveKeyExpression(key, "GROUP BY") : resolveKey(key, "GROUP BY");
        keySources.add(value.field().source());
        return value.expression();
    }

    private AnalyzedExpression resolveKey(Expr key, String clause) {
        int index = key instanceof ColumnRef column && !column.name().isQualified()
                ? findResultIndex(column.name())
                : resolvePosition(key, clause);
        if (index < 0) {
            return resolveKeyExpression(key, clause);
        }
        if (!(key instanceof ColumnRef) && index >= Field.countKnownPositions(results)) {
            return new AnalyzedExpression(key, Field.WILDCARD);
        }
        columnResolver.checkValueUse(List.of(results.get(index)), clause, getOffset(key));
        return new AnalyzedExpression(
                Literal.of(index + 1), resultExpressions.get(index).field());
    }

    private AnalyzedExpression resolveKeyExpression(Expr key, String clause) {
        AnalyzedExpression value = expressionAnalyzer.resolveSelectItem(key, scope);
        columnResolver.checkValueUse(List.of(value.field()), clause, getOffset(key));
        return value;
    }

    private static int getOffset(Expr key) {
        return key instanceof ColumnRef column ? column.name().offset() : Node.NO_OFFSET;
    }

    private int findResultIndex(QualifiedName name) {
        int matchIndex = -1;
        for (int i = 0; i < results.size(); i++) {
            if (results.get(i).name().equals(name.getLastPart())) {
                if (matchIndex < 0) {
                    matchIndex = i;
                } else if (!isSameExpression(resultExpressions.get(i), resultExpressions.get(matchIndex))) {
                    throw columnResolver.createAmbiguousNameError("column", name);
                }
            }
        }
        return matchIndex;
    }

    private static boolean isSameExpression(AnalyzedExpression first, AnalyzedExpression second) {
        return (first.field().belongsToFromItem() && second.field().belongsToFromItem())
                ? first.field().overlaps(second.field())
                : SqlPrinter.print(first.expression()).equals(SqlPrinter.print(second.expression()));
    }

    static boolean mayContainPosition(Expr key) {
        return switch (key) {
            case Literal _ -> true;
            case Operation unaryOperation ->
                unaryOperation.left() == null && mayContainPosition(unaryOperation.right());
            case Construct list ->
                isList(list) && list.getOperands().stream().anyMatch(SelectListAnalyzer::mayContainPosition);
            default -> false;
        };
    }

    private static boolean isList(Construct key) {
        return key.kind() == ConstructKind.GROUPING_SET || key.kind() == ConstructKind.IMPLICIT_ROW;
    }

    /** Returns the result index of a positional key, or -1 for any other. PostgreSQL folds signs into the number. */
    private int resolvePosition(Expr key, String clause) {
        boolean isNegative = false;
        while (key instanceof Operation unaryOperation
                && unaryOperation.left() == null
                && !unaryOperation.operator().wrapped()
                && unaryOperation.operator().name().getLastPart().equals("-")) {
            isNegative = !isNegative;
            key = unaryOperation.right();
        }
        if (!(key instanceof Literal number) || number.kind() != Literal.Kind.NUMBER) {
            return -1;
        }
        double position = Double.parseDouble(number.value());
        if (isNegative
                || position < 1
                || (position > results.size() && !Field.hasWildcard(results))
                || !number.value().chars().allMatch(Character::isDigit)) {
            throw new AnalysisException(
                    AnalysisException.Kind.INVALID_COLUMN_REFERENCE,
                    Node.NO_OFFSET,
                    "a number in " + clause + " must be a position in the select list",
                    "The select list has " + results.size() + " columns.");
        }
        return (int) position - 1;
    }
}
