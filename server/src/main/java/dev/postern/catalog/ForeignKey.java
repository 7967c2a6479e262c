package dev.postern.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A declared foreign key. The constraints that PostgreSQL derives from it for partitions are not represented.
 *
 * @param hasPeriod whether the key is temporal: its last column is a range that the referenced rows together cover
 * @param options the non-default clauses, such as {@code ON DELETE CASCADE}; empty if there are none
 * @param partitionRoot for a key declared on a partition, the same columns of the root partitioned table
 */
public record ForeignKey(
        KeyColumns from,
        KeyColumns to,
        boolean hasPeriod,
        @Nullable String name,
        String options,
        @Nullable KeyColumns partitionRoot) {
    /** The referencing or the referenced side of a key. */
    public record KeyColumns(long relationOid, String schema, String name, List<String> columns) {}

    /**
     * Converts a key declared on a partition to a key of the root table, which is what queries join. Matching keys of
     * sibling partitions convert to equal values.
     */
    public ForeignKey toPartitionRootKey() {
        return partitionRoot == null
                ? this
                : new ForeignKey(partitionRoot, to, hasPeriod, null, "declared on partitions", null);
    }
}
