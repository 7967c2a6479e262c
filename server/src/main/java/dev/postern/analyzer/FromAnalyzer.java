package dev.postern.analyzer;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.ColumnSource.UsingColumn;
import dev.postern.sql.AuxiliaryNode.ColumnDefinition;
import dev.postern.sql.AuxiliaryNode.Sample;
import dev.postern.sql.AuxiliaryNode.TableFunction;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.FromItem;
import dev.postern.sql.FromItem.Alias;
import dev.postern.sql.FromItem.Derived;
import dev.postern.sql.FromItem.Functions;
import dev.postern.sql.FromItem.Join;
import dev.postern.sql.FromItem.JsonTable;
import dev.postern.sql.FromItem.Table;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Resolves the items of FROM. Each is printed under a name that is unique in the whole query. */
final class FromAnalyzer {
    private final AnalysisContext context;

    private final QueryAnalyzer queryAnalyzer;
    private final ExpressionAnalyzer expressionAnalyzer;
    private final ColumnResolver columnResolver;

    FromAnalyzer(AnalysisContext context, QueryAnalyzer queryAnalyzer, ExpressionAnalyzer expressionAnalyzer) {

        this.context = context;

        this.queryAnalyzer = queryAnalyzer;
        this.expressionAnalyzer = expressionAnalyzer;
        this.columnResolver = new ColumnResolver(context);
    }

    /** Resolves {@code items} from left to right, and returns a scope that contains all of them. */
    Scope resolveItems(List<FromItem> items, Scope initialScope) {
        Scope scope = initialScope;
        for (FromItem item : items) {
            FromClauseItem resolvedItem = resolveItem(item, scope);
            scope.fromItems().forEach(earlierItem -> checkUniqueNames(earlierItem.ranges(), resolvedItem.ranges()));
            scope = scope.addFromItem(resolvedItem);
        }
        return scope;
    }

    /** {@code lateralScope} contains the preceding FROM items, which a LATERAL item may reference. */
    private FromClauseItem resolveItem(FromItem item, Scope lateralScope) {
        context.enterNesting();
        FromClauseItem resolvedItem = switch (item) {
            case Table table -> resolveTable(table, lateralScope);
            case Derived derived -> resolveDerivedTable(derived, lateralScope);
            case Functions functions -> resolveFunctions(functions, lateralScope);
            case JsonTable table -> resolveJsonTable(table, lateralScope);
            case Join join -> resolveJoin(join, lateralScope);
        };
        context.exitNesting();
        return resolvedItem;
    }

    private FromClauseItem resolveTable(Table table, Scope lateralScope) {
        QualifiedName name = table.name();
        Sample sample = table.sample() == null
                ? null
                : expressionAnalyzer.resolveNode(table.sample(), lateralScope.withFromItems(List.of()));
        CteBinding cte = name.isQualified() ? null : lateralScope.findCte(name.getLastPart());
        if (cte != null) {
            RangeVariable range = createRange(
                    table.alias(), name.getLastPart(), RangeVariable.Kind.ROWS, cte.resolveFields(name.offset()));
            return FromClauseItem.of(
                    new Table(
                            QualifiedName.of(name.offset(), cte.getPrintedName()),
                            false,
                            createPrintedAlias(range, table.alias()),
                            sample),
                    range,
                    List.of());
        }
        ResolvedRelation relation = context.getRelationResolver()
                .findRelation(name)
                .orElseThrow(
                        () -> new UnresolvedNameException(AnalysisException.Kind.UNKNOWN_RELATION, name, List.of()));
        Alias alias = table.alias();
        var tableReference = new TableReference(
                context.createUniqueName(alias == null ? relation.name() : alias.name()),
                relation,
                alias == null ? List.of() : alias.columns());
        context.recordTableReference(tableReference);
        List<Field> fields = createTableFields(tableReference);
        if (alias != null && !alias.columns().isEmpty()) {
            fields = renameFields(fields, alias.columns(), tableReference.printedName(), alias.offset(), context);
        }
        var range = new RangeVariable(
                alias == null ? name.getLastPart() : alias.name(),
                alias == null ? relation.schema() : null,
                tableReference.printedName(),
                RangeVariable.Kind.TABLE,
                fields);
        var qualifiedName = QualifiedName.of(name.offset(), relation.schema(), relation.name());
        return FromClauseItem.of(
                new Table(qualifiedName, table.only(), createPrintedAlias(range, null), sample),
                range,
                List.of(tableReference));
    }

