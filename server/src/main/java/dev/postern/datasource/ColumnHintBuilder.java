package dev.postern.datasource;

import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.NameCandidate;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.guard.RelationReference;
import dev.postern.sql.SqlQuoting;
import dev.postern.sql.TokenizedStatement;
import dev.postern.util.text.NameSuggester;
import dev.postern.util.text.TextTruncation;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the hint for one unknown column name. */
final class ColumnHintBuilder {
    private static final int MAX_LISTED_COLUMNS = 40;

    /** @param owner the SQL name of its relation or the alias of its subquery, if that is known */
    private record Column(@Nullable String owner, String name) {}

    private final Catalog catalog;
    private final @Nullable String qualifier;
    private final String name;

    /** The columns of every relation that the statement names, in scope or not. */
    private final List<Column> statementColumns;

    /** The columns of the relation whose name or alias is {@link #qualifier}. Empty if there is none. */
    private final List<Column> qualifierColumns;

    ColumnHintBuilder(TokenizedStatement statement, Catalog catalog, @Nullable String qualifier, String name) {
        this.catalog = catalog;
        this.qualifier = qualifier;
        this.name = name;
        List<RelationReference> references = RelationReference.findAll(statement);
        this.statementColumns = listColumns(references.stream(), catalog);
        this.qualifierColumns = listColumns(
                references.stream()
                        .filter(reference -> reference.getAliasOrName().equals(qualifier)),
                catalog);
    }

    /**
     * @param candidates the columns in scope according to the analyzer. If null, all columns of the statement's relations
     *     count as in scope
     * @param serverHint PostgreSQL's own hint, whose suggestion is not repeated
     */
    Optional<String> buildHint(@Nullable List<NameCandidate> candidates, @Nullable String serverHint) {
        List<Column> relationColumns = qualifierColumns.isEmpty() ? statementColumns : qualifierColumns;
        List<Column> columnsInScope = candidates == null
                ? relationColumns
                : candidates.stream()
                        .flatMap(candidate -> toColumn(candidate).stream())
                        .distinct()
                        .toList();
        Optional<Column> outOfScopeColumn = relationColumns.stream()
                .filter(column -> column.name().equals(name))
                .findFirst();
        List<Column> suggestions = outOfScopeColumn.map(List::of).orElseGet(() -> findSuggestions(columnsInScope));
        if (suggestions.isEmpty()) {
            return countOwners(columnsInScope.stream()) == 1
                    ? Optional.of(describeColumns(columnsInScope))
                    : Optional.empty();
        }
        Column bestSuggestion = suggestions.getFirst();
        // PostgreSQL suggests a column for a small typo, but omits the quotes that its name may require.
        if (serverHint != null && serverHint.contains('.' + SqlQuoting.quoteIdentifier(bestSuggestion.name()) + '"')) {
            return Optional.empty();
        }
        if (outOfScopeColumn.isPresent()) {
            return Optional.of(bestSuggestion.owner() + " has that column, but this reference is not in its scope.");
        }
        boolean hasSeveralOwners = countOwners(Stream.concat(columnsInScope.stream(), statementColumns.stream())) > 1;
        return Optional.of(suggestions.stream()
                .map(column -> formatColumn(column, hasSeveralOwners))
                .collect(Collectors.joining(" or ", "Did you mean ", "?")));
    }

    /** If the qualifier's relation has no similar column, the mistake may be in the qualifier. */
    private List<Column> findSuggestions(List<Column> columnsInScope) {
        List<Column> suggestions = NameSuggester.suggestCandidates(name, columnsInScope, Column::name);
        return suggestions.isEmpty() && !qualifierColumns.isEmpty()
                ? NameSuggester.suggestCandidates(name, statementColumns, Column::name)
                : suggestions;
    }

    /** Empty for a column that the role cannot read. */
    private Optional<Column> toColumn(NameCandidate candidate) {
        TableColumn tableColumn = candidate.source().findTableColumn();
        if (tableColumn == null) {
            String alias = candidate.qualifier() == null ? qualifier : candidate.qualifier();
            return Optional.of(new Column(alias == null ? null : SqlQuoting.quoteIdentifier(alias), candidate.name()));
        }
        return catalog.findRelation(tableColumn.table().relation().oid())
                .filter(relation ->
                        relation.listUsableColumns().contains(relation.columns().get(tableColumn.index())))
                .map(relation -> new Column(catalog.formatSqlName(relation), candidate.name()));
    }

    private static List<Column> listColumns(Stream<RelationReference> references, Catalog catalog) {
        return references
                .flatMap(reference -> findRelation(reference, catalog).stream())
                .distinct()
                .flatMap(relation -> relation.listUsableColumns().stream()
                        .map(column -> new Column(catalog.formatSqlName(relation), column.name())))
                .toList();
    }

    private static Optional<Relation> findRelation(RelationReference reference, Catalog catalog) {
        String schema = reference.getSchema();
        return schema == null
                ? catalog.findOnSearchPath(reference.getName())
                : catalog.findRelation(schema, reference.getName());
    }

    private static long countOwners(Stream<Column> columns) {
        return columns.map(Column::owner).distinct().count();
    }

    private static String formatColumn(Column column, boolean includesOwner) {
        return SqlQuoting.quoteIdentifier(column.name())
                + (includesOwner && column.owner() != null ? " (in " + column.owner() + ")" : "");
    }

    private static String describeColumns(List<Column> columns) {
        String owner = columns.getFirst().owner();
        String names = columns.stream()
                .limit(MAX_LISTED_COLUMNS)
                .map(column -> SqlQuoting.quoteIdentifier(column.name()))
                .collect(Collectors.joining(", "));
        return (owner == null ? "The subquery" : owner) + " has " + names
                + (columns.size() > MAX_LISTED_COLUMNS ? ", " + TextTruncation.ELLIPSIS : "") + ".";
    }
}
