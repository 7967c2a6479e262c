package dev.postern.tool;

import dev.postern.util.json.JsonObject;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The MCP client that made the current call. */
public interface ClientChannel {
    /** For a call that has no MCP client, such as one from the command line. */
    ClientChannel NONE = new ClientChannel() {
        @Override
        public boolean hasCapability(String... path) {
            return false;
        }

        @Override
        public Optional<Map<String, @Nullable Object>> sendRequest(String method, JsonObject params, Duration timeout) {
            return Optional.empty();
        }
    };

    /** Whether the client declared the capability at {@code path}, such as {@code "elicitation", "form"}. */
    boolean hasCapability(String... path);

    /**
     * Sends the client a JSON-RPC request and waits for its result, which is untrusted input. Revision 2026-07-28 has no
     * such requests; a tool that returns {@code ToolResult.InputRequired} works in every revision.
     *
     * @return empty if the request cannot be sent, the client responds with an error, or {@code timeout} elapses
     * @throws dev.postern.problem.ProblemException with code CANCELLED if the call is cancelled
     */
    Optional<Map<String, @Nullable Object>> sendRequest(String method, JsonObject params, Duration timeout);
}
