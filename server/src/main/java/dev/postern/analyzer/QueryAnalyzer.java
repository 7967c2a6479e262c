package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.SetOperationColumn;
import dev.postern.sql.AstWalker;
import dev.postern.sql.AuxiliaryNode.Cte;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.Target;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.FromItem;
import dev.postern.sql.FromItem.Derived;
import dev.postern.sql.Node;
import dev.postern.sql.Query;
import dev.postern.sql.Query.Body;
import dev.postern.sql.Query.Row;
import dev.postern.sql.Query.Select;
import dev.postern.sql.Query.SetOperation;
import dev.postern.sql.Query.Values;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Resolves a query's clauses in PostgreSQL's order, and returns a copy with qualified names. */
final class QueryAnalyzer {

    private record ResolvedClauses(Body body, List<Sort> orderBy, SelectListAnalyzer selectList) {}

    private final AnalysisContext context;
    private final ColumnResolver columnResolver;
    private final ExpressionAnalyzer expressionAnalyzer;
    private final FromAnalyzer fromAnalyzer;

    QueryAnalyzer(AnalysisContext context) {
        this.context = context;
        this.columnResolver = new ColumnResolver(context);
        this.expressionAnalyzer = new ExpressionAnalyzer(context, this);
        this.fromAnalyzer = new FromAnalyzer(context, this, expressionAnalyzer);
    }

    ResolvedQuery resolveQuery(Query query, Scope outerScope) {
        return resolveQuery(query, outerScope, _ -> {});
    }

    /**
     * Passes a set operation's left columns to {@code onAnchorResolved} before it resolves the right operand, which
     * references them in a recursive CTE.
     */
    ResolvedQuery resolveQuery(Query query, Scope outerScope, Consumer<List<Field>> onAnchorResolved) {
        context.enterNesting();
        var cteBindings = new HashMap<String, CteBinding>();
        Scope scope = outerScope.createInnerScope(cteBindings);
        List<Cte> with = resolveWith(query, cteBindings, scope);
        ResolvedClauses clauses = switch (query.body()) {
            case Select select -> resolveSelect(select, query.orderBy(), scope);
            case Values values -> resolveValues(values, query.orderBy(), scope);
            case SetOperation operation -> resolveSetOperation(operation, query.orderBy(), scope, onAnchorResolved);
        };
        // PostgreSQL allows none of the query's own columns in OFFSET and LIMIT.
        var resolvedQuery = new Query(
                query.recursive(),
                with,
                clauses.body(),
                clauses.orderBy(),
                expressionAnalyzer.resolveOptional(query.offset(), scope),
                expressionAnalyzer.resolveOptional(query.limit(), scope),
                query.withTies());
        context.exitNesting();
        if (clauses.body() instanceof Select) {
            context.recordQueryBlock(clauses.selectList().createQueryBlock(resolvedQuery));
        }
        return new ResolvedQuery(resolvedQuery, clauses.selectList().getResults());
    }

    /** Resolves the subquery of EXISTS, where a star in a plain SELECT reads no column. */
    Query resolveExistsQuery(Query query, Scope outerScope) {
        if (query.body() instanceof Select select && ignoresResults(query, select)) {
            query = AstWalker.mapChildren(
                    query,
                    part -> part instanceof Select ? AstWalker.mapChildren(select, QueryAnalyzer::withoutStar) : part);
        }
        return resolveQuery(query, outerScope).query();
    }

    /** Whether the select list cannot affect EXISTS: no key is positional, and DISTINCT has no OFFSET or ORDER BY. */
    private static boolean ignoresResults(Query query, Select select) {
        boolean distinctMatters =
                select.distinct() && (query.offset() != null || !query.orderBy().isEmpty());
        Stream<Expr> keys = Stream.of(
                        select.distinctOn(),
                        select.groupBy(),
                        query.orderBy().stream().map(Sort::value).toList())
                .flatMap(List::stream);
        return !distinctMatters && keys.noneMatch(SelectListAnalyzer::mayContainPosition);
    }

    private static Node withoutStar(Node clause) {
        return clause instanceof Target target && target.value() instanceof Star
                ? new Target(Literal.of(1), null)
                : clause;
    }

    private List<Cte> resolveWith(Query query, Map<String, CteBinding> cteBindings, Scope scope) {
        var cteAnalyzers = new ArrayList<CteAnalyzer>();
        for (Cte cte : query.with()) {
            var binding = new CteAnalyzer(cte, scope, context, this);
            if (!query.recursive()) {
                // Resolved before it is bound, so only the preceding CTEs are in its scope.
                var _ = binding.resolveCte();
            }
            cteAnalyzers.add(binding);
            if (cteBindings.put(cte.name(), binding) != null) {
                throw new AnalysisException(
                        AnalysisException.Kind.AMBIGUOUS_NAME,
                        cte.offset(),
                        "WITH defines " + SqlQuoting.quoteIdentifier(cte.name()) + " twice",
                        "Give each CTE a unique name.");
            }
        }
        return cteBindings.isEmpty()
                ? List.of()
                : cteAnalyzers.stream().map(CteAnalyzer::resolveCte).toList();
    }

