package dev.postern.tool.query;

import dev.postern.datasource.CallLimits;
import dev.postern.datasource.DataSource;
import dev.postern.db.value.JsonRows;
import dev.postern.db.value.QueryResult;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;

/** The hint of a truncated result: what was omitted, and how to get it without repeating a write or skipping rows. */
final class TruncationHint {
    private static final Set<String> WRITE_COMMANDS = Set.of("INSERT", "UPDATE", "DELETE", "MERGE", "CALL");
    private static final Set<String> WRITE_KEYWORDS = Set.of("insert", "update", "delete", "merge");

    private final QueryResult result;
    private final JsonRows rows;
    private final String sql;
    private final int maxResultBytes;
    private final boolean mayWrite;
    private final boolean omitsRows;
    private final boolean reachedRowCap;
    private final StringJoiner sentences = new StringJoiner(" ");

    private TruncationHint(String sql, QueryResult result, JsonRows rows, DataSource dataSource) {
        this.result = result;
        this.rows = rows;
        this.sql = sql;
        CallLimits limits = dataSource.getInfo().limits();
        this.maxResultBytes = limits.maxResultBytes();
        this.mayWrite = dataSource.mayWrite();
        this.omitsRows = rows.rowCount() < result.receivedRowCount();
        this.reachedRowCap = Objects.equals(limits.rowCap(), rows.rowCount());
    }

    static String createHint(String sql, QueryResult result, JsonRows rows, DataSource dataSource, boolean isDryRun) {
        var hint = new TruncationHint(sql, result, rows, dataSource);
        if (hint.omitsRows) {
            hint.sentences.add(isDryRun ? "The rows are a sample." : hint.describeOmittedRows());
        }
        if (!rows.truncatedCells().isEmpty()) {
            hint.sentences.add(
                    "The values in truncatedCells were truncated to fit in " + hint.maxResultBytes + " bytes.");
        }
        if (!isDryRun) {
            hint.addAdvice();
        }
        return hint.sentences.toString();
    }

    private String describeOmittedRows() {
        if (rows.rowCount() == 0) {
            return "The first row is wider than the limit of " + maxResultBytes
                    + " bytes, even with its values truncated. The server's operator can raise PG_MAX_RESULT_BYTES.";
        }
        return "Returned " + rows.rowCount() + " of " + (result.isComplete() ? "" : "at least ") + result.getRowCount()
                + " rows: "
                + (reachedRowCap
                        ? "the ROW_CAP limit was reached."
                        : "the next would exceed the limit of " + maxResultBytes + " bytes.");
    }

    private void addAdvice() {
        // A read that stopped early has no command tag, so the statement's text decides.
        Token firstToken = TokenizedStatement.readFirstToken(sql);
        if (firstToken.isWord("fetch")) {
            addFetchAdvice();
        } else if (firstToken.isWord("show")) {
            sentences.add("Show one setting by name, or select from pg_settings with WHERE.");
        } else if (firstToken.isWord("explain")) {
            sentences.add("Use the text format and fewer EXPLAIN options, or explain a part of the statement.");
            if (TokenizedStatement.tokenize(sql).containsAnyWord(Set.of("analyze", "analyse"))) {
                addRepeatWarning();
            }
        } else if (mayWrite
                && (WRITE_COMMANDS.contains(result.getCommand().orElse(""))
                        || hasNestedWrite(TokenizedStatement.tokenize(sql)))) {
            sentences.add("The statement ran to completion and committed. Do not run it again:"
                    + " read the data that you need with SELECT.");
        } else if (firstToken.isWord("call")) {
            sentences.add("CALL cannot select a part of its output: read the data that you need with SELECT.");
        } else {
            addSelectAdvice();
            addRepeatWarning();
        }
    }

    private void addFetchAdvice() {
        sentences.add(
                omitsRows
                        ? "The cursor moved past the omitted rows, so the next FETCH skips them. Reposition it with"
                                + " MOVE or declare it again, then fetch fewer rows at a time."
                        : "The cursor moved past these rows. Read a long value in parts with SELECT and substr.");
    }

    private void addSelectAdvice() {
        if (rows.rowCount() == 0) {
            sentences.add("Select fewer columns.");
        } else if (omitsRows) {
            sentences.add(
                    reachedRowCap
                            ? "Use WHERE, an aggregate, or LIMIT with OFFSET."
                            : "Use LIMIT or WHERE, or select fewer or narrower columns.");
        }
        if (!rows.truncatedCells().isEmpty()) {
            sentences.add("Read a long value in parts, as with substr(value::text, 1, 1000).");
        }
    }

    /** A function or a prepared statement can write, which neither the text nor the command tag shows. */
    private void addRepeatWarning() {
        if (mayWrite) {
            sentences.add("If the statement changed data, running it again repeats the change.");
        }
    }

    /** Finds a write inside WITH or COPY, whose command tag is SELECT or COPY. Excludes FOR UPDATE. */
    private static boolean hasNestedWrite(TokenizedStatement tokens) {
        for (int i = 1; i < tokens.size() - 1; i++) {
            Token previous = tokens.get(i - 1);
            if ((previous.isSymbol("(") || previous.isSymbol(")"))
                    && tokens.get(i).isAnyWord(WRITE_KEYWORDS)
                    && !tokens.get(i + 1).isSymbol(")")) {
                return true;
            }
        }
        return false;
    }
}
