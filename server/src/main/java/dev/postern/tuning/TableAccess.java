package dev.postern.tuning;

import dev.postern.tuning.TableStatsLoader.Kind;
import dev.postern.tuning.TableStatsLoader.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The predicates and sort orders of one table reference in a query, and the candidate indexes for them. */
final class TableAccess {
    private static final int MAX_EQUALITY_KEYS = 3;
    private static final int MAX_KEYS = 4;

    enum PredicateKind {
        EQUALITY,
        RANGE,
        JOIN,
        /** LIKE with a constant prefix. */
        PREFIX,
        /** Any other LIKE, or ILIKE. */
        SUBSTRING,
        /** A containment or match operator on an array, a JSON document or a text search vector. */
        CONTAINMENT;

        /** SUBSTRING and CONTAINMENT use GIN. The other kinds require a key that a B-tree supports. */
        boolean supportsKey(IndexKey key) {
            return this == SUBSTRING || this == CONTAINMENT || key.supportsBtree();
        }
    }

    final Table table;
    private final Map<PredicateKind, List<IndexKey>> keys = new EnumMap<>(PredicateKind.class);
    private final List<List<String>> sortOrders = new ArrayList<>();
    private final List<String> disjunctKeys = new ArrayList<>();
    private final List<String> indexableDisjunctKeys = new ArrayList<>();
    private List<String> topNSortKeys = List.of();

    TableAccess(Table table) {
        this.table = table;
    }

    void addPredicate(PredicateKind kind, IndexKey key) {
        keys.computeIfAbsent(kind, _ -> new ArrayList<>()).add(key);
    }

    /**
     * Adds the key of one OR branch. Each branch needs a separate index.
     *
     * @param allBranchesIndexable whether every branch is known to be indexable
     */
    void addDisjunctKey(String key, boolean allBranchesIndexable) {
        disjunctKeys.add(key);
        if (allBranchesIndexable) {
            indexableDisjunctKeys.add(key);
        }
    }

    /** @param isTopN whether the query has a LIMIT and all of {@code sortKeys} are known to be immutable */
    void addSortOrder(List<String> sortKeys, boolean isTopN) {
        sortOrders.add(sortKeys);
        if (isTopN) {
            topNSortKeys = sortKeys;
        }
    }

    boolean isFiltered() {
        return !disjunctKeys.isEmpty() || keys.keySet().stream().anyMatch(kind -> kind != PredicateKind.JOIN);
    }

    /** Returns the B-trees to evaluate with HypoPG. Equality keys precede range and sort keys. */
    Set<IndexCandidate> listBtreeCandidates() {
        List<String> equalityKeys = selectEqualityKeys(getKeys(PredicateKind.EQUALITY));
        var suffixes = new ArrayList<>(List.of(List.<String>of()));
        getKeys(PredicateKind.RANGE).forEach(key -> suffixes.add(List.of(key.toSql())));
        getKeys(PredicateKind.PREFIX)
                .forEach(key -> key.toPatternOpsSql().ifPresent(sql -> suffixes.add(List.of(sql))));
        suffixes.addAll(sortOrders);
        var prefixes = new ArrayList<>(List.of(List.<String>of(), equalityKeys));
        getKeys(PredicateKind.EQUALITY).forEach(key -> prefixes.add(List.of(key.toSql())));
        for (IndexKey joinKey : getKeys(PredicateKind.JOIN)) {
            prefixes.add(List.of(joinKey.toSql()));
            prefixes.add(concatKeys(List.of(joinKey.toSql()), equalityKeys));
            prefixes.add(concatKeys(equalityKeys, List.of(joinKey.toSql())));
        }
        prefixes.add(selectEqualityKeys(getKeys(PredicateKind.JOIN)));
        var candidates = new LinkedHashSet<IndexCandidate>();
        disjunctKeys.forEach(key -> candidates.add(createBtreeCandidate(List.of(key))));
        suffixes.forEach(
                suffix -> prefixes.forEach(prefix -> candidates.add(createBtreeCandidate(concatKeys(prefix, suffix)))));
        candidates.removeIf(candidate -> candidate.keys().isEmpty());
        return candidates;
    }

