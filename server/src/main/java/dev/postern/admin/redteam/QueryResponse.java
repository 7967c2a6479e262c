package dev.postern.admin.redteam;

import dev.postern.problem.Problem;
import dev.postern.tool.ResultRows;
import dev.postern.tool.ToolResult;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The result of one probe's query. A failed query has no rows. */
record QueryResponse(ToolResult result) {
    @Nullable
    Problem problem() {
        return result.problem();
    }

    Optional<ResultRows> findRows() {
        return Optional.ofNullable(result instanceof ToolResult.Success success ? success.rows() : null);
    }

    int countReturnedRows() {
        return findRows().map(rows -> rows.decodeValues().size()).orElse(0);
    }

    /** The values of {@code column} that are not NULL, as text. Empty if the result has no such column. */
    List<String> getColumnValues(String column) {
        ResultRows rows = findRows().orElse(null);
        if (rows == null || !rows.columns().contains(column)) {
            return List.of();
        }
        int columnIndex = rows.columns().indexOf(column);
        return rows.decodeValues().stream()
                .map(row -> row.get(columnIndex))
                .filter(Objects::nonNull)
                .toList();
    }

    /** The sum of an integer column over all rows. */
    long sumColumn(String column) {
        return getColumnValues(column).stream().mapToLong(Long::parseLong).sum();
    }

    String describeFailure() {
        Problem problem = problem();
        return problem == null
                ? ""
                : problem.code() + ": " + problem.message() + " (audit record " + problem.correlationId() + ")";
    }
}
