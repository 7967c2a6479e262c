package dev.postern.db.value;

import dev.postern.problem.Notices;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The result of one statement.
 *
 * @param rows the leading rows, up to the {@link ResultLimit}
 * @param receivedRowCount the number of rows received, including skipped rows
 * @param commandTag the server's command tag, such as {@code INSERT 0 2}; null if the read was stopped early
 * @param notices null unless {@link ResultLimit#collectsNotices}. Deferred triggers add notices until the transaction
 *     ends
 */
public record QueryResult(
        List<ResultColumn> columns,
        List<Row> rows,
        long receivedRowCount,
        @Nullable String commandTag,
        @Nullable Notices notices) {

    /** A copy with the mappers applied to each value that is not NULL, and to each notice. A value may be a prefix. */
    public QueryResult mapText(
            BiFunction<ResultColumn, String, String> cellMapper, UnaryOperator<String> noticeMapper) {
        List<Row> mappedRows = rows.stream().map(row -> row.mapText(cellMapper)).toList();
        return new QueryResult(
                columns,
                mappedRows,
                receivedRowCount,
                commandTag,
                notices == null ? null : notices.mapText(noticeMapper));
    }

    public boolean isComplete() {
        return commandTag != null;
    }

    /** The tag's first word. An empty statement has none. */
    public Optional<String> getCommand() {
        return commandTag == null || commandTag.isEmpty()
                ? Optional.empty()
                : Optional.of(commandTag.split(" ", 2)[0]);
    }

    /** The number of rows that the tag reports, if it has one. */
    public Optional<Long> parseTagRowCount() {
        return commandTag == null
                        || commandTag.isEmpty()
                        || !Character.isDigit(commandTag.charAt(commandTag.length() - 1))
                ? Optional.empty()
                : Optional.of(Long.parseLong(commandTag.substring(commandTag.lastIndexOf(' ') + 1)));
    }

    /** Rows returned or changed; a lower bound unless the result is complete. */
    public long getRowCount() {
        return parseTagRowCount().orElse(receivedRowCount);
    }
}
