package dev.postern.tool.schema;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.Relation;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.catalog.search.JoinPath;
import dev.postern.catalog.search.JoinPath.Alternative;
import dev.postern.catalog.search.JoinPath.Step;
import dev.postern.datasource.DataSource;
import dev.postern.sql.SqlQuoting;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonTruncation;
import dev.postern.util.json.JsonWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** {@code find_joins}: builds a FROM clause that joins {@code tables} by their foreign keys. */
public final class FindJoinsTool implements DatabaseTool {
    private static final int MAX_TABLES = 20;
    private static final String NO_PATH_HINT =
            "No foreign keys connect these to the first table. Compare their columns with describe_table.";

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "find_joins",
                "Find joins",
                "Get a FROM clause that joins tables by the shortest foreign-key path, the joins that multiply"
                        + " rows, and other paths.",
                Effect.READS,
                List.of(
                        ToolParameter.required("tables", ToolParameter.Type.STRING_ARRAY, "Two or more names"),
                        ToolParameter.optional("mermaid", ToolParameter.Type.BOOLEAN, "Add a diagram"),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DataSource dataSource) {
        ToolArguments arguments = context.arguments();
        List<String> tableArguments = arguments.getStringList("tables");
        if (tableArguments.size() < 2 || tableArguments.size() > MAX_TABLES) {
            throw arguments.createInvalidArgumentsError("tables must have 2 to " + MAX_TABLES + " names");
        }
        List<TableNameResolver> tableNames = tableArguments.stream()
                .map(text -> new TableNameResolver(text, null, arguments))
                .toList();
        CatalogSnapshot snapshot = dataSource.getCatalogSnapshot();
        Catalog catalog = snapshot.getCatalog();
        List<Relation> tables = tableNames.stream()
                .map(name -> name.findRelation(catalog).orElseThrow(() -> name.createNotFoundError(catalog)))
                .toList();
        return formatResponse(snapshot, tables, context);
    }

    private static ToolResult formatResponse(CatalogSnapshot snapshot, List<Relation> tables, CallContext context) {
        Catalog catalog = snapshot.getCatalog();
        JoinPath joinPath = snapshot.findJoinPath(tables);
        context.listener()
                .onRelationsResolved(
                        Stream.concat(tables.stream(), joinPath.steps().stream().map(Step::table))
                                .map(Relation::toQualifiedName)
                                .distinct()
                                .toList());
        var clause = new FromClause(catalog, joinPath.firstTable());
        joinPath.steps().forEach(clause::addJoin);
        List<String> alternatives = joinPath.alternatives().stream()
                .map(alternative -> describeAlternative(alternative, catalog))
                .distinct()
                .toList();
        return new Paginator(
                        context,
                        new JsonObject()
                                .putIfPresent(
                                        "hint", joinPath.unconnectedTables().isEmpty() ? null : NO_PATH_HINT))
                .addListIfNotEmpty("unconnected", joinPath.unconnectedTables(), catalog::formatSqlName)
                .addText("from", clause.sql.toString())
                .addListIfNotEmpty("multipliesRows", clause.rowMultiplyingJoins, text -> text)
                .addListIfNotEmpty(
                        "alternatives",
                        alternatives,
                        text -> Objects.requireNonNull(JsonTruncation.truncateText(
                                text, 4 * Paginator.computeMaxTextBytes(context.getMaxResultBytes()))))
                .addText("mermaid", context.arguments().getBoolean("mermaid") ? renderDiagram(joinPath, catalog) : null)
                .toResult();
    }

    private static String describeAlternative(Alternative alternative, Catalog catalog) {
        return alternative.intermediateTables().isEmpty()
                ? alternative.keys().stream()
                        .map(key -> formatJoinCondition(
                                key,
                                catalog.formatSqlName(key.from()),
                                key.from(),
                                catalog.formatSqlName(key.to()),
                                key.to()))
                        .collect(Collectors.joining(" AND "))
                : alternative.intermediateTables().stream()
                        .map(catalog::formatSqlName)
                        .collect(Collectors.joining(", ", "via ", ""));
    }

