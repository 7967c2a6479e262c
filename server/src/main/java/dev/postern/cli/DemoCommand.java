package dev.postern.cli;

import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Provides the help text of {@code demo}. The demo is in a separate jar, which {@code bin/postern} runs in a source
 * checkout.
 */
@Command(
        name = "demo",
        description = "Start a temporary PostgreSQL server with a billing database, and demonstrate the tools.",
        footer = {"%nExample:", "  bin/postern demo"})
final class DemoCommand implements Callable<Integer> {
    @Option(names = "--serve", description = "Serve that database on standard input and output instead.")
    boolean serve;

    @Override
    public Integer call() {
        System.err.println("postern: the demo requires a source checkout. Run bin/postern demo [--serve] there.");
        return ExitCodes.USAGE_ERROR;
    }
}
