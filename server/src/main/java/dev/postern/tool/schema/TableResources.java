package dev.postern.tool.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.datasource.DataSource;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseSelector;
import dev.postern.tool.Paginator;
import dev.postern.tool.ResourceDescriptor;
import dev.postern.tool.ResourceProvider;
import dev.postern.tool.ToolParameter;
import dev.postern.util.json.JsonTruncation;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Each table as a resource, whose text is the result of {@code describe_table}. */
public final class TableResources implements ResourceProvider {
    public static final String URI_TEMPLATE = "postern://{database}/{schema}/{table}";

    private static final String MIME_TYPE = "application/json";
    private static final int MAX_DESCRIPTION_BYTES = 200;

    /** A long description ends with a {@code nextOffset}, which the client appends as {@code ?offset=}. */
    private static final Pattern URI_PATTERN =
            Pattern.compile("postern://([^/]+)/([^/]+)/([^/?]+)(?:\\?offset=([0-9]{1,9}))?");

    private static final Pattern INVALID_ESCAPE = Pattern.compile("%(?![0-9a-fA-F]{2})");

    private static final ToolParameter SCHEMA = ToolParameter.optional("schema", ToolParameter.Type.STRING, "");
    private static final ToolParameter TABLE = ToolParameter.optional("table", ToolParameter.Type.STRING, "");

    @Override
    public ResourceDescriptor getTemplate() {
        return new ResourceDescriptor(URI_TEMPLATE, "table", "The columns and keys of a table or view", MIME_TYPE);
    }

    @Override
    public List<ResourceDescriptor> listResources(CallContext context, DataSource dataSource) {
        String uriPrefix = "postern://" + encodeSegment(dataSource.getInfo().name()) + '/';
        int maxDescriptionBytes =
                Math.min(MAX_DESCRIPTION_BYTES, Paginator.computeMaxTextBytes(context.getMaxResultBytes()));
        return dataSource.getCatalog(CatalogScope.RELATIONS).listTopLevelRelations().stream()
                .filter(table -> !table.isSystem())
                .map(table -> new ResourceDescriptor(
                        uriPrefix + encodeSegment(table.schema()) + '/' + encodeSegment(table.name()),
                        table.toQualifiedName(),
                        JsonTruncation.truncateText(table.comment(), maxDescriptionBytes),
                        MIME_TYPE))
                .toList();
    }

    @Override
    public List<ToolParameter> getReadParameters() {
        return List.of(SCHEMA, TABLE, Paginator.OFFSET);
    }

    @Override
    public Optional<Map<String, Object>> parseUri(String uri) {
        Matcher matcher = URI_PATTERN.matcher(uri);
        if (!matcher.matches()) {
            return Optional.empty();
        }
        return Optional.of(Map.of(
                DatabaseSelector.ARGUMENT_NAME,
                decodeSegment(matcher.group(1)),
                SCHEMA.name(),
                decodeSegment(matcher.group(2)),
                TABLE.name(),
                decodeSegment(matcher.group(3)),
                Paginator.OFFSET.name(),
                matcher.group(4) == null ? 0 : Integer.parseInt(matcher.group(4))));
    }

    @Override
    public String readResource(CallContext context, DataSource dataSource) {
        return new DescribeTableTool().execute(context, dataSource).text();
    }

    @Override
    public List<ToolParameter> getCompletionParameters() {
        return List.of(SCHEMA);
    }

    @Override
    public List<String> listCandidates(String variableName, CallContext context, DataSource dataSource) {
        return switch (variableName) {
            case "schema" -> dataSource.getCatalog(CatalogScope.SCHEMAS).getSchemas();
            case "table" ->
                listTableNames(context.arguments().findString(SCHEMA.name()).orElse(null), dataSource);
            default -> List.of();
        };
    }

    private static List<String> listTableNames(@Nullable String schema, DataSource dataSource) {
        CatalogScope scope = schema == null ? CatalogScope.RELATIONS : CatalogScope.forSchema(schema);
        return dataSource.getCatalog(scope).listTopLevelRelations().stream()
                .filter(table ->
                        schema == null ? !table.isSystem() : table.schema().equals(schema))
                .map(Relation::name)
                .distinct()
                .toList();
    }

    private static String encodeSegment(String name) {
        return URLEncoder.encode(name, UTF_8).replace("+", "%20");
    }

    /** A plus sign, and a percent sign that starts no escape, are literal. */
    private static String decodeSegment(String segment) {
        return URLDecoder.decode(
                INVALID_ESCAPE.matcher(segment).replaceAll("%25").replace("+", "%2B"), UTF_8);
    }
}
