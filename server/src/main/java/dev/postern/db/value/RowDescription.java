package dev.postern.db.value;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The columns of one result, shared by its rows. The index of their names is built at the first lookup. */
public final class RowDescription {
    public static final RowDescription EMPTY = new RowDescription(List.of());

    private static final int AMBIGUOUS = -1;

    private final List<ResultColumn> columns;
    private volatile @Nullable Map<String, Integer> indexesByName;

    public RowDescription(List<ResultColumn> columns) {
        this.columns = columns;
    }

    public List<ResultColumn> getColumns() {
        return columns;
    }

    /** @throws IllegalArgumentException unless exactly one column is named {@code columnName} */
    int getColumnIndex(String columnName) {
        Map<String, Integer> indexes = indexesByName;
        if (indexes == null) {
            indexes = new HashMap<>();
            for (int index = 0; index < columns.size(); index++) {
                String name = columns.get(index).name();
                indexes.put(name, indexes.containsKey(name) ? AMBIGUOUS : index);
            }
            indexesByName = indexes;
        }
        Integer index = indexes.get(columnName);
        if (index == null || index == AMBIGUOUS) {
            throw new IllegalArgumentException("Expected exactly one column named " + columnName + " in " + columns);
        }
        return index;
    }
}
