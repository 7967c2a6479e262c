package dev.postern.mcp;

import dev.postern.tool.ClientChannel;
import dev.postern.util.json.JsonObject;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The client of a request in revision 2026-07-28, which has no requests from the server. */
record StatelessChannel(DeclaredCapabilities capabilities) implements ClientChannel {
    @Override
    public boolean hasCapability(String... path) {
        return capabilities.contains(path);
    }

    @Override
    public Optional<Map<String, @Nullable Object>> sendRequest(String method, JsonObject params, Duration timeout) {
        return Optional.empty();
    }
}
