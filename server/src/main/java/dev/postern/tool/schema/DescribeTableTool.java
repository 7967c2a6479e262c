package dev.postern.tool.schema;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.Relation;
import dev.postern.catalog.RelationDdl;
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
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** {@code describe_table}: returns the columns, keys, constraints, indexes and definition of one relation. */
public final class DescribeTableTool implements DatabaseTool {
    public static final String NAME = "describe_table";

    /** Enough to show the partitioning scheme. Later pages list the remaining partitions. */
    private static final int MAX_PARTITIONS_ON_FIRST_PAGE = 10;

    private record ResolvedTable(Catalog catalog, Relation relation) {}

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                NAME,
                "Describe a table",
                "Columns, keys in both directions, indexes and definition of a table or view.",
                Effect.READS,
                List.of(
                        ToolParameter.required("table", ToolParameter.Type.STRING, "Name, or schema.name"),
                        ToolParameter.optional("schema", ToolParameter.Type.STRING, "Default: the search path"),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult.Success execute(CallContext context, DataSource dataSource) {
        ToolArguments arguments = context.arguments();
        String schema = arguments.findString("schema").orElse(null);
        var tableName = new TableNameResolver(arguments.getString("table"), schema, arguments);
        ResolvedTable resolvedTable = resolveTable(tableName, dataSource);
        Relation relation = resolvedTable.relation();
        context.listener().onRelationsResolved(List.of(relation.toQualifiedName()));
        RelationDdl ddl = dataSource
                .loadRelationDdl(relation)
                .orElseThrow(() -> tableName.createUndefinedTableProblem().toException());
        return describeTable(resolvedTable.catalog(), relation, ddl, context);
    }

    /** An exact name needs one small catalog query. The names of all tables are loaded only if it has no match. */
    private static ResolvedTable resolveTable(TableNameResolver tableName, DataSource dataSource) {
        Catalog namedCatalog = dataSource.getCatalog(tableName.toCatalogScope());
        Optional<Relation> exactMatch = tableName.findExactMatch(namedCatalog);
        if (exactMatch.isPresent()) {
            return new ResolvedTable(namedCatalog, exactMatch.get());
        }
        Catalog relationCatalog = dataSource.getCatalog(CatalogScope.RELATIONS);
        Relation matchedRelation = tableName
                .findRelation(relationCatalog)
                .orElseThrow(() -> tableName.createNotFoundError(relationCatalog));
        Catalog detailedCatalog = dataSource.getCatalog(CatalogScope.forRelationNames(List.of(matchedRelation.name())));
        return new ResolvedTable(
                detailedCatalog,
                detailedCatalog
                        .findRelation(matchedRelation.oid())
                        .orElseThrow(() -> tableName.createNotFoundError(detailedCatalog)));
    }

    private static ToolResult.Success describeTable(
            Catalog catalog, Relation relation, RelationDdl ddl, CallContext context) {
        int maxTextBytes = Paginator.computeMaxTextBytes(context.getMaxResultBytes());
        JsonObject header = new JsonObject()
                .put("columns", List.of())
                .put("table", relation.toQualifiedName())
                .put("kind", relation.kind().getLabel())
                .putIfPresent("comment", JsonTruncation.truncateText(relation.comment(), maxTextBytes))
                .putIfPresent("estimatedRows", relation.estimatedRows())
                .putIfPresent("rowLevelSecurity", ddl.rowSecurity())
                .putIfPresent("partitionKey", JsonTruncation.truncateText(ddl.partitionKey(), maxTextBytes))
                .putIfPresent(
                        "partitionCount",
                        ddl.partitionKey() == null ? null : ddl.partitions().size())
                .putIfPresent(relation.isPartition() ? "partitionOf" : "inherits", ddl.parents())
                .putIfPresent("partitionBounds", JsonTruncation.truncateText(ddl.partitionBounds(), maxTextBytes));
        List<ForeignKey> outgoingKeys = catalog.getForeignKeys().stream()
                .map(key -> key.from().relationOid() == relation.oid() ? key : key.toPartitionRootKey())
                .filter(key -> key.from().relationOid() == relation.oid())
                .distinct()
                .toList();
        List<ForeignKey> incomingKeys = catalog.getForeignKeys().stream()
                .filter(key -> key.to().relationOid() == relation.oid())
                .map(ForeignKey::toPartitionRootKey)
                .distinct()
                .toList();
        var paginator = new Paginator(context, header);
        return paginator
                .addList(
                        "columns",
                        relation.listUsableColumns(),
                        column -> formatColumn(relation, column, ddl, maxTextBytes))
                .addListIfNotEmpty(
                        "foreignKeys", outgoingKeys, key -> formatForeignKey(key, "", catalog.formatSqlName(key.to())))
                .addListIfNotEmpty(
                        "referencedBy",
                        incomingKeys,
                        key -> formatForeignKey(key, catalog.formatSqlName(key.from()), ""))
                .addListIfNotEmpty("constraints", ddl.constraints(), part -> formatDdlPart(part, maxTextBytes))
                .addListIfNotEmpty("indexes", ddl.indexes(), part -> formatDdlPart(part, maxTextBytes))
                .addListIfNotEmpty("policies", ddl.policies(), part -> formatDdlPart(part, maxTextBytes))
                .addText(
                        "definition",
                        ddl.viewQuery() == null ? null : ddl.viewQuery().strip())
                .addListIfNotEmpty(
                        "partitions",
                        ddl.partitions(),
                        part -> formatDdlPart(part, maxTextBytes),
                        paginator.isFirstPage() ? MAX_PARTITIONS_ON_FIRST_PAGE : Integer.MAX_VALUE)
                .toResult();
    }

    /** The first five fields are compatible with the npm server. */
    private static JsonObject formatColumn(Relation relation, Attribute column, RelationDdl ddl, int maxTextBytes) {
        RelationDdl.ColumnValueSource origin =
                ddl.valueSources().getOrDefault(column.name(), RelationDdl.ColumnValueSource.NONE);
        Attribute.Type type = column.type();
        return new JsonObject()
                .put("column", column.name())
                .put("type", type.family())
                .put("nullable", !column.notNull())
                .put("default", JsonTruncation.truncateText(origin.defaultExpression(), maxTextBytes))
                .put("is_primary_key", relation.primaryKey().contains(column.name()))
                .putIfPresent("fullType", type.name().equals(type.family()) ? null : type.name())
                .putIfPresent(
                        "enumLabels",
                        JsonTruncation.truncateList(type.enumLabels(), Integer.MAX_VALUE, 2 * maxTextBytes))
                .putIfPresent("identity", origin.identity())
                .putIfPresent("generated", JsonTruncation.truncateText(origin.generationExpression(), maxTextBytes))
                .putIfPresent("masked", column.masked())
                .putIfPresent("comment", JsonTruncation.truncateText(column.comment(), maxTextBytes));
    }

    private static String formatForeignKey(ForeignKey key, String childName, String parentName) {
        String name = key.name() == null ? "" : key.name() + ": ";
        return (name + childName + formatKeyColumns(key, key.from()) + " REFERENCES " + parentName
                        + formatKeyColumns(key, key.to()) + ' ' + key.options())
                .stripTrailing();
    }

    private static String formatKeyColumns(ForeignKey key, ForeignKey.KeyColumns keyColumns) {
        var names = new ArrayList<>(
                keyColumns.columns().stream().map(SqlQuoting::quoteIdentifier).toList());
        if (key.hasPeriod()) {
            names.add("PERIOD " + names.removeLast());
        }
        return '(' + String.join(", ", names) + ')';
    }

    private static String formatDdlPart(RelationDdl.NamedDdl part, int maxTextBytes) {
        return part.name() + ": " + JsonTruncation.truncateText(part.sql(), 4 * maxTextBytes);
    }
}
