package dev.postern.guard;

import dev.postern.problem.ErrorCode;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Validates a statement in write mode. Rejects an empty statement, password access, COPY from the client, and COPY to
 * the client in an encoding other than UTF-8.
 */
public final class WriteGuard {
    private static final Set<String> COPY_DIRECTIONS = Set.of("from", "to");

    /** In either direction, both STDIN and STDOUT mean the client. */
    private static final Set<String> CLIENT_STREAMS = Set.of("stdin", "stdout");

    private WriteGuard() {}

    public static void checkStatement(TokenizedStatement statement, List<? extends @Nullable Object> params) {
        CommonStatementChecks.requireStatement(statement);
        CommonStatementChecks.rejectPasswordAccess(statement, params);
        if (statement.getFirstToken().isWord("copy")) {
            checkCopy(statement);
        }
    }

    private static void checkCopy(TokenizedStatement statement) {
        int directionIndex = statement.findAtSameDepth(
                statement.findFirstIndex(), statement.size(), index -> statement.isKeyword(index, COPY_DIRECTIONS));
        if (!statement.get(directionIndex + 1).isAnyWord(CLIENT_STREAMS)) {
            return;
        }
        if (statement.get(directionIndex).isWord("from")) {
            throw ErrorCode.NOT_SUPPORTED
                    .createProblem("COPY FROM STDIN is not supported, because a tool call has no input stream.")
                    .withHint("Use INSERT, with the values in params.")
                    .toException();
        }
        for (int i = directionIndex + 2; i + 1 < statement.size(); i++) {
            Token value = statement.get(i + 1);
            if (statement.get(i).isName()
                    && statement.get(i).value().equals("encoding")
                    && (value.isName() || value.kind() == Token.Kind.STRING)
                    && !value.value().matches("(?i)utf-?8|unicode")) {
                throw ErrorCode.NOT_SUPPORTED
                        .createProblem("COPY TO STDOUT supports only UTF-8.")
                        .withHint("Remove the ENCODING option.")
                        .toException();
            }
        }
    }
}
