package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.ColumnId;
import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.catalog.SecurityCatalog.ViewDependencies;
import dev.postern.guard.DangerousFunctions;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The data flow between relations: through inheritance, views, and the functions that views call. */
public final class Lineage {
    public record RelationColumn(SecuredRelation relation, String column) {}

    final SecurityCatalog securityCatalog;
    private final Map<Long, List<SecuredRelation>> childrenByParentOid = new HashMap<>();
    private final Map<String, List<SecuredRelation>> relationsByName = new HashMap<>();

    private final Map<RoutineSource, FunctionReferences> referencesByRoutine = new ConcurrentHashMap<>();

    public Lineage(SecurityCatalog securityCatalog) {
        this.securityCatalog = securityCatalog;
        for (SecuredRelation relation : securityCatalog.relations().values()) {
            relationsByName
                    .computeIfAbsent(relation.name(), _ -> new ArrayList<>())
                    .add(relation);
            for (long parent : relation.parentOids()) {
                childrenByParentOid
                        .computeIfAbsent(parent, _ -> new ArrayList<>())
                        .add(relation);
            }
        }
    }

    /** @param schema null to match any schema */
    List<SecuredRelation> findRelations(@Nullable String schema, String name) {
        return relationsByName.getOrDefault(name, List.of()).stream()
                .filter(relation -> schema == null || relation.schema().equals(schema))
                .toList();
    }

    Set<SecuredRelation> collectAncestors(SecuredRelation relation) {
        return computeClosure(List.of(relation), current -> findRelationsByOid(current.parentOids()));
    }

    Set<SecuredRelation> collectDescendants(SecuredRelation relation) {
        return computeClosure(List.of(relation), current -> childrenByParentOid.getOrDefault(current.oid(), List.of()));
    }

    /** Returns {@code relation} and all relations that it reads, transitively through views. */
    public Set<SecuredRelation> collectSources(SecuredRelation relation) {
        return computeClosure(List.of(relation), this::findSources);
    }

    /** The relations that {@code view} reads directly or through function calls. */
    List<SecuredRelation> findSources(SecuredRelation view) {
        return Stream.concat(findDirectSources(view).stream(), findFunctionSources(view).stream())
                .toList();
    }

    public List<SecuredRelation> findDirectSources(SecuredRelation view) {
        return view.viewDependencies() == null
                ? List.of()
                : findRelationsByOid(view.viewDependencies().relationOids());
    }

    public boolean readsSystemCatalog(SecuredRelation view) {
        ViewDependencies definition = view.viewDependencies();
        return definition != null
                && (!securityCatalog.relations().keySet().containsAll(definition.relationOids())
                        || findCalledRoutines(view).stream()
                                .map(this::getReferences)
                                .anyMatch(FunctionReferences::readsSystemCatalog));
    }

    /** The name of a function that {@code view} calls, at any depth, and that is dangerous or cannot be analyzed. */
    Optional<String> findOpaqueCall(SecuredRelation view) {
        ViewDependencies definition = view.viewDependencies();
        if (definition == null) {
            return Optional.empty();
        }
        Stream<String> dangerousCalls = definition.functions().stream()
                .map(SecurityCatalog.FunctionName::name)
                .filter(Lineage::isDangerous)
                .map(SqlQuoting::quoteIdentifier);
        Stream<String> opaqueCalls = findCalledRoutines(view).stream()
                .filter(routine -> getReferences(routine).isOpaque()
                        || Stream.concat(getReferences(routine).calls().stream(), findFieldReferences(routine))
                                .anyMatch(call -> isDangerous(call.name())))
                .map(RoutineSource::toSqlName);
        return Stream.concat(dangerousCalls, opaqueCalls).findFirst();
    }

    private static boolean isDangerous(String function) {
        return DangerousFunctions.findSideEffect(function).isPresent();
    }

    /** Returns {@code relation} and all relations that it reads, transitively through views and row policies. */
    Set<SecuredRelation> collectSourcesAndPolicyTables(SecuredRelation relation) {
        return computeClosure(List.of(relation), current -> {
            var readRelations = new ArrayList<>(findSources(current));
            current.policies()
                    .forEach(policy -> readRelations.addAll(findRelationsByOid(policy.referencedColumns().stream()
                            .map(ColumnId::relationOid)
                            .toList())));
            return readRelations;
        });
    }

    /** The relations referenced in the bodies of the functions that {@code view} calls. Dynamic SQL is not analyzed. */
    List<SecuredRelation> findFunctionSources(SecuredRelation view) {
        return findCalledRoutines(view).stream()
                .flatMap(routine -> findRelationsReadBy(routine).stream())
                .toList();
    }

    List<SecuredRelation> findRelationsReadBy(RoutineSource routine) {
        return getReferences(routine).relations().stream()
                .flatMap(reference -> findRelations(reference.schema(), reference.name()).stream())
                .toList();
    }

