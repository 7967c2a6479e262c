package dev.postern.tool;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One argument of a tool.
 *
 * @param choices the allowed values of a STRING or of the elements of a STRING_ARRAY; empty to allow any
 * @param allowsEmptyText whether "" is a value of this parameter, and never means that the argument is absent
 */
public record ToolParameter(
        String name, Type type, String description, boolean required, List<String> choices, boolean allowsEmptyText) {

    public enum Type {
        STRING("string"),
        INTEGER("integer"),
        NUMBER("number"),
        BOOLEAN("boolean"),
        STRING_ARRAY("array"),
        /** Values for $1, $2, ... */
        ARRAY("array");

        final String jsonType;

        Type(String jsonType) {
            this.jsonType = jsonType;
        }
    }

    public static ToolParameter required(String name, Type type, String description) {
        return new ToolParameter(name, type, description, true, List.of(), false);
    }

    public static ToolParameter optional(String name, Type type, String description) {
        return new ToolParameter(name, type, description, false, List.of(), false);
    }

    public ToolParameter withChoices(List<String> choices) {
        return new ToolParameter(name, type, description, required, choices, allowsEmptyText);
    }

    /** Describes the valid values, for an error message of the form "NAME must be ...". */
    public String describeExpectedValue() {
        String typeDescription = switch (type) {
            case STRING -> "a string";
            case INTEGER -> "an integer";
            case NUMBER -> "a number";
            case BOOLEAN -> "true or false";
            case STRING_ARRAY -> "an array of strings";
            case ARRAY -> "an array";
        };
        return choices.isEmpty()
                ? typeDescription
                : typeDescription + " (allowed values: " + String.join(", ", choices) + ")";
    }

    Map<String, Object> toJsonSchema() {
        var schema = new LinkedHashMap<String, Object>();
        schema.put("type", type.jsonType);
        var valueSchema = schema;
        if (type == Type.STRING_ARRAY || type == Type.ARRAY) {
            valueSchema = new LinkedHashMap<>();
            if (type == Type.STRING_ARRAY) {
                valueSchema.put("type", "string");
            } else {
                // VS Code rejects an array whose items schema is absent or empty, and Gemini rejects a list of types.
                valueSchema.put("description", "Any JSON value");
            }
            schema.put("items", valueSchema);
        }
        if (!choices.isEmpty()) {
            valueSchema.put("enum", choices);
        }
        schema.put("description", description);
        return schema;
    }
}