    private ResolvedClauses resolveSelect(Select select, List<Sort> orderBy, Scope initialScope) {
        Scope scope = fromAnalyzer.resolveItems(select.from(), initialScope);
        var selectList = new SelectListAnalyzer(context, expressionAnalyzer, scope);
        var targets = new ArrayList<Target>(select.targets().size());
        for (Target target : select.targets()) {
            targets.add(selectList.addTarget(target));
        }
        if (select.distinct() && select.distinctOn().isEmpty()) {
            columnResolver.checkValueUse(selectList.getResults(), "DISTINCT", Node.NO_OFFSET);
        }
        var items = new ArrayList<FromItem>(scope.fromItems().size());
        scope.fromItems().forEach(fromItem -> items.add(fromItem.item()));
        var resolvedSelect = new Select(
                select.distinct(),
                selectList.resolveDistinctOn(select.distinctOn()),
                targets,
                items,
                expressionAnalyzer.resolveOptional(select.where(), scope),
                select.groupDistinct(),
                selectList.resolveGroupBy(select.groupBy()),
                expressionAnalyzer.resolveOptional(select.having(), scope),
                expressionAnalyzer.resolveAll(select.windows(), scope));
        return new ResolvedClauses(resolvedSelect, selectList.resolveOrderBy(orderBy), selectList);
    }

    private ResolvedClauses resolveValues(Values values, List<Sort> orderBy, Scope scope) {
        List<Row> rows = expressionAnalyzer.resolveAll(values.rows(), scope);
        var results = new ArrayList<Field>();
        for (Row row : rows) {
            List<RowType.RowField> rowFields = expressionAnalyzer
                    .getRowTypeInference()
                    .inferFromRow(row.values())
                    .fields();
            for (int i = 0; i < rowFields.size(); i++) {
                if (i == results.size()) {
                    results.add(Field.ofUnknownSource(
                            "column" + (i + 1), rowFields.get(i).rowType()));
                } else if (results.get(i).rowType().isScalar()
                        && !rowFields.get(i).rowType().isScalar()) {
                    results.set(
                            i,
                            Field.ofUnknownSource(
                                    results.get(i).name(), rowFields.get(i).rowType()));
                }
            }
        }
        var resolvedValues = new Values(rows);
        String name = AnalysisContext.VALUES_NAME;
        var range = new RangeVariable(
                name,
                null,
                name,
                RangeVariable.Kind.ROWS,
                FromAnalyzer.renameFields(results, List.of(), name, Node.NO_OFFSET, context));
        Scope orderByScope = scope.addFromItem(
                FromClauseItem.of(new Derived(false, Query.of(resolvedValues), null, 0), range, List.of()));
        var selectList = SelectListAnalyzer.of(results, context, expressionAnalyzer, orderByScope);
        return new ResolvedClauses(resolvedValues, selectList.resolveOrderBy(orderBy), selectList);
    }

    private ResolvedClauses resolveSetOperation(
            SetOperation operation, List<Sort> orderBy, Scope scope, Consumer<List<Field>> onAnchorResolved) {
        ResolvedQuery left = resolveQuery(operation.left(), scope);
        onAnchorResolved.accept(left.results());
        ResolvedQuery right = resolveQuery(operation.right(), scope);
        if (operation.kind() != SetOperation.Kind.UNION || !operation.all()) {
            for (ResolvedQuery side : List.of(left, right)) {
                columnResolver.checkValueUse(
                        side.results(),
                        operation.kind() + (operation.kind() == SetOperation.Kind.UNION ? " without ALL" : ""),
                        operation.offset());
            }
        }
        var results = new ArrayList<Field>(left.results().size());
        for (Field leftField : left.results()) {
            Field rightField =
                    results.size() < right.results().size() ? right.results().get(results.size()) : leftField;
            results.add(Field.ofResult(
                    leftField.name(),
                    leftField.isRestricted() || rightField.isRestricted(),
                    leftField.rowType().mergeWith(rightField.rowType()),
                    new SetOperationColumn(leftField.source(), rightField.source())));
        }
        var resolvedOperation =
                new SetOperation(operation.kind(), operation.all(), left.query(), right.query(), operation.offset());
        var selectList = SelectListAnalyzer.of(results, context, expressionAnalyzer, scope);
        return new ResolvedClauses(resolvedOperation, selectList.resolveOrderBy(orderBy), selectList);
    }
}
