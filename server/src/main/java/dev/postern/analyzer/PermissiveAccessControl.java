package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.sql.Expr.Parameter;
import java.util.List;

/** Allows everything. */
final class PermissiveAccessControl implements AccessControl {
    @Override
    public void onTableReference(TableReference table) {}

    @Override
    public void onColumnRead(TableColumn column) {}

    @Override
    public void onColumnSetDependency(TableReference table) {}

    @Override
    public void onColumnPositionDependency(TableReference table) {}

    @Override
    public void checkRestrictedUse(String columnName, String usage, int offset) {}

    @Override
    public void checkWholeRow(List<NameCandidate> columns, int offset) {}

    @Override
    public boolean allowsUnlistedColumns() {
        return true;
    }

    @Override
    public void checkParameter(Parameter parameter) {}
}
