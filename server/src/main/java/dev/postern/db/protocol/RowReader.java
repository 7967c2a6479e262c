package dev.postern.db.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.db.value.ResultColumn;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.RowDescription;
import dev.postern.util.text.TextTruncation;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.postgresql.core.PGStream;

/**
 * Reads the DataRow and CopyData messages of one result, and keeps those that its {@link ResultLimit} allows.
 *
 * <p>INVARIANT: the kept rows are a prefix of the result, and their memory is a small multiple of the limit, whatever
 * the size of a value.
 */
final class RowReader {
    /** After this many bytes, no further oversized row is kept, so that a read of such rows stops early. */
    private static final long MAX_OVERSIZED_WIRE_BYTES = 256 << 20;

    private static final int MIN_PREFIX_BYTES = 256;

    enum Format {
        DATA_ROW,
        TEXT_COPY,
        BINARY_COPY
    }

    private final PGStream stream;
    private final byte[] scratchBuffer;
    private final ResultLimit limit;
    private final List<Row> rows = new ArrayList<>();
    private RowDescription description = RowDescription.EMPTY;
    private long rowCount;
    private long wireBytes;

    // Rows larger than the byte limit are counted separately, so that they do not displace later small rows.
    private int oversizedRowCount;
    private long oversizedWireBytes;

    RowReader(PGStream stream, byte[] scratchBuffer, ResultLimit limit) {
        this.stream = stream;
        this.scratchBuffer = scratchBuffer;
        this.limit = limit;
    }

    void setColumns(List<ResultColumn> columns) {
        description = new RowDescription(columns);
    }

    List<ResultColumn> getColumns() {
        return description.getColumns();
    }

    List<Row> getRows() {
        return rows;
    }

    /** Includes the rows that were skipped. */
    long getRowCount() {
        return rowCount;
    }

    /** Consumes a message body of {@code length} bytes. Returns false once a read may stop counting rows. */
    boolean readRow(Format format, int length) throws IOException {
        int columnCount = getColumns().size();
        long rowBytes = format == Format.DATA_ROW ? length : length + 6L;
        wireBytes += rowBytes;
        boolean hasSkippedRows = rows.size() < rowCount++;
        if (!hasSkippedRows && rowCount <= limit.maxRows()) {
            if (!limit.truncatesCells() || rowBytes <= limit.maxBytes()) {
                if (limit.mightFit(wireBytes - oversizedWireBytes, rowCount - oversizedRowCount, columnCount)) {
                    rows.add(readWholeRow(format, length));
                    return true;
                }
            } else if (oversizedRowCount < ResultLimit.MAX_OVERSIZED_ROWS
                    && oversizedWireBytes <= MAX_OVERSIZED_WIRE_BYTES) {
                oversizedWireBytes += rowBytes;
                oversizedRowCount++;
                // JSON values are minified, so an oversized row may still fit without truncation.
                boolean mightFit = limit.mightFit(oversizedWireBytes, oversizedRowCount, columnCount);
                rows.add(mightFit ? readWholeRow(format, length) : readTruncatedRow(format, length));
                return true;
            }
        }
        skipBytes(stream, scratchBuffer, length);
        return !limit.shouldStopReading(wireBytes, rowCount);
    }

    /** Not {@code PGStream.skip}, which never returns if the connection ends. */
    static void skipBytes(PGStream stream, byte[] scratchBuffer, int length) throws IOException {
        for (int remainingBytes = length; remainingBytes > 0; remainingBytes -= scratchBuffer.length) {
            stream.receive(scratchBuffer, 0, Math.min(remainingBytes, scratchBuffer.length));
        }
    }

    private Row readWholeRow(Format format, int length) throws IOException {
        return format == Format.DATA_ROW
                ? new Row(description, stream.receive(length), null)
                : readCopyData(format, length, length);
    }

    private Row readTruncatedRow(Format format, int length) throws IOException {
        // Oversized rows share the byte limit, so the nth one can use about an nth of it.
        int maxBytes = (int) Math.max(limit.maxBytes() / oversizedRowCount, MIN_PREFIX_BYTES);
        return format == Format.DATA_ROW ? readValuePrefixes(maxBytes) : readCopyData(format, length, maxBytes);
    }

    /** Later lengths are not known yet, so each value may use half of the remaining quota, or an equal share. */
    private Row readValuePrefixes(int maxBytes) throws IOException {
        int columnCount = stream.receiveInteger2();
        var buffer = new ByteArrayOutputStream();
        var output = new DataOutputStream(buffer);
        output.writeShort(columnCount);
        long[] originalLengths = new long[columnCount];
        for (int column = 0; column < columnCount; column++) {
            int length = stream.receiveInteger4();
            if (length < 0) {
                output.writeInt(length);
                continue;
            }
            int equalShare = Math.max(maxBytes / columnCount, MIN_PREFIX_BYTES);
            byte[] prefix = readPrefix(length, Math.max(maxBytes - buffer.size() / 2, equalShare));
            int prefixLength = prefix.length;
            if (prefixLength < length) {
                originalLengths[column] = length;
                prefixLength = TextTruncation.findCharacterBoundary(prefix, 0, prefixLength);
            }
            output.writeInt(prefixLength);
            output.write(prefix, 0, prefixLength);
        }
        return new Row(description, buffer.toByteArray(), originalLengths);
    }

    /** A line of {@code COPY ... TO STDOUT}, as a row of one column. */
    private Row readCopyData(Format format, int length, int maxBytes) throws IOException {
        byte[] data = readPrefix(length, maxBytes);
        boolean isBinary = format == Format.BINARY_COPY;
        byte[] text = isBinary ? "\\x".concat(HexFormat.of().formatHex(data)).getBytes(UTF_8) : data;
        byte[] row = ByteBuffer.allocate(text.length + 6)
                .putShort((short) 1)
                .putInt(text.length)
                .put(text)
                .array();
        return new Row(
                description, row, data.length == length ? null : new long[] {isBinary ? 2L * length + 2 : length});
    }

    private byte[] readPrefix(int length, int maxBytes) throws IOException {
        byte[] prefix = stream.receive(Math.min(length, maxBytes));
        skipBytes(stream, scratchBuffer, length - prefix.length);
        return prefix;
    }
}
