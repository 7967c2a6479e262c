package dev.postern.tool;

import dev.postern.util.json.JsonRowDecoder;
import dev.postern.util.json.RawJson;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a result, with their metadata. They stay encoded until {@link #decodeValues} is called.
 *
 * @param columns the unique keys of the columns; empty if they do not fit in the size limit
 * @param typeNames one for each of {@code columns}; empty if the format is {@code objects} and there is no row
 * @param json an array of the returned rows, each an object or an array
 * @param rowCount the rows that the statement produced, or a lower bound unless {@code isComplete}
 * @param hint what was truncated or skipped, if anything
 */
public record ResultRows(
        List<String> columns,
        List<String> typeNames,
        RawJson json,
        long rowCount,
        boolean isComplete,
        List<String> notices,
        @Nullable String hint) {

    /** The values of each returned row in column order: null for NULL, a string's content, or else JSON text. */
    public List<List<@Nullable String>> decodeValues() {
        return JsonRowDecoder.decodeRows(json);
    }
}
