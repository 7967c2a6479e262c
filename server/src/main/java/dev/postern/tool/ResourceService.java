package dev.postern.tool;

import static java.util.stream.Collectors.joining;

import dev.postern.datasource.DataSource;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.util.json.JsonObject;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Lists, reads and completes resources through the {@link CallPipeline}. Errors are {@link ProblemException}s. */
public final class ResourceService {
    /** The maximum that the protocol allows. */
    private static final int MAX_COMPLETIONS = 100;

    public record ResourcePage(
            List<ResourceDescriptor> resources, @Nullable String nextCursor) {}

    public record ResourceContent(String mimeType, String text) {}

    public record Completion(List<String> values, int totalCount) {
        public boolean hasMore() {
            return values.size() < totalCount;
        }
    }

    private final List<ResourceProvider> providers;
    private final DatabaseRegistry databases;
    private final CallPipeline pipeline;

    public ResourceService(List<ResourceProvider> providers, DatabaseRegistry databases, CallPipeline pipeline) {
        this.providers = List.copyOf(providers);
        this.databases = databases;
        this.pipeline = pipeline;
    }

    public boolean isEnabled() {
        return !providers.isEmpty();
    }

    public List<ResourceDescriptor> listTemplates() {
        return providers.stream().map(ResourceProvider::getTemplate).toList();
    }

    /**
     * Lists the resources of the default database only, because the others may be unreachable or slow.
     *
     * <p>The first page is empty if the catalog cannot be read, because Gemini CLI drops a server's tools when this
     * request fails. A later page fails, so that a partial list does not look complete.
     */
    public ResourcePage listResources(@Nullable String cursor, RequestContext request) {
        Map<String, ?> arguments = cursor == null ? Map.of() : Map.of(Paginator.OFFSET.name(), cursor);
        try {
            return execute("resources/list", List.of(Paginator.OFFSET), arguments, request, this::loadPage);
        } catch (ProblemException e) {
            Problem problem = e.getProblem();
            if (cursor != null
                    || problem.origin() == Problem.Origin.INTERNAL
                    || problem.hasCode(ErrorCode.INVALID_ARGUMENTS)
                    || problem.hasCode(ErrorCode.SESSION_LOST)) {
                throw e;
            }
            LoggerFactory.getLogger(ResourceService.class)
                    .warn("resources/list is empty: {}", ControlCharacterEscaper.escapeText(problem.message()));
            return new ResourcePage(List.of(), null);
        }
    }

    public ResourceContent readResource(String uri, RequestContext request) {
        requireEnabled();
        for (ResourceProvider provider : providers) {
            Map<String, Object> uriArguments = provider.parseUri(uri).orElse(null);
            if (uriArguments != null && hasKnownDatabase(uriArguments)) {
                return readResource(provider, uri, uriArguments, request);
            }
        }
        String templates = listTemplates().stream().map(ResourceDescriptor::uri).collect(joining(" or "));
        Problem problem = ErrorCode.UNDEFINED_TABLE
                .createProblem("There is no such resource. URIs have the form " + templates + ".")
                .withOrigin(Problem.Origin.REJECTED);
        throw pipeline.rejectCall("resources/read", Map.of("uri", uri), request, problem)
                .toException();
    }

    /** The database that {@code uri} names, which need not exist. */
    public @Nullable String findDatabaseName(String uri) {
        for (ResourceProvider provider : providers) {
            if (provider.parseUri(uri).orElse(Map.of()).get(DatabaseSelector.ARGUMENT_NAME) instanceof String name) {
                return name;
            }
        }
        return null;
    }

