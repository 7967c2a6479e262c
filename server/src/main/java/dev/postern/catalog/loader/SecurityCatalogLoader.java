package dev.postern.catalog.loader;

import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.ColumnId;
import dev.postern.catalog.SecurityCatalog.FunctionName;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.catalog.SecurityCatalog.RowPolicy;
import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.catalog.SecurityCatalog.ViewDependencies;
import dev.postern.catalog.loader.SecurityFacts.Fact;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Loads a {@link SecurityCatalog}. Policy conditions and function bodies require additional round trips. */
public final class SecurityCatalogLoader {
    private final SecurityFacts facts;
    private final ExpressionLoader expressionLoader;
    private boolean isComplete = true;

    private SecurityCatalogLoader(SecurityFacts facts, ExpressionLoader expressionLoader) {
        this.facts = facts;
        this.expressionLoader = expressionLoader;
    }

    /** Waits up to {@code PG_LOCK_TIMEOUT} for a lock on a relation that a policy or a function body depends on. */
    public static SecurityCatalog load(Database database, TransactionContext context, CancellationToken cancellation) {
        return load(database, context, false, cancellation);
    }

    /** Skips the policies and function bodies that depend on a locked relation. */
    public static SecurityCatalog loadSkippingLocked(
            Database database, TransactionContext context, CancellationToken cancellation) {
        return load(database, context, true, cancellation);
    }

    /**
     * Whether a reload could read an expression that is missing from {@code catalog}. Queries the database only if
     * {@code catalog} is incomplete.
     */
    public static boolean needsReload(
            SecurityCatalog catalog, Database database, TransactionContext context, CancellationToken cancellation) {
        return !catalog.isComplete()
                && (catalog.lockedRelationOids().isEmpty()
                        || !ExpressionLoader.findLockedRelations(database, toSecurityContext(context), cancellation)
                                .containsAll(catalog.lockedRelationOids()));
    }

    private static SecurityCatalog load(
            Database database, TransactionContext context, boolean skipsLocked, CancellationToken cancellation) {
        TransactionContext securityContext = toSecurityContext(context);
        SecurityFacts facts = SecurityFacts.load(database, securityContext, cancellation);
        List<ExpressionLoader.Request> requests = facts.listFacts("expression").stream()
                .map(fact -> new ExpressionLoader.Request(fact.oid(), CatalogRows.parseLongs(fact.firstList())))
                .toList();
        var expressionLoader = ExpressionLoader.load(requests, database, securityContext, skipsLocked, cancellation);
        return new SecurityCatalogLoader(facts, expressionLoader).buildSecurityCatalog();
    }

    /**
     * Returns {@code context} with a search path on which no user-defined object can shadow a built-in object, and with
     * a statement timeout that replaces the short timeout of tool calls.
     */
    static TransactionContext toSecurityContext(TransactionContext context) {
        return context.withSearchPath("pg_catalog, pg_temp").withSettings(Map.of("statement_timeout", "10s"));
    }

    private SecurityCatalog buildSecurityCatalog() {
        Fact session = facts.listFacts("session").getFirst();
        var roles = new HashMap<String, Role>();
        for (Fact role : facts.listFacts("role")) {
            roles.put(
                    role.getString("name"),
                    new Role(
                            role.getString("name"),
                            role.getBoolean("is_superuser"),
                            role.getBoolean("bypasses_rls"),
                            Set.copyOf(role.firstList()),
                            Set.copyOf(role.secondList())));
        }
        var relations = new HashMap<Long, SecuredRelation>();
        facts.listFacts("relation").forEach(relation -> relations.put(relation.oid(), createRelation(relation)));
        Map<String, List<RoutineSource>> routines = facts.listFacts("routine").stream()
                .map(this::createRoutine)
                .collect(Collectors.groupingBy(RoutineSource::name));
        return new SecurityCatalog(
                session.getString("database"),
                Integer.parseInt(session.getString("version")),
                Objects.requireNonNull(roles.get(session.getString("login_role"))),
                Objects.requireNonNull(roles.get(session.getString("role"))),
                roles,
                relations,
                routines,
                isComplete,
                expressionLoader.getLockedRelationOids());
    }

    private @Nullable String findExpression(String rowVersion) {
        String sql = expressionLoader.findSql(rowVersion);
        isComplete &= sql != null;
        return sql;
    }

