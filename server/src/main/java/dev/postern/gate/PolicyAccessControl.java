package dev.postern.gate;

import dev.postern.analyzer.AccessControl;
import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.NameCandidate;
import dev.postern.analyzer.TableReference;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.problem.ErrorCode;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.SqlQuoting;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Rejects stars, uses of masked columns and unbound parameters in one query, and records how it reads each table. */
final class PolicyAccessControl implements AccessControl {
    private final EffectivePolicy effectivePolicy;
    private final GateContext context;
    private final int parameterCount;
    private final Map<String, TableWrapper> wrappersByPrintedName = new LinkedHashMap<>();
    private int maxParameterNumber;

    PolicyAccessControl(EffectivePolicy effectivePolicy, GateContext context, int parameterCount) {
        this.effectivePolicy = effectivePolicy;
        this.context = context;
        this.parameterCount = parameterCount;
    }

    @Override
    public void onTableReference(TableReference table) {
        AllowedRelation relation = effectivePolicy
                .findRelation(table.relation().schema(), table.relation().name())
                .orElseThrow();
        wrappersByPrintedName.put(table.printedName(), new TableWrapper(table, relation, context));
    }

    @Override
    public void onColumnRead(TableColumn column) {
        getWrapper(column.table()).markUsed(column.index());
    }

    @Override
    public void onColumnSetDependency(TableReference table) {
        getWrapper(table).requireSubquery();
    }

    @Override
    public void onColumnPositionDependency(TableReference table) {
        getWrapper(table).preserveColumnPositions();
    }

    @Override
    public void checkRestrictedUse(String columnName, String usage, int offset) {
        throw context.createError(
                ErrorCode.BLOCKED_MASKED_COLUMN,
                offset,
                "column " + SqlQuoting.quoteIdentifier(columnName) + " is masked, so " + usage + " cannot use it");
    }

    @Override
    public void checkWholeRow(List<NameCandidate> columns, int offset) {
        throw context.createError(
                ErrorCode.BLOCKED_STAR,
                offset,
                "* and whole rows of a table are not allowed",
                columns.isEmpty()
                        ? "The table has no allowed columns."
                        : "Name the columns that you need: " + RejectionMapper.formatCandidates(columns) + ".");
    }

    /** INVARIANT: the caller cannot reference parameters above {@code parameterCount}, which contain the mask key. */
    @Override
    public boolean allowsUnlistedColumns() {
        return false;
    }

    @Override
    public void checkParameter(Parameter parameter) {
        if (parameter.number() < 1 || parameter.number() > parameterCount) {
            throw context.createError(
                    ErrorCode.BLOCKED_PARAMETER, parameter.offset(), "params has no value for $" + parameter.number());
        }
        maxParameterNumber = Math.max(maxParameterNumber, parameter.number());
    }

    /** Must be called after the analysis. */
    void checkLastParameterUsed() {
        if (maxParameterNumber < parameterCount) {
            throw ErrorCode.BLOCKED_PARAMETER.createException(
                    "the query does not use $" + parameterCount + ", for which params has a value");
        }
    }

    TableWrapper getWrapper(TableReference table) {
        return Objects.requireNonNull(findWrapper(table.printedName()));
    }

    /** Null if {@code printedName} is not that of a table, as for a reference to a CTE. */
    @Nullable
    TableWrapper findWrapper(String printedName) {
        return wrappersByPrintedName.get(printedName);
    }

    /** The relations that the query reads, each once, in the order of their first reference. */
    List<AllowedRelation> listReadRelations() {
        var relations = new LinkedHashSet<AllowedRelation>();
        for (TableWrapper wrapper : wrappersByPrintedName.values()) {
            relations.add(wrapper.getRelation());
        }
        return List.copyOf(relations);
    }
}
