package dev.postern.mcp;

import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.util.json.JsonReader;
import dev.postern.util.text.TextTruncation;
import org.jspecify.annotations.Nullable;

/**
 * What a client declares about itself. It is not authenticated.
 *
 * @param name truncated, because every audit record contains it
 */
public record ClientInfo(@Nullable String name, DeclaredCapabilities capabilities) {
    public static final ClientInfo UNKNOWN = new ClientInfo(null, DeclaredCapabilities.NONE);

    private static final int MAX_NAME_LENGTH = 100;

    public ClientInfo {
        name = name == null ? null : TextTruncation.truncateCodePoints(name, MAX_NAME_LENGTH, "");
    }

    static ClientInfo fromInitialize(Request request) {
        return new ClientInfo(
                findName(JsonReader.getAtPath(request.params(), "clientInfo")),
                DeclaredCapabilities.copyBounded(JsonReader.getAtPath(request.params(), "capabilities")));
    }

    static ClientInfo fromMeta(Request request) {
        return new ClientInfo(
                findName(request.getMetaValue("clientInfo")),
                new DeclaredCapabilities(JsonReader.toObject(request.getMetaValue("clientCapabilities"))));
    }

    private static @Nullable String findName(@Nullable Object implementation) {
        return JsonReader.getAtPath(implementation, "name") instanceof String name ? name : null;
    }
}
