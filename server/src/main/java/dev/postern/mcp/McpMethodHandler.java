package dev.postern.mcp;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INTERNAL_ERROR;
import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INVALID_PARAMS;
import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.RESOURCE_NOT_FOUND;

import dev.postern.app.Application;
import dev.postern.app.BuiltInPrompts;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ResourceDescriptor;
import dev.postern.tool.ResourceService;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolService;
import dev.postern.tool.ToolSpec;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonReader;
import io.modelcontextprotocol.modern.McpException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The methods that are the same in every protocol revision. */
final class McpMethodHandler {
    private static final Set<String> BASE_METHODS = Set.of("tools/list", "tools/call", "prompts/list", "prompts/get");
    private static final Set<String> RESOURCE_METHODS =
            Set.of("resources/list", "resources/templates/list", "resources/read", "completion/complete");

    private final Application application;
    private final boolean isStateless;

    McpMethodHandler(Application application, boolean isStateless) {
        this.application = application;
        this.isStateless = isStateless;
    }

    Set<String> getSupportedMethods() {
        var methods = new HashSet<>(BASE_METHODS);
        if (application.getResources().isEnabled()) {
            methods.addAll(RESOURCE_METHODS);
        }
        return methods;
    }

    /**
     * Runs {@code tools/call}. The tool service also handles unknown tools and invalid arguments, so that every attempt
     * is audited.
     *
     * @throws McpException to respond with a JSON-RPC error
     */
    ToolResult callTool(Request request, RequestContext context) {
        rejectUnexpectedCursor(request);
        ToolService tools = application.getTools();
        String toolName = requireString(request.params(), "name");
        ToolResult result = tools.executeTool(toolName, getObject(request.params(), "arguments"), context);
        // In the legacy revisions an unknown tool is an error result, as it is in the npm server.
        if (isStateless && !tools.hasTool(toolName) && result instanceof ToolResult.Failure failure) {
            throw toMcpException(failure.problem(), request);
        }
        return result;
    }

    static JsonObject buildCallResult(ToolResult result) {
        return new JsonObject()
                .put("content", List.of(createTextBlock(result.text())))
                .putIfPresent("isError", result.isError());
    }

    /**
     * Runs any supported method but {@code tools/call}.
     *
     * @throws McpException to respond with a JSON-RPC error
     */
    JsonObject handleRequest(Request request, RequestContext context) {
        rejectUnexpectedCursor(request);
        Object params = request.params();
        try {
            return switch (request.method()) {
                case "tools/list" -> listTools(application.getTools());
                case "prompts/list" -> listPrompts(application.getPrompts());
                case "prompts/get" -> getPrompt(application.getPrompts(), params, context);
                case "resources/list" -> listResources(application.getResources(), params, context);
                case "resources/templates/list" -> listTemplates(application.getResources());
                case "resources/read" ->
                    readResource(application.getResources(), requireString(params, "uri"), context);
                case "completion/complete" -> completeArgument(params, context);
                default -> throw new IllegalArgumentException(request.method());
            };
        } catch (ProblemException e) {
            throw toMcpException(e.getProblem(), request);
        }
    }

    private static void rejectUnexpectedCursor(Request request) {
        if (JsonReader.getAtPath(request.params(), "cursor") != null
                && !request.method().equals("resources/list")) {
            throw McpException.invalidParams("Invalid cursor: this list has one page.");
        }
    }

    McpException toMcpException(Problem problem, Request request) {
        if (problem.hasCode(ErrorCode.UNDEFINED_TABLE) && request.method().equals("resources/read")) {
            int code = isStateless ? INVALID_PARAMS : RESOURCE_NOT_FOUND;
            return new McpException(code, problem.message(), new JsonObject().put("uri", request.getTargetName()));
        }
        return new McpException(
                problem.hasCode(ErrorCode.INVALID_ARGUMENTS) || problem.hasCode(ErrorCode.INVALID_TEXT)
                        ? INVALID_PARAMS
                        : INTERNAL_ERROR,
                problem.message(),
                new JsonObject()
                        .put("code", problem.code())
                        .putIfNotNull("hint", problem.hint())
                        .putIfNotNull("correlationId", problem.correlationId()));
    }

    private JsonObject listTools(ToolService toolService) {
        var tools = new ArrayList<Object>();
        for (ToolSpec tool : toolService.listTools()) {
            JsonObject entry = new JsonObject()
                    .put("name", tool.name())
                    .put("title", tool.title())
                    .put("description", tool.description());
            entry.put("inputSchema", tool.buildInputSchema());
            entry.put("annotations", tool.buildAnnotations());
            if (!isStateless) {
                entry.put("execution", Map.of("taskSupport", "forbidden"));
            }
            tools.add(entry);
        }
        return new JsonObject().put("tools", tools);
    }

