package dev.postern.tuning;

import dev.postern.sql.AuxiliaryNode.Operator;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.KeywordNode;
import dev.postern.tuning.TableAccess.PredicateKind;
import dev.postern.tuning.TableStatsLoader.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Adds the indexable predicates of a WHERE or ON clause to the {@link TableAccess} that each refers to. */
final class PredicateCollector {
    private static final Set<String> RANGE_OPERATORS = Set.of("<", "<=", ">", ">=");
    private static final Set<String> CONTAINMENT_OPERATORS = Set.of("@>", "&&", "?", "?|", "?&", "@@", "@?");
    private static final Map<String, String> COMMUTATORS = Map.of("@>", "<@", "<@", "@>");

    private record IndexablePredicate(PredicateKind kind, TableAccess tableAccess, IndexKey key) {
        /** Returns the key of a single-key B-tree that supports this predicate. */
        Optional<String> findBtreeKey() {
            if (!key.supportsBtree()) {
                return Optional.empty();
            }
            return switch (kind) {
                case EQUALITY, RANGE -> Optional.of(key.toSql());
                case PREFIX -> key.toPatternOpsSql();
                case JOIN, SUBSTRING, CONTAINMENT -> Optional.empty();
            };
        }

        boolean isKnownIndexable() {
            return kind == PredicateKind.CONTAINMENT
                    || ((kind == PredicateKind.SUBSTRING || findBtreeKey().isPresent()) && key.isKnownImmutable());
        }
    }

    private final IndexKeyResolver keyResolver;
    private final boolean inDisjunction;
    private final List<IndexablePredicate> predicates = new ArrayList<>();

    private PredicateCollector(IndexKeyResolver keyResolver, boolean inDisjunction) {
        this.keyResolver = keyResolver;
        this.inDisjunction = inDisjunction;
    }

    static void collectPredicates(Expr condition, IndexKeyResolver keyResolver) {
        new PredicateCollector(keyResolver, false)
                .findPredicates(condition)
                .forEach(PredicateCollector::registerPredicate);
    }

    private static void registerPredicate(IndexablePredicate predicate) {
        predicate.tableAccess().addPredicate(predicate.kind(), predicate.key());
    }

    private List<IndexablePredicate> findPredicates(Expr condition) {
        visitCondition(condition);
        return predicates;
    }

    private void visitCondition(Expr condition) {
        switch (condition) {
            case Operation(Expr left, Operator operator, Expr right)
            when left != null -> {
                String name = operator.name().getLastPart();
                visitComparison(left, name, right);
                visitComparison(right, COMMUTATORS.getOrDefault(name, name), left);
            }
            case Construct construct -> visitConstruct(construct);
            default -> addPredicate(condition, PredicateKind.EQUALITY);
        }
    }

    private void visitConstruct(Construct construct) {
        List<Expr> operands = construct.getOperands();
        if (operands.isEmpty() || hasAnyKeyword(construct, "all")) {
            return;
        }
        Expr firstOperand = operands.getFirst();
        boolean isNegated = hasAnyKeyword(construct, "not");
        switch (construct.kind()) {
            case AND -> operands.forEach(this::visitCondition);
            case OR -> visitDisjunction(operands);
            case NOT -> addPredicate(firstOperand, PredicateKind.EQUALITY);
            case IS -> {
                if (hasAnyKeyword(construct, "null", "isnull", "notnull")
                        || (!isNegated && hasAnyKeyword(construct, "true", "false"))) {
                    addPredicate(
                            firstOperand,
                            isNegated || hasAnyKeyword(construct, "notnull")
                                    ? PredicateKind.RANGE
                                    : PredicateKind.EQUALITY);
                }
            }
            case BETWEEN -> addPredicate(firstOperand, PredicateKind.RANGE);
            case IN, QUANTIFIED -> {
                String operator = getOperatorName(construct);
                if (operator.equals("=") && !isNegated) {
                    addPredicate(firstOperand, operands.size() > 1 ? PredicateKind.EQUALITY : PredicateKind.JOIN);
                } else if (RANGE_OPERATORS.contains(operator)) {
                    addPredicate(firstOperand, PredicateKind.RANGE);
                }
            }
            case LIKE, ILIKE -> {
                if (!isNegated) {
                    boolean hasConstantPrefix = construct.kind() == ConstructKind.LIKE
                            && operands.getLast() instanceof Literal pattern
                            && pattern.value().matches("(?s)[^%_].*");
                    addPredicate(firstOperand, hasConstantPrefix ? PredicateKind.PREFIX : PredicateKind.SUBSTRING);
                }
            }
            default -> {}
        }
    }

