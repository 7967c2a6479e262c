package dev.postern.catalog.loader;

import dev.postern.db.value.Row;
import java.util.List;

/** Parses the lists of OIDs and column numbers that catalog queries return. */
final class CatalogRows {
    private CatalogRows() {}

    static List<Long> getLongList(Row row, String columnName) {
        return parseLongs(row.getStringList(columnName));
    }

    static List<Long> parseLongs(List<String> texts) {
        return texts.isEmpty() ? List.of() : texts.stream().map(Long::valueOf).toList();
    }
}
