package dev.postern.bench.harness;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A Markdown table under a heading. */
public final class MarkdownTable {
    private final List<String> lines = new ArrayList<>();

    public MarkdownTable(String heading, String... columns) {
        lines.add("### " + heading + "\n");
        addRow(columns);
        lines.add("|---".repeat(columns.length) + "|");
    }

    public MarkdownTable addRow(String... cells) {
        lines.add("| " + String.join(" | ", cells) + " |");
        return this;
    }

    /** Formats three significant digits, or all integer digits if {@code value} is an integer or at least 100. */
    public static String formatNumber(double value) {
        return Math.abs(value) >= 100 || value == Math.rint(value)
                ? String.format(Locale.ROOT, "%,.0f", value)
                : BigDecimal.valueOf(value).round(new MathContext(3)).toPlainString();
    }

    public static String formatVerdict(boolean isGoalMet) {
        return isGoalMet ? "met" : "**missed**";
    }

    public void print() {
        System.out.println(String.join("\n", lines) + "\n");
    }
}
