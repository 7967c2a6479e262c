package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog.FunctionName;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.catalog.SecurityCatalog.RowPolicy;
import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.sql.AstWalker;
import dev.postern.sql.ConstructKind;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.FromItem;
import dev.postern.sql.Node;
import dev.postern.sql.ParseException;
import dev.postern.sql.Parser;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.Query;
import dev.postern.sql.SqlPrinter;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Classifies the conditions of row policies by how well they isolate tenants. */
public final class RlsPredicateAnalyzer {
    /** Ordered from weakest to strongest. */
    public enum Isolation {
        /** The condition does not depend on the tenant. */
        NONE,
        /** The condition depends on the tenant, but its structure allows rows of other tenants. */
        LEAKY,
        /** The condition depends on the tenant, but isolation cannot be verified statically. */
        UNPROVEN,
        /** The tenant column must equal the tenant. */
        EXACT
    }

    private static final Pattern COMPUTED_SETTING =
            Pattern.compile("(?i)\\bcurrent_setting\"?\\s*\\((?!\\s*'[^']*'(::text)?\\s*[,)])");

    private final PolicyConfig policy;
    private final Lineage lineage;
    private final Pattern settingPattern;
    private final Set<SecuredRelation> tablesInProgress = new HashSet<>();

    public RlsPredicateAnalyzer(PolicyConfig policy, Lineage lineage) {
        this.policy = policy;
        this.lineage = lineage;
        this.settingPattern =
                Pattern.compile("'" + Pattern.quote(policy.getTenantSetting()) + "'", Pattern.CASE_INSENSITIVE);
    }

    /**
     * Builds the recommended policy condition. It uses {@code nullif} because a setting is an empty string, not null,
     * after a transaction that set it has ended.
     */
    public static String buildTenantPredicate(PolicyConfig policy, String quotedName, SecuredColumn column) {
        return "%s = nullif(current_setting(%s, true), '')::%s"
                .formatted(quotedName, SqlQuoting.quoteLiteral(policy.getTenantSetting()), column.type());
    }

    static Optional<SecuredColumn> findTenantColumn(PolicyConfig policy, SecuredRelation relation) {
        return NamePattern.findColumn(relation, policy.getTenantColumn());
    }

    /**
     * The first permissive policy by name that is weaker than {@code requiredIsolation}. Empty if there is none, or if
     * a restrictive policy provides {@code requiredIsolation}.
     */
    public Optional<RowPolicy> findPolicyWeakerThan(Isolation requiredIsolation, SecuredRelation table, Role reader) {
        List<RowPolicy> applicablePolicies = table.policies().stream()
                .filter(rowPolicy -> rowPolicy.appliesTo(reader))
                .toList();
        Predicate<RowPolicy> isSufficient =
                rowPolicy -> classifyIsolation(rowPolicy, table, reader).compareTo(requiredIsolation) >= 0;
        return applicablePolicies.stream()
                        .anyMatch(rowPolicy -> !rowPolicy.isPermissive() && isSufficient.test(rowPolicy))
                ? Optional.empty()
                : applicablePolicies.stream()
                        .filter(rowPolicy -> rowPolicy.isPermissive() && !isSufficient.test(rowPolicy))
                        .min(Comparator.comparing(RowPolicy::name));
    }

    /**
     * Whether {@code view} may read the tenant setting. A {@code current_setting} call counts if its argument is
     * unknown: in the view definition, whose constants are not analyzed, or computed in a function.
     */
    boolean filtersByTenant(SecuredRelation view) {
        return view.viewDependencies() != null
                && (view.viewDependencies().functions().contains(new FunctionName("pg_catalog", "current_setting"))
                        || lineage.findCalledRoutines(view).stream().anyMatch(this::mayReadTenant));
    }

