package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Node;
import dev.postern.sql.Parser;
import dev.postern.sql.QualifiedName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The mutable state of one analysis: its callbacks, its limits and the references collected so far. */
final class AnalysisContext {
    /** The implicit alias of VALUES, which is in scope in its ORDER BY. Reserved: no FROM item is printed with it. */
    static final String VALUES_NAME = "*VALUES*";

    private static final int MAX_ROW_COLUMNS = 1664;
    private static final int MAX_TOTAL_COLUMNS = 50_000;

    private final RelationResolver relationResolver;
    private final FunctionResolver functionResolver;
    private final AccessControl accessControl;
    private final List<TableReference> tableReferences = new ArrayList<>();
    private final List<ColumnReference> columnReferences = new ArrayList<>();
    private final List<QueryBlock> queryBlocks = new ArrayList<>();
    private final Set<String> printedNames = new HashSet<>(List.of(VALUES_NAME));
    private int depth;
    private int totalColumnCount;

    AnalysisContext(RelationResolver relationResolver, FunctionResolver functionResolver, AccessControl accessControl) {
        this.relationResolver = relationResolver;
        this.functionResolver = functionResolver;
        this.accessControl = accessControl;
    }

    RelationResolver getRelationResolver() {
        return relationResolver;
    }

    FunctionResolver getFunctionResolver() {
        return functionResolver;
    }

    AccessControl getAccessControl() {
        return accessControl;
    }

    void recordTableReference(TableReference table) {
        accessControl.onTableReference(table);
        tableReferences.add(table);
    }

    /** INVARIANT: every column name in the resolved query is created here, so access control sees every read. */
    ColumnRef recordColumnReference(QualifiedName name, ColumnSource source) {
        TableColumn tableColumn = source.findTableColumn();
        if (tableColumn != null) {
            accessControl.onColumnRead(tableColumn);
        }
        var node = new ColumnRef(name);
        columnReferences.add(new ColumnReference(node, source));
        return node;
    }

    void recordQueryBlock(QueryBlock block) {
        queryBlocks.add(block);
    }

    Analysis buildAnalysis(ResolvedQuery query) {
        return new Analysis(query, tableReferences, columnReferences, queryBlocks);
    }

    /** Returns an alias that is unique in the resolved query, so that no inner FROM item can shadow an outer one. */
    String createUniqueName(String preferredName) {
        String name = preferredName;
        for (int number = printedNames.size(); !printedNames.add(name); number++) {
            name = "t" + number;
        }
        return name;
    }

    /** Limits recursion. Forward references in WITH RECURSIVE can make it deeper than the height of the tree. */
    void enterNesting() {
        if (++depth > 2 * Parser.MAX_DEPTH) {
            throw createTooComplexError("the query nests too deeply");
        }
    }

    void exitNesting() {
        depth--;
    }

    /** Enforces PostgreSQL's column limit. Without it, nested star expansions could grow exponentially. */
    void checkRowWidth(int columnCount) {
        if (columnCount > MAX_ROW_COLUMNS) {
            throw createTooComplexError("a row can have at most " + MAX_ROW_COLUMNS + " columns");
        }
    }

    /** Limits the analysis time and the printed length, which star expansion can make far larger than the input. */
    void addColumnCount(int columnCount) {
        totalColumnCount += columnCount;
        if (totalColumnCount > MAX_TOTAL_COLUMNS) {
            throw createTooComplexError(
                    "the query's subqueries have more than " + MAX_TOTAL_COLUMNS + " columns in total");
        }
    }

    private static AnalysisException createTooComplexError(String message) {
        return new AnalysisException(AnalysisException.Kind.TOO_COMPLEX, Node.NO_OFFSET, message);
    }
}
