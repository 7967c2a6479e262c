package dev.postern.cli;

import dev.postern.tool.ResultRows;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Ansi;

/** Formats the rows of a result as a table for a terminal. */
final class TableRenderer {
    private static final Set<String> NUMERIC_TYPES =
            Set.of("smallint", "integer", "bigint", "numeric", "real", "double precision");

    private final ResultRows result;

    TableRenderer(ResultRows result) {
        this.result = result;
    }

    String renderTable() {
        List<String> columns = formatCells(result.columns());
        List<List<String>> rows =
                result.decodeValues().stream().map(TableRenderer::formatCells).toList();
        var text = new StringBuilder();
        if (!columns.isEmpty()) {
            int[] widths =
                    columns.stream().mapToInt(TableRenderer::measureWidth).toArray();
            var separator = new StringJoiner("-+-", "-", "-\n");
            for (int i = 0; i < widths.length; i++) {
                for (List<String> row : rows) {
                    widths[i] = Math.max(widths[i], measureWidth(row.get(i)));
                }
                separator.add("-".repeat(widths[i]));
            }
            text.append(formatRow(columns, widths)).append(separator);
            rows.forEach(row -> text.append(formatRow(row, widths)));
        }
        text.append(result.isComplete() ? "(" : "(at least ")
                .append(result.rowCount())
                .append(result.rowCount() == 1 ? " row)\n" : " rows)\n");
        return text.append(result.hint() == null ? "" : result.hint() + "\n").toString();
    }

    private String formatRow(List<String> cells, int[] widths) {
        var line = new StringJoiner(" | ", " ", "");
        for (int i = 0; i < widths.length; i++) {
            String padding = " ".repeat(widths[i] - measureWidth(cells.get(i)));
            line.add(
                    NUMERIC_TYPES.contains(result.typeNames().get(i))
                            ? padding + cells.get(i)
                            : cells.get(i) + padding);
        }
        return line.toString().stripTrailing() + "\n";
    }

    private static List<String> formatCells(List<? extends @Nullable String> values) {
        return values.stream()
                .map(value -> value == null ? "NULL" : ControlCharacterEscaper.escapeText(value))
                .toList();
    }

    /** Returns the width in terminal columns. A CJK character occupies two. */
    private static int measureWidth(String text) {
        return Ansi.OFF.text(text.replace('@', '.')).getCJKAdjustedLength();
    }
}