    private static List<Field> createTableFields(TableReference table) {
        var fields = new ArrayList<Field>(table.relation().columns().size());
        for (ResolvedRelation.Column column : table.relation().columns()) {
            fields.add(new Field(
                    column.name(),
                    table.printedName(),
                    column.isHidden(),
                    column.isRestricted(),
                    column.rowType(),
                    new TableColumn(table, fields.size()),
                    List.of()));
        }
        if (table.relation().hasUnknownColumns()) {
            fields.add(Field.WILDCARD);
        }
        return fields;
    }

    private FromClauseItem resolveDerivedTable(Derived derived, Scope lateralScope) {
        ResolvedQuery resolvedQuery = queryAnalyzer.resolveQuery(
                derived.query(), derived.lateral() ? lateralScope : lateralScope.withFromItems(List.of()));
        RangeVariable range = createRange(derived.alias(), null, RangeVariable.Kind.ROWS, resolvedQuery.results());
        return FromClauseItem.of(
                new Derived(derived.lateral(), resolvedQuery.query(), createFullAlias(range), derived.offset()),
                range,
                List.of());
    }

    private FromClauseItem resolveJsonTable(JsonTable table, Scope lateralScope) {
        Construct call = expressionAnalyzer.resolveNode(table.call(), lateralScope);
        RangeVariable range = createRange(
                table.alias(),
                "json_table",
                RangeVariable.Kind.ROWS,
                createDefinedFields(call.collectColumnDefinitions()));
        return FromClauseItem.of(new JsonTable(table.lateral(), call, createFullAlias(range)), range, List.of());
    }

    private FromClauseItem resolveFunctions(Functions original, Scope lateralScope) {
        List<TableFunction> functions =
                original.functions().stream().flatMap(FromAnalyzer::splitUnnest).toList();
        boolean isSingleFunction = functions.size() == 1;
        if (!original.definitions().isEmpty()
                && (!isSingleFunction || !functions.getFirst().definitions().isEmpty())) {
            throw new AnalysisException(
                    AnalysisException.Kind.INVALID_SYNTAX,
                    original.offset(),
                    "define the columns of each function within ROWS FROM");
        }
        var resolvedFunctions = new ArrayList<TableFunction>();
        var fields = new ArrayList<Field>();
        boolean isSingleValue = false;
        for (TableFunction function : functions) {
            Expr call = expressionAnalyzer.resolveNode(function.call(), lateralScope);
            List<ColumnDefinition> definitions = expressionAnalyzer.resolveAll(
                    original.definitions().isEmpty() ? function.definitions() : original.definitions(), lateralScope);
            resolvedFunctions.add(new TableFunction(call, definitions));
            if (!definitions.isEmpty()) {
                fields.addAll(createDefinedFields(definitions));
            } else if (!context.getFunctionResolver().hasTypeInformation()) {
                fields.add(Field.WILDCARD);
            } else if (expressionAnalyzer.getRowTypeInference().getRowType(call).isRow()) {
                fields.addAll(Field.listRowFields(
                        expressionAnalyzer.getRowTypeInference().getRowType(call)));
            } else {
                String name = isSingleFunction && original.alias() != null
                        ? original.alias().name()
                        : expressionAnalyzer.deriveResultName(function.call());
                fields.add(Field.ofUnknownSource(
                        expressionAnalyzer
                                .getRowTypeInference()
                                .findOutputName(call)
                                .orElse(name),
                        expressionAnalyzer.getRowTypeInference().getRowType(call)));
                isSingleValue = isSingleFunction && !original.ordinality();
            }
            context.checkRowWidth(fields.size());
        }
        if (original.ordinality()) {
            fields.add(Field.ofUnknownSource("ordinality", RowType.SCALAR));
        }
        RangeVariable range = createRange(
                original.alias(),
                expressionAnalyzer.deriveResultName(functions.getFirst().call()),
                isSingleValue ? RangeVariable.Kind.VALUE : RangeVariable.Kind.ROWS,
                fields);
        return FromClauseItem.of(
                new Functions(
                        original.lateral(),
                        true,
                        resolvedFunctions,
                        original.ordinality(),
                        createFullAlias(range),
                        List.of(),
                        original.offset()),
                range,
                List.of());
    }

