package dev.postern.mcp;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INVALID_REQUEST;
import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.PARSE_ERROR;

import dev.postern.util.json.JsonReader;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.exc.StreamConstraintsException;

/** The parsed content of one stdio line or one HTTP request body. */
public sealed interface JsonRpcMessage {
    int MAX_BYTES = 16 << 20;
    int MAX_BATCH_SIZE = 100;

    /** @param id a String, an Integer or a Long */
    record Request(Object id, String method, @Nullable Object params) implements JsonRpcMessage {
        /** Returns the protocol revision in {@code params._meta}. Only stateless requests have one. */
        public @Nullable Object getRevision() {
            return getMetaValue("protocolVersion");
        }

        /** @param name a key of {@code params._meta}, without the prefix that MCP reserves */
        @Nullable
        Object getMetaValue(String name) {
            return JsonReader.getAtPath(params, "_meta", "io.modelcontextprotocol/".concat(name));
        }

        /** @param negotiatedRevision the revision that the session or the transport names, if any */
        public boolean isStateless(@Nullable String negotiatedRevision) {
            return getRevision() != null
                    || (negotiatedRevision != null && !ProtocolRevisions.LEGACY.contains(negotiatedRevision));
        }

        /** Whether handling this request may block on the database. */
        public boolean isBlocking() {
            return switch (method) {
                case "tools/call", "prompts/get", "resources/list", "resources/read", "completion/complete" -> true;
                default -> false;
            };
        }

        /** Returns the tool name, prompt name or resource URI, or null if the request has none. */
        public @Nullable String getTargetName() {
            Object target = switch (method) {
                case "tools/call", "prompts/get" -> JsonReader.getAtPath(params, "name");
                case "resources/read" -> JsonReader.getAtPath(params, "uri");
                default -> null;
            };
            return target instanceof String name ? name : null;
        }
    }

    record Cancel(Object requestId) implements JsonRpcMessage {}

    /**
     * The client's response to a request from the server.
     *
     * @param result null if the response is an error, or its result is not an object
     */
    record Response(Object id, @Nullable Map<String, @Nullable Object> result) implements JsonRpcMessage {}

    /** Any other notification, a response without an id, or a blank line. These get no response. */
    record Ignored() implements JsonRpcMessage {}

    record Batch(List<JsonRpcMessage> messages) implements JsonRpcMessage {}

    record Invalid(@Nullable Object id, int code, String reason) implements JsonRpcMessage {}

    default List<Request> getRequests() {
        if (this instanceof Batch batch) {
            return batch.messages().stream()
                    .flatMap(message -> message.getRequests().stream())
                    .toList();
        }
        return this instanceof Request request ? List.of(request) : List.of();
    }

    /** Reads to the end of {@code in} or to the first error. The caller must limit the length of {@code in}. */
    static JsonRpcMessage read(InputStream in) {
        // Declared outside the try block, so that an error response can include an id that was already parsed.
        var fields = new LinkedHashMap<String, @Nullable Object>();
        try (JsonParser parser = JsonReader.createParser(in)) {
            JsonToken firstToken = parser.nextToken();
            if (firstToken == null) {
                return new Ignored();
            }
            Object value = firstToken == JsonToken.START_OBJECT
                    ? JsonReader.readFields(parser, fields)
                    : JsonReader.readValue(parser);
            if (parser.nextToken() != null) {
                return new Invalid(null, PARSE_ERROR, "Parse error: unexpected text after the message.");
            }
            return value instanceof List<?> elements ? parseBatch(elements) : parseSingleMessage(value);
        } catch (StreamConstraintsException e) {
            return new Invalid(
                    toRequestId(fields.get("id")),
                    INVALID_REQUEST,
                    "The message exceeds a JSON limit: " + JsonReader.MAX_DEPTH + " nesting levels, "
                            + JsonReader.MAX_TOKENS + " tokens, or " + JsonReader.MAX_DIGITS
                            + " digits in a number.");
        } catch (JacksonException | NumberFormatException e) {
            // The parser's message quotes the input, which may contain a password.
            return new Invalid(
                    toRequestId(fields.get("id")),
                    PARSE_ERROR,
                    "Parse error: the message is not valid JSON in UTF-8, or an object has a duplicate key.");
        }
    }

    private static JsonRpcMessage parseBatch(List<?> elements) {
        if (elements.isEmpty() || elements.size() > MAX_BATCH_SIZE) {
            return new Invalid(null, INVALID_REQUEST, "A batch must contain 1 to " + MAX_BATCH_SIZE + " messages.");
        }
        var messages = new ArrayList<JsonRpcMessage>();
        for (Object element : elements) {
            messages.add(parseSingleMessage(element));
        }
        return new Batch(messages);
    }

    private static JsonRpcMessage parseSingleMessage(@Nullable Object value) {
        Object id = toRequestId(JsonReader.getAtPath(value, "id"));
        if (!(value instanceof Map<?, ?> fields) || !"2.0".equals(fields.get("jsonrpc"))) {
            return new Invalid(id, INVALID_REQUEST, "A message must be an object with \"jsonrpc\": \"2.0\".");
        }
        if (!(fields.get("method") instanceof String method)) {
            return parseResponse(id, fields);
        }
        Object params = fields.get("params");
        if (id != null) {
            return new Request(id, method, params);
        }
        if (fields.containsKey("id")) {
            return new Invalid(null, INVALID_REQUEST, "\"id\" must be a string or a 64-bit integer.");
        }
        Object cancelledId = method.equals("notifications/cancelled")
                ? toRequestId(JsonReader.getAtPath(params, "requestId"))
                : null;
        return cancelledId == null ? new Ignored() : new Cancel(cancelledId);
    }

    private static JsonRpcMessage parseResponse(@Nullable Object id, Map<?, ?> fields) {
        if (!fields.containsKey("result") && !fields.containsKey("error")) {
            return new Invalid(id, INVALID_REQUEST, "\"method\" must be a string.");
        }
        if (id == null) {
            return new Ignored();
        }
        boolean isSuccess = fields.get("result") instanceof Map && fields.get("error") == null;
        return new Response(id, isSuccess ? JsonReader.toObject(fields.get("result")) : null);
    }

    private static @Nullable Object toRequestId(@Nullable Object value) {
        return value instanceof String || value instanceof Integer || value instanceof Long ? value : null;
    }
}
