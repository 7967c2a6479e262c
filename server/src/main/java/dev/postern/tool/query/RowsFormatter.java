package dev.postern.tool.query;

import dev.postern.datasource.CallLimits;
import dev.postern.datasource.DataSource;
import dev.postern.datasource.ExecutionListener;
import dev.postern.db.value.JsonRows;
import dev.postern.db.value.PgType;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.TruncatedCell;
import dev.postern.problem.Notices;
import dev.postern.problem.ProblemException;
import dev.postern.tool.ResultRows;
import dev.postern.tool.ToolResult;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonWriter;
import dev.postern.util.json.RawJson;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Formats the rows and notices that fit in {@code PG_MAX_RESULT_BYTES}, and reports what was omitted. */
final class RowsFormatter {
    static final List<String> FORMATS = List.of("objects", "compact");

    private static final String PRIVILEGE_HINT = "PostgreSQL skipped some or all of the privileges, so they are"
            + " unchanged: see notices. Only the object's owner, or a role with the grant option, can change them.";

    private record EncodedRows(List<String> columns, List<String> typeNames, JsonRows rows) {}

    private final String sql;
    private final QueryResult result;
    private final DataSource dataSource;
    private final ExecutionListener listener;
    private final int maxResultBytes;
    private final List<String> notices;
    private final JsonObject response = new JsonObject();
    private final List<String> hints = new ArrayList<>();

    /** @param listener receives the row count */
    RowsFormatter(String sql, QueryResult result, DataSource dataSource, ExecutionListener listener) {
        this.sql = sql;
        this.result = result;
        this.dataSource = dataSource;
        this.listener = listener;
        this.maxResultBytes = dataSource.getInfo().limits().maxResultBytes();
        Notices collectedNotices = result.notices();
        this.notices = collectedNotices == null
                ? List.of()
                : collectedNotices.format(maxResultBytes / CallLimits.NOTICES_DIVISOR);
        if (collectedNotices != null && collectedNotices.hasPrivilegeWarning()) {
            hints.add(PRIVILEGE_HINT);
        }
    }

    /**
     * The result of {@code query} or a saved query.
     *
     * @param format one of {@link #FORMATS}
     */
    ToolResult.Success formatQueryResult(String format) {
        EncodedRows encodedRows = putRows(format);
        if (result.isComplete()) {
            response.put("rowCount", result.getRowCount());
        } else {
            response.put("rowCount", null).put("rowCountAtLeast", result.getRowCount());
        }
        putTruncation(encodedRows.rows(), /* isDryRun= */ false);
        var resultRows = new ResultRows(
                encodedRows.columns(),
                encodedRows.typeNames(),
                new RawJson(encodedRows.rows().json()),
                result.getRowCount(),
                result.isComplete(),
                notices,
                joinHints());
        return ToolResult.Success.of(putMessages(), resultRows);
    }

    /** The response of {@code execute}, which has {@code rows} only if the statement has columns. */
    JsonObject formatExecuteResult(boolean isDryRun) {
        Long rowCount = result.parseTagRowCount().orElse(null);
        response.put("rowCount", rowCount).put("command", result.getCommand().orElse(null));
        listener.onRowsCounted(rowCount);
        if (!result.columns().isEmpty()) {
            putTruncation(putRows(dataSource.getInfo().resultFormat()).rows(), isDryRun);
        }
        return putMessages();
    }

    private EncodedRows putRows(String format) {
        boolean isCompact = format.equals("compact");
        List<PgType> types = isCompact || !result.rows().isEmpty() ? resolveColumnTypes() : List.of();
        List<String> columns = JsonRows.createUniqueKeys(result.columns());
        List<String> typeNames = new ArrayList<>(types.size());
        for (PgType type : types) {
            typeNames.add(type.name());
        }
        int maxBytes = maxResultBytes - (notices.isEmpty() ? 0 : JsonWriter.measureBytes(notices));
        if (isCompact) {
            maxBytes -= JsonWriter.measureBytes(columns) + JsonWriter.measureBytes(typeNames);
            if (maxBytes < 0) {
                columns = List.of();
                typeNames = List.of();
            }
            response.put("columns", columns).put("types", typeNames);
        }
        JsonRows rows = JsonRows.encodeRows(result, types, !isCompact, maxBytes);
        response.put("rows", new RawJson(rows.json()));
        listener.onRowsCounted(dataSource.mayWrite() ? result.getRowCount() : rows.rowCount());
        return new EncodedRows(columns, typeNames, rows);
    }

    private void putTruncation(JsonRows rows, boolean isDryRun) {
        boolean truncated = rows.rowCount() < result.receivedRowCount()
                || !rows.truncatedCells().isEmpty();
        response.put("returnedRows", rows.rowCount()).put("truncated", truncated);
        if (truncated) {
            var entries = new ArrayList<JsonObject>();
            for (TruncatedCell cell : rows.truncatedCells()) {
                entries.add(new JsonObject()
                        .putIfPresent("row", rows.rowCount() > 1 ? cell.row() : null)
                        .put("column", cell.column())
                        .put("bytes", cell.bytes()));
            }
            response.putIfPresent("truncatedCells", entries);
            hints.add(TruncationHint.createHint(sql, result, rows, dataSource, isDryRun));
        }
    }

    private JsonObject putMessages() {
        return response.putIfPresent("notices", notices).putIfPresent("hint", joinHints());
    }

    private @Nullable String joinHints() {
        return hints.isEmpty() ? null : String.join(" ", hints);
    }

    private List<PgType> resolveColumnTypes() {
        try {
            return dataSource.getColumnTypes(result);
        } catch (ProblemException e) {
            if (!dataSource.mayWrite()) {
                throw e;
            }
            // The write is committed, and an error could cause the caller to retry it.
            return Collections.nCopies(result.columns().size(), PgType.UNKNOWN);
        }
    }
}
