package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.SubqueryColumn;
import dev.postern.analyzer.ColumnSource.Unknown;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A column of a FROM item or of a query's result.
 *
 * @param itemName the printed name of its FROM item. Null for a result column, and for one that USING has merged.
 * @param isHidden whether it is reported as nonexistent, although PostgreSQL would resolve it
 * @param isRestricted whether its value comes from a restricted column
 * @param mergedFields the two columns that USING has merged into it, or an empty list
 */
public record Field(
        String name,
        @Nullable String itemName,
        boolean isHidden,
        boolean isRestricted,
        RowType rowType,
        ColumnSource source,
        List<Field> mergedFields) {

    /** Represents any number of unknown columns. No identifier is empty, so no name matches it. */
    static final Field WILDCARD = ofUnknownSource("", RowType.SCALAR);

    static Field ofResult(String name, boolean isRestricted, RowType rowType, ColumnSource source) {
        return new Field(name, null, false, isRestricted, rowType, source, List.of());
    }

    static Field ofUnknownSource(String name, RowType rowType) {
        return ofResult(name, false, rowType, Unknown.INSTANCE);
    }

    static List<Field> listRowFields(RowType row) {
        return row.fields().stream()
                .map(rowField -> ofUnknownSource(rowField.name(), row.getFieldType(rowField)))
                .toList();
    }

    boolean isWildcard() {
        return name.isEmpty();
    }

    /** Returns this column as column {@code newName} of the FROM item {@code newItemName}. */
    Field withItemAndName(String newItemName, String newName) {
        return new Field(newName, newItemName, isHidden, isRestricted, rowType, source, mergedFields);
    }

    /** The result column of a query that selects this one as {@code resultName}. */
    Field toResult(String resultName) {
        return ofResult(resultName, isRestricted, rowType, new SubqueryColumn(source));
    }

    /** Whether this and {@code other} are the same column, or share one through a USING merge. */
    boolean overlaps(Field other) {
        Set<Field> leafFields = Collections.newSetFromMap(new IdentityHashMap<>());
        getLeafFields().forEach(leafFields::add);
        return other.getLeafFields().anyMatch(leafFields::contains);
    }

    private Stream<Field> getLeafFields() {
        return mergedFields.isEmpty() ? Stream.of(this) : mergedFields.stream().flatMap(Field::getLeafFields);
    }

    boolean belongsToFromItem() {
        return itemName != null || !mergedFields.isEmpty();
    }

    /** The names of {@code fields}, without wildcards. */
    static List<String> getNames(List<Field> fields) {
        var names = new ArrayList<String>(fields.size());
        for (Field field : fields) {
            if (!field.isWildcard()) {
                names.add(field.name());
            }
        }
        return names;
    }

    /** The number of fields before the first wildcard. Only their positions are known. */
    static int countKnownPositions(List<Field> fields) {
        int count = 0;
        while (count < fields.size() && !fields.get(count).isWildcard()) {
            count++;
        }
        return count;
    }

    static boolean hasWildcard(List<Field> fields) {
        return countKnownPositions(fields) < fields.size();
    }

    static boolean isAnyRestricted(List<Field> fields) {
        return fields.stream().anyMatch(Field::isRestricted);
    }
}