    private static String formatJoinCondition(
            ForeignKey key,
            String leftName,
            ForeignKey.KeyColumns left,
            String rightName,
            ForeignKey.KeyColumns right) {
        int periodIndex = key.hasPeriod() ? left.columns().size() - 1 : -1;
        return IntStream.range(0, left.columns().size())
                .mapToObj(i -> leftName
                        + '.'
                        + SqlQuoting.quoteIdentifier(left.columns().get(i))
                        + (i == periodIndex ? " && " : " = ")
                        + rightName
                        + '.'
                        + SqlQuoting.quoteIdentifier(right.columns().get(i)))
                .collect(Collectors.joining(" AND "));
    }

    private static String renderDiagram(JoinPath joinPath, Catalog catalog) {
        var diagram = new StringBuilder("erDiagram");
        for (Step step : joinPath.steps()) {
            Relation child = step.isChild() ? step.table() : step.joinedTo();
            Relation parent = step.isChild() ? step.joinedTo() : step.table();
            List<String> keyColumns = step.key().from().columns();
            boolean hasPeriod = step.key().hasPeriod();
            boolean isRequired = child.columns().stream()
                    .allMatch(column -> column.notNull() || !keyColumns.contains(column.name()));
            diagram.append("\n  ")
                    .append(quoteMermaidLabel(catalog.formatSqlName(parent)))
                    .append(hasPeriod ? (isRequired ? " }|--" : " }o--") : (isRequired ? " ||--" : " |o--"))
                    .append(child.isUniqueOn(keyColumns) && !hasPeriod ? "o| " : "o{ ")
                    .append(quoteMermaidLabel(catalog.formatSqlName(child)))
                    .append(" : ")
                    .append(quoteMermaidLabel(String.join(", ", keyColumns)));
        }
        return diagram.toString();
    }

    /** Mermaid has no escape syntax that is valid in every context, so special characters are replaced. */
    private static String quoteMermaidLabel(String name) {
        return '"' + name.replace("\"", "").replaceAll("[^\\p{L}\\p{N}_ .,$-]", "_") + '"';
    }

    /** Builds the clause. A table gets a numbered alias only if an earlier table has the same name. */
    private static final class FromClause {
        final StringBuilder sql = new StringBuilder("FROM ");
        final List<String> rowMultiplyingJoins = new ArrayList<>();

        private final Catalog catalog;
        private final Set<String> usedAliases = new HashSet<>();

        /** The latest alias of each table, to which the next self-join refers. */
        private final Map<Long, String> aliasesByOid = new HashMap<>();

        FromClause(Catalog catalog, Relation firstTable) {
            this.catalog = catalog;
            var _ = appendTable(firstTable);
        }

        void addJoin(Step step) {
            String existingAlias =
                    Objects.requireNonNull(aliasesByOid.get(step.joinedTo().oid()));
            sql.append(" JOIN ");
            String newAlias = appendTable(step.table());
            ForeignKey key = step.key();
            sql.append(" ON ")
                    .append(
                            step.isChild()
                                    ? formatJoinCondition(key, newAlias, key.from(), existingAlias, key.to())
                                    : formatJoinCondition(key, newAlias, key.to(), existingAlias, key.from()));
            if (step.multipliesRows()) {
                rowMultiplyingJoins.add(newAlias + ": many per " + existingAlias);
            }
        }

        private String appendTable(Relation table) {
            String alias = table.name();
            // PostgreSQL truncates an identifier to 63 bytes, which would remove the suffix.
            String aliasPrefix = JsonWriter.measureBytes(alias) > 60 ? "t" : alias;
            for (int suffix = 2; !usedAliases.add(alias); suffix++) {
                alias = aliasPrefix + '_' + suffix;
            }
            String quotedAlias = SqlQuoting.quoteIdentifier(alias);
            sql.append(catalog.formatSqlName(table)).append(alias.equals(table.name()) ? "" : ' ' + quotedAlias);
            aliasesByOid.put(table.oid(), quotedAlias);
            return quotedAlias;
        }
    }
}