    private JsonObject listPrompts(BuiltInPrompts prompts) {
        var entries = new ArrayList<Object>();
        for (BuiltInPrompts.Prompt prompt : prompts.listPrompts()) {
            JsonObject entry = new JsonObject()
                    .put("name", prompt.name())
                    .put("title", prompt.title())
                    .put("description", prompt.description());
            entry.put(
                    "arguments",
                    prompt.arguments().stream()
                            .map(McpMethodHandler::describeArgument)
                            .toList());
            entries.add(entry);
        }
        return new JsonObject().put("prompts", entries);
    }

    private static JsonObject describeArgument(ToolParameter parameter) {
        return new JsonObject()
                .put("name", parameter.name())
                .put("description", parameter.description())
                .put("required", parameter.required());
    }

    private JsonObject getPrompt(BuiltInPrompts prompts, @Nullable Object params, RequestContext context) {
        String text = prompts.renderPrompt(requireString(params, "name"), getStringMap(params, "arguments"), context);
        return new JsonObject()
                .put("messages", List.of(new JsonObject().put("role", "user").put("content", createTextBlock(text))));
    }

    private JsonObject listResources(ResourceService resources, @Nullable Object params, RequestContext context) {
        String cursor = JsonReader.getAtPath(params, "cursor") == null ? null : requireString(params, "cursor");
        ResourceService.ResourcePage page = resources.listResources(cursor, context);
        List<?> entries =
                page.resources().stream().map(ResourceDescriptor::toJson).toList();
        return new JsonObject().put("resources", entries).putIfNotNull("nextCursor", page.nextCursor());
    }

    private static JsonObject listTemplates(ResourceService resources) {
        List<?> templates = resources.listTemplates().stream()
                .map(template -> new JsonObject()
                        .put("uriTemplate", template.uri())
                        .put("name", template.name())
                        .putIfNotNull("description", template.description())
                        .put("mimeType", template.mimeType()))
                .toList();
        return new JsonObject().put("resourceTemplates", templates);
    }

    private JsonObject readResource(ResourceService resources, String uri, RequestContext context) {
        ResourceService.ResourceContent content = resources.readResource(uri, context);
        return new JsonObject()
                .put(
                        "contents",
                        List.of(new JsonObject()
                                .put("uri", uri)
                                .put("mimeType", content.mimeType())
                                .put("text", content.text())));
    }

    private JsonObject completeArgument(@Nullable Object params, RequestContext context) {
        String argument = requireString(params, "argument", "name");
        String prefix = requireString(params, "argument", "value");
        ResourceService.Completion completion = switch (requireString(params, "ref", "type")) {
            case "ref/resource" -> {
                ResourceService resources = application.getResources();
                String uriTemplate = requireString(params, "ref", "uri");
                List<String> uriTemplates = resources.listTemplates().stream()
                        .map(ResourceDescriptor::uri)
                        .toList();
                if (!uriTemplates.contains(uriTemplate)) {
                    throw createInvalidParamsError(String.join(" or ", uriTemplates), "ref", "uri");
                }
                yield resources.completeArgument(
                        uriTemplate, argument, prefix, getStringMap(params, "context", "arguments"), context);
            }
            case "ref/prompt" -> {
                application.getPrompts().requirePrompt(requireString(params, "ref", "name"));
                yield new ResourceService.Completion(List.of(), 0);
            }
            default -> throw createInvalidParamsError("ref/resource or ref/prompt", "ref", "type");
        };
        return new JsonObject()
                .put(
                        "completion",
                        new JsonObject()
                                .put("values", completion.values())
                                .put("total", completion.totalCount())
                                .put("hasMore", completion.hasMore()));
    }

    private static JsonObject createTextBlock(String text) {
        return new JsonObject().put("type", "text").put("text", text);
    }

    private static String requireString(@Nullable Object params, String... path) {
        if (JsonReader.getAtPath(params, path) instanceof String text) {
            return text;
        }
        throw createInvalidParamsError("a string", path);
    }

    private static Map<String, String> getStringMap(@Nullable Object params, String... path) {
        var texts = new LinkedHashMap<String, String>();
        getObject(params, path).forEach((name, value) -> {
            if (!(value instanceof String text)) {
                throw createInvalidParamsError("an object of strings", path);
            }
            texts.put(name, text);
        });
        return texts;
    }

    /** Returns an empty map if {@code params} has no value at {@code path}. */
    private static Map<String, @Nullable Object> getObject(@Nullable Object params, String... path) {
        Object value = JsonReader.getAtPath(params, path);
        if (value != null && !(value instanceof Map)) {
            throw createInvalidParamsError("an object", path);
        }
        return JsonReader.toObject(value);
    }

    private static McpException createInvalidParamsError(String expectedType, String... path) {
        return McpException.invalidParams("params." + String.join(".", path) + " must be " + expectedType + ".");
    }
}
