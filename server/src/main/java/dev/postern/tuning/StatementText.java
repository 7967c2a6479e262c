package dev.postern.tuning;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.sql.TokenizedStatement;
import dev.postern.util.text.TextTruncation;

/** Excerpts, parameter counts and error positions of SQL text. */
public final class StatementText {
    private static final int MAX_EXCERPT_LENGTH = 300;
    private static final int MAX_PARAMETERS = 65_535;

    private StatementText() {}

    /** Returns the highest placeholder number in {@code sql}, or 0 if there is none. */
    static int countParameters(String sql) {
        var statement = TokenizedStatement.tokenize(sql);
        int maxNumber = 0;
        for (int index : statement.findParameterIndexes()) {
            maxNumber = Math.max(maxNumber, statement.getParameterNumber(index));
            if (maxNumber > MAX_PARAMETERS) {
                throw ErrorCode.PARAMETER_MISMATCH.createException(
                        "There is no parameter $" + statement.get(index).value() + ".");
            }
        }
        return maxNumber;
    }

    /** A prefix that is long enough to identify the text. */
    public static String toExcerpt(String text) {
        return TextTruncation.truncateCodePoints(text, MAX_EXCERPT_LENGTH, TextTruncation.ELLIPSIS);
    }

    /** Makes the error position relative to the SQL that follows {@code prefix}. */
    static Problem subtractPrefixFromPosition(Problem problem, String prefix) {
        Integer position = problem.position();
        return problem.withPosition(
                position == null || position <= prefix.length() ? null : position - prefix.length());
    }

    public static Problem removePosition(Problem problem) {
        return problem.withPosition(null);
    }
}
