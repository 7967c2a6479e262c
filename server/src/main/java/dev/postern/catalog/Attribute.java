package dev.postern.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A column of a relation.
 *
 * @param notNull whether the column or its domain has a NOT NULL constraint
 * @param readable whether the role has SELECT on the column or on the relation
 * @param masked whether a policy masks the column; true only in a catalog built by {@link CatalogFilter}
 */
public record Attribute(
        int number,
        String name,
        Type type,
        boolean notNull,
        boolean generated,
        @Nullable String comment,
        boolean readable,
        boolean masked) {

    /**
     * The type of a column.
     *
     * @param name the name with modifiers, such as {@code numeric(10,2)}
     * @param family the {@code data_type} of {@code information_schema}: {@code numeric}, {@code ARRAY},
     *     {@code USER-DEFINED}
     * @param enumLabels the labels, if the type is an enum, or a domain over or an array of an enum
     * @param rowTypeRelationOid the OID of the table or view if the type is its row type or an array of it, otherwise 0
     */
    public record Type(long oid, String name, String family, List<String> enumLabels, long rowTypeRelationOid) {}
}
