package dev.postern.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.config.SettingsException;
import dev.postern.db.connect.ConnectWarmUp;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.util.List;

/** The entry point. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        var out = new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
        System.setOut(out);
        System.setErr(new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8));
        int exitCode = run(args);
        // Truncated output (a full disk) must not exit with 0. No message is printed, because a closed pipe causes the
        // same error.
        System.exit(exitCode == ExitCodes.SUCCESS && out.checkError() ? ExitCodes.FAILURE : exitCode);
    }

    private static int run(String[] args) {
        try {
            // Fast path that avoids loading picocli: an MCP client passes no arguments, or only --config.
            if (args.length == 0 || (args.length == 2 && args[0].equals("--config"))) {
                ConnectWarmUp.start();
                if (args.length > 0) {
                    ConnectionArgumentValidator.checkUnparsed(List.of(args));
                }
                return StdioLauncher.serve(ConfigOption.loadSettingsFromFile(args.length == 0 ? null : args[1]));
            }
            return RootCommand.run(args);
        } catch (SettingsException e) {
            return ConsoleOutput.printError(e, ExitCodes.USAGE_ERROR);
        }
    }
}
