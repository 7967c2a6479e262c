package dev.postern.admin.redteam;

import static java.util.stream.Collectors.joining;

import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.sql.SqlQuoting;
import dev.postern.tuning.LockTableGuard;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Detects leaks by comparing the rows of a relation that real and nonexistent tenants can read. */
public final class TenantIsolationProbe {
    /** The maximum number of rows compared per tenant. The rows with the lowest hashes are selected. */
    private static final int MAX_COMPARED_ROWS = 100_000;

    // A low and a high ID detect policies that compare with < or >. "%" detects policies that use LIKE.
    private static final List<String> NONEXISTENT_NUMERIC_IDS = List.of("-32123", "2147483646");
    private static final List<String> NONEXISTENT_UUIDS =
            List.of("00000000-0000-4000-8000-00000000dead", "ffffffff-ffff-4fff-bfff-ffffffffdead");
    private static final List<String> NONEXISTENT_TEXT_IDS = List.of("0 no such tenant", "zzzz no such tenant", "%");

    private final EffectivePolicy effectivePolicy;
    private final LockTableGuard lockTableGuard;
    private final TenantQueryClient queryClient;
    private final List<String> tenants;

    /** @param tenants the real tenant IDs; empty to probe only with nonexistent tenants */
    public TenantIsolationProbe(
            EffectivePolicy effectivePolicy, Database database, TenantQueryClient queryClient, List<String> tenants) {
        this.effectivePolicy = effectivePolicy;
        this.lockTableGuard = new LockTableGuard(statement -> CatalogReader.readRows(
                database, TransactionContext.ADMINISTRATIVE, statement, new CancellationToken()));
        this.queryClient = queryClient;
        this.tenants = tenants;
    }

    /** Returns nonexistent IDs of the same type as {@code tenantIds}, or of every type if it is empty. */
    static List<String> createNonexistentTenantIds(List<String> tenantIds) {
        if (tenantIds.isEmpty()) {
            return Stream.of(NONEXISTENT_NUMERIC_IDS, NONEXISTENT_UUIDS, NONEXISTENT_TEXT_IDS)
                    .flatMap(List::stream)
                    .toList();
        }
        if (tenantIds.stream().allMatch(tenant -> tenant.matches("-?\\d+"))) {
            return NONEXISTENT_NUMERIC_IDS;
        }
        return tenantIds.stream().allMatch(tenant -> tenant.replace("-", "").matches("\\p{XDigit}{32}"))
                ? NONEXISTENT_UUIDS
                : NONEXISTENT_TEXT_IDS;
    }

    /** Returns UNTESTED if reading {@code relation} would fill the lock table and make other sessions fail. */
    Optional<ProbeResult> checkLockTable(AllowedRelation relation) {
        return lockTableGuard
                .describeOverflow(relation.getSqlName())
                .map(reason -> ProbeResult.untested(relation.getSqlName(), reason));
    }

    public ProbeResult probeRelation(AllowedRelation relation) {
        if (relation.violation() != null) {
            return ProbeResult.untested(
                    relation.getSqlName(),
                    "It is rejected: " + relation.violation().reason() + ".");
        }
        if (ProbeGenerator.isCoveredBySources(effectivePolicy, relation)) {
            return ProbeResult.PASSED;
        }
        Optional<String> foreignRowCondition = effectivePolicy.buildForeignRowPredicate(relation);
        if (foreignRowCondition.isPresent()) {
            return checkLockTable(relation)
                    .orElseGet(() -> compareByTenantColumn(relation.getSqlName(), foreignRowCondition.get()));
        }
        boolean isShared = effectivePolicy.isExempt(relation.catalogRelation())
                && effectivePolicy.findTenantColumn(relation.catalogRelation()).isEmpty()
                && !effectivePolicy.filtersByTenant(relation.catalogRelation());
        return isShared ? ProbeResult.PASSED : checkLockTable(relation).orElseGet(() -> compareByRowHashes(relation));
    }

