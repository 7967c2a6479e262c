package dev.postern.tuning;

import dev.postern.analyzer.Analysis;
import dev.postern.analyzer.AnalysisException;
import dev.postern.analyzer.Analyzer;
import dev.postern.analyzer.ColumnSource;
import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.ColumnSource.UsingColumn;
import dev.postern.analyzer.JoinCondition;
import dev.postern.analyzer.QueryBlock;
import dev.postern.analyzer.SortKey;
import dev.postern.analyzer.TableReference;
import dev.postern.sql.AstWalker;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Node;
import dev.postern.sql.ParseException;
import dev.postern.sql.Parser;
import dev.postern.sql.Query;
import dev.postern.sql.Query.SetOperation;
import dev.postern.tuning.TableAccess.PredicateKind;
import dev.postern.tuning.TableStatsLoader.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Collects from the {@link Analysis} of a query, and of its views, how it filters, joins and sorts each table. */
final class TableAccessCollector {
    private static final Set<String> EXTREMUM_FUNCTIONS = Set.of("min", "max");

    private final TableStatsLoader statsLoader;

    /** Shared with the collectors of the query's views, as is {@link #viewsInProgress}. */
    private final List<TableAccess> tableAccesses;

    private final Set<String> viewsInProgress;
    private final Analysis analysis;
    private final IndexKeyResolver keyResolver;
    private final Map<TableReference, List<Optional<TableKey>>> columnKeysByTable = new HashMap<>();
    private final IdentityHashMap<Query, QueryBlock> blocksByQuery = new IdentityHashMap<>();

    private TableAccessCollector(
            String sql, TableStatsLoader statsLoader, List<TableAccess> tableAccesses, Set<String> viewsInProgress) {
        this.statsLoader = statsLoader;
        this.tableAccesses = tableAccesses;
        this.viewsInProgress = viewsInProgress;
        this.analysis = Analyzer.analyze(Parser.parse(sql), statsLoader);
        this.keyResolver = new IndexKeyResolver(analysis, this::findColumnKey);
    }

    /**
     * @throws ParseException if the parser cannot read {@code sql}
     * @throws AnalysisException if a name in {@code sql} cannot be resolved
     */
    static List<TableAccess> collectAccesses(String sql, TableStatsLoader statsLoader) {
        var tableAccesses = new ArrayList<TableAccess>();
        new TableAccessCollector(sql, statsLoader, tableAccesses, new HashSet<>()).visitQuery();
        return tableAccesses;
    }

    private void visitQuery() {
        for (TableReference reference : analysis.getTableReferences()) {
            columnKeysByTable.put(
                    reference,
                    statsLoader
                            .findTable(reference.relation())
                            .map(this::visitTable)
                            .orElse(List.of()));
        }
        analysis.getQueryBlocks().forEach(block -> blocksByQuery.put(block.query(), block));
        analysis.getQueryBlocks().forEach(this::visitBlock);
    }

    private Optional<TableKey> findColumnKey(TableColumn column) {
        List<Optional<TableKey>> keys = columnKeysByTable.getOrDefault(column.table(), List.of());
        return column.index() < keys.size() ? keys.get(column.index()) : Optional.empty();
    }

    /** Returns the key of each column. */
    private List<Optional<TableKey>> visitTable(Table table) {
        if (table.viewDefinition() != null) {
            return visitView(table.name(), table.viewDefinition());
        }
        var tableAccess = new TableAccess(table);
        tableAccesses.add(tableAccess);
        return table.columns().stream()
                .map(column -> IndexKey.of(table, column).map(key -> new TableKey(tableAccess, key)))
                .toList();
    }

    /** If the view is recursive or cannot be analyzed, its tables are ignored and the rest of the query is analyzed. */
    private List<Optional<TableKey>> visitView(String name, String definition) {
        if (!viewsInProgress.add(name)) {
            return List.of();
        }
        try {
            var collector = new TableAccessCollector(definition, statsLoader, tableAccesses, viewsInProgress);
            collector.visitQuery();
            return collector.analysis.getOutputColumns().stream()
                    .map(collector.keyResolver::resolveKey)
                    .toList();
        } catch (ParseException | AnalysisException e) {
            return List.of();
        } finally {
            viewsInProgress.remove(name);
        }
    }

