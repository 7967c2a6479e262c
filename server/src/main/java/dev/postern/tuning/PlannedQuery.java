package dev.postern.tuning;

import java.util.List;

/**
 * A workload query that PostgreSQL could plan.
 *
 * @param number its 1-based position in {@link IndexAdvice#queryCosts}
 */
record PlannedQuery(int number, IndexAdvice.WorkloadQuery query, QueryPlan plan, List<TableAccess> tableAccesses) {}
