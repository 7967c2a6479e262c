package dev.postern.tuning;

import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.SqlStatement;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Sums the sequential scans of a plan, from actual row counts if it was executed and otherwise from estimates. */
final class SequentialScanStats {
    /** Below this many rows, a scan takes about a millisecond. */
    static final long MIN_LARGE_SCAN_ROWS = 10_000;

    /**
     * The live tuple count reflects growth since the last ANALYZE. Since PostgreSQL 15 it double-counts rows that one
     * session inserts and then analyzes, so it is capped by an estimate from the current file size.
     */
    private static final String TABLE_SIZES_SQL = """
            SELECT name, pg_catalog.format('%s.%I', root.relnamespace::pg_catalog.regnamespace, root.relname) AS root_name,
                   greatest(c.reltuples::bigint, least(pg_catalog.pg_stat_get_live_tuples(c.oid),
                     CASE WHEN c.reltuples > 0 AND c.relpages > 0 THEN
                       (c.reltuples::float8 / c.relpages * pg_catalog.pg_relation_size(c.oid)
                         / pg_catalog.current_setting('block_size')::int)::bigint END)) AS row_count
            FROM pg_catalog.unnest($1::pg_catalog.text[]) name
            JOIN pg_catalog.pg_class c ON c.relname = (pg_catalog.parse_ident(name))[2]::pg_catalog.name
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
             AND ((pg_catalog.parse_ident(name))[1] = n.nspname OR name LIKE 'pg\\_temp.%' AND n.oid = pg_catalog.pg_my_temp_schema())
            JOIN pg_catalog.pg_class root ON root.oid = coalesce(pg_catalog.pg_partition_root(c.oid), c.oid)""";

    /** The rows read and returned by the scans of one table or of its partitions. */
    record Scan(double rowsRead, double rowsReturned, String filter) {
        boolean isSelective() {
            return rowsReturned < rowsRead / 10;
        }

        Scan plus(Scan other) {
            return new Scan(
                    rowsRead + other.rowsRead,
                    rowsReturned + other.rowsReturned,
                    filter.isEmpty() ? other.filter : filter);
        }
    }

    /** @param rootName the name of the partition root, or of the table if it is not a partition */
    private record TableSize(String rootName, long rowCount) {}

    /**
     * How the rows of a plan node are expected to be fetched.
     *
     * @param fetchFraction the fraction of the rows that a LIMIT requires
     * @param mayStopAtFirstRow whether one row may be sufficient, as for EXISTS; the plan does not show this
     * @param processCount the planner's divisor for the row estimate of a parallel node
     */
    private record RowFetchEstimate(double fetchFraction, boolean mayStopAtFirstRow, double processCount) {
        RowFetchEstimate deriveForChild(PlanNode parent, PlanNode child) {
            double workerCount = parent.getDouble("Workers Planned");
            // The planner assumes that each worker consumes 30% of the leader's time.
            double divisor = workerCount == 0 ? processCount : workerCount + Math.max(0, 1 - 0.3 * workerCount);
            if (parent.getNodeType().equals("Limit")) {
                double startupCost = child.getDouble("Startup Cost");
                double limitFraction = child.getTotalCost() > startupCost
                        ? (parent.getTotalCost() - startupCost) / (child.getTotalCost() - startupCost)
                        : 1;
                return new RowFetchEstimate(
                        fetchFraction * Math.clamp(limitFraction, 0, 1), mayStopAtFirstRow, divisor);
            }
            boolean isSubplanOrInner =
                    child.isSubplan() || child.getString("Parent Relationship").equals("Inner");
            return isSubplanOrInner || parent.readsAllInput()
                    ? new RowFetchEstimate(1, parent.mayStopChildEarly(child), divisor)
                    : new RowFetchEstimate(fetchFraction, mayStopAtFirstRow, divisor);
        }
    }

    private final Map<String, TableSize> sizesByTable = new HashMap<>();
    private final Map<String, Scan> scansByTable = new LinkedHashMap<>();

    private SequentialScanStats() {}

    /** Returns the large scans by table name. Scans of partitions are summed under the partition root. */
    static Map<String, Scan> findLargeScans(QueryPlan plan, ExplainRunner explainRunner) {
        var stats = new SequentialScanStats();
        List<String> tableNames = plan.listNodes().stream()
                .filter(node -> node.getNodeType().equals("Seq Scan"))
                .map(PlanNode::getTableName)
                .distinct()
                .toList();
        if (!tableNames.isEmpty()) {
            explainRunner
                    .queryRows(SqlStatement.of(TABLE_SIZES_SQL, ArrayLiteral.formatLiteral(tableNames)))
                    .forEach(row -> stats.sizesByTable.put(
                            row.getString("name"),
                            new TableSize(row.getString("root_name"), row.getLong("row_count"))));
            stats.visitNode(plan.root(), new RowFetchEstimate(1, false, 1));
        }
        stats.scansByTable.values().removeIf(scan -> scan.rowsRead() < MIN_LARGE_SCAN_ROWS);
        return stats.scansByTable;
    }

    private void visitNode(PlanNode node, RowFetchEstimate fetchEstimate) {
        node.children().forEach(child -> visitNode(child, fetchEstimate.deriveForChild(node, child)));
        TableSize size = sizesByTable.get(node.getTableName());
        if (size == null || !node.getNodeType().equals("Seq Scan")) {
            return;
        }
        Scan scan = node.isAnalyzed() ? measureScan(node) : estimateScan(node, size.rowCount(), fetchEstimate);
        if (node.isAnalyzed() || !fetchEstimate.mayStopAtFirstRow() || scan.isSelective()) {
            scansByTable.merge(size.rootName(), scan, Scan::plus);
        }
    }

    private static Scan measureScan(PlanNode node) {
        double rowsReturned = node.sumOverLoops("Actual Rows");
        return new Scan(
                rowsReturned + node.sumOverLoops("Rows Removed by Filter"), rowsReturned, node.getString("Filter"));
    }

    private static Scan estimateScan(PlanNode node, long rowCount, RowFetchEstimate fetchEstimate) {
        String filter = node.getString("Filter");
        double rowsReturned = filter.isEmpty()
                ? rowCount
                : node.getDouble("Plan Rows") * (node.isParallel() ? fetchEstimate.processCount() : 1);
        return new Scan(fetchEstimate.fetchFraction() * rowCount, fetchEstimate.fetchFraction() * rowsReturned, filter);
    }
}