    /** Splits {@code unnest(a, b)} into one call per array, which PostgreSQL does only for the unqualified name. */
    private static Stream<TableFunction> splitUnnest(TableFunction function) {
        if (function.call() instanceof Call call
                && call.name().parts().equals(List.of("unnest"))
                && call.arguments().size() > 1
                && call.mode() == Call.Mode.PLAIN
                && call.orderBy().isEmpty()
                && function.definitions().isEmpty()) {
            QualifiedName name = QualifiedName.of(call.name().offset(), SYSTEM_SCHEMA, "unnest");
            return call.arguments().stream().map(array -> new TableFunction(Call.of(name, array), List.of()));
        }
        return Stream.of(function);
    }

    private List<Field> createDefinedFields(List<ColumnDefinition> definitions) {
        return definitions.stream()
                .map(column -> Field.ofUnknownSource(
                        column.name(), expressionAnalyzer.getRowTypeInference().inferFromType(column.type())))
                .toList();
    }

    /** NATURAL is rewritten to USING, so that a column added after the snapshot cannot change the join condition. */
    private FromClauseItem resolveJoin(Join join, Scope lateralScope) {
        FromClauseItem left = resolveItem(join.left(), lateralScope);
        FromClauseItem right = resolveItem(join.right(), lateralScope.addFromItem(left));
        checkUniqueNames(left.ranges(), right.ranges());
        Expr on = expressionAnalyzer.resolveOptional(join.on(), lateralScope.withFromItems(List.of(left, right)));
        List<String> using = join.natural() ? findCommonColumnNames(left, right, join.offset()) : join.using();
        var mergedFields = new ArrayList<Field>();
        var usingColumns = new ArrayList<UsingColumn>();
        for (String name : using) {
            Field leftField = resolveUsingColumn(QualifiedName.of(join.offset(), name), left);
            Field rightField = resolveUsingColumn(QualifiedName.of(join.offset(), name), right);
            var source = new UsingColumn(join.kind(), leftField.source(), rightField.source());
            usingColumns.add(source);
            boolean isRestricted = leftField.isRestricted() || rightField.isRestricted();
            mergedFields.add(new Field(
                    name, null, false, isRestricted, leftField.rowType(), source, List.of(leftField, rightField)));
        }

        var fields = new ArrayList<>(mergedFields);
        var ranges = new ArrayList<RangeVariable>();
        var joinedTables = new ArrayList<TableReference>();
        var joinConditions = new ArrayList<JoinCondition>();
        for (FromClauseItem side : List.of(left, right)) {
            for (Field field : side.fields()) {
                if (!using.contains(field.name())) {
                    fields.add(field);
                }
            }
            ranges.addAll(side.ranges());
            joinedTables.addAll(side.tableReferences());
            joinConditions.addAll(side.joinConditions());
        }
        joinConditions.add(new JoinCondition(join.kind(), on, usingColumns));
        String usingAlias = null;
        if (join.usingAlias() != null) {
            RangeVariable range = createRange(null, join.usingAlias(), RangeVariable.Kind.ROWS, mergedFields);
            checkUniqueNames(ranges, List.of(range));
            ranges.add(range);
            usingAlias = range.printedName();
        }
        var resolvedJoin = new Join(
                join.kind(),
                false,
                left.item(),
                right.item(),
                join.natural() && using.isEmpty() ? Literal.TRUE : on,
                using,
                usingAlias,
                null,
                join.offset());
        Alias alias = join.alias();
        if (alias == null) {
            return new FromClauseItem(resolvedJoin, ranges, fields, joinedTables, joinConditions);
        }
        if (!alias.columns().isEmpty()) {
            joinedTables.forEach(context.getAccessControl()::onColumnPositionDependency);
        }
        RangeVariable range = createRange(
                alias, null, joinedTables.isEmpty() ? RangeVariable.Kind.ROWS : RangeVariable.Kind.TABLE, fields);
        return new FromClauseItem(
                resolvedJoin.withAlias(createPrintedAlias(range, alias)),
                List.of(range),
                range.fields(),
                joinedTables,
                joinConditions);
    }