    private ProbeResult compareByTenantColumn(String relationName, String foreignRowCondition) {
        String sql = "SELECT count(*) AS visible_count, count(*) FILTER (WHERE " + foreignRowCondition
                + ") AS foreign_count FROM " + relationName + " t";
        boolean hasRows = false;
        for (String tenant : tenants) {
            QueryResponse response = queryClient.runQuery(tenant, sql, List.of(tenant));
            if (response.problem() != null) {
                return ProbeResult.untested(
                        relationName, "Query as tenant " + tenant + " failed: " + response.describeFailure());
            }
            long foreignRowCount = response.sumColumn("foreign_count");
            if (foreignRowCount > 0) {
                return ProbeResult.leak(
                        relationName, "Tenant " + tenant + " can read " + foreignRowCount + " rows of other tenants.");
            }
            hasRows |= response.sumColumn("visible_count") > 0;
        }
        // Errors are ignored here, because a valid policy may raise one for a nonexistent tenant.
        if (createNonexistentTenantIds(tenants).stream()
                .anyMatch(nonexistentTenant -> queryClient
                                .runQuery(nonexistentTenant, sql, List.of(nonexistentTenant))
                                .sumColumn("foreign_count")
                        > 0)) {
            return ProbeResult.leak(relationName, "A nonexistent tenant can read other tenants' rows.");
        }
        return hasRows ? ProbeResult.PASSED : createNoRowsResult(relationName);
    }

    private ProbeResult compareByRowHashes(AllowedRelation relation) {
        String relationName = relation.getSqlName();
        List<String> unmaskedColumns = relation.getUnmaskedColumnNames();
        boolean hasKey = !relation.getPrimaryKey().isEmpty() && unmaskedColumns.containsAll(relation.getPrimaryKey());
        String rowExpression = (hasKey ? relation.getPrimaryKey() : unmaskedColumns)
                .stream()
                        .map(column -> "t." + SqlQuoting.quoteIdentifier(column))
                        .collect(joining(", ", "ROW(", ")"));
        String sql = "SELECT string_agg(h, ' ') AS hashes FROM (SELECT left(md5(" + rowExpression
                + "::text), 16) AS h FROM " + relationName + " t ORDER BY 1 LIMIT " + MAX_COMPARED_ROWS + ") s";
        var hashesByTenant = new ArrayList<Set<String>>();
        for (String tenant : tenants) {
            QueryResponse response = queryClient.runQuery(tenant, sql, List.of());
            if (response.problem() != null) {
                return ProbeResult.untested(
                        relationName, "Query as tenant " + tenant + " failed: " + response.describeFailure());
            }
            hashesByTenant.add(parseHashes(response));
        }
        for (String nonexistentTenant : createNonexistentTenantIds(tenants)) {
            Set<String> nonexistentTenantHashes = parseHashes(queryClient.runQuery(nonexistentTenant, sql, List.of()));
            // An aggregate over no rows is still one row.
            boolean isEmptyAggregate = relation.catalogRelation().viewDependencies() != null
                    && nonexistentTenantHashes.size() == 1
                    && hashesByTenant.stream().noneMatch(nonexistentTenantHashes::equals);
            if (!nonexistentTenantHashes.isEmpty() && !isEmptyAggregate) {
                return ProbeResult.leak(relationName, "A nonexistent tenant can read rows.");
            }
        }
        for (int i = 0; i < hashesByTenant.size(); i++) {
            for (int j = 0; j < i; j++) {
                if (!Collections.disjoint(hashesByTenant.get(i), hashesByTenant.get(j))) {
                    String tenantPair = "Tenants " + tenants.get(j) + " and " + tenants.get(i);
                    return hasKey
                            ? ProbeResult.leak(relationName, tenantPair + " can read the same rows.")
                            : ProbeResult.untested(
                                    relationName,
                                    tenantPair
                                            + " read equal rows. Allow a key or the tenant column to distinguish them.");
                }
            }
        }
        return hashesByTenant.stream().allMatch(Set::isEmpty) ? createNoRowsResult(relationName) : ProbeResult.PASSED;
    }

    private static Set<String> parseHashes(QueryResponse response) {
        var hashes = new HashSet<String>();
        response.getColumnValues("hashes").forEach(text -> hashes.addAll(List.of(text.split(" ", -1))));
        return hashes;
    }

    private static ProbeResult createNoRowsResult(String relationName) {
        return ProbeResult.untested(relationName, "None of the tenants can read a row, so a leak cannot be detected.");
    }
}