    public List<RelationColumn> findColumnsReadBy(SecuredRelation view) {
        ViewDependencies definition = view.viewDependencies();
        if (definition == null) {
            return List.of();
        }
        var readColumns = new ArrayList<RelationColumn>();
        definition.columns().forEach(id -> readColumns.addAll(resolveColumns(id)));
        var wholeRowSources = new ArrayList<>(findFunctionSources(view));
        wholeRowSources.addAll(definition.readsWholeRows() ? findDirectSources(view) : List.of());
        wholeRowSources.forEach(source ->
                source.columns().forEach(column -> readColumns.add(new RelationColumn(source, column.name()))));
        return List.copyOf(readColumns);
    }

    /**
     * The columns that row policies and {@code security_invoker} views read with the privileges of {@code role} when
     * {@code relation} is queried.
     */
    List<RelationColumn> findColumnsReadAsRole(SecurityCatalog.Role role, SecuredRelation relation) {
        var readColumns = new ArrayList<RelationColumn>();
        for (SecuredRelation current : computeClosure(
                List.of(relation),
                table -> findColumnsReadByPolicies(role, table)
                        .map(RelationColumn::relation)
                        .toList())) {
            findColumnsReadByPolicies(role, current).forEach(readColumns::add);
            if (current.viewDependencies() != null && current.viewDependencies().runsAsInvoker()) {
                readColumns.addAll(findColumnsReadBy(current));
            }
        }
        return readColumns;
    }

    private Stream<RelationColumn> findColumnsReadByPolicies(SecurityCatalog.Role role, SecuredRelation table) {
        return table.policies().stream()
                .filter(policy -> policy.appliesTo(role))
                .flatMap(policy -> policy.referencedColumns().stream())
                .flatMap(id -> resolveColumns(id).stream());
    }

    /** Column 0 is the whole row. */
    List<RelationColumn> resolveColumns(ColumnId id) {
        return securityCatalog.findRelation(id.relationOid()).stream()
                .flatMap(relation -> relation.columns().stream()
                        .filter(column -> id.number() == 0 || column.number() == id.number())
                        .map(column -> new RelationColumn(relation, column.name())))
                .toList();
    }

    public Set<RoutineSource> findCalledRoutines(SecuredRelation view) {
        ViewDependencies definition = view.viewDependencies();
        return definition == null
                ? Set.of()
                : collectCallees(definition.functions().stream()
                        .flatMap(function -> securityCatalog.findRoutines(function.schema(), function.name()).stream())
                        .toList());
    }

    public Set<RoutineSource> collectCallees(List<RoutineSource> routines) {
        return computeClosure(routines, this::findCallees);
    }

    /**
     * Like {@link #collectCallees}, but ignores {@code x.f}, which may be a column reference. Use it where a call
     * counts as evidence of tenant isolation.
     */
    Set<RoutineSource> collectDefiniteCallees(List<RoutineSource> routines) {
        return computeClosure(routines, routine -> findDefiniteCallees(routine).toList());
    }

    private Stream<RoutineSource> findDefiniteCallees(RoutineSource routine) {
        return getReferences(routine).calls().stream()
                .flatMap(call -> securityCatalog.findRoutines(call.schema(), call.name()).stream());
    }

    private List<RoutineSource> findCallees(RoutineSource routine) {
        Stream<RoutineSource> fieldNotationCallees = findFieldReferences(routine)
                .flatMap(field -> securityCatalog.findRoutines(null, field.name()).stream())
                .filter(RoutineSource::acceptsOneArgument);
        return Stream.concat(findDefiniteCallees(routine), fieldNotationCallees).toList();
    }

    /** The qualified names in {@code routine} that may be calls, because they match no relation or column. */
    private Stream<FunctionReferences.NameReference> findFieldReferences(RoutineSource routine) {
        return getReferences(routine).fields().stream()
                .filter(field -> findRelations(field.schema(), field.name()).isEmpty() && !isColumn(field, routine));
    }

    private boolean isColumn(FunctionReferences.NameReference field, RoutineSource routine) {
        List<FunctionReferences.NameReference> candidateRelations =
                getReferences(routine).findRelationsByAlias(field.schema());
        return !candidateRelations.isEmpty()
                && candidateRelations.stream()
                        .map(candidate -> findRelations(candidate.schema(), candidate.name()))
                        .allMatch(matches -> !matches.isEmpty()
                                && matches.stream()
                                        .allMatch(match ->
                                                match.findColumn(field.name()).isPresent()));
    }

    private List<SecuredRelation> findRelationsByOid(List<Long> oids) {
        return oids.stream()
                .map(securityCatalog::findRelation)
                .flatMap(Optional::stream)
                .toList();
    }

    private FunctionReferences getReferences(RoutineSource routine) {
        return referencesByRoutine.computeIfAbsent(routine, FunctionReferences::analyzeBody);
    }

    private static <T> Set<T> computeClosure(Collection<T> start, Function<T, Collection<T>> successorFunction) {
        var visited = new LinkedHashSet<>(start);
        for (var queue = new ArrayDeque<>(start); !queue.isEmpty(); ) {
            for (T successor : successorFunction.apply(queue.remove())) {
                if (visited.add(successor)) {
                    queue.add(successor);
                }
            }
        }
        return visited;
    }
}
