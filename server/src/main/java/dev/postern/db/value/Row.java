package dev.postern.db.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * The body of a DataRow message: the column count, then each value's length and text. Getters take a zero-based column
 * index, or a name that exactly one column has.
 */
public final class Row {
    static final int FIRST_CELL_OFFSET = 2;

    final byte[] bytes;

    /** By column, the length of a value of which {@link #bytes} has only a prefix, and otherwise 0. */
    private final long @Nullable [] originalLengths;

    private final RowDescription description;

    public Row(RowDescription description, byte[] bytes, long @Nullable [] originalLengths) {
        this.description = description;
        this.bytes = bytes;
        this.originalLengths = originalLengths;
    }

    public @Nullable String getStringOrNull(String columnName) {
        return getStringOrNull(description.getColumnIndex(columnName));
    }

    public String getString(String columnName) {
        return getString(description.getColumnIndex(columnName));
    }

    /** Returns false for NULL. */
    public boolean getBoolean(String columnName) {
        return "t".equals(getStringOrNull(columnName));
    }

    public long getLong(String columnName) {
        return getLong(description.getColumnIndex(columnName));
    }

    public int getInt(String columnName) {
        return Integer.parseInt(getString(columnName));
    }

    public double getDouble(String columnName) {
        return Double.parseDouble(getString(columnName));
    }

    /** Returns the non-NULL elements of an array, or an empty list for NULL. */
    public List<String> getStringList(String columnName) {
        var elements = new ArrayList<String>();
        String literal = getStringOrNull(columnName);
        if (literal != null) {
            ArrayLiteral.parseLiteral(literal, ',', element -> {
                if (element != null) {
                    elements.add(element);
                }
            });
        }
        return elements;
    }

    public boolean isNull(String columnName) {
        return getStringOrNull(columnName) == null;
    }

    public @Nullable String getStringOrNull(int columnIndex) {
        int cellOffset = FIRST_CELL_OFFSET;
        for (int i = 0; i < columnIndex; i++) {
            cellOffset += 4 + Math.max(0, readCellLength(cellOffset));
        }
        int length = readCellLength(cellOffset);
        return length < 0 ? null : new String(bytes, cellOffset + 4, length, UTF_8);
    }

    public String getString(int columnIndex) {
        return Objects.requireNonNull(getStringOrNull(columnIndex));
    }

    public long getLong(int columnIndex) {
        return Long.parseLong(getString(columnIndex));
    }

    /** Whether the row was too large to keep whole, so that any of its values may be a prefix. */
    boolean isTruncated() {
        return originalLengths != null;
    }

    /** The length that the server sent if only a prefix of the value was kept, and otherwise 0. */
    long getOriginalLength(int columnIndex) {
        return originalLengths == null ? 0 : originalLengths[columnIndex];
    }

    /** A copy with {@code mapper} applied to each value that is not NULL. A prefix remains marked as one. */
    Row mapText(BiFunction<ResultColumn, String, String> mapper) {
        return mapValues(UTF_8, mapper);
    }

    private Row mapValues(Charset charset, BiFunction<ResultColumn, String, String> mapper) {
        var copy = new ByteArrayOutputStream(bytes.length);
        copy.write(bytes, 0, FIRST_CELL_OFFSET);
        int cellOffset = FIRST_CELL_OFFSET;
        for (ResultColumn column : description.getColumns()) {
            int length = readCellLength(cellOffset);
            if (length < 0) {
                copy.write(bytes, cellOffset, 4);
            } else {
                byte[] value = mapper.apply(column, new String(bytes, cellOffset + 4, length, charset))
                        .getBytes(UTF_8);
                copy.writeBytes(ByteBuffer.allocate(4).putInt(value.length).array());
                copy.writeBytes(value);
            }
            cellOffset += 4 + Math.max(0, length);
        }
        return new Row(description, copy.toByteArray(), originalLengths);
    }

    /** A copy with each value converted from {@code charset} to UTF-8. */
    public Row convertToUtf8(Charset charset) {
        return mapValues(charset, (_, value) -> value);
    }

    /** The length of the value whose cell starts at this offset, or -1 for NULL. */
    int readCellLength(int cellOffset) {
        return bytes[cellOffset] << 24
                | (bytes[cellOffset + 1] & 0xFF) << 16
                | (bytes[cellOffset + 2] & 0xFF) << 8
                | (bytes[cellOffset + 3] & 0xFF);
    }
}
