package dev.postern.tool.schema;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.datasource.NameHintAppender;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import dev.postern.tool.ToolArguments;
import dev.postern.util.json.JsonTruncation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** Resolves a table name argument, given as stored in the catalog, in SQL syntax, or in another letter case. */
final class TableNameResolver {
    /** Two names of 63 bytes, with every character a doubled quote. */
    private static final int MAX_LENGTH = 300;

    /** One interpretation of the argument. */
    private record NameCandidate(@Nullable String schema, String name) {}

    private final String text;

    /** In order of precedence, starting with the literal text. */
    private final List<NameCandidate> nameCandidates = new ArrayList<>();

    TableNameResolver(String table, @Nullable String schema, ToolArguments arguments) {
        this.text = schema == null ? table : schema + '.' + table;
        if (table.isEmpty() || text.length() > MAX_LENGTH || text.indexOf(0) >= 0) {
            throw arguments.createInvalidArgumentsError(
                    "a table name must have 1 to " + MAX_LENGTH + " characters, and no NUL character");
        }
        nameCandidates.add(new NameCandidate(schema, table));
        String strippedName = table.strip();
        int dotIndex = strippedName.indexOf('.');
        nameCandidates.add(
                dotIndex < 0
                        ? new NameCandidate(schema, strippedName)
                        : new NameCandidate(strippedName.substring(0, dotIndex), strippedName.substring(dotIndex + 1)));
        parseSqlName(text).ifPresent(nameCandidates::add);
        parseSqlName(table)
                .map(parsedName ->
                        parsedName.schema() == null ? new NameCandidate(schema, parsedName.name()) : parsedName)
                .ifPresent(nameCandidates::add);
    }

    private static Optional<NameCandidate> parseSqlName(String text) {
        var statement = TokenizedStatement.tokenizeLeniently(text);
        int nameEnd = statement.findNameEnd(0);
        return statement.get(0).isName()
                        && nameEnd <= 2
                        && statement.get(nameEnd + 1).kind() == Token.Kind.END
                ? Optional.of(new NameCandidate(
                        statement.getQualifier(nameEnd), statement.get(nameEnd).value()))
                : Optional.empty();
    }

    /** A scope that contains the table, unless the name differs in letter case. */
    CatalogScope toCatalogScope() {
        return CatalogScope.forRelationNames(
                nameCandidates.stream().map(NameCandidate::name).distinct().toList());
    }

    /** A case-sensitive match in the given schema, else on the search path, else in the only schema that has one. */
    Optional<Relation> findExactMatch(Catalog catalog) {
        return getIfUnique(findMatchingRelations(catalog, String::equals));
    }

    /** Like {@link #findExactMatch}, but falls back to a unique case-insensitive match. */
    Optional<Relation> findRelation(Catalog catalog) {
        return getIfUnique(findMatchingRelations(catalog));
    }

    /** A hidden table and a nonexistent one produce the same error, because {@code catalog} contains neither. */
    ProblemException createNotFoundError(Catalog catalog) {
        List<Relation> ambiguousRelations = findMatchingRelations(catalog);
        if (!ambiguousRelations.isEmpty()) {
            String names = String.join(
                    ", ",
                    JsonTruncation.truncateList(
                            ambiguousRelations.stream()
                                    .map(Relation::toQualifiedName)
                                    .toList(),
                            10,
                            1000));
            return ErrorCode.UNDEFINED_TABLE
                    .createProblem("The name " + text + " matches several tables.")
                    .withHint("Name one of " + names + ".")
                    .withOrigin(Problem.Origin.REJECTED)
                    .toException();
        }
        NameCandidate unknownName = nameCandidates.getLast();
        return NameHintAppender.addTableHint(
                        createUndefinedTableProblem(), unknownName.schema(), unknownName.name(), catalog)
                .withOrigin(Problem.Origin.REJECTED)
                .toException();
    }

    Problem createUndefinedTableProblem() {
        return ErrorCode.UNDEFINED_TABLE.createProblem(
                "Table " + text + " does not exist, or is not available to you.");
    }

    private List<Relation> findMatchingRelations(Catalog catalog) {
        List<Relation> exactMatches = findMatchingRelations(catalog, String::equals);
        return exactMatches.isEmpty() ? findMatchingRelations(catalog, String::equalsIgnoreCase) : exactMatches;
    }

    private List<Relation> findMatchingRelations(Catalog catalog, BiPredicate<String, String> nameEquality) {
        List<Relation> accessibleRelations = catalog.listAccessibleRelations();
        List<String> searchPath = catalog.getSearchPath();
        for (NameCandidate nameCandidate : nameCandidates) {
            List<Relation> matches = accessibleRelations.stream()
                    .filter(relation -> nameEquality.test(relation.name(), nameCandidate.name())
                            && (nameCandidate.schema() == null
                                    ? (!relation.isSystem() || searchPath.contains(relation.schema()))
                                            && !catalog.isShadowed(relation)
                                    : matchesSchema(relation, nameCandidate.schema(), nameEquality)))
                    .toList();
            for (String schema : searchPath) {
                List<Relation> schemaMatches = matches.stream()
                        .filter(relation -> relation.schema().equals(schema))
                        .toList();
                if (nameCandidate.schema() == null && !schemaMatches.isEmpty()) {
                    return schemaMatches;
                }
            }
            if (!matches.isEmpty()) {
                return matches;
            }
        }
        return List.of();
    }

    /** As in SQL, {@code pg_temp} is an alias for the session's temporary schema. */
    static boolean matchesSchema(Relation relation, String schema, BiPredicate<String, String> nameEquality) {
        return nameEquality.test(relation.schema(), schema)
                || (Relation.isTemporary(relation.schema()) && nameEquality.test("pg_temp", schema));
    }

    private static Optional<Relation> getIfUnique(List<Relation> candidates) {
        return candidates.size() == 1 ? Optional.of(candidates.getFirst()) : Optional.empty();
    }
}
