package dev.postern.db.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.util.text.TextTruncation;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.core.io.JsonStringEncoder;

/** Encodes the rows of one result as JSON objects or arrays, whole or with their longest values truncated. */
final class RowEncoder {
    /** Values up to this length are never truncated, which covers integers, floats, timestamps and UUIDs. */
    private static final int MIN_CELL_BYTES = 64;

    /** An upper bound for an entry of {@code truncatedCells}, without its column name. */
    private static final int ENTRY_BYTES = 48;

    private final PgType[] types;
    private final List<String> keys;
    private final boolean asObjects;

    /** Each with its quotes and its colon. */
    private final byte[][] encodedKeys;

    /** @param entryBytes the bytes that {@code cells} add to the response */
    record Truncation(List<TruncatedCell> cells, long entryBytes) {}

    RowEncoder(List<String> keys, List<PgType> types, boolean asObjects) {
        this.types = types.toArray(new PgType[0]);
        this.keys = keys;
        this.asObjects = asObjects;
        this.encodedKeys = new byte[keys.size()][];
        for (int i = 0; i < encodedKeys.length; i++) {
            var key = new StringBuilder("\"");
            JsonStringEncoder.getInstance().quoteAsString(keys.get(i), key);
            encodedKeys[i] = key.append("\":").toString().getBytes(UTF_8);
        }
    }

    /** Requires a row that is not {@link Row#isTruncated}. */
    void writeRow(JsonBuffer json, Row row) {
        json.append(asObjects ? '{' : '[');
        int cellOffset = Row.FIRST_CELL_OFFSET;
        for (int columnIndex = 0; columnIndex < types.length; columnIndex++) {
            cellOffset = writeCell(json, row, columnIndex, cellOffset);
        }
        json.closeContainer(asObjects ? '}' : ']');
    }

    /**
     * Writes the row with the largest common limit on its values for which the row and its entries of {@code
     * truncatedCells} fit in {@code maxBytes}. If there is no such limit, it uses the minimum and exceeds {@code maxBytes}.
     */
    Truncation writeTruncatedRow(JsonBuffer json, Row row, int rowIndex, long maxBytes) {
        int start = json.getSize();
        int low = MIN_CELL_BYTES;
        int high = (int) Math.min(maxBytes, row.bytes.length);
        while (low < high) {
            int middle = (low + high + 1) >>> 1;
            long entryBytes = writeWithCellLimit(json, row, rowIndex, middle).entryBytes();
            if (json.getSize() - start + entryBytes <= maxBytes) {
                low = middle;
            } else {
                high = middle - 1;
            }
            json.truncateTo(start);
        }
        return writeWithCellLimit(json, row, rowIndex, low);
    }

    private Truncation writeWithCellLimit(JsonBuffer json, Row row, int rowIndex, int maxCellBytes) {
        var cells = new ArrayList<TruncatedCell>();
        long entryBytes = 0;
        json.append(asObjects ? '{' : '[');
        int cellOffset = Row.FIRST_CELL_OFFSET;
        for (int columnIndex = 0; columnIndex < types.length; columnIndex++) {
            int length = row.readCellLength(cellOffset);
            long originalLength = row.getOriginalLength(columnIndex);
            if (length <= maxCellBytes && originalLength == 0) {
                cellOffset = writeCell(json, row, columnIndex, cellOffset);
                continue;
            }
            writeKey(json, columnIndex);
            byte[] text = formatPrefix(types[columnIndex], row.bytes, cellOffset + 4, Math.min(length, maxCellBytes));
            json.appendString(text, 0, text.length).append(',');
            cells.add(
                    new TruncatedCell(rowIndex, keys.get(columnIndex), originalLength == 0 ? length : originalLength));
            entryBytes += ENTRY_BYTES + encodedKeys[columnIndex].length;
            cellOffset += 4 + length;
        }
        json.closeContainer(asObjects ? '}' : ']');
        return new Truncation(cells, entryBytes);
    }

    /** Writes the cell at {@code cellOffset} and a comma, and returns the offset of the next cell. */
    private int writeCell(JsonBuffer json, Row row, int columnIndex, int cellOffset) {
        writeKey(json, columnIndex);
        int length = row.readCellLength(cellOffset);
        int end = cellOffset + 4;
        if (length < 0) {
            json.append(JsonValueEncoder.NULL);
        } else {
            end += length;
            JsonValueEncoder.writeValue(json, types[columnIndex], row.bytes, cellOffset + 4, end);
        }
        json.append(',');
        return end;
    }

    private void writeKey(JsonBuffer json, int columnIndex) {
        if (asObjects) {
            json.append(encodedKeys[columnIndex]);
        }
    }

    /** A truncated value of any type becomes a string, because a shorter array or document would look complete. */
    private static byte[] formatPrefix(PgType type, byte[] text, int start, int maxLength) {
        // Two hexadecimal digits are one byte.
        int length = type.name().equals("bytea") ? maxLength & ~1 : maxLength;
        int end = TextTruncation.findCharacterBoundary(text, start, start + length);
        // A lenient parser, such as JavaScript's parseFloat, would read leading digits as another number.
        String label = type.name().equals("numeric") ? "(truncated) " : "";
        return (label + new String(text, start, end - start, UTF_8) + TextTruncation.ELLIPSIS).getBytes(UTF_8);
    }
}
