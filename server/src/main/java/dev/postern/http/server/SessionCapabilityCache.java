package dev.postern.http.server;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.postern.mcp.DeclaredCapabilities;
import java.time.Duration;
import java.util.Objects;

/**
 * The client capabilities of the Streamable HTTP sessions that this replica initialized. A session that is unknown here,
 * or was evicted, is served as one whose client declared none.
 */
final class SessionCapabilityCache {
    /** About 10,000 typical sessions. */
    private static final int MAX_TOTAL_BYTES = 2 << 20;

    private final Cache<String, DeclaredCapabilities> capabilitiesBySessionId = Caffeine.newBuilder()
            .maximumWeight(MAX_TOTAL_BYTES)
            .weigher((String sessionId, DeclaredCapabilities capabilities) ->
                    sessionId.length() + capabilities.measureBytes())
            .expireAfterAccess(Duration.ofDays(7))
            .executor(Runnable::run)
            .build();

    void putCapabilities(String sessionId, DeclaredCapabilities capabilities) {
        capabilitiesBySessionId.put(sessionId, capabilities);
    }

    DeclaredCapabilities getCapabilities(String sessionId) {
        return Objects.requireNonNullElse(capabilitiesBySessionId.getIfPresent(sessionId), DeclaredCapabilities.NONE);
    }
}