    /** Whether a policy of the table, or a function that one calls at any depth, could not be read. */
    boolean dependsOnUnreadExpression(SecuredRelation table) {
        List<RoutineSource> called = table.policies().stream()
                .flatMap(rowPolicy -> parseCondition(rowPolicy).stream())
                .flatMap(RlsPredicateAnalyzer::flattenTree)
                .flatMap(node -> node instanceof Call call ? findRoutines(call).stream() : Stream.empty())
                .toList();
        return table.hasUnreadPolicy()
                || lineage.collectCallees(called).stream().anyMatch(RoutineSource::hasUnreadBody);
    }

    private List<RoutineSource> findRoutines(Call call) {
        return lineage.securityCatalog.findRoutines(
                getSchemaName(call.name()), call.name().getLastPart());
    }

    private boolean mayReadTenant(RoutineSource routine) {
        return Stream.of(routine.defaultExpressions(), routine.body())
                .anyMatch(text -> settingPattern.matcher(text).find()
                        || COMPUTED_SETTING.matcher(text).find());
    }

    private boolean readsTenant(Collection<RoutineSource> routines) {
        return routines.stream()
                .anyMatch(routine -> settingPattern.matcher(routine.body()).find());
    }

    private Isolation classifyIsolation(RowPolicy rowPolicy, SecuredRelation table, Role reader) {
        return parseCondition(rowPolicy)
                .map(condition -> classifyIsolation(condition, table, reader))
                .orElse(Isolation.NONE);
    }

    private static Optional<Expr> parseCondition(RowPolicy rowPolicy) {
        try {
            Query query = Parser.parse("SELECT WHERE " + rowPolicy.condition());
            return query.body() instanceof Query.Select select ? Optional.ofNullable(select.where()) : Optional.empty();
        } catch (ParseException e) {
            return Optional.empty();
        }
    }

    private Isolation classifyIsolation(Expr condition, SecuredRelation table, Role reader) {
        if (condition instanceof Construct conjunction && conjunction.kind() == ConstructKind.AND) {
            return conjunction.getOperands().stream()
                    .map(operand -> classifyIsolation(operand, table, reader))
                    .reduce(Isolation.NONE, (a, b) -> a.compareTo(b) > 0 ? a : b);
        }
        if (condition instanceof Construct disjunction && disjunction.kind() == ConstructKind.OR) {
            return classifyAlternatives(disjunction.getOperands(), table, reader);
        }
        if (condition.equals(Literal.FALSE)) {
            return Isolation.EXACT;
        }
        if (!readsRow(condition, table) || !containsNode(condition, node -> referencesTenant(node, reader))) {
            return Isolation.NONE;
        }
        if (condition instanceof Operation comparison && comparison.left() != null) {
            boolean isTenantOnLeft = isTenantColumn(comparison.left(), table);
            Expr otherOperand = isTenantOnLeft ? comparison.right() : comparison.left();
            if (isTenantOnLeft || isTenantColumn(comparison.right(), table)) {
                if (Set.of("<>", "<", "<=", ">", ">=")
                        .contains(comparison.operator().name().getLastPart())) {
                    return Isolation.LEAKY;
                }
                boolean isEquality = comparison.operator().name().getLastPart().equals("=");
                return isEquality && isTenantSettingValue(otherOperand) ? Isolation.EXACT : Isolation.UNPROVEN;
            }
        }
        return Isolation.UNPROVEN;
    }

    private Isolation classifyAlternatives(List<Expr> alternatives, SecuredRelation table, Role reader) {
        Isolation weakestIsolation = Isolation.EXACT;
        boolean dependsOnTenant = false;
        for (Expr alternative : alternatives) {
            if (alternative.equals(Literal.FALSE) || isNullTenantTest(alternative, table)) {
                continue;
            }
            Isolation isolation = classifyIsolation(alternative, table, reader);
            dependsOnTenant |= isolation != Isolation.NONE;
            if (isolation == Isolation.NONE && !containsNode(alternative, RlsPredicateAnalyzer::canVary)) {
                return Isolation.NONE;
            }
            isolation = isolation == Isolation.NONE ? Isolation.LEAKY : isolation;
            weakestIsolation = isolation.compareTo(weakestIsolation) < 0 ? isolation : weakestIsolation;
        }
        return dependsOnTenant ? weakestIsolation : Isolation.NONE;
    }

