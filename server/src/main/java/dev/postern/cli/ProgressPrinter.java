package dev.postern.cli;

import java.util.Locale;

/** Prints a progress counter on stderr in an interactive terminal, and erases it on completion. */
record ProgressPrinter(String unit) {
    private static final int MAX_UPDATES = 100;

    void printProgress(int completedCount, int totalCount) {
        if (!ConsoleOutput.isTerminal()) {
            return;
        }
        if (completedCount == totalCount) {
            System.err.print(" ".repeat(40) + '\r');
        } else if (completedCount % (totalCount / MAX_UPDATES + 1) == 0) {
            System.err.print(String.format(Locale.ROOT, "%,d of %,d %s\r", completedCount, totalCount, unit));
        }
    }
}
