package dev.postern.guard;

import dev.postern.problem.ErrorCode;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The direct mode checks that apply to both reads and writes. */
final class CommonStatementChecks {
    private CommonStatementChecks() {}

    /** Rejects an empty statement, for which PostgreSQL would report success. */
    static void requireStatement(TokenizedStatement statement) {
        if (statement.isEmpty()) {
            throw ErrorCode.SYNTAX_ERROR.createException("sql is empty, or contains only comments and semicolons");
        }
    }

    static void rejectPasswordAccess(TokenizedStatement statement, List<? extends @Nullable Object> params) {
        List<TokenizedStatement> statements = EmbeddedSql.expandStatements(statement, params);
        PasswordCatalogGuard.checkStatements(statements, params);
        StatementTextGuard.checkStatements(statements);
    }
}
