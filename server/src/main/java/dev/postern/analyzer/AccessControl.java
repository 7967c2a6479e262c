package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.sql.Expr.Parameter;
import java.util.List;

/**
 * Observes and authorizes what a query reads, during the analysis. A method throws to reject the query. There are no
 * default methods, so every implementation must handle a new check explicitly.
 */
public interface AccessControl {
    /** Called for each occurrence of a table or a view, before any other call for it. */
    void onTableReference(TableReference table);

    /** Called for each read of a table column. A hidden column is never read. */
    void onColumnRead(TableColumn column);

    /** Called if adding a column to {@code table} could change the meaning of the resolved query. */
    void onColumnSetDependency(TableReference table);

    /** Called if the alias of a join renames the columns of {@code table} by position. */
    void onColumnPositionDependency(TableReference table);

    /** Called if {@code usage}, such as "ORDER BY", depends on the value of a restricted column. */
    void checkRestrictedUse(String columnName, String usage, int offset);

    /** Called for a star or a whole-row reference that covers a table. {@code columns} omits hidden columns. */
    void checkWholeRow(List<NameCandidate> columns, int offset);

    /** Whether a name may resolve to a column that no resolver listed. No other method sees such a read. */
    boolean allowsUnlistedColumns();

    /** Called for each occurrence of a parameter. */
    void checkParameter(Parameter parameter);
}
