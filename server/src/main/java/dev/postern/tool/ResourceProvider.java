package dev.postern.tool;

import dev.postern.datasource.DataSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The resources of one URI template. The {@link ResourceService} validates, paginates and audits its requests. */
public interface ResourceProvider {
    ResourceDescriptor getTemplate();

    /** All resources of one database. */
    List<ResourceDescriptor> listResources(CallContext context, DataSource dataSource);

    /** The parameters of {@link #readResource}, without {@code uri} and {@code database}. */
    List<ToolParameter> getReadParameters();

    /** The arguments in {@code uri}, with {@code database} if it has one, or empty if it does not match the template. */
    Optional<Map<String, Object>> parseUri(String uri);

    /** The text of the resource. */
    String readResource(CallContext context, DataSource dataSource);

    /** The variables of the template that restrict the candidates for another one, without {@code database}. */
    List<ToolParameter> getCompletionParameters();

    /** All values of the template's variable {@code variableName}. */
    List<String> listCandidates(String variableName, CallContext context, DataSource dataSource);
}
