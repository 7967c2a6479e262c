package dev.postern.tool.schema;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.catalog.Routine;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.catalog.search.SearchIndex;
import dev.postern.catalog.search.SearchIndex.ColumnHit;
import dev.postern.catalog.search.SearchIndex.Hit;
import dev.postern.catalog.search.SearchIndex.RoutineHit;
import dev.postern.catalog.search.SearchIndex.TableHit;
import dev.postern.datasource.DataSource;
import dev.postern.sql.SqlQuoting;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonTruncation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** {@code search_schema}: returns the objects that best match {@code query}, one line each. */
public final class SearchSchemaTool implements DatabaseTool {
    private static final int MAX_QUERY_LENGTH = 1000;
    private static final int FIRST_PAGE_SIZE = 8;
    private static final int LATER_PAGE_SIZE = 50;
    private static final int MAX_COMMENT_BYTES = 160;

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "search_schema",
                "Search the schema",
                "Find tables, columns and functions in all schemas by name or comment, best first. Start here.",
                Effect.READS,
                List.of(
                        ToolParameter.required("query", ToolParameter.Type.STRING, "Keywords: customer email"),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DataSource dataSource) {
        String query = context.arguments().getString("query");
        List<String> terms = query.length() > MAX_QUERY_LENGTH ? List.of() : SearchIndex.extractTerms(query);
        if (terms.isEmpty() || terms.size() > SearchIndex.MAX_TERMS) {
            throw context.arguments()
                    .createInvalidArgumentsError("query must have 1 to " + SearchIndex.MAX_TERMS + " words, in at most "
                            + MAX_QUERY_LENGTH + " characters");
        }
        CatalogSnapshot snapshot = dataSource.getCatalogSnapshot();
        Catalog catalog = snapshot.getCatalog();
        List<Hit> hits = snapshot.getSearchIndex().search(terms);
        var header = new JsonObject().put("matches", List.of());
        var paginator = new Paginator(
                context,
                header.putIfPresent("hint", hits.isEmpty() ? "Try other keywords, or call list_tables." : null));
        int maxTextBytes = Paginator.computeMaxTextBytes(context.getMaxResultBytes());
        return paginator
                .addList(
                        "matches",
                        hits,
                        hit -> formatHit(hit, catalog, maxTextBytes),
                        paginator.isFirstPage() ? FIRST_PAGE_SIZE : LATER_PAGE_SIZE)
                .toResult();
    }

    private static String formatHit(Hit hit, Catalog catalog, int maxTextBytes) {
        return switch (hit) {
            case TableHit(Relation table) ->
                catalog.formatSqlName(table) + " (" + table.kind().getLabel() + ")"
                        + formatComment(table.comment(), maxTextBytes);
            case ColumnHit(Relation table, Attribute column) ->
                catalog.formatSqlName(table)
                        + '.'
                        + SqlQuoting.quoteIdentifier(column.name())
                        + ' '
                        + column.type().name()
                        + (column.masked() ? " (masked)" : "")
                        + formatComment(column.comment(), maxTextBytes);
            case RoutineHit(Routine routine) ->
                SqlQuoting.quoteQualifiedName(routine.schema(), routine.name()) + '('
                        + JsonTruncation.truncateText(routine.arguments(), maxTextBytes)
                        + ") "
                        + (routine.resultType() == null
                                ? "(procedure)"
                                : "returns " + JsonTruncation.truncateText(routine.resultType(), maxTextBytes))
                        + formatComment(routine.comment(), maxTextBytes);
        };
    }

    private static String formatComment(@Nullable String comment, int maxTextBytes) {
        return comment == null
                ? ""
                : " -- " + JsonTruncation.truncateText(comment, Math.min(maxTextBytes, MAX_COMMENT_BYTES));
    }
}
