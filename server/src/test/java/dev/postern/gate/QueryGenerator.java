package dev.postern.gate;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Generates queries over integer columns from a small set of names, so that names collide and shadow each other. It
 * tracks scopes only approximately, so many queries are invalid. It never applies a star to a table.
 */
final class QueryGenerator {
    static final Map<String, List<String>> TABLES = new TreeMap<>(
            Map.of("t1", List.of("a", "b", "c"), "t2", List.of("a", "d", "B"), "t3", List.of("e", "c", "f")));
    private static final List<String> COLUMNS = List.of("a", "b", "c", "d", "e", "f", "\"B\"", "g", "h");
    private static final List<String> ALIASES = List.of("x", "y", "z", "u", "v", "t1", "t2");

    private record Column(String qualifier, String name) {}

    private record Item(String sql, List<Column> columns, boolean hasTable) {}

    private record Query(String sql, List<String> names) {}

    private final Random random;

    QueryGenerator(Random random) {
        this.random = random;
    }

    String generateSql() {
        return generateQuery(2, 1 + random.nextInt(2), List.of(), Map.of()).sql();
    }

    private Query generateQuery(
            int depth, int columnCount, List<Column> outerColumns, Map<String, List<String>> outerCtes) {
        var ctes = new TreeMap<>(outerCtes);
        String with = "";
        if (depth > 0 && isOneIn(5)) {
            String name = pickRandom(List.of("t1", "t2", "w"));
            Query body = generateQuery(depth - 1, 2, outerColumns, outerCtes);
            List<String> columnAliases = isOneIn(3) ? List.of(pickRandom(COLUMNS)) : List.of();
            with = "WITH " + (isOneIn(6) ? "RECURSIVE " : "") + name + formatColumnList(columnAliases) + " AS ("
                    + body.sql() + ") ";
            ctes.put(name, renameColumns(body.names(), columnAliases));
        }
        if (depth > 0 && isOneIn(8)) {
            Query left = generateQuery(depth - 1, columnCount, outerColumns, ctes);
            String operation = pickRandom(List.of("UNION", "UNION ALL", "EXCEPT", "INTERSECT"));
            String order = isOneIn(2) ? " ORDER BY " + pickRandom(left.names()) : "";
            return new Query(
                    with + "(" + left.sql() + ") " + operation + " ("
                            + generateQuery(depth - 1, columnCount, outerColumns, ctes)
                                    .sql() + ")" + order,
                    left.names());
        }
        Query select = generateSelect(depth, columnCount, outerColumns, ctes);
        return new Query(with + select.sql(), select.names());
    }

    private Query generateSelect(
            int depth, int columnCount, List<Column> outerColumns, Map<String, List<String>> ctes) {
        Item from = generateFromItem(depth, outerColumns, List.of(), ctes);
        if (isOneIn(5)) {
            Item second = generateFromItem(depth, outerColumns, from.columns(), ctes);
            from = new Item(
                    from.sql() + ", " + second.sql(),
                    concatLists(from.columns(), second.columns()),
                    from.hasTable() || second.hasTable());
        }
        List<Column> visibleColumns = concatLists(concatLists(from.columns(), from.columns()), outerColumns);
        var targets = new ArrayList<String>();
        var names = new ArrayList<String>();
        boolean hasGroupBy = isOneIn(6);
        if (!from.hasTable() && from.columns().size() == columnCount && isOneIn(2)) {
            targets.add("*");
            from.columns().forEach(column -> names.add(column.name()));
        }
        while (names.size() < columnCount) {
            String value = generateExpression(depth, visibleColumns, ctes);
            boolean omitsAlias = value.matches("[\\w.\"]+") && isOneIn(2);
            names.add(omitsAlias ? value.substring(value.lastIndexOf('.') + 1) : pickRandom(COLUMNS));
            targets.add(
                    omitsAlias
                            ? value
                            : (hasGroupBy && names.size() > 1 ? "max(" + value + ")" : value) + " AS "
                                    + names.getLast());
        }
        var sql = new StringBuilder("SELECT " + String.join(", ", targets) + " FROM " + from.sql());
        if (isOneIn(3)) {
            sql.append(" WHERE ").append(generateCondition(depth, visibleColumns, ctes));
        }
        if (hasGroupBy) {
            sql.append(" GROUP BY ")
                    .append(pickRandom(List.of("%s", "ROLLUP (%s)", "1, %s"))
                            .replace("%s", isOneIn(3) ? generateColumnReference(visibleColumns) : names.getFirst()));
        }
        if (isOneIn(4)) {
            sql.append(" ORDER BY ")
                    .append(isOneIn(2) ? pickRandom(names) : generateColumnReference(visibleColumns))
                    .append(isOneIn(3) ? " + 0" : "");
        }
        return new Query(sql.toString(), names);
    }

