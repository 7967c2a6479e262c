package dev.postern.tool.query;

import static java.util.stream.Collectors.joining;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.sql.SqlQuoting;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Summarizes the allowed tables for the description of {@code query}, which saves the model a schema call. */
public final class SchemaSummary {
    /** Some clients truncate a tool's description at 2,048 characters. */
    private static final int MAX_LENGTH = 1800;

    private SchemaSummary() {}

    /** The most detailed summary within {@link #MAX_LENGTH}: columns with types, column names, or table names only. */
    public static Optional<String> summarizeCatalog(Catalog catalog) {
        List<Relation> relations = catalog.getRelations();
        if (relations.isEmpty()) {
            return Optional.empty();
        }
        return Stream.<Function<Relation, String>>of(
                        relation -> formatColumns(relation, true), relation -> formatColumns(relation, false), _ -> "")
                .map(detailFormatter -> relations.stream()
                        .map(relation -> relation.toQualifiedName() + detailFormatter.apply(relation))
                        .collect(joining("\n", "Tables:\n", "")))
                .filter(text -> text.length() <= MAX_LENGTH)
                .findFirst();
    }

    private static String formatColumns(Relation relation, boolean withTypes) {
        return relation.columns().stream()
                .map(column -> SqlQuoting.quoteIdentifier(column.name()) + formatColumnDetail(column, withTypes))
                .collect(joining(", ", "(", ")"));
    }

    private static String formatColumnDetail(Attribute column, boolean withType) {
        if (column.masked()) {
            return " masked";
        }
        return withType ? " " + column.type().name() : "";
    }
}
