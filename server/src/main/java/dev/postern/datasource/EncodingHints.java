package dev.postern.datasource;

import dev.postern.db.Database;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;

/** Adds the database's encoding, and a remedy, to an error about text that cannot be converted to or from UTF8. */
final class EncodingHints {
    private static final SqlStatement SHOW_ENCODING = SqlStatement.of("SHOW server_encoding");

    private EncodingHints() {}

    static Problem addHint(Problem problem, Database database, ExecutionContext context) {
        boolean isEncodingError =
                problem.hasCode(ErrorCode.INVALID_TEXT) || problem.hasCode(ErrorCode.UNTRANSLATABLE_CHARACTER);
        if (!isEncodingError || problem.hint() != null || !problem.message().contains("0x")) {
            return problem;
        }
        if (problem.message().endsWith(": 0x00")) {
            return problem.withHint("Text cannot contain U+0000 in any encoding. Remove it, or use bytea.");
        }
        try {
            String encoding = database.queryRows(context.getTransactionContext(), SHOW_ENCODING, context.cancellation())
                    .getFirst()
                    .getString("server_encoding");
            return problem.withHint("The database's encoding is " + encoding + ". " + describeRemedy(encoding));
        } catch (ProblemException _) {
            return problem;
        }
    }

    private static String describeRemedy(String encoding) {
        return switch (encoding) {
            case "UTF8" -> "Check the encoding named in convert_from, convert_to or COPY.";
            case "SQL_ASCII" ->
                "It stores bytes unchecked, and Postern reads UTF8. If the data is LATIN1, select"
                        + " convert_from(convert(convert_to(name, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'SQL_ASCII').";
            default ->
                "Postern uses UTF8, and a character exists in only one of the two. To see the stored bytes, select"
                        + " convert_to(name, '" + encoding + "').";
        };
    }
}