    /**
     * Whether {@code condition} references the row of {@code table}; otherwise it allows all rows or none. In a
     * subquery, PostgreSQL deparses every column with a unique qualifier.
     */
    private static boolean readsRow(Expr condition, SecuredRelation table) {
        return containsNode(condition, node -> switch (node) {
            case ColumnRef(QualifiedName name) ->
                !name.isQualified() || name.getQualifier().getLastPart().equals(table.name());
            case Expr.Star(QualifiedName qualifier) -> qualifier.parts().equals(List.of(table.name()));
            default -> false;
        });
    }

    /** Whether {@code node} is the tenant setting's name, a function that reads it, or a table whose policies do. */
    private boolean referencesTenant(Node node, Role reader) {
        return switch (node) {
            case Literal literal -> literal.value().equalsIgnoreCase(policy.getTenantSetting());
            case Call call -> readsTenant(lineage.collectDefiniteCallees(findRoutines(call)));
            case FromItem.Table table ->
                lineage.findRelations(getSchemaName(table.name()), table.name().getLastPart()).stream()
                        .anyMatch(relation -> dependsOnTenant(relation, reader));
            default -> false;
        };
    }

    private boolean dependsOnTenant(SecuredRelation table, Role reader) {
        if (!RlsEnforcement.isRlsEnforced(table, reader) || !tablesInProgress.add(table)) {
            return false;
        }
        try {
            return findPolicyWeakerThan(Isolation.LEAKY, table, reader).isEmpty();
        } finally {
            tablesInProgress.remove(table);
        }
    }

    /** Whether {@code value} is {@code current_setting} of the tenant setting, ignoring casts, NULLIF and SELECT. */
    private boolean isTenantSettingValue(Expr value) {
        return switch (stripCasts(value)) {
            case Call call ->
                call.name().parts().equals(List.of("current_setting"))
                        && stripCasts(call.arguments().getFirst()) instanceof Literal name
                        && name.value().equalsIgnoreCase(policy.getTenantSetting());
            case Construct nullif
            when nullif.kind() == ConstructKind.NULLIF ->
                isTenantSettingValue(nullif.getOperands().getFirst());
            case Expr.Subquery(Query query) ->
                query.body() instanceof Query.Select select
                        && isTenantSettingValue(select.targets().getFirst().value());
            default -> false;
        };
    }

    private boolean isNullTenantTest(Expr condition, SecuredRelation table) {
        return condition instanceof Construct test
                && test.kind() == ConstructKind.IS
                && isTenantColumn(test.getOperands().getFirst(), table)
                && SqlQuoting.foldCase(SqlPrinter.print(test)).matches(".* is null\\)?");
    }

    private boolean isTenantColumn(Expr value, SecuredRelation table) {
        return stripCasts(value) instanceof ColumnRef(QualifiedName name)
                && findTenantColumn(policy, table)
                        .filter(column -> column.name().equals(name.getLastPart()))
                        .isPresent();
    }

    /** Keeps a cast with a type modifier, such as {@code ::varchar(2)}, because it can make two tenant IDs equal. */
    private static Expr stripCasts(Expr value) {
        return value instanceof Cast cast && cast.type().modifiers().isEmpty() ? stripCasts(cast.value()) : value;
    }

    private static boolean canVary(Node node) {
        return node instanceof ColumnRef
                || node instanceof Call
                || node instanceof FromItem
                || (node instanceof Construct construct && construct.kind().getFunctionName() != null);
    }

    private static @Nullable String getSchemaName(QualifiedName name) {
        return name.isQualified() ? name.getQualifier().getLastPart() : "pg_catalog";
    }

    private static boolean containsNode(Node node, Predicate<Node> predicate) {
        return flattenTree(node).anyMatch(predicate);
    }

    private static Stream<Node> flattenTree(Node node) {
        var children = new ArrayList<Node>();
        AstWalker.forEachChild(node, children::add);
        return Stream.concat(Stream.of(node), children.stream().flatMap(RlsPredicateAnalyzer::flattenTree));
    }
}
