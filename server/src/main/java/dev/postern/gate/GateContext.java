package dev.postern.gate;

import dev.postern.catalog.FunctionCatalog;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The state that the gate's checks share for one query: its text, and the types that occur in it. */
final class GateContext {
    private final String sql;
    private final FunctionAllowList allowList;
    private final Set<Long> usedTypeOids = new HashSet<>();

    GateContext(String sql, FunctionAllowList allowList) {
        this.sql = sql;
        this.allowList = allowList;
    }

    FunctionAllowList getAllowList() {
        return allowList;
    }

    FunctionCatalog getFunctionCatalog() {
        return allowList.getFunctionCatalog();
    }

    /** Records that a value of type {@code typeOid} occurs in the query. */
    void recordUsedType(long typeOid) {
        allowList.addWithComponentTypes(typeOid, usedTypeOids);
    }

    /** Whether a value of any of {@code typeOids} has been recorded, so that an overload for that type may apply. */
    boolean usesAnyType(List<Long> typeOids) {
        return typeOids.stream().anyMatch(usedTypeOids::contains);
    }

    /** The schemas that PostgreSQL would search for {@code name}, in order. */
    List<String> getSearchSchemas(QualifiedName name) {
        List<String> parts = name.parts();
        if (parts.size() == 1) {
            return getFunctionCatalog().getSearchPath();
        }
        boolean isCurrentDatabase = parts.size() == 2
                || (parts.size() == 3
                        && parts.getFirst().equals(getFunctionCatalog().getDatabaseName()));
        return isCurrentDatabase ? List.of(parts.get(parts.size() - 2)) : List.of();
    }

    ProblemException createError(ErrorCode code, int offset, String message) {
        return createErrorAt(offset, code.createProblem(message));
    }

    ProblemException createError(ErrorCode code, int offset, String message, String hint) {
        return createErrorAt(offset, code.createProblem(message).withHint(hint));
    }

    ProblemException createErrorAt(int offset, Problem problem) {
        return (offset == Node.NO_OFFSET ? problem : problem.withPositionAtIndex(sql, offset)).toException();
    }
}
