package dev.postern.mcp;

import java.util.List;

/** The MCP revisions that Postern serves. */
public final class ProtocolRevisions {
    /** The revisions that begin with {@code initialize}, oldest first. */
    public static final List<String> LEGACY = List.of("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25");

    /** The only revision with batches, and the one that HTTP assumes when a request names none. */
    public static final String BATCH = "2025-03-26";

    public static final String STATELESS = "2026-07-28";

    private ProtocolRevisions() {}

    public static boolean isSupported(String revision) {
        return LEGACY.contains(revision) || revision.equals(STATELESS);
    }

    /** The revision of a legacy session: {@code requestedRevision} if it is served, otherwise the newest. */
    static String negotiateLegacyRevision(String requestedRevision) {
        return LEGACY.contains(requestedRevision) ? requestedRevision : LEGACY.getLast();
    }
}
