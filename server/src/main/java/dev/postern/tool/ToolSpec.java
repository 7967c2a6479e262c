package dev.postern.tool;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A tool as {@code tools/list} shows it. */
public record ToolSpec(String name, String title, String description, Effect effect, List<ToolParameter> parameters) {

    /** The side effects of a call, which determine the tool's MCP annotations. */
    public enum Effect {
        READS,
        /** Reads, or writes if the caller may. */
        MAY_WRITE,
        WRITES,
        CONNECTS
    }

    ToolSpec withParameters(List<ToolParameter> newParameters) {
        return new ToolSpec(name, title, description, effect, newParameters);
    }

    ToolSpec withDescription(String newDescription) {
        return new ToolSpec(name, title, newDescription, effect, parameters);
    }

    /** The JSON Schema of the arguments. */
    public Map<String, Object> buildInputSchema() {
        var properties = new LinkedHashMap<String, Object>();
        parameters.forEach(parameter -> properties.put(parameter.name(), parameter.toJsonSchema()));
        List<String> requiredNames = parameters.stream()
                .filter(ToolParameter::required)
                .map(ToolParameter::name)
                .toList();
        var schema = new LinkedHashMap<String, Object>();
        schema.put("type", "object");
        schema.put("properties", properties);
        if (!requiredNames.isEmpty()) {
            schema.put("required", requiredNames);
        }
        schema.put("additionalProperties", false);
        return schema;
    }

    /** MCP's tool annotations, keyed by their protocol names. */
    public Map<String, Boolean> buildAnnotations() {
        var hints = new LinkedHashMap<String, Boolean>();
        hints.put("readOnlyHint", effect == Effect.READS);
        if (effect == Effect.WRITES) {
            hints.put("destructiveHint", true);
            hints.put("idempotentHint", false);
        }
        hints.put("openWorldHint", effect == Effect.CONNECTS);
        return hints;
    }
}
