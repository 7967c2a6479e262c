package dev.postern.tool;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The client's response to a {@code ToolResult.InputRequired}.
 *
 * @param responses untrusted results, by the keys of the requests. A request without a response has no entry
 * @param state the {@code state} that the tool returned
 */
public record ClientInput(
        Map<String, Map<String, @Nullable Object>> responses,
        @Nullable String state) {}
