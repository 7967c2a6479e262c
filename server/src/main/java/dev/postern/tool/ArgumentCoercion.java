package dev.postern.tool;

import dev.postern.tool.ToolSpec.Effect;
import dev.postern.util.json.JsonReader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Converts each argument that has only one interpretation to its declared type. Any other value is left unchanged, and
 * {@link ToolArguments} rejects it.
 */
final class ArgumentCoercion {
    private ArgumentCoercion() {}

    static Map<String, @Nullable Object> coerceArguments(
            OperationSignature signature, Map<String, ? extends @Nullable Object> arguments) {
        var coercedArguments = new LinkedHashMap<String, @Nullable Object>(arguments);
        for (ToolParameter parameter : signature.parameters()) {
            Object value = arguments.get(parameter.name());
            if (value != null) {
                boolean isAbsent = value.equals("") && treatsEmptyAsAbsent(signature, parameter);
                coercedArguments.put(parameter.name(), isAbsent ? null : coerceValue(parameter, value));
            }
        }
        return coercedArguments;
    }

    /** The choice that equals {@code text}, else the only one that differs in letter case, else {@code text}. */
    static String resolveChoice(String text, List<String> choices) {
        if (choices.isEmpty() || choices.contains(text)) {
            return text;
        }
        List<String> matches = choices.stream().filter(text::equalsIgnoreCase).toList();
        return matches.size() == 1 ? matches.getFirst() : text;
    }

    /**
     * Forms send "" for an unused field, but so does a template whose variable is missing. In a write, that would drop
     * {@code dryRun}, {@code maxRows} or a filter. Missing {@code params} are safe: PostgreSQL checks their count.
     */
    private static boolean treatsEmptyAsAbsent(OperationSignature signature, ToolParameter parameter) {
        return !parameter.required()
                && !parameter.allowsEmptyText()
                && (signature.effect() != Effect.WRITES || parameter.name().equals("params"));
    }

    private static Object coerceValue(ToolParameter parameter, Object value) {
        return switch (parameter.type()) {
            case STRING -> value instanceof String text ? resolveChoice(text, parameter.choices()) : value;
            case BOOLEAN -> coerceBoolean(value);
            case INTEGER, NUMBER -> parseJsonText(value, Number.class);
            case ARRAY -> parseJsonText(value, List.class);
            case STRING_ARRAY -> resolveChoices(parseJsonText(value, List.class), parameter.choices());
        };
    }

    private static Object coerceBoolean(Object value) {
        return switch (value.toString().strip().toLowerCase(Locale.ROOT)) {
            case "true", "1" -> true;
            case "false", "0" -> false;
            default -> value;
        };
    }

    private static Object parseJsonText(Object value, Class<?> expectedType) {
        Object parsedValue = value instanceof String text ? JsonReader.tryParse(text) : null;
        return expectedType.isInstance(parsedValue) ? Objects.requireNonNull(parsedValue) : value;
    }

    private static Object resolveChoices(Object value, List<String> choices) {
        if (!(value instanceof List<?> elements)) {
            return value;
        }
        var resolvedElements = new ArrayList<@Nullable Object>(elements.size());
        for (Object element : elements) {
            resolvedElements.add(element instanceof String text ? resolveChoice(text, choices) : element);
        }
        return resolvedElements;
    }
}
