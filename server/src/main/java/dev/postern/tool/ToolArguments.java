package dev.postern.tool;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A call's arguments, checked against its tool's parameters. Null counts as absent. */
public final class ToolArguments {
    private final String toolName;
    private final Map<String, ? extends @Nullable Object> values;

    public ToolArguments(OperationSignature signature, Map<String, ? extends @Nullable Object> values) {
        this.toolName = signature.name();
        this.values = values;
        Optional<String> undeclaredReason = ArgumentNameValidator.describeUndeclared(signature, values.keySet());
        if (undeclaredReason.isPresent()) {
            throw createInvalidArgumentsError(undeclaredReason.get());
        }
        for (ToolParameter parameter : signature.parameters()) {
            Object value = values.get(parameter.name());
            if (value == null ? parameter.required() : !isValidValue(parameter, value)) {
                throw createInvalidArgumentsError(parameter.name()
                        + (value == null ? " is required and must be " : " must be ")
                        + parameter.describeExpectedValue()
                        + ("".equals(value) && !parameter.required() ? ", or omitted; it is an empty string" : ""));
            }
        }
    }

    /** Adds the npm server's message prefix, which some clients match. */
    public static ProblemException createProtocolError(String message) {
        return ErrorCode.INVALID_ARGUMENTS.createException("MCP error -32602: " + message);
    }

    public ProblemException createInvalidArgumentsError(String reason) {
        return createProtocolError("Invalid arguments for tool " + toolName + ": " + reason + ".");
    }

    public String getString(String name) {
        return (String) Objects.requireNonNull(values.get(name));
    }

    public Optional<String> findString(String name) {
        return Optional.ofNullable((String) values.get(name));
    }

    /** False if absent. */
    public boolean getBoolean(String name) {
        return Objects.equals(values.get(name), true);
    }

    public Optional<Integer> findInteger(String name, int min, int max) {
        return findValue(name).map(number -> {
            double value = ((Number) number).doubleValue();
            if (value < min || value > max) {
                throw createInvalidArgumentsError(name + " must be from " + min + " to " + max);
            }
            return (int) value;
        });
    }

    /** Empty if absent. */
    public List<String> getStringList(String name) {
        return getList(name).stream().map(String::valueOf).toList();
    }

    /** Empty if absent. */
    public List<@Nullable Object> getList(String name) {
        return values.get(name) instanceof List<?> elements ? new ArrayList<>(elements) : new ArrayList<>();
    }

    public Optional<Object> findValue(String name) {
        return Optional.ofNullable(values.get(name));
    }

    private static boolean isValidValue(ToolParameter parameter, Object value) {
        return switch (parameter.type()) {
            case STRING -> isAllowedString(parameter, value);
            case BOOLEAN -> value instanceof Boolean;
            case NUMBER -> value instanceof Number;
            case INTEGER ->
                value instanceof Number
                        && new BigDecimal(value.toString()).stripTrailingZeros().scale() <= 0;
            case STRING_ARRAY ->
                value instanceof List<?> list && list.stream().allMatch(entry -> isAllowedString(parameter, entry));
            case ARRAY -> value instanceof List;
        };
    }

    private static boolean isAllowedString(ToolParameter parameter, @Nullable Object value) {
        return value instanceof String
                && (parameter.choices().isEmpty() || parameter.choices().contains(value));
    }
}
