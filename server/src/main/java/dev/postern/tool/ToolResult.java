package dev.postern.tool;

import dev.postern.problem.Problem;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonWriter;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The result of a tool call. */
public sealed interface ToolResult {
    /** The JSON text that the client receives. */
    String text();

    /** The error of a {@link Failure}; otherwise null. */
    default @Nullable Problem problem() {
        return null;
    }

    default boolean isError() {
        return problem() != null;
    }

    /**
     * @param rows the rows in {@code content}, if the tool ran a statement for its rows
     * @param text {@code content}, serialized inside the pipeline so that a failure to serialize is audited
     */
    record Success(JsonObject content, @Nullable ResultRows rows, String text) implements ToolResult {
        public static Success of(JsonObject content) {
            return of(content, null);
        }

        public static Success of(JsonObject content, @Nullable ResultRows rows) {
            return new Success(content, rows, JsonWriter.serialize(content));
        }
    }

    /**
     * The call needs input from the client. The protocol layer obtains it, and the call is repeated with a {@link
     * ClientInput}.
     *
     * @param requests by keys that the tool chooses
     * @param state returned to the tool with the responses
     */
    record InputRequired(
            Map<String, InputRequest> requests, @Nullable String state) implements ToolResult {
        /** For a caller that cannot provide input, such as the command line. */
        @Override
        public String text() {
            return JsonWriter.serialize(new JsonObject().put("inputRequired", requests.keySet()));
        }
    }

    /** An MCP request to the client, such as {@code elicitation/create}. */
    record InputRequest(String method, JsonObject params) {}

    record Failure(Problem problem, String text) implements ToolResult {
        /** Truncates the texts of {@code problem} to fit in {@code maxResultBytes}. */
        public static Failure of(Problem problem, int maxResultBytes) {
            return new Failure(problem, ProblemSerializer.serializeProblem(problem, maxResultBytes));
        }
    }
}
