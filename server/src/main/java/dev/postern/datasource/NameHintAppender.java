package dev.postern.datasource;

import dev.postern.analyzer.AnalysisException;
import dev.postern.analyzer.Analyzer;
import dev.postern.analyzer.CatalogRelationResolver;
import dev.postern.analyzer.NameCandidate;
import dev.postern.analyzer.RelationResolver;
import dev.postern.analyzer.ResolvedRelation;
import dev.postern.analyzer.UnresolvedNameException;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.guard.RelationReference;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.ParseException;
import dev.postern.sql.Parser;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import dev.postern.util.text.NameSuggester;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Adds the most similar existing names to PostgreSQL's error for an unknown table or column. The unknown name is read
 * from the statement at the error's position, because the message may be in any language.
 */
public final class NameHintAppender {
    private static final int MAX_NAMES = 1000;

    private NameHintAppender() {}

    static Problem addHint(Problem problem, @Nullable String sql, Function<CatalogScope, Catalog> catalogLoader) {
        boolean isTableError = problem.hasCode(ErrorCode.UNDEFINED_TABLE);
        if (!(isTableError || problem.hasCode(ErrorCode.UNDEFINED_COLUMN))
                || problem.position() == null
                || sql == null
                || problem.position() > sql.codePointCount(0, sql.length())) {
            return problem;
        }
        var statement = TokenizedStatement.tokenizeLeniently(sql);
        int errorOffset = sql.offsetByCodePoints(0, problem.position() - 1);
        int nameStart = (int) statement.getTokens().stream()
                .takeWhile(token -> token.start() < errorOffset)
                .count();
        if (!statement.get(nameStart).isName()) {
            return problem;
        }
        int nameEnd = statement.findNameEnd(nameStart);
        String name = statement.get(nameEnd).value();
        String qualifier = statement.getQualifier(nameEnd);
        try {
            if (isTableError) {
                // PostgreSQL reports a qualifier that is missing from FROM with the same code.
                boolean isRelation = findUnresolvedName(
                                sql, errorOffset, relationName -> resolveUnlessAt(errorOffset, relationName))
                        .map(e -> e.getKind() == AnalysisException.Kind.UNKNOWN_RELATION)
                        .orElseGet(() -> isRelationName(statement, nameEnd));
                return isRelation
                        ? addTableHint(problem, qualifier, name, catalogLoader.apply(CatalogScope.RELATIONS))
                        : problem;
            }
            if (isFieldSelection(statement, nameEnd)) {
                return problem;
            }
            Catalog catalog = catalogLoader.apply(CatalogScope.forRelationNames(listNames(statement)));
            List<NameCandidate> columnsInScope = findUnresolvedName(
                            sql, errorOffset, new CatalogRelationResolver(catalog))
                    .filter(e -> e.getKind() == AnalysisException.Kind.UNKNOWN_COLUMN)
                    .map(UnresolvedNameException::getCandidates)
                    .orElse(null);
            return new ColumnHintBuilder(statement, catalog, qualifier, name)
                    .buildHint(columnsInScope, problem.hint())
                    .map(hint -> prependHint(problem, hint))
                    .orElse(problem);
        } catch (ProblemException e) {
            // A failure to load the catalog must not replace the statement's own error.
            return problem;
        }
    }

    /** Prepends the tables whose names are most similar to {@code name}, preferring schemas similar to {@code schema}. */
    public static Problem addTableHint(Problem problem, @Nullable String schema, String name, Catalog catalog) {
        boolean isSystemName = name.startsWith("pg_") || (schema != null && Relation.isSystem(schema));
        List<String> likelySchemas =
                schema == null ? catalog.getSearchPath() : NameSuggester.suggestNames(schema, catalog.getSchemas());
        List<Relation> tables = catalog.listTopLevelRelations().stream()
                .filter(relation -> isSystemName || !relation.isSystem())
                .sorted(Comparator.comparingInt(relation -> likelySchemas.contains(relation.schema())
                        ? likelySchemas.indexOf(relation.schema())
                        : likelySchemas.size()))
                .toList();
        String names = NameSuggester.suggestCandidates(name, tables, Relation::name).stream()
                .map(relation -> schema == null ? catalog.formatSqlName(relation) : relation.toQualifiedName())
                .collect(Collectors.joining(" or "));
        return names.isEmpty() ? problem : prependHint(problem, "Did you mean " + names + "?");
    }

    /** Empty unless {@code sql} is a SELECT in which the analyzer fails at {@code errorOffset}, as PostgreSQL did. */
    private static Optional<UnresolvedNameException> findUnresolvedName(
            String sql, int errorOffset, RelationResolver relationResolver) {
        try {
            var _ = Analyzer.analyze(Parser.parse(sql), relationResolver);
            return Optional.empty();
        } catch (UnresolvedNameException e) {
            return e.getOffset() == errorOffset ? Optional.of(e) : Optional.empty();
        } catch (ParseException | AnalysisException e) {
            return Optional.empty();
        }
    }

    /** Accepts every relation name except one at {@code errorOffset}, so no columns have to be loaded. */
    private static Optional<ResolvedRelation> resolveUnlessAt(int errorOffset, QualifiedName name) {
        String schema = name.isQualified() ? name.getQualifier().getLastPart() : "";
        return name.offset() == errorOffset
                ? Optional.empty()
                : Optional.of(ResolvedRelation.ofUnknownColumns(schema, name.getLastPart()));
    }

    /** Decides from the tokens, for a statement that the parser does not support. */
    private static boolean isRelationName(TokenizedStatement statement, int nameEnd) {
        if (statement.getQualifier(nameEnd) == null) {
            return !statement.get(nameEnd + 1).isSymbol(".");
        }
        return RelationReference.findAll(statement).stream().anyMatch(reference -> reference.index() == nameEnd);
    }

    /** For an unknown field, as in {@code (a).b} or {@code a[1].b}, the error points at {@code a}, which exists. */
    private static boolean isFieldSelection(TokenizedStatement statement, int nameEnd) {
        int index = statement.findNextSibling(nameEnd);
        while (statement.get(index).isSymbol("(")
                || statement.get(index).isSymbol("[")
                || statement.get(index).isSymbol(")")) {
            index = statement.findNextSibling(index);
        }
        return statement.get(index).isSymbol(".");
    }

    private static List<String> listNames(TokenizedStatement statement) {
        return statement.getTokens().stream()
                .filter(Token::isName)
                .map(Token::value)
                .distinct()
                .limit(MAX_NAMES)
                .toList();
    }

    private static Problem prependHint(Problem problem, String hint) {
        return problem.withHint(problem.hint() == null ? hint : hint + ' ' + problem.hint());
    }
}