    /**
     * @param uriTemplate the {@code uri} of one of {@link #listTemplates}
     * @param resolvedVariables the variables of the template that already have a value
     */
    public Completion completeArgument(
            String uriTemplate,
            String variableName,
            String partialValue,
            Map<String, String> resolvedVariables,
            RequestContext request) {
        ResourceProvider provider = providers.stream()
                .filter(candidate -> candidate.getTemplate().uri().equals(uriTemplate))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("Unknown uriTemplate: " + uriTemplate));
        var arguments = new HashMap<String, Object>(Map.of("argument", variableName, "value", partialValue));
        for (ToolParameter parameter : DatabaseSelector.BY_ARGUMENT.addParameter(
                provider.getCompletionParameters(), ToolSpec.Effect.READS, databases)) {
            String value = resolvedVariables.getOrDefault(parameter.name(), "");
            if (!parameter.name().equals(variableName) && !value.isEmpty()) {
                arguments.put(parameter.name(), value);
            }
        }
        var parameters = new ArrayList<>(List.of(createTextParameter("argument"), createTextParameter("value")));
        parameters.addAll(provider.getCompletionParameters());
        return execute("completion/complete", parameters, arguments, request, (context, dataSource) -> {
            List<String> candidates = variableName.equals(DatabaseSelector.ARGUMENT_NAME)
                    ? databases.getNames()
                    : provider.listCandidates(variableName, context, dataSource);
            return matchCandidates(candidates, partialValue, context);
        });
    }

    private ResourceContent readResource(
            ResourceProvider provider, String uri, Map<String, Object> uriArguments, RequestContext request) {
        var arguments = new HashMap<String, Object>(Map.of("uri", uri));
        arguments.putAll(uriArguments);
        if (!databases.hasMultipleDatabases()) {
            arguments.remove(DatabaseSelector.ARGUMENT_NAME);
        }
        var parameters = new ArrayList<>(List.of(createTextParameter("uri")));
        parameters.addAll(provider.getReadParameters());
        String text = execute("resources/read", parameters, arguments, request, provider::readResource);
        return new ResourceContent(provider.getTemplate().mimeType(), text);
    }

    private <R> R execute(
            String method,
            List<ToolParameter> parameters,
            Map<String, ?> arguments,
            RequestContext request,
            BiFunction<CallContext, DataSource, R> handler) {
        requireEnabled();
        return pipeline.execute(Operation.ofDatabaseRead(method, parameters, databases, handler), arguments, request);
    }

    private void requireEnabled() {
        if (!isEnabled()) {
            throw ToolArguments.createProtocolError("Resources are disabled on this server.");
        }
    }

    private boolean hasKnownDatabase(Map<String, Object> uriArguments) {
        return !(uriArguments.get(DatabaseSelector.ARGUMENT_NAME) instanceof String name)
                || databases.getNames().contains(name);
    }

    private ResourcePage loadPage(CallContext context, DataSource dataSource) {
        var resources = new ArrayList<ResourceDescriptor>();
        for (ResourceProvider provider : providers) {
            resources.addAll(provider.listResources(context, dataSource));
        }
        var paginator = new Paginator(context, new JsonObject());
        List<ResourceDescriptor> page = paginator.takeItems(
                "resources", resources, resource -> resource, ResourceDescriptor::toJson, Integer.MAX_VALUE);
        return new ResourcePage(page, Objects.toString(paginator.getNextOffset(), null));
    }

    /** The candidates that start with {@code partialValue}, then those that contain it, in any letter case. */
    private static Completion matchCandidates(List<String> candidates, String partialValue, CallContext context) {
        String searchText = partialValue.toLowerCase(Locale.ROOT);
        List<String> matches = candidates.stream()
                .filter(name -> name.toLowerCase(Locale.ROOT).contains(searchText))
                .sorted(Comparator.comparing(
                        name -> !name.toLowerCase(Locale.ROOT).startsWith(searchText)))
                .toList();
        return new Completion(
                new Paginator(context, new JsonObject())
                        .takeItems("values", matches, name -> name, name -> name, MAX_COMPLETIONS),
                matches.size());
    }

    private static ToolParameter createTextParameter(String name) {
        return ToolParameter.required(name, ToolParameter.Type.STRING, "");
    }
}
