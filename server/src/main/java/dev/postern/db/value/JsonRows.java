package dev.postern.db.value;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The leading rows of a result that fit in a byte limit, as a JSON array. Values are truncated only in a row that
 * exceeds the limit by itself.
 *
 * @param rowCount the number of rows in {@code json}
 */
public record JsonRows(String json, int rowCount, List<TruncatedCell> truncatedCells) {
    /**
     * @param asObjects true for objects with the keys of {@link #createUniqueKeys}, false for arrays
     * @param maxBytes the limit for the array and the entries of {@code truncatedCells} together
     */
    public static JsonRows encodeRows(QueryResult result, List<PgType> types, boolean asObjects, long maxBytes) {
        var encoder = new RowEncoder(createUniqueKeys(result.columns()), types, asObjects);
        var truncatedCells = new ArrayList<TruncatedCell>();
        JsonBuffer json = new JsonBuffer().append('[');
        // Matches the size calculation of the npm server: both brackets, and one comma per row.
        long maxEndOffset = maxBytes - 2;
        int rowCount = 0;
        for (Row row : result.rows()) {
            int rowOffset = json.getSize();
            if (!row.isTruncated()) {
                encoder.writeRow(json, row);
            }
            if (row.isTruncated() || json.getSize() - rowOffset > maxBytes - 3) {
                json.truncateTo(rowOffset);
                // Leaves bytes for the later rows.
                long remainingBytes = maxEndOffset - rowOffset;
                long rowQuotaBytes = Math.max(
                        remainingBytes / (result.rows().size() - rowCount), maxBytes / ResultLimit.MAX_OVERSIZED_ROWS);
                RowEncoder.Truncation truncation =
                        encoder.writeTruncatedRow(json, row, rowCount, Math.min(rowQuotaBytes, remainingBytes));
                maxEndOffset -= truncation.entryBytes();
                if (json.getSize() <= maxEndOffset) {
                    truncatedCells.addAll(truncation.cells());
                }
            }
            if (json.getSize() > maxEndOffset) {
                json.truncateTo(rowOffset);
                break;
            }
            json.append(',');
            rowCount++;
        }
        return new JsonRows(json.closeContainer(']').toJson(), rowCount, truncatedCells);
    }

    /** The columns' names, made distinct: a second {@code id} is {@code id_2}, unless a column has that name. */
    public static List<String> createUniqueKeys(List<ResultColumn> columns) {
        Set<String> reservedKeys = new HashSet<>();
        columns.forEach(column -> reservedKeys.add(column.name()));
        Set<String> seenNames = new HashSet<>();
        var keys = new ArrayList<String>(columns.size());
        for (ResultColumn column : columns) {
            String key = column.name();
            if (!seenNames.add(key)) {
                for (int suffix = 2; !reservedKeys.add(key); suffix++) {
                    key = column.name() + "_" + suffix;
                }
            }
            keys.add(key);
        }
        return keys;
    }
}
