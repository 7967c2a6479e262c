package dev.postern.db.value;

/**
 * A value that was truncated so that its row fits.
 *
 * @param row the index of the row, from 0
 * @param column the column's key, as in {@link JsonRows#createUniqueKeys}
 * @param bytes the length of PostgreSQL's text for the whole value
 */
public record TruncatedCell(int row, String column, long bytes) {}
