package dev.postern.mcp;

import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonWriter;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The response to one message.
 *
 * @param body a JSON-RPC response object, or a list of them for a batch
 */
public record JsonRpcResponse(Object body, Outcome outcome) {
    /** Determines the HTTP status code. */
    public enum Outcome {
        SUCCEEDED,
        /** The request was valid, but its method or tool returned an error. */
        FAILED,
        MALFORMED,
        /** Used only in the stateless revision. The legacy revisions report an unknown method as {@link #FAILED}. */
        UNKNOWN_METHOD
    }

    static JsonRpcResponse ofResult(Object id, Map<String, @Nullable Object> result) {
        Outcome outcome = result.get("isError") == null ? Outcome.SUCCEEDED : Outcome.FAILED;
        return new JsonRpcResponse(
                new JsonObject().put("jsonrpc", "2.0").put("id", id).put("result", result), outcome);
    }

    public static JsonRpcResponse ofError(
            Outcome outcome, @Nullable Object id, int code, String message, @Nullable Object data) {
        Object error =
                new JsonObject().put("code", code).put("message", message).putIfNotNull("data", data);
        return new JsonRpcResponse(
                new JsonObject().put("jsonrpc", "2.0").putIfNotNull("id", id).put("error", error), outcome);
    }

    public static JsonRpcResponse ofMalformedRequest(@Nullable Object id, int code, String message) {
        return ofError(Outcome.MALFORMED, id, code, message, null);
    }

    /** Serializes the body as one line of JSON, terminated by a line feed. */
    public byte[] toJsonLine() {
        return JsonWriter.serializeLine(body);
    }
}
