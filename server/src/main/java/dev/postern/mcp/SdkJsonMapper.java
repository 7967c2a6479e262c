package dev.postern.mcp;

import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonReader;
import dev.postern.util.json.JsonWriter;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.McpSchema.ClientCapabilities;
import io.modelcontextprotocol.modern.McpSchema.ClientCapabilities.Elicitation;
import io.modelcontextprotocol.modern.McpSchema.DiscoverResult;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * The SDK's JSON binding. Jackson's data binding takes 100 ms to load, so the records of discovery and of an ordinary
 * call are converted directly.
 */
final class SdkJsonMapper implements McpJsonMapper {
    /** A result that Postern has already built. */
    record CompleteResult(JsonObject fields) implements McpSchema.Result {
        @Override
        public String resultType() {
            return McpSchema.ResultType.COMPLETE;
        }

        @Override
        public Map<String, Object> meta() {
            return Map.of();
        }
    }

    /** Converts one of the SDK's records to a JSON object. */
    static Map<?, ?> convertToMap(Object value) {
        if (value instanceof CompleteResult result) {
            return result.fields().asMap();
        }
        if (value instanceof DiscoverResult result) {
            return new JsonObject()
                    .put(
                            "capabilities",
                            ServerDescription.buildCapabilities(
                                    result.capabilities().resources() != null))
                    .put("instructions", result.instructions())
                    .put("resultType", result.resultType())
                    .put("supportedVersions", result.supportedVersions())
                    .put("ttlMs", result.ttlMs())
                    .put("cacheScope", result.cacheScope().name().toLowerCase(Locale.ROOT))
                    .asMap();
        }
        if (value instanceof Record) {
            return JsonMapper.shared().convertValue(value, Map.class);
        }
        throw new IllegalArgumentException("Not a record: " + value.getClass().getName());
    }

    /** Copies {@code object} to the plain maps and lists that data binding can write. */
    static Map<String, @Nullable Object> toSdkObject(JsonObject object) {
        return JsonReader.toObject(JsonReader.parseText(JsonWriter.serialize(object)));
    }

    @Override
    public <T> T convertValue(Object value, Class<T> type) {
        if (type == ClientCapabilities.class && value instanceof Map<?, ?> declaration) {
            return type.cast(toSdkCapabilities(new DeclaredCapabilities(declaration)));
        }
        if (type == Implementation.class
                && value instanceof Map<?, ?> info
                && info.get("name") instanceof String name) {
            return type.cast(new Implementation(name, null, "", null, null, null));
        }
        if (value instanceof Enum) {
            return JsonMapper.shared().convertValue(value, type);
        }
        throw new IllegalArgumentException("Not a " + type.getSimpleName());
    }

    /** The SDK checks each input request against these. */
    @SuppressWarnings("deprecation") // Revision 2026-07-28 deprecates roots and sampling, but still has them.
    private static ClientCapabilities toSdkCapabilities(DeclaredCapabilities capabilities) {
        var builder = ClientCapabilities.builder();
        if (capabilities.contains("elicitation")) {
            builder.elicitation(new Elicitation(
                    capabilities.contains("elicitation", "form") ? new Elicitation.Form() : null,
                    capabilities.contains("elicitation", "url") ? new Elicitation.Url() : null));
        }
        if (capabilities.contains("sampling")) {
            builder.sampling();
        }
        if (capabilities.contains("roots")) {
            builder.roots();
        }
        return builder.build();
    }

    @Override
    @SuppressWarnings("unchecked") // The only generic type that the SDK's server requests is a JSON object.
    public <T> T convertValue(Object value, TypeRef<T> type) {
        return (T) convertToMap(value);
    }

    @Override
    public <T> T readValue(String content, Class<T> type) {
        return JsonMapper.shared().readValue(content, type);
    }

    @Override
    public <T> T readValue(byte[] content, Class<T> type) {
        return JsonMapper.shared().readValue(content, type);
    }

    @Override
    public <T> T readValue(String content, TypeRef<T> type) {
        return JsonMapper.shared().readValue(content, JsonMapper.shared().constructType(type.getType()));
    }

    @Override
    public <T> T readValue(byte[] content, TypeRef<T> type) {
        return JsonMapper.shared().readValue(content, JsonMapper.shared().constructType(type.getType()));
    }

    @Override
    public String writeValueAsString(Object value) {
        return JsonMapper.shared().writeValueAsString(value);
    }

    @Override
    public byte[] writeValueAsBytes(Object value) {
        return JsonMapper.shared().writeValueAsBytes(value);
    }
}
