package dev.postern.cli;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolResult;
import dev.postern.util.text.ControlCharacterEscaper;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Executes one tool call from the command line, through the same pipeline as an MCP request. */
final class LocalToolInvoker {
    private static final Duration PRINT_DELAY = Duration.ofMillis(500);

    private LocalToolInvoker() {}

    static ToolResult invokeTool(
            Settings settings, String toolName, Map<String, ? extends @Nullable Object> arguments) {
        try (ApplicationRuntime runtime = ApplicationRuntime.open(settings, TransportKind.STDIO);
                var _ = new ShutdownHook(() -> cancelCall(runtime))) {
            return runtime.getApplication()
                    .getTools()
                    .executeTool(
                            toolName,
                            arguments,
                            RequestContext.of(Identity.ofLocalUser()).withClientName("postern-cli"));
        }
    }

    /** Cancels the running statement, and delays the exit so that the calling thread can print the result. */
    private static void cancelCall(ApplicationRuntime runtime) {
        runtime.close();
        LockSupport.parkNanos(PRINT_DELAY.toNanos());
    }

    /** Prints the JSON text of {@code result}, and returns the exit code. */
    static int printJson(ToolResult result) {
        // JSON permits raw characters such as bidirectional overrides. Escaping them does not change the value.
        System.out.println(ControlCharacterEscaper.escapeText(result.text()));
        return result.isError() ? ExitCodes.FAILURE : ExitCodes.SUCCESS;
    }
}
