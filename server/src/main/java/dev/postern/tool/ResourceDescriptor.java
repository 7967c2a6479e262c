package dev.postern.tool;

import dev.postern.util.json.JsonObject;
import org.jspecify.annotations.Nullable;

/** An entry of {@code resources/list}, or of {@code resources/templates/list}, where {@code uri} is a template. */
public record ResourceDescriptor(
        String uri, String name, @Nullable String description, String mimeType) {
    public JsonObject toJson() {
        return new JsonObject()
                .put("uri", uri)
                .put("name", name)
                .putIfNotNull("description", description)
                .put("mimeType", mimeType);
    }
}
