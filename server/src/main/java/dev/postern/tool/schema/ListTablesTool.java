package dev.postern.tool.schema;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.datasource.DataSource;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonTruncation;
import dev.postern.util.json.JsonWriter;
import dev.postern.util.json.RawJson;
import dev.postern.util.text.NameSuggester;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code list_tables}: returns the relations of one schema, with kind, estimated row count and comment. */
public final class ListTablesTool implements DatabaseTool {
    private static final int MAX_COMMENT_BYTES = 200;
    private static final int MAX_OTHER_SCHEMAS = 10;

    private record TableSummary(String name, RawJson details) {
        boolean hasDetails() {
            return !details.json().equals("{}");
        }

        /** Used only to measure the size: the name occurs in {@code tables} and again as a key of {@code details}. */
        Object toJson() {
            return hasDetails() ? List.of(name, name, details) : name;
        }
    }

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "list_tables",
                "List tables",
                "List a schema's tables and views, with kind (unless a plain table), estimated rows and comment.",
                Effect.READS,
                List.of(
                        ToolParameter.optional("schema", ToolParameter.Type.STRING, "Default: from the search path"),
                        ToolParameter.optional("filter", ToolParameter.Type.STRING, "Part of the name"),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DataSource dataSource) {
        Optional<String> requestedSchema = context.arguments().findString("schema");
        Catalog catalog = dataSource.getCatalog(
                requestedSchema.map(CatalogScope::forSchema).orElse(CatalogScope.SEARCH_PATH));
        Optional<String> defaultSchema = requestedSchema.isPresent()
                ? Optional.empty()
                : findDefaultSchema(catalog, dataSource.getInfo().isPolicyMode());
        String schema = requestedSchema.or(() -> defaultSchema).orElse("");
        Predicate<String> filter =
                createNameFilter(context.arguments().findString("filter").orElse(""));
        List<Relation> tables = catalog.listTopLevelRelations().stream()
                .filter(relation -> TableNameResolver.matchesSchema(relation, schema, String::equals)
                        && filter.test(relation.name()))
                .toList();

        var details = new LinkedHashMap<String, Object>();
        var response =
                new JsonObject().put("tables", List.of()).putIfPresent("details", tables.isEmpty() ? null : details);
        response.putIfPresent("schema", defaultSchema.orElse(null));
        if (requestedSchema.isEmpty() || tables.isEmpty()) {
            response.putIfPresent("otherSchemas", listOtherSchemas(catalog, schema, context));
        }
        var paginator = new Paginator(context, response);
        List<TableSummary> summaries = paginator.takeItems(
                "", tables, relation -> summarizeTable(relation, context), TableSummary::toJson, Integer.MAX_VALUE);
        response.put("tables", summaries.stream().map(TableSummary::name).toList());
        summaries.stream()
                .filter(TableSummary::hasDetails)
                .forEach(summary -> details.put(summary.name(), summary.details()));
        return paginator.toResult();
    }

    /** The first schema on the search path that has a table, so that an empty {@code "$user"} does not hide the next. */
    private static Optional<String> findDefaultSchema(Catalog catalog, boolean isPolicyMode) {
        List<String> candidates = catalog.getSearchPath().stream()
                .filter(schema -> !Relation.isSystem(schema) && !Relation.isTemporary(schema))
                .toList();
        // A policy often allows nothing on the search path.
        if (candidates.isEmpty() && isPolicyMode) {
            return catalog.getSchemas().stream().findFirst();
        }
        Set<String> nonEmptySchemas =
                catalog.listTopLevelRelations().stream().map(Relation::schema).collect(Collectors.toSet());
        return candidates.stream()
                .filter(nonEmptySchemas::contains)
                .findFirst()
                .or(() -> candidates.stream().findFirst());
    }

    private static TableSummary summarizeTable(Relation relation, CallContext context) {
        JsonObject details = new JsonObject()
                .putIfPresent(
                        "kind",
                        relation.kind() == Relation.Kind.TABLE
                                ? null
                                : relation.kind().getLabel())
                .putIfPresent("estimatedRows", relation.estimatedRows())
                .putIfPresent(
                        "partitions",
                        relation.kind() == Relation.Kind.PARTITIONED_TABLE
                                        && !relation.childOids().isEmpty()
                                ? relation.childOids().size()
                                : null)
                .putIfPresent(
                        "comment",
                        JsonTruncation.truncateText(
                                relation.comment(),
                                Math.min(
                                        MAX_COMMENT_BYTES,
                                        Paginator.computeMaxTextBytes(context.getMaxResultBytes()))));
        return new TableSummary(relation.name(), new RawJson(JsonWriter.serialize(details)));
    }

    /** Up to {@link #MAX_OTHER_SCHEMAS} names, those most similar to {@code schema} first. */
    private static List<String> listOtherSchemas(Catalog catalog, String schema, CallContext context) {
        List<String> otherSchemas = catalog.getSchemas().stream()
                .filter(name -> !name.equals(schema) && !Relation.isSystem(name))
                .toList();
        List<String> rankedSchemas = Stream.concat(
                        NameSuggester.suggestNames(schema, otherSchemas).stream(), otherSchemas.stream())
                .distinct()
                .toList();
        return JsonTruncation.truncateList(
                rankedSchemas, MAX_OTHER_SCHEMAS, Paginator.computeMaxTextBytes(context.getMaxResultBytes()));
    }

    /** A case-insensitive substring match. {@code %} and {@code *} are wildcards, because models also send patterns. */
    private static Predicate<String> createNameFilter(String pattern) {
        String[] parts = pattern.strip().toLowerCase(Locale.ROOT).split("[%*]+", -1);
        return name -> {
            String lowerCaseName = name.toLowerCase(Locale.ROOT);
            int startIndex = 0;
            for (String part : parts) {
                int matchIndex = lowerCaseName.indexOf(part, startIndex);
                if (matchIndex < 0) {
                    return false;
                }
                startIndex = matchIndex + part.length();
            }
            return true;
        };
    }
}