    private RoutineSource createRoutine(Fact fact) {
        String body = fact.getString("row_version").isEmpty()
                ? fact.getString("body")
                : findExpression(fact.getString("row_version"));
        return new RoutineSource(
                fact.getString("schema"),
                fact.getString("name"),
                fact.getBoolean("is_definer"),
                Integer.parseInt(fact.getString("required_count")),
                fact.getString("defaults"),
                Objects.requireNonNullElse(body, ""),
                body == null,
                fact.getString("language"),
                fact.firstList());
    }

    private SecuredRelation createRelation(Fact fact) {
        Kind kind = switch (fact.getString("relkind")) {
            case "v" -> Kind.VIEW;
            case "m" -> Kind.MATERIALIZED_VIEW;
            case "f" -> Kind.FOREIGN_TABLE;
            default -> Kind.TABLE;
        };
        List<RowPolicy> policies = facts.findFacts("policy", fact.oid()).stream()
                // A policy that could not be read is assumed to allow every row.
                .map(policy -> new RowPolicy(
                        policy.getString("name"),
                        policy.getBoolean("is_permissive"),
                        Set.copyOf(policy.firstList()),
                        Objects.requireNonNullElse(findExpression(policy.getString("row_version")), "true"),
                        parseColumnIds(policy.secondList())))
                .toList();
        return new SecuredRelation(
                fact.oid(),
                fact.getString("schema"),
                fact.getString("name"),
                kind,
                fact.getString("owner"),
                fact.getBoolean("in_extension"),
                createColumns(fact.oid()),
                fact.firstList(),
                CatalogRows.parseLongs(fact.secondList()),
                fact.getBoolean("has_rls"),
                fact.getBoolean("forces_rls"),
                policies,
                facts.findFacts("policy", fact.oid()).stream()
                        .anyMatch(policy -> findExpression(policy.getString("row_version")) == null),
                createViewDependencies(fact.oid()));
    }

    private List<SecuredColumn> createColumns(long oid) {
        Fact columnsRow = facts.findFacts("columns", oid).getFirst();
        var origins = new ArrayList<>(columnsRow.secondList());
        facts.findFacts("uses", oid).forEach(usesRow -> origins.addAll(usesRow.secondList()));
        Map<String, List<List<String>>> originsByColumnNumber =
                splitIntoChunks(origins, 4).stream().collect(Collectors.groupingBy(List::getFirst));
        return splitIntoChunks(columnsRow.firstList(), 4).stream()
                .map(column -> new SecuredColumn(
                        Integer.parseInt(column.get(0)),
                        column.get(1),
                        Integer.parseUnsignedInt(column.get(2)),
                        column.get(3),
                        findSourceColumns(originsByColumnNumber.getOrDefault(column.get(0), List.of()))))
                .toList();
    }

    /**
     * Finds the source columns of one column. A view's query tree also contains the target entries of subqueries, so
     * entries with the same number are matched by name. That name comes from the tree, and is unaffected by a column
     * rename.
     *
     * @param origins tuples of column number, name, source relation OID (0 for none) and source column number; the
     *     tuple of the outermost query is first
     */
    private static List<ColumnId> findSourceColumns(List<List<String>> origins) {
        return origins.stream()
                .filter(origin -> origin.get(1).equals(origins.getFirst().get(1)))
                .map(origin -> parseColumnId(origin.subList(2, 4)))
                .filter(source -> source.relationOid() != 0)
                .toList();
    }

    private @Nullable ViewDependencies createViewDependencies(long oid) {
        if (facts.findFacts("view", oid).isEmpty()) {
            return null;
        }
        Fact view = facts.findFacts("view", oid).getFirst();
        return new ViewDependencies(
                view.getBoolean("is_invoker"),
                view.getBoolean("is_barrier"),
                CatalogRows.parseLongs(view.firstList()),
                parseColumnIds(view.secondList()),
                view.getBoolean("reads_whole_rows"),
                splitIntoChunks(facts.findFacts("uses", oid).getFirst().firstList(), 2).stream()
                        .map(name -> new FunctionName(name.get(0), name.get(1)))
                        .toList());
    }

    private static List<ColumnId> parseColumnIds(List<String> pairs) {
        return splitIntoChunks(pairs, 2).stream()
                .map(SecurityCatalogLoader::parseColumnId)
                .toList();
    }

    private static ColumnId parseColumnId(List<String> pair) {
        return new ColumnId(Long.parseLong(pair.get(0)), Integer.parseInt(pair.get(1)));
    }

    private static List<List<String>> splitIntoChunks(List<String> values, int chunkSize) {
        return IntStream.range(0, values.size() / chunkSize)
                .mapToObj(chunkIndex -> values.subList(chunkIndex * chunkSize, (chunkIndex + 1) * chunkSize))
                .toList();
    }
}
