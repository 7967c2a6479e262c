package dev.postern.tuning;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An index to evaluate.
 *
 * @param keys in CREATE INDEX syntax, including any operator class and sort direction
 */
record IndexCandidate(TableStatsLoader.Table table, String accessMethod, List<String> keys) {
    static final String BTREE = "btree";

    String toSql() {
        return "CREATE INDEX ON " + table.name() + (accessMethod.equals(BTREE) ? "" : " USING " + accessMethod) + " ("
                + String.join(", ", keys) + ")";
    }

    IndexAdvice.RecommendedIndex toRecommendation(
            List<Integer> queryNumbers, IndexAdvice.@Nullable CostEstimate estimate) {
        return new IndexAdvice.RecommendedIndex(toSql(), table.partitioned(), queryNumbers, estimate);
    }

    IndexCandidate withoutLastKey() {
        return new IndexCandidate(table, accessMethod, keys.subList(0, keys.size() - 1));
    }

    /** Whether {@code keys} is a proper prefix of the keys of {@code other}, on the same table and access method. */
    boolean isPrefixOf(IndexCandidate other) {
        return other.keys.size() > keys.size()
                && equals(new IndexCandidate(other.table, other.accessMethod, other.keys.subList(0, keys.size())));
    }
}
