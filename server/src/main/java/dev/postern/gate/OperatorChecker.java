package dev.postern.gate;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.catalog.FunctionCatalog.OperatorDefinition;
import dev.postern.problem.ErrorCode;
import dev.postern.sql.AuxiliaryNode.Cte;
import dev.postern.sql.AuxiliaryNode.Operator;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.FromItem.Join;
import dev.postern.sql.Node;
import dev.postern.sql.QualifiedName;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Authorizes operators: explicit ones, and the implicit ones of IN, LIKE, USING and similar constructs.
 *
 * <p>An operator stays unqualified if possible, because {@code OPERATOR(pg_catalog.=)} would silently compare citext as
 * text. Therefore every overload that PostgreSQL might choose must be allowed.
 */
final class OperatorChecker {
    private final FunctionAllowList allowList;
    /** Caches whether every overload on the search path is allowed. Only symbols that exist become keys. */
    private final Map<String, Boolean> allOverloadsAllowedBySymbol = new ConcurrentHashMap<>();

    OperatorChecker(FunctionAllowList allowList) {
        this.allowList = allowList;
    }

    /** Returns {@code node}, schema-qualified if necessary. {@code context} must contain all of the query's types. */
    Node checkOperators(Node node, GateContext context) {
        switch (node) {
            case Operator operator -> {
                return checkExplicitOperator(operator, context);
            }
            case Construct construct ->
                construct
                        .kind()
                        .getOperators()
                        .forEach(symbol ->
                                checkApplicableOverloads(QualifiedName.of(construct.offset(), symbol), context));
            case Join join
            when !join.using().isEmpty() -> checkApplicableOverloads(QualifiedName.of(join.offset(), "="), context);
            case Cte cte
            when cte.cycle() != null ->
                ConstructKind.IN
                        .getOperators()
                        .forEach(symbol -> checkApplicableOverloads(QualifiedName.of(cte.offset(), symbol), context));
            default -> {}
        }
        return node;
    }

    private Operator checkExplicitOperator(Operator operator, GateContext context) {
        QualifiedName name = operator.name();
        if (areAllOverloadsAllowed(name, context)) {
            return operator;
        }
        List<OperatorDefinition> applicableOverloads = findVisibleOverloads(name, context).stream()
                .filter(overload ->
                        allowList.isAllowed(overload) && (name.isQualified() || matchesUsedTypes(overload, context)))
                .toList();
        if (applicableOverloads.isEmpty()) {
            throw context.createError(
                    ErrorCode.BLOCKED_OPERATOR,
                    name.offset(),
                    "operator " + name.getLastPart() + " does not exist or is not allowed");
        }
        if (applicableOverloads.stream().allMatch(FunctionAllowList::isBuiltIn)
                && findVisibleOverloads(name, context).stream()
                        .noneMatch(overload ->
                                context.usesAnyType(allowList.filterCustomTypes(overload.operandTypes())))) {
            // The query uses no type for which qualifying the operator with pg_catalog would change the meaning.
            QualifiedName qualifiedName = QualifiedName.of(name.offset(), SYSTEM_SCHEMA, name.getLastPart());
            checkApplicableOverloads(qualifiedName, context);
            return new Operator(qualifiedName, true);
        }
        checkApplicableOverloads(name, context);
        return operator;
    }

    private boolean matchesUsedTypes(OperatorDefinition overload, GateContext context) {
        List<Long> customTypes = allowList.filterCustomTypes(overload.operandTypes());
        return customTypes.isEmpty() || context.usesAnyType(customTypes);
    }

    private void checkApplicableOverloads(QualifiedName name, GateContext context) {
        if (!areAllOverloadsAllowed(name, context)
                && findVisibleOverloads(name, context).stream()
                        .anyMatch(overload -> !allowList.isAllowed(overload) && mayApply(overload, context))) {
            throw context.createError(
                    ErrorCode.BLOCKED_OPERATOR,
                    name.offset(),
                    "operator " + name.getLastPart() + " has a definition in this database that is not allowed");
        }
    }

    /** An overload whose operands all have custom types applies only if the query uses one of those types. */
    private boolean mayApply(OperatorDefinition overload, GateContext context) {
        List<Long> customTypes = allowList.filterCustomTypes(overload.operandTypes());
        return customTypes.size() < overload.operandTypes().size() || context.usesAnyType(customTypes);
    }

    private boolean areAllOverloadsAllowed(QualifiedName name, GateContext context) {
        if (name.isQualified()
                || allowList
                        .getFunctionCatalog()
                        .findOperators(name.getLastPart())
                        .isEmpty()) {
            return false;
        }
        return allOverloadsAllowedBySymbol.computeIfAbsent(name.getLastPart(), _ -> {
            List<OperatorDefinition> overloads = findVisibleOverloads(name, context);
            return !overloads.isEmpty() && overloads.stream().allMatch(allowList::isAllowed);
        });
    }

    private List<OperatorDefinition> findVisibleOverloads(QualifiedName name, GateContext context) {
        List<String> schemas = context.getSearchSchemas(name);
        return allowList.getFunctionCatalog().findOperators(name.getLastPart()).stream()
                .filter(overload -> schemas.contains(overload.schema()))
                .toList();
    }
}
