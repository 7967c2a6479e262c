package dev.postern.catalog;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The DDL of one relation. It can contain any name or value, so it is not part of a {@link Catalog} and is never loaded
 * in policy mode.
 *
 * @param rowSecurity {@code off}, {@code on}, or {@code forced} if it also applies to the owner; null if the relation
 *     kind does not support row-level security
 * @param valueSources keyed by column name
 * @param constraints excludes NOT NULL constraints and foreign keys, which are in the {@link Catalog}
 * @param partitions the name and bounds of each partition
 */
public record RelationDdl(
        @Nullable String viewQuery,
        @Nullable String partitionKey,
        @Nullable String partitionBounds,
        List<String> parents,
        @Nullable String rowSecurity,
        Map<String, ColumnValueSource> valueSources,
        List<NamedDdl> constraints,
        List<NamedDdl> indexes,
        List<NamedDdl> policies,
        List<NamedDdl> partitions) {

    public static final RelationDdl NONE =
            new RelationDdl(null, null, null, List.of(), null, Map.of(), List.of(), List.of(), List.of(), List.of());

    /** The source of a column's value if an INSERT does not supply one. At most one component is non-null. */
    public record ColumnValueSource(
            @Nullable String defaultExpression,
            @Nullable String identity,
            @Nullable String generationExpression) {
        public static final ColumnValueSource NONE = new ColumnValueSource(null, null, null);
    }

    public record NamedDdl(String name, String sql) {}
}