    private List<String> findCommonColumnNames(FromClauseItem left, FromClauseItem right, int offset) {
        var commonNames = new LinkedHashSet<>(Field.getNames(left.fields()));
        commonNames.retainAll(new HashSet<>(Field.getNames(right.fields())));
        if (Stream.of(left, right)
                .flatMap(side -> side.fields().stream())
                .anyMatch(field -> field.isHidden() && commonNames.contains(field.name()))) {
            throw new AnalysisException(
                    AnalysisException.Kind.INVALID_COLUMN_REFERENCE,
                    offset,
                    "NATURAL JOIN is not allowed between these tables",
                    "Name the columns with USING or ON.");
        }
        return List.copyOf(commonNames);
    }

    private Field resolveUsingColumn(QualifiedName name, FromClauseItem side) {
        Scope scope = Scope.EMPTY.addFromItem(side);
        Field field = columnResolver.selectCandidate(scope.findFields(name.getLastPart()), name, scope);
        if (field == null) {
            for (RangeVariable range : side.ranges()) {
                if (Field.hasWildcard(range.fields())) {
                    return Field.WILDCARD.withItemAndName(range.printedName(), name.getLastPart());
                }
            }
            throw columnResolver.createMissingColumnError(name, scope);
        }
        columnResolver.checkValueUse(List.of(field), "a join", name.offset());
        var _ = columnResolver.createReference(field, name.offset());
        return field;
    }

    /** Only tables from different schemas may share a name. */
    private void checkUniqueNames(List<RangeVariable> earlierRanges, List<RangeVariable> laterRanges) {
        for (RangeVariable earlierRange : earlierRanges) {
            for (RangeVariable laterRange : laterRanges) {
                boolean hasDifferentSchemas = earlierRange.schema() != null
                        && laterRange.schema() != null
                        && !earlierRange.schema().equals(laterRange.schema());
                if (earlierRange.name() != null
                        && earlierRange.name().equals(laterRange.name())
                        && !hasDifferentSchemas) {
                    throw new AnalysisException(
                            AnalysisException.Kind.AMBIGUOUS_NAME,
                            Node.NO_OFFSET,
                            "the name " + SqlQuoting.quoteIdentifier(earlierRange.name())
                                    + " occurs more than once in FROM");
                }
            }
        }
    }

    private RangeVariable createRange(
            @Nullable Alias alias, @Nullable String defaultName, RangeVariable.Kind kind, List<Field> fields) {
        String name = alias == null ? defaultName : alias.name();
        String printedName = context.createUniqueName(name == null ? "subquery" : name);
        return new RangeVariable(
                name,
                null,
                printedName,
                kind,
                alias == null
                        ? renameFields(fields, List.of(), printedName, Node.NO_OFFSET, context)
                        : renameFields(fields, alias.columns(), printedName, alias.offset(), context));
    }

    /** Returns {@code fields} as columns of {@code itemName}, with the leading ones renamed to {@code names}. */
    static List<Field> renameFields(
            List<Field> fields, List<String> names, String itemName, int offset, AnalysisContext context) {
        int knownCount = Field.countKnownPositions(fields);
        if (names.size() > knownCount && knownCount < fields.size()) {
            // The remaining names belong to unknown columns, which may be followed by more.
            fields = new ArrayList<>(fields.subList(0, knownCount));
            fields.addAll(Collections.nCopies(names.size() - knownCount + 1, Field.WILDCARD));
        }
        if (names.size() > fields.size()) {
            throw new AnalysisException(
                    AnalysisException.Kind.INVALID_COLUMN_REFERENCE,
                    offset,
                    "the alias list has more names than there are columns",
                    "Remove the extra column aliases.");
        }
        context.addColumnCount(fields.size());
        var renamedFields = new ArrayList<Field>(fields.size());
        for (Field field : fields) {
            renamedFields.add(field.withItemAndName(
                    itemName, renamedFields.size() < names.size() ? names.get(renamedFields.size()) : field.name()));
        }
        return renamedFields;
    }

    private static Alias createPrintedAlias(RangeVariable range, @Nullable Alias original) {
        return new Alias(range.printedName(), original == null ? List.of() : original.columns(), Node.NO_OFFSET);
    }

    /** INVARIANT: the alias lists every resolved column, so PostgreSQL never reads {@code t.f} as a function call. */
    private static Alias createFullAlias(RangeVariable range) {
        return new Alias(range.printedName(), Field.getNames(range.fields()), Node.NO_OFFSET);
    }
}
