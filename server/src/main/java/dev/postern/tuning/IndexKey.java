package dev.postern.tuning;

import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.SqlPrinter;
import dev.postern.sql.SqlQuoting;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import dev.postern.tuning.TableStatsLoader.Kind;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A column of a table, or an expression over its columns.
 *
 * @param expression references columns by their unqualified catalog names
 * @param column null unless {@code expression} is a plain column
 */
record IndexKey(TableStatsLoader.Table table, Expr expression, TableStatsLoader.@Nullable Column column) {

    /** Empty if no index can contain the column. */
    static Optional<IndexKey> of(TableStatsLoader.Table table, TableStatsLoader.Column column) {
        return column.kind() == Kind.VIRTUAL
                ? Optional.empty()
                : Optional.of(new IndexKey(table, new ColumnRef(QualifiedName.of(0, column.name())), column));
    }

    /** Returns the key in CREATE INDEX syntax. */
    String toSql() {
        if (column != null) {
            return SqlQuoting.quoteIdentifier(column.name());
        }
        String printedSql = SqlPrinter.print(expression);
        var sql = new StringBuilder();
        int copiedLength = 0;
        // SqlPrinter quotes every identifier. Keep only the quotes that are required.
        for (Token token : TokenizedStatement.tokenize(printedSql).getTokens()) {
            if (token.kind() == Token.Kind.QUOTED_NAME) {
                sql.append(printedSql, copiedLength, token.start()).append(SqlQuoting.quoteIdentifier(token.value()));
                copiedLength = token.end();
            }
        }
        sql.append(printedSql, copiedLength, printedSql.length());
        return expression instanceof Call || expression instanceof Operation ? sql.toString() : "(" + sql + ")";
    }

    /** Returns the key with the operator class for LIKE prefix searches, or empty if its type has none. */
    Optional<String> toPatternOpsSql() {
        if (hasKind(Kind.PADDED_TEXT)) {
            return Optional.of(toSql() + " bpchar_pattern_ops");
        }
        return column == null || hasKind(Kind.TEXT) ? Optional.of(toSql() + " text_pattern_ops") : Optional.empty();
    }

    boolean hasKind(Kind kind) {
        return column != null && column.kind() == kind;
    }

    /** An expression has no statistics and is assumed to be highly selective. */
    long getDistinctCount() {
        return column == null ? Long.MAX_VALUE : column.distinctCount();
    }

    /** False if the key is a column that a B-tree cannot index, or {@code lower} or {@code upper} of such a column. */
    boolean supportsBtree() {
        Expr value = expression instanceof Call call && isCaseConversion(call)
                ? call.arguments().getFirst()
                : expression;
        return !(value instanceof ColumnRef reference)
                || table.columns().stream()
                        .anyMatch(tableColumn -> tableColumn.supportsBtree()
                                && tableColumn.name().equals(reference.name().getLastPart()));
    }

    private static boolean isCaseConversion(Call call) {
        return Set.of("lower", "upper").contains(call.name().toString())
                && call.arguments().size() == 1
                && call.arguments().getFirst() instanceof ColumnRef;
    }

    /** Whether the expression is known to be valid in an index. Other expressions can be checked only with HypoPG. */
    boolean isKnownImmutable() {
        return switch (expression) {
            case ColumnRef _ -> true;
            case Call call -> isCaseConversion(call);
            case Operation operation ->
                operation.operator().name().getLastPart().equals("->>")
                        && operation.left() instanceof ColumnRef
                        && operation.right() instanceof Literal;
            default -> false;
        };
    }
}
