package dev.postern.tuning;

import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Rewrites a statement as a SELECT that must find the same rows: converts UPDATE and DELETE, and removes PREPARE and
 * locking clauses. Also repairs syntax that pg_stat_statements makes invalid by replacing constants, such as {@code
 * interval $1}.
 */
public final class SelectRewriter {
    private static final Set<String> WRITE_KEYWORDS = Set.of("update", "delete");
    private static final Set<String> LOCK_STRENGTHS = Set.of("update", "share", "no", "key");
    private static final Set<String> KEYWORDS_AFTER_LOCKING = Set.of("limit", "offset", "fetch");
    private static final Set<String> LITERAL_TYPES =
            Set.of("interval", "date", "time", "timestamp", "timestamptz", "uuid", "numeric", "jsonb");
    private static final int NO_OFFSET = -1;

    private final TokenizedStatement statement;
    private final int endIndex;
    private final StringBuilder output = new StringBuilder();

    /** Parameters are renumbered, because PostgreSQL cannot infer the type of one that was removed. */
    private final Map<String, Integer> parameterNumbers = new HashMap<>();

    private int previousTokenEnd = NO_OFFSET;

    private SelectRewriter(TokenizedStatement statement) {
        this.statement = statement;
        this.endIndex = statement.size() - 1;
    }

    /** The result has not passed the read guard. */
    public static String rewriteAsSelect(String sql) {
        return new SelectRewriter(TokenizedStatement.tokenize(sql)).rewriteStatement();
    }

    private String rewriteStatement() {
        int startIndex =
                statement.get(0).isWord("prepare") ? Math.min(findKeyword("as", 0, endIndex) + 1, endIndex) : 0;
        // Several statements are not converted, so that the guard rejects them.
        int writeIndex = statement.findSecondStatement().isPresent() ? endIndex : findWriteIndex(startIndex);
        appendTokens(startIndex, writeIndex);
        if (writeIndex < endIndex) {
            appendWriteAsSelect(writeIndex);
        }
        return output.toString();
    }

    /** The index of an UPDATE or DELETE that is at {@code startIndex} or follows a WITH clause, or else {@link #endIndex}. */
    private int findWriteIndex(int startIndex) {
        if (statement.isKeyword(startIndex, WRITE_KEYWORDS)) {
            return startIndex;
        }
        int writeIndex = statement.findAtSameDepth(startIndex, endIndex, i -> statement.isKeyword(i, WRITE_KEYWORDS));
        return statement.get(startIndex).isWord("with")
                        && statement.get(writeIndex - 1).isSymbol(")")
                ? writeIndex
                : endIndex;
    }

    private void appendWriteAsSelect(int writeIndex) {
        boolean isUpdate = statement.get(writeIndex).isWord("update");
        int returningIndex = findKeyword("returning", writeIndex, endIndex);
        int whereIndex = findKeyword("where", writeIndex, returningIndex);
        int fromListIndex = findKeyword(isUpdate ? "from" : "using", writeIndex, whereIndex);
        int tableEndIndex = isUpdate ? findKeyword("set", writeIndex, fromListIndex) : fromListIndex;
        appendText("SELECT FROM");
        appendTokens(writeIndex + (isUpdate ? 1 : 2), tableEndIndex);
        if (fromListIndex < whereIndex) {
            appendText(",");
            appendTokens(fromListIndex + 1, whereIndex);
        }
        appendTokens(whereIndex, returningIndex);
    }

    /** The first index of {@code keyword} outside parentheses and IS DISTINCT FROM, or else {@code limitIndex}. */
    private int findKeyword(String keyword, int startIndex, int limitIndex) {
        Set<String> keywords = Set.of(keyword);
        return statement.findAtSameDepth(
                startIndex,
                limitIndex,
                i -> statement.isKeyword(i, keywords) && !statement.get(i - 1).isWord("distinct"));
    }

    private void appendText(String text) {
        output.append(output.isEmpty() ? "" : " ").append(text);
        previousTokenEnd = NO_OFFSET;
    }

    /** Copies the tokens before {@code limitIndex}, except for locking clauses. */
    private void appendTokens(int startIndex, int limitIndex) {
        boolean inLockingClause = false;
        for (int i = startIndex; i < limitIndex; i++) {
            inLockingClause |= statement.get(i).isWord("for") && statement.isKeyword(i + 1, LOCK_STRENGTHS);
            inLockingClause &= !statement.isTerminator(i) && !statement.isKeyword(i, KEYWORDS_AFTER_LOCKING);
            if (!inLockingClause) {
                appendToken(i);
            }
        }
    }

    private void appendToken(int index) {
        Token token = statement.get(index);
        if (!output.isEmpty() && previousTokenEnd != token.start()) {
            output.append(' ');
        }
        previousTokenEnd = token.end();
        if (token.kind() == Token.Kind.PARAMETER) {
            output.append('$')
                    .append(parameterNumbers.computeIfAbsent(token.value(), _ -> parameterNumbers.size() + 1));
            if (isTypeOfParameter(index - 1)) {
                output.append("::").append(statement.get(index - 1).value());
            }
        } else if (isExtractOfParameter(index)) {
            output.append("date_part");
        } else if (isExtractOfParameter(index - 3)) {
            output.append(',');
        } else if (!isTypeOfParameter(index)) {
            output.append(statement.getSql(), token.start(), token.end());
        }
    }

    /** {@code extract($1 FROM x)}, which is {@code date_part($1, x)}. */
    private boolean isExtractOfParameter(int index) {
        return statement.get(index).isWord("extract")
                && statement.get(index + 2).kind() == Token.Kind.PARAMETER
                && statement.get(index + 3).isWord("from");
    }

    private boolean isTypeOfParameter(int index) {
        return statement.get(index).isAnyWord(LITERAL_TYPES)
                && statement.get(index + 1).kind() == Token.Kind.PARAMETER;
    }
}