    /** Indexes avoid a sequential scan only if every branch of the OR has an indexable predicate on that table. */
    private void visitDisjunction(List<Expr> operands) {
        List<List<IndexablePredicate>> branches = operands.stream()
                .map(operand -> new PredicateCollector(keyResolver, true).findPredicates(operand))
                .toList();
        for (IndexablePredicate predicate :
                branches.stream().flatMap(List::stream).toList()) {
            TableAccess tableAccess = predicate.tableAccess();
            boolean allBranchesIndexable = predicate.isKnownIndexable()
                    && branches.stream()
                            .allMatch(branch -> branch.stream()
                                    .anyMatch(other ->
                                            other.tableAccess().equals(tableAccess) && other.isKnownIndexable()));
            Optional<String> btreeKey = predicate.findBtreeKey();
            if (btreeKey.isPresent() && !(allBranchesIndexable && inDisjunction)) {
                tableAccess.addDisjunctKey(btreeKey.get(), allBranchesIndexable);
            } else if (allBranchesIndexable || predicate.kind() == PredicateKind.JOIN) {
                predicates.add(predicate);
            }
        }
    }

    private void visitComparison(Expr expression, String operator, Expr value) {
        if (expression instanceof Construct row && row.kind() == ConstructKind.IMPLICIT_ROW) {
            row.getOperands().forEach(member -> visitComparison(member, operator, value));
            return;
        }
        TableKey tableKey = keyResolver.resolveKey(expression).orElse(null);
        Set<TableAccess> valueTables = keyResolver.findReferencedTables(value);
        if (tableKey == null || valueTables.contains(tableKey.tableAccess())) {
            return;
        }
        if (operator.equals("=")) {
            addPredicate(expression, valueTables.isEmpty() ? PredicateKind.EQUALITY : PredicateKind.JOIN);
        } else if (RANGE_OPERATORS.contains(operator)) {
            addPredicate(expression, PredicateKind.RANGE);
        } else if (isGinIndexable(tableKey.key(), operator)) {
            addPredicate(expression, PredicateKind.CONTAINMENT);
        }
    }

    /** GIN supports {@code <@} for arrays, but not for documents. */
    private static boolean isGinIndexable(IndexKey key, String operator) {
        return CONTAINMENT_OPERATORS.contains(operator)
                ? key.hasKind(Kind.ARRAY) || key.hasKind(Kind.DOCUMENT)
                : operator.equals("<@") && key.hasKind(Kind.ARRAY);
    }

    private void addPredicate(Expr expression, PredicateKind kind) {
        keyResolver
                .resolveKey(expression)
                .ifPresent(tableKey ->
                        predicates.add(new IndexablePredicate(kind, tableKey.tableAccess(), tableKey.key())));
    }

    /** Returns the operator of an ANY construct, or {@code =} for IN. */
    private static String getOperatorName(Construct construct) {
        return construct.parts().get(1) instanceof Operator operator
                ? operator.name().getLastPart()
                : "=";
    }

    private static boolean hasAnyKeyword(Construct construct, String... keywords) {
        return construct.parts().stream()
                .anyMatch(part ->
                        part instanceof KeywordNode keyword && List.of(keywords).contains(keyword.getText()));
    }
}
