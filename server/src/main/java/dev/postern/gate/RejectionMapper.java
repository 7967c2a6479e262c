package dev.postern.gate;

import dev.postern.analyzer.AnalysisException;
import dev.postern.analyzer.NameCandidate;
import dev.postern.analyzer.UnresolvedNameException;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.ParseException;
import dev.postern.sql.QualifiedName;
import dev.postern.util.text.NameSuggester;
import java.util.List;
import java.util.stream.Collectors;

/** Maps the errors of the parser and the analyzer to the gate's codes and messages. */
final class RejectionMapper {
    private static final int MAX_NAMES_IN_HINT = 60;

    private final GateContext context;
    private final PolicyRelationResolver relationResolver;
    private final PolicyFunctionResolver functionResolver;

    RejectionMapper(
            GateContext context, PolicyRelationResolver relationResolver, PolicyFunctionResolver functionResolver) {
        this.context = context;
        this.relationResolver = relationResolver;
        this.functionResolver = functionResolver;
    }

    static ProblemException mapParseError(ParseException error) {
        ErrorCode code = switch (error.getKind()) {
            case SYNTAX -> ErrorCode.BLOCKED_SYNTAX;
            case NOT_A_SELECT -> ErrorCode.BLOCKED_STATEMENT;
            case MULTIPLE_STATEMENTS -> ErrorCode.BLOCKED_MULTIPLE_STATEMENTS;
            case DATA_MODIFICATION -> ErrorCode.BLOCKED_WRITE;
            case SELECT_INTO -> ErrorCode.BLOCKED_SELECT_INTO;
            case ROW_LOCKING -> ErrorCode.BLOCKED_LOCKING;
            case XML_SYNTAX -> ErrorCode.BLOCKED_FUNCTION;
            case TOO_DEEP -> ErrorCode.BLOCKED_TOO_COMPLEX;
        };
        Problem problem = code.createProblem(error.getMessage()).withPosition(error.getPosition());
        return (error.getKind() == ParseException.Kind.XML_SYNTAX
                        ? problem.withHint("Use text or JSON functions.")
                        : problem)
                .toException();
    }

    ProblemException mapAnalysisError(AnalysisException error) {
        return switch (error.getKind()) {
            case UNKNOWN_RELATION ->
                relationResolver.createNotAllowedError(((UnresolvedNameException) error).getName());
            case UNKNOWN_FUNCTION ->
                functionResolver.createNotAllowedError(((UnresolvedNameException) error).getName());
            case UNKNOWN_QUALIFIER -> createUnknownQualifierError((UnresolvedNameException) error);
            case UNKNOWN_COLUMN -> createUnknownColumnError((UnresolvedNameException) error);
            case UNKNOWN_ROW_TYPE -> createError(ErrorCode.BLOCKED_STAR, error);
            case AMBIGUOUS_NAME -> createError(ErrorCode.BLOCKED_AMBIGUOUS_NAME, error);
            case INVALID_COLUMN_REFERENCE -> createError(ErrorCode.BLOCKED_COLUMN, error);
            case INVALID_SYNTAX -> createError(ErrorCode.BLOCKED_SYNTAX, error);
            case TOO_COMPLEX -> createError(ErrorCode.BLOCKED_TOO_COMPLEX, error);
        };
    }

    private ProblemException createError(ErrorCode code, AnalysisException error) {
        String hint = error.getHint();
        return hint == null
                ? context.createError(code, error.getOffset(), error.getMessage())
                : context.createError(code, error.getOffset(), error.getMessage(), hint);
    }

    private ProblemException createUnknownQualifierError(UnresolvedNameException error) {
        return context.createError(
                ErrorCode.BLOCKED_TABLE,
                error.getOffset(),
                "no table or alias " + error.getName() + " is in scope",
                error.getCandidates().isEmpty()
                        ? "Add it to FROM. A subquery in FROM needs LATERAL to reference preceding items."
                        : "Add it to FROM, or use one of: " + formatCandidates(error.getCandidates()) + ".");
    }

    private ProblemException createUnknownColumnError(UnresolvedNameException error) {
        QualifiedName name = error.getName();
        List<String> names =
                error.getCandidates().stream().map(NameCandidate::toSql).toList();
        List<String> suggestions =
                NameSuggester.suggestCandidates(name.getLastPart(), names, RejectionMapper::toUnqualifiedName);
        String suggestionText = suggestions.isEmpty() ? "" : "Did you mean " + String.join(" or ", suggestions) + "? ";
        return context.createError(
                ErrorCode.BLOCKED_COLUMN,
                name.offset(),
                "column " + name + " does not exist or is not allowed",
                names.isEmpty()
                        ? "No columns are in scope. String literals require single quotes."
                        : suggestionText + "The columns in scope are: " + formatCandidates(error.getCandidates())
                                + ".");
    }

    private static String toUnqualifiedName(String qualifiedName) {
        return qualifiedName.substring(qualifiedName.lastIndexOf('.') + 1).replace("\"", "");
    }

    static String formatCandidates(List<NameCandidate> candidates) {
        String names = candidates.stream()
                .limit(MAX_NAMES_IN_HINT)
                .map(NameCandidate::toSql)
                .collect(Collectors.joining(", "));
        int omittedCount = candidates.size() - MAX_NAMES_IN_HINT;
        return omittedCount <= 0 ? names : names + " and " + omittedCount + " more";
    }
}
