package dev.postern.db.value;

/**
 * Limits the retained part of a result. Other rows are skipped as they arrive, so they use no memory.
 *
 * @param maxBytes the maximum size of the rows as JSON
 * @param maxRows the maximum number of retained rows; a read stops one row later
 * @param truncatesCells whether a row larger than {@code maxBytes} is retained with a prefix of each large value, for
 *     {@link JsonRows}
 * @param collectsNotices whether the statement's notices are retained, in its result or its error
 */
public record ResultLimit(long maxBytes, long maxRows, boolean truncatesCells, boolean collectsNotices) {
    /** For Postern's own queries, whose results are bounded by the catalog. */
    public static final ResultLimit NONE = ofMaxBytes(Long.MAX_VALUE / 2);

    /** The maximum number of rows that are kept with truncated values. */
    public static final int MAX_OVERSIZED_ROWS = 16;

    /** After a read reaches its limit, it counts rows up to this number and then stops. */
    private static final int MAX_COUNTED_ROWS = 10_000;

    private static final int MAX_COUNTED_BYTES = 16 << 20;

    /** Keeps whole rows only, and no notices. */
    public ResultLimit(long maxBytes, long maxRows) {
        this(maxBytes, maxRows, false, false);
    }

    public static ResultLimit ofMaxBytes(long maxBytes) {
        return new ResultLimit(maxBytes, Long.MAX_VALUE);
    }

    public ResultLimit withMaxRows(long rowLimit) {
        return new ResultLimit(maxBytes, Math.min(maxRows, rowLimit), truncatesCells, collectsNotices);
    }

    /**
     * True if rows that total {@code wireBytes} might fit in {@code maxBytes}. Their types are not known yet, so the
     * estimate is optimistic: only JSON that is more than 75% white space shrinks further.
     */
    public boolean mightFit(long wireBytes, long rowCount, int columnCount) {
        long valueBytes = wireBytes - rowCount * (2 + 4L * columnCount);
        return rowCount <= maxRows && valueBytes / 4 + 2 * rowCount * (columnCount + 1L) <= maxBytes + 4096;
    }

    public boolean shouldStopReading(long wireBytes, long rowCount) {
        return rowCount > maxRows || rowCount > MAX_COUNTED_ROWS || wireBytes > MAX_COUNTED_BYTES;
    }
}
