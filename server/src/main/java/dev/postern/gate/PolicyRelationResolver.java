package dev.postern.gate;

import dev.postern.analyzer.RelationResolver;
import dev.postern.analyzer.ResolvedRelation;
import dev.postern.analyzer.RowType;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.QualifiedName;
import dev.postern.util.text.NameSuggester;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Resolves names to allowed tables and views. A hidden relation causes the same error as a nonexistent one. */
final class PolicyRelationResolver implements RelationResolver {
    private static final int MAX_NAMES_IN_HINT = 20;

    private final EffectivePolicy effectivePolicy;
    private final Map<Long, ResolvedRelation> relationCache;
    private final GateContext context;
    private final Consumer<AllowedRelation> onFound;

    /** @param relationCache keyed by OID, and shared by all queries under {@code effectivePolicy} */
    PolicyRelationResolver(
            EffectivePolicy effectivePolicy,
            Map<Long, ResolvedRelation> relationCache,
            GateContext context,
            Consumer<AllowedRelation> onFound) {
        this.relationCache = relationCache;
        this.context = context;
        this.onFound = onFound;
        this.effectivePolicy = effectivePolicy;
    }

    @Override
    public Optional<ResolvedRelation> findRelation(QualifiedName name) {
        for (String schema : context.getSearchSchemas(name)) {
            AllowedRelation relation =
                    effectivePolicy.findRelation(schema, name.getLastPart()).orElse(null);
            // PostgreSQL would resolve to a hidden relation that is earlier on the search path.
            if (relation != null
                    && (name.isQualified() || !context.getFunctionCatalog().isShadowed(schema, name.getLastPart()))) {
                onFound.accept(relation);
                Problem rejection = relation.getRejection();
                if (rejection != null) {
                    throw context.createErrorAt(name.offset(), rejection);
                }
                return Optional.of(relationCache.computeIfAbsent(
                        relation.catalogRelation().oid(), _ -> describeRelation(relation)));
            }
        }
        return Optional.empty();
    }

    @Override
    public boolean matchesSchema(QualifiedName relationName, String schema) {
        return context.getSearchSchemas(relationName).contains(schema);
    }

    @Override
    public boolean isSystemColumn(String name) {
        return false;
    }

    private ResolvedRelation describeRelation(AllowedRelation relation) {
        var columns = new ArrayList<ResolvedRelation.Column>(relation.columns().size());
        for (AllowedRelation.Column column : relation.columns()) {
            long typeOid = TableWrapper.getTypeOid(column);
            boolean isMasked = column.mask() != null;
            RowType rowType =
                    isMasked || column.isHidden() || context.getAllowList().isNameLookupColumnType(typeOid)
                            ? RowType.SCALAR
                            : RowType.ofType(typeOid, context.getFunctionCatalog()::findType);
            columns.add(new ResolvedRelation.Column(column.name(), rowType, column.isHidden(), isMasked));
        }
        return new ResolvedRelation(
                relation.catalogRelation().oid(), relation.getSchema(), relation.getName(), columns, false);
    }

    ProblemException createNotAllowedError(QualifiedName name) {
        return context.createError(
                ErrorCode.BLOCKED_TABLE,
                name.offset(),
                "table " + name + " does not exist or is not allowed",
                buildHint(name));
    }

    private String buildHint(QualifiedName unknownName) {
        List<AllowedRelation> availableRelations = effectivePolicy.getRelations().stream()
                .filter(relation -> relation.getRejection() == null)
                .toList();
        List<AllowedRelation> suggestions = NameSuggester.suggestCandidates(
                unknownName.getLastPart(), availableRelations, AllowedRelation::getName);
        if (!suggestions.isEmpty()) {
            return "Did you mean " + joinNames(suggestions, " or ") + "?";
        }
        if (availableRelations.isEmpty()) {
            return "No table is available. Tell the server's operator.";
        }
        return availableRelations.size() <= MAX_NAMES_IN_HINT
                ? "The tables are: " + joinNames(availableRelations, ", ") + "."
                : "Call list_tables to see which tables exist.";
    }

    private static String joinNames(List<AllowedRelation> relations, String separator) {
        return relations.stream().map(AllowedRelation::getSqlName).collect(Collectors.joining(separator));
    }
}
