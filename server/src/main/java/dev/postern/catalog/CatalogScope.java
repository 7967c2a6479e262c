package dev.postern.catalog;

import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of the schema to load. A narrow scope loads quickly regardless of the size of the database.
 *
 * @param schema null for all schemas; empty for the schemas on the search path
 * @param relationNames null for all relations
 */
public record CatalogScope(
        @Nullable String schema, @Nullable List<String> relationNames, Depth depth) {
    public static final CatalogScope ALL = new CatalogScope(null, null, Depth.ROUTINES);
    public static final CatalogScope SCHEMAS = new CatalogScope(null, null, Depth.SCHEMAS);
    public static final CatalogScope RELATIONS = new CatalogScope(null, null, Depth.RELATIONS);
    public static final CatalogScope SEARCH_PATH = new CatalogScope("", null, Depth.RELATIONS);

    /** The level of detail. Each level includes the preceding levels. */
    public enum Depth {
        SCHEMAS,
        RELATIONS,
        COLUMNS_AND_KEYS,
        ROUTINES
    }

    /** The relations in {@code schema}, without columns. */
    public static CatalogScope forSchema(String schema) {
        return new CatalogScope(schema, null, Depth.RELATIONS);
    }

    /** The relations in any schema whose name is exactly one of {@code relationNames}, with columns and keys. */
    public static CatalogScope forRelationNames(Collection<String> relationNames) {
        return new CatalogScope(null, List.copyOf(relationNames), Depth.COLUMNS_AND_KEYS);
    }

    public boolean includesDepth(Depth requiredDepth) {
        return depth.compareTo(requiredDepth) >= 0;
    }
}
