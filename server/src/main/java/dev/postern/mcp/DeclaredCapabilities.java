package dev.postern.mcp;

import dev.postern.tool.ToolResult;
import dev.postern.util.json.JsonReader;
import dev.postern.util.json.JsonWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The capabilities that a client declared in {@code initialize}, or in the {@code _meta} of one request. */
public final class DeclaredCapabilities {
    public static final DeclaredCapabilities NONE = new DeclaredCapabilities(Map.of());

    private static final List<String> STANDARD_NAMES =
            List.of("elicitation", "sampling", "roots", "tasks", "extensions", "experimental");
    private static final int MAX_CAPABILITY_BYTES = 2048;

    private final Map<?, ?> values;

    DeclaredCapabilities(Map<?, ?> values) {
        this.values = values;
    }

    /** For a session, which outlives its message: retains only standard capabilities of a bounded size. */
    static DeclaredCapabilities copyBounded(@Nullable Object declaration) {
        var values = new LinkedHashMap<String, Object>();
        for (String name : STANDARD_NAMES) {
            if (JsonReader.getAtPath(declaration, name) instanceof Map<?, ?> value
                    && (value.isEmpty() || JsonWriter.measureBytes(value) <= MAX_CAPABILITY_BYTES)) {
                values.put(name, value);
            }
        }
        return values.isEmpty() ? NONE : new DeclaredCapabilities(values);
    }

    /** The path of the capability that a client must declare to receive {@code request}. */
    static String[] getRequiredPath(ToolResult.InputRequest request) {
        return switch (request.method()) {
            case "elicitation/create" ->
                new String[] {"elicitation", "url".equals(request.params().get("mode")) ? "url" : "form"};
            case "sampling/createMessage" -> new String[] {"sampling"};
            case "roots/list" -> new String[] {"roots"};
            default -> throw new IllegalArgumentException("Not an input request: " + request.method());
        };
    }

    boolean contains(String... path) {
        Object value = JsonReader.getAtPath(values, path);
        if (value == null && List.of(path).equals(List.of("elicitation", "form"))) {
            // A client that names no elicitation mode supports forms.
            return contains("elicitation") && !contains("elicitation", "url");
        }
        return value instanceof Map || Boolean.TRUE.equals(value);
    }

    /** The length of the declaration as JSON. */
    public int measureBytes() {
        return JsonWriter.measureBytes(values);
    }
}
