package dev.postern.catalog.search;

import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.Relation;
import java.util.List;

/**
 * The joins that connect a list of tables.
 *
 * @param steps in the order of a FROM clause that starts with {@code firstTable}
 * @param alternatives other paths with at most one additional join, sorted by cost
 * @param unconnectedTables the tables that have no foreign key path from {@code firstTable}
 */
public record JoinPath(
        Relation firstTable, List<Step> steps, List<Alternative> alternatives, List<Relation> unconnectedTables) {

    /**
     * Joins {@code table} to {@code joinedTo}, which is already in the path.
     *
     * @param isChild whether {@code table} is the referencing side of {@code key}
     */
    public record Step(Relation table, Relation joinedTo, ForeignKey key, boolean isChild) {
        /** Whether one input row can match several rows of {@code table}. */
        public boolean multipliesRows() {
            return key.hasPeriod() || (isChild && !table.isUniqueOn(key.from().columns()));
        }
    }

    /** The tables and keys of an alternative path that are not in the selected path. */
    public record Alternative(List<Relation> intermediateTables, List<ForeignKey> keys) {}
}
