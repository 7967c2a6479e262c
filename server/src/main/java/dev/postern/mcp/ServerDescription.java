package dev.postern.mcp;

import dev.postern.app.BuildInfo;
import dev.postern.util.json.JsonObject;
import java.util.Map;

/** What {@code initialize} and {@code server/discover} report about the server. */
final class ServerDescription {
    static final String NAME = "postern";

    private ServerDescription() {}

    static JsonObject buildServerInfo() {
        return new JsonObject().put("name", NAME).put("version", BuildInfo.getVersion());
    }

    /** Completion is declared with resources, because it completes only the parts of their URIs. */
    static JsonObject buildCapabilities(boolean hasResources) {
        JsonObject capabilities = new JsonObject().put("tools", Map.of()).put("prompts", Map.of());
        return hasResources ? capabilities.put("resources", Map.of()).put("completions", Map.of()) : capabilities;
    }
}
