package dev.postern.analyzer;

import dev.postern.analyzer.ColumnSource.Unknown;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.QualifiedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Resolves names to columns and FROM items, by PostgreSQL's rules.
 *
 * <p>INVARIANT: a hidden column causes the same exception as a nonexistent one, and is never suggested.
 */
final class ColumnResolver {

    private final AnalysisContext context;

    ColumnResolver(AnalysisContext context) {
        this.context = context;
    }

    /** Returns the only visible column in {@code candidates}, or null if the list is empty. Throws otherwise. */
    @Nullable
    Field selectCandidate(List<Field> candidates, QualifiedName name, Scope scope) {
        Field match = null;
        for (Field candidate : candidates) {
            if (!candidate.isHidden()) {
                if (match != null) {
                    throw createAmbiguousNameError("column", name);
                }
                match = candidate;
            }
        }
        // PostgreSQL would resolve to the hidden column, so searching an outer scope would change the meaning.
        if (match == null && !candidates.isEmpty()) {
            throw createMissingColumnError(name, scope);
        }
        return match;
    }

    @Nullable
    RangeVariable findRange(QualifiedName name, Scope scope) {
        for (Scope currentScope = scope; currentScope != null; currentScope = currentScope.outer()) {
            RangeVariable match = null;
            for (FromClauseItem fromItem : currentScope.fromItems()) {
                for (RangeVariable range : fromItem.ranges()) {
                    if (name.getLastPart().equals(range.name())
                            && (!name.isQualified()
                                    || (range.schema() != null
                                            && context.getRelationResolver().matchesSchema(name, range.schema())))) {
                        if (match != null) {
                            throw createAmbiguousNameError("table", name);
                        }
                        match = range;
                    }
                }
            }
            if (match != null) {
                return match;
            }
        }
        return null;
    }

    RangeVariable resolveRange(QualifiedName name, Scope scope) {
        RangeVariable range = findRange(name, scope);
        if (range == null) {
            List<NameCandidate> candidates = scope.getRanges()
                    .map(RangeVariable::name)
                    .filter(Objects::nonNull)
                    .distinct()
                    .map(rangeName -> new NameCandidate(null, rangeName, Unknown.INSTANCE))
                    .toList();
            throw new UnresolvedNameException(AnalysisException.Kind.UNKNOWN_QUALIFIER, name, candidates);
        }
        return range;
    }

    /** Returns the columns that {@code *} or {@code t.*} expands to. */
    List<Field> expandStar(QualifiedName qualifier, Scope scope) {
        if (!qualifier.parts().isEmpty()) {
            return expandWholeRow(resolveRange(qualifier, scope), qualifier.offset());
        }
        if (scope.fromItems().stream()
                .anyMatch(fromItem -> !fromItem.tableReferences().isEmpty())) {
            context.getAccessControl().checkWholeRow(listCandidates(scope.listLocalRanges()), qualifier.offset());
        }
        return scope.getFields();
    }

    List<Field> expandWholeRow(RangeVariable range, int offset) {
        if (range.kind() == RangeVariable.Kind.TABLE) {
            context.getAccessControl().checkWholeRow(listCandidates(List.of(range)), offset);
        }
        return range.fields();
    }

    /** A reference to {@code field} that is valid wherever its FROM item is in scope. */
    Expr createReference(Field field, int offset) {
        return field.itemName() != null
                ? context.recordColumnReference(
                        QualifiedName.of(offset, field.itemName(), field.name()), field.source())
                : Construct.coalesce(
                        createReference(field.mergedFields().getFirst(), offset),
                        createReference(field.mergedFields().getLast(), offset),
                        offset);
    }

    /** Whether {@code range} may have a column {@code name} that it does not list. */
    boolean mayHaveUnlistedColumn(RangeVariable range, String name) {
        return context.getAccessControl().allowsUnlistedColumns()
                && (Field.hasWildcard(range.fields())
                        || (range.kind() == RangeVariable.Kind.TABLE
                                && context.getRelationResolver().isSystemColumn(name)));
    }

    /** Reports a use that depends on the values of {@code fields} to access control, if one is restricted. */
    void checkValueUse(List<Field> fields, String usage, int offset) {
        for (Field field : fields) {
            if (field.isRestricted()) {
                context.getAccessControl().checkRestrictedUse(field.name(), usage, offset);
            }
        }
    }

    UnresolvedNameException createMissingColumnError(QualifiedName name, Scope scope) {
        return createMissingColumnError(
                name,
                name.isQualified()
                        ? List.of(resolveRange(name.getQualifier(), scope))
                        : scope.getRanges().toList());
    }

    UnresolvedNameException createMissingColumnError(QualifiedName name, List<RangeVariable> ranges) {
        return new UnresolvedNameException(AnalysisException.Kind.UNKNOWN_COLUMN, name, listCandidates(ranges));
    }

    AnalysisException createAmbiguousNameError(String kind, QualifiedName name) {
        return new AnalysisException(
                AnalysisException.Kind.AMBIGUOUS_NAME, name.offset(), kind + " reference " + name + " is ambiguous");
    }

    private static List<NameCandidate> listCandidates(List<RangeVariable> ranges) {
        var candidates = new ArrayList<NameCandidate>();
        for (RangeVariable range : ranges) {
            for (Field field : range.fields()) {
                if (!field.isHidden() && !field.isWildcard()) {
                    candidates.add(
                            new NameCandidate(ranges.size() > 1 ? range.name() : null, field.name(), field.source()));
                }
            }
        }
        return candidates;
    }
}