    private Item generateFromItem(
            int depth, List<Column> outerColumns, List<Column> lateralColumns, Map<String, List<String>> ctes) {
        int kind = random.nextInt(depth > 0 ? 12 : 6);
        if (kind < 6) {
            String name = pickRandom(Stream.concat(TABLES.keySet().stream(), ctes.keySet().stream())
                    .toList());
            boolean isQualified = TABLES.containsKey(name) && isOneIn(5);
            boolean isTable = isQualified || !ctes.containsKey(name);
            List<String> names = isTable
                    ? TABLES.get(name).stream()
                            .map(column -> column.equals("B") ? "\"B\"" : column)
                            .toList()
                    : ctes.get(name);
            String sql = (isQualified ? "public." : "") + name;
            return isOneIn(3)
                    ? new Item(sql, createColumns(name, names), isTable)
                    : generateAliasedItem(sql, names, isTable);
        }
        if (kind < 8) {
            boolean isLateral = isOneIn(2);
            Query query = generateQuery(
                    depth - 1,
                    1 + random.nextInt(2),
                    isLateral || isOneIn(4) ? concatLists(outerColumns, lateralColumns) : outerColumns,
                    ctes);
            return generateAliasedItem((isLateral ? "LATERAL (" : "(") + query.sql() + ")", query.names(), false);
        }
        if (kind == 8) {
            String alias = pickRandom(ALIASES);
            String name = pickRandom(COLUMNS);
            List<Column> visibleColumns = concatLists(outerColumns, lateralColumns);
            return new Item(
                    "generate_series(1, " + (visibleColumns.isEmpty() ? "2" : generateColumnReference(visibleColumns))
                            + ") " + alias + " (" + name + ")",
                    createColumns(alias, List.of(name)),
                    false);
        }
        return generateJoin(depth, outerColumns, lateralColumns, ctes);
    }

    private Item generateJoin(
            int depth, List<Column> outerColumns, List<Column> lateralColumns, Map<String, List<String>> ctes) {
        Item left = generateFromItem(depth - 1, outerColumns, lateralColumns, ctes);
        Item right = generateFromItem(depth - 1, outerColumns, concatLists(lateralColumns, left.columns()), ctes);
        List<Column> columns = concatLists(left.columns(), right.columns());
        String join = pickRandom(List.of(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "));
        String commonColumn = left.columns().stream()
                .map(Column::name)
                .filter(name ->
                        right.columns().stream().anyMatch(other -> other.name().equals(name)))
                .findFirst()
                .orElse(null);
        String sql = switch (random.nextInt(commonColumn == null ? 2 : 4)) {
            case 0 -> left.sql() + " NATURAL" + join + right.sql();
            case 1 ->
                left.sql() + join + right.sql() + " ON " + generateColumnReference(left.columns()) + " = "
                        + generateColumnReference(concatLists(right.columns(), outerColumns));
            default ->
                left.sql() + join + right.sql() + " USING (" + commonColumn + ")"
                        + (isOneIn(5) ? " AS " + pickRandom(ALIASES) : "");
        };
        boolean hasTable = left.hasTable() || right.hasTable();
        return isOneIn(4)
                ? generateAliasedItem(
                        "(" + sql + ")", columns.stream().map(Column::name).toList(), hasTable)
                : new Item("(" + sql + ")", columns, hasTable);
    }

    private Item generateAliasedItem(String sql, List<String> names, boolean hasTable) {
        String alias = pickRandom(ALIASES);
        List<String> columnAliases = isOneIn(4)
                ? IntStream.rangeClosed(0, random.nextInt(Math.min(3, names.size())))
                        .mapToObj(_ -> pickRandom(COLUMNS))
                        .toList()
                : List.of();
        return new Item(
                sql + " " + alias + formatColumnList(columnAliases),
                createColumns(alias, renameColumns(names, columnAliases)),
                hasTable);
    }

    private String generateExpression(int depth, List<Column> visibleColumns, Map<String, List<String>> ctes) {
        return switch (random.nextInt(depth > 0 ? 9 : 8)) {
            case 0 -> generateColumnReference(visibleColumns) + " + " + generateColumnReference(visibleColumns);
            case 1 -> "coalesce(" + generateColumnReference(visibleColumns) + ", 0)";
            case 8 ->
                "(SELECT max(n) FROM ("
                        + generateQuery(depth - 1, 1, visibleColumns, ctes).sql() + ") s (n))";
            default -> generateColumnReference(visibleColumns);
        };
    }

    private String generateCondition(int depth, List<Column> visibleColumns, Map<String, List<String>> ctes) {
        return switch (random.nextInt(depth > 0 ? 4 : 2)) {
            case 0 -> generateColumnReference(visibleColumns) + " > 1";
            case 1 -> generateColumnReference(visibleColumns) + " <= " + generateColumnReference(visibleColumns);
            case 2 ->
                generateColumnReference(visibleColumns) + " IN ("
                        + generateQuery(depth - 1, 1, visibleColumns, ctes).sql() + ")";
            default ->
                "EXISTS (" + generateQuery(depth - 1, 1, visibleColumns, ctes).sql() + ")";
        };
    }

    private String generateColumnReference(List<Column> visibleColumns) {
        Column column = isOneIn(30) ? new Column(pickRandom(ALIASES), pickRandom(COLUMNS)) : pickRandom(visibleColumns);
        return isOneIn(2) ? column.name() : column.qualifier() + "." + column.name();
    }

    private static List<Column> createColumns(String qualifier, List<String> names) {
        return names.stream().map(name -> new Column(qualifier, name)).toList();
    }

    private static List<String> renameColumns(List<String> names, List<String> aliases) {
        return concatLists(aliases, names.subList(aliases.size(), names.size()));
    }

    private static String formatColumnList(List<String> names) {
        return names.isEmpty() ? "" : names.stream().collect(Collectors.joining(", ", " (", ")"));
    }

    private static <T> List<T> concatLists(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    private boolean isOneIn(int denominator) {
        return random.nextInt(denominator) == 0;
    }

    private <T> T pickRandom(List<T> items) {
        return items.get(random.nextInt(items.size()));
    }
}