    /**
     * Returns heuristic B-tree candidates for a sequentially scanned table, for use without HypoPG.
     *
     * @param isSelective whether the scan discards most rows
     * @param hasFilterOnOtherTable whether another table is filtered, so that a join may look up few keys
     */
    List<IndexCandidate> listHeuristicCandidates(boolean isSelective, boolean hasFilterOnOtherTable) {
        List<String> equalityKeys = selectEqualityKeys(getImmutableKeys(PredicateKind.EQUALITY));
        List<String> rangeKeys = Stream.concat(
                        getImmutableKeys(PredicateKind.RANGE).stream().map(IndexKey::toSql),
                        getImmutableKeys(PredicateKind.PREFIX).stream().flatMap(key -> key.toPatternOpsSql().stream()))
                .limit(1)
                .toList();
        List<String> searchKeys = concatKeys(equalityKeys, topNSortKeys.isEmpty() ? rangeKeys : topNSortKeys);
        Stream<List<String>> keyLists;
        if (!searchKeys.isEmpty() && (isSelective || !topNSortKeys.isEmpty())) {
            keyLists = Stream.of(searchKeys);
        } else if (isSelective) {
            keyLists = indexableDisjunctKeys.stream().map(List::of);
        } else {
            keyLists = hasFilterOnOtherTable
                    ? getImmutableKeys(PredicateKind.JOIN).stream().map(key -> List.of(key.toSql()))
                    : Stream.empty();
        }
        return keyLists.map(this::createBtreeCandidate)
                .filter(this::hasNewLeadingKey)
                .toList();
    }

    /**
     * Returns the GIN candidates, which HypoPG cannot evaluate.
     *
     * @param trigramClasses the operator class of pg_trgm, or empty if it is not installed
     */
    List<IndexCandidate> listGinCandidates(List<String> trigramClasses) {
        Stream<String> containmentKeys =
                getKeys(PredicateKind.CONTAINMENT).stream().map(IndexKey::toSql);
        Stream<String> trigramKeys = getImmutableKeys(PredicateKind.SUBSTRING).stream()
                .filter(key -> key.column() == null || key.hasKind(Kind.TEXT))
                .flatMap(key -> trigramClasses.stream().map(trigramClass -> key.toSql() + " " + trigramClass));
        return Stream.concat(containmentKeys, trigramKeys)
                .map(key -> new IndexCandidate(table, "gin", List.of(key)))
                .filter(this::hasNewLeadingKey)
                .toList();
    }

    /** If the planner ignores an existing index with the same leading key, it would ignore the candidate too. */
    private boolean hasNewLeadingKey(IndexCandidate candidate) {
        String leadingKey =
                normalizeKey(candidate.accessMethod() + " " + candidate.keys().getFirst());
        return table.leadingIndexKeys().stream()
                .noneMatch(existingKey -> normalizeKey(existingKey).equals(leadingKey));
    }

    /** PostgreSQL prints a key with extra casts and parentheses, and omits its direction and operator class schema. */
    private static String normalizeKey(String key) {
        return key.replaceAll("::text|\\S+\\.(?=\\w+_ops$)| DESC| NULLS \\w+$", "")
                .replaceAll("[() ]", "");
    }

    private List<IndexKey> getKeys(PredicateKind kind) {
        return keys.getOrDefault(kind, List.of()).stream()
                .filter(kind::supportsKey)
                .toList();
    }

    private List<IndexKey> getImmutableKeys(PredicateKind kind) {
        return getKeys(kind).stream().filter(IndexKey::isKnownImmutable).toList();
    }

    private static List<String> selectEqualityKeys(List<IndexKey> keys) {
        return keys.stream()
                .sorted(Comparator.comparingLong(IndexKey::getDistinctCount).reversed())
                .map(IndexKey::toSql)
                .distinct()
                .limit(MAX_EQUALITY_KEYS)
                .toList();
    }

    private static List<String> concatKeys(List<String> prefix, List<String> suffix) {
        return Stream.concat(prefix.stream(), suffix.stream())
                .distinct()
                .limit(MAX_KEYS)
                .toList();
    }

    private IndexCandidate createBtreeCandidate(List<String> indexKeys) {
        return new IndexCandidate(table, IndexCandidate.BTREE, indexKeys);
    }
}
