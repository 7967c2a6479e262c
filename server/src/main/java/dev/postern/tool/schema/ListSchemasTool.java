package dev.postern.tool.schema;

import dev.postern.catalog.CatalogScope;
import dev.postern.datasource.DataSource;
import dev.postern.tool.CallContext;
import dev.postern.tool.DatabaseTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonObject;
import java.util.List;

/** {@code list_schemas}: returns the names of the schemas that the caller may see. */
public final class ListSchemasTool implements DatabaseTool {
    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "list_schemas", "List schemas", "List the schemas.", Effect.READS, List.of(Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DataSource dataSource) {
        List<String> schemas = dataSource.getCatalog(CatalogScope.SCHEMAS).getSchemas();
        return new Paginator(context, new JsonObject())
                .addList("schemas", schemas, name -> name)
                .toResult();
    }
}