    private void visitBlock(QueryBlock block) {
        for (JoinCondition condition : block.joinConditions()) {
            for (UsingColumn column : condition.usingColumns()) {
                addJoinKey(column.left());
                addJoinKey(column.right());
            }
            if (condition.on() != null) {
                PredicateCollector.collectPredicates(condition.on(), keyResolver);
            }
        }
        block.getPredicates().forEach(predicate -> PredicateCollector.collectPredicates(predicate, keyResolver));
        visitNode(block.query().body());
        addSortOrder(block.sortKeys(), block.query().limit() != null);
        addSortOrder(
                block.groupKeys().stream()
                        .map(TableAccessCollector::createAscendingKey)
                        .toList(),
                false);
    }

    /** Finds min and max, which one end of an index provides, and the columns that IN or ANY looks up in a subquery. */
    private void visitNode(Node node) {
        if (node instanceof Call call
                && EXTREMUM_FUNCTIONS.contains(call.name().getLastPart())
                && call.arguments().size() == 1) {
            addSortOrder(
                    List.of(createAscendingKey(
                            new ColumnSource.Computed(call.arguments().getFirst()))),
                    false);
        }
        boolean isLookup = node instanceof Construct construct
                && (construct.kind() == ConstructKind.IN || construct.kind() == ConstructKind.QUANTIFIED);
        AstWalker.forEachChild(node, child -> {
            if (!(child instanceof Query subquery)) {
                visitNode(child);
            } else if (isLookup) {
                addOutputJoinKeys(subquery);
            }
        });
    }

    private void addOutputJoinKeys(Query query) {
        QueryBlock block = blocksByQuery.get(query);
        if (query.body() instanceof SetOperation operation) {
            addOutputJoinKeys(operation.left());
        } else if (block != null) {
            block.outputColumns().forEach(this::addJoinKey);
        }
    }

    private void addJoinKey(ColumnSource source) {
        keyResolver.resolveKey(source).ifPresent(key -> key.addPredicate(PredicateKind.JOIN));
    }

    /** An index provides the leading keys that belong to one table. It can be read backwards, so it starts ascending. */
    private void addSortOrder(List<SortKey> sortKeys, boolean hasLimit) {
        var keys = new ArrayList<String>();
        TableAccess tableAccess = null;
        boolean allKeysImmutable = true;
        for (SortKey sortKey : sortKeys) {
            Sort sort = sortKey.sort();
            TableKey tableKey = keyResolver.resolveKey(sortKey.source()).orElse(null);
            if (tableKey == null
                    || !tableKey.key().supportsBtree()
                    || sort.using() != null
                    || (tableAccess != null && !tableKey.tableAccess().equals(tableAccess))) {
                break;
            }
            tableAccess = tableKey.tableAccess();
            allKeysImmutable &= tableKey.key().isKnownImmutable();
            boolean isReversed =
                    isDescending(sort) != isDescending(sortKeys.getFirst().sort());
            boolean hasNonDefaultNulls = sort.nulls() == (isDescending(sort) ? Sort.Nulls.LAST : Sort.Nulls.FIRST);
            String nullsClause = !hasNonDefaultNulls ? "" : isReversed ? " NULLS LAST" : " NULLS FIRST";
            keys.add(tableKey.key().toSql() + (isReversed ? " DESC" : "") + nullsClause);
        }
        if (tableAccess != null) {
            tableAccess.addSortOrder(keys, hasLimit && allKeysImmutable);
        }
    }

    private static boolean isDescending(Sort sort) {
        return sort.direction() == Sort.Direction.DESC;
    }

    private static SortKey createAscendingKey(ColumnSource source) {
        return new SortKey(source, new Sort(Expr.Literal.NULL, Sort.Direction.DEFAULT, null, Sort.Nulls.DEFAULT));
    }
}
