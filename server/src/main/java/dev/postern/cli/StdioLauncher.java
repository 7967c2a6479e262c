package dev.postern.cli;

import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.mcp.stdio.StdioServer;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;

/** Serves one client on standard input and output. */
final class StdioLauncher {
    private StdioLauncher() {}

    static int serve(Settings settings) {
        // Library output on System.out would corrupt the JSON-RPC stream.
        System.setOut(System.err);
        try (ApplicationRuntime runtime = ApplicationRuntime.open(settings, TransportKind.STDIO)) {
            runtime.getApplication().connectInBackground();
            try (var _ = new ShutdownHook(() -> {
                runtime.close();
                Runtime.getRuntime().halt(ExitCodes.SUCCESS);
            })) {
                StdioServer.serve(
                        runtime, new FileInputStream(FileDescriptor.in), new FileOutputStream(FileDescriptor.out));
            }
        }
        return ExitCodes.SUCCESS;
    }
}
