package dev.postern.gate;

import dev.postern.analyzer.TableReference;
import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.policy.AllowedRelation;
import dev.postern.sql.AuxiliaryNode.Target;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.FromItem.Derived;
import dev.postern.sql.FromItem.Table;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.Query;
import dev.postern.sql.Query.Select;
import java.util.ArrayList;

/**
 * Replaces one table reference with a subquery if a column must be masked or cast to text, or if a later change to the
 * table's columns could change the meaning of the query.
 */
final class TableWrapper {
    private final TableReference table;
    private final AllowedRelation relation;
    private final GateContext context;
    private final boolean[] usedColumns;
    private boolean isWrapped;
    private boolean hasFixedPositions;

    TableWrapper(TableReference table, AllowedRelation relation, GateContext context) {
        this.table = table;
        this.relation = relation;
        this.context = context;
        this.usedColumns = new boolean[relation.columns().size()];
        this.isWrapped = !table.columnAliases().isEmpty();
        for (AllowedRelation.Column column : relation.columns()) {
            isWrapped |= column.mask() != null;
        }
    }

    static long getTypeOid(AllowedRelation.Column column) {
        return Integer.toUnsignedLong(column.typeOid());
    }

    AllowedRelation getRelation() {
        return relation;
    }

    void markUsed(int index) {
        if (!usedColumns[index]) {
            usedColumns[index] = true;
            context.recordUsedType(getTypeOid(relation.columns().get(index)));
            isWrapped |= isReadAsText(relation.columns().get(index));
        }
    }

    boolean isUsed(int index) {
        return usedColumns[index];
    }

    private boolean isReadAsText(AllowedRelation.Column column) {
        return context.getAllowList().isNameLookupColumnType(getTypeOid(column));
    }

    /** Wraps the table, so that a column added after the catalog snapshot cannot shadow an outer column. */
    void requireSubquery() {
        isWrapped = true;
    }

    boolean isWrapped() {
        return isWrapped;
    }

    /** Fixes the column positions for a join's alias list, so that dropping a column cannot expose a hidden one. */
    void preserveColumnPositions() {
        isWrapped = true;
        hasFixedPositions = true;
    }

    /** Returns the subquery that replaces {@code node}. It selects only the columns that the query uses. */
    Derived wrapInSubquery(Table node, MaskRewriter maskRewriter) {
        var targets = new ArrayList<Target>();
        for (int i = 0; i < usedColumns.length; i++) {
            AllowedRelation.Column column = relation.columns().get(i);
            if (usedColumns[i]) {
                var value = new ColumnRef(QualifiedName.of(Node.NO_OFFSET, table.printedName(), column.name()));
                targets.add(new Target(
                        column.mask() == null
                                ? readUnmaskedColumn(column, value)
                                : maskRewriter.applyMask(column.mask(), value),
                        table.getColumnName(i)));
            } else if (hasFixedPositions) {
                targets.add(new Target(Literal.NULL, null));
            }
        }
        return new Derived(false, Query.of(Select.of(targets, node)), node.alias(), Node.NO_OFFSET);
    }

    private Expr readUnmaskedColumn(AllowedRelation.Column column, ColumnRef value) {
        if (!isReadAsText(column)) {
            return value;
        }
        return new Cast(value, TypeName.ofBuiltIn(isArray(getTypeOid(column)) ? "_text" : "text", Node.NO_OFFSET));
    }

    private boolean isArray(long oid) {
        return context.getFunctionCatalog()
                .findType(oid)
                .filter(type -> type.kind() == DataType.Kind.ARRAY
                        || (type.kind() == DataType.Kind.DOMAIN && isArray(type.innerTypeOid())))
                .isPresent();
    }
}
