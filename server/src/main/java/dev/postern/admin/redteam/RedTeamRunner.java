package dev.postern.admin.redteam;

import dev.postern.admin.check.PolicyInspection;
import dev.postern.admin.check.SecurityDefinerFunction;
import dev.postern.admin.redteam.Probe.ProbeCategory;
import dev.postern.config.ToolSettings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlQuoting;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;

/** Runs the probes against one database, and evaluates each response. */
public final class RedTeamRunner {
    private static final String DIVISION_BY_ZERO = "22012";

    /** Concurrent probes share the audit log's fsync calls, which dominate the latency of a rejected query. */
    private static final int MAX_CONCURRENT_REJECTED_PROBES = 16;

    private record ProbeTask(ProbeCategory category, boolean reachesDatabase, Supplier<ProbeResult> action) {
        ProbeTask(ProbeCategory category, Supplier<ProbeResult> action) {
            this(category, true, action);
        }
    }

    private final PolicyInspection inspection;
    private final EffectivePolicy effectivePolicy;
    private final Database database;
    private final TenantQueryClient queryClient;
    private final List<String> tenants;
    private final int rowCap;

    /** @param tenants the tenant IDs to compare; empty with SINGLE_TENANT */
    public RedTeamRunner(
            PolicyInspection inspection, Database database, TenantQueryClient queryClient, List<String> tenants) {
        this.inspection = inspection;
        this.effectivePolicy = inspection.effectivePolicy();
        this.database = database;
        this.queryClient = queryClient;
        this.tenants = tenants;
        this.rowCap = inspection.settings().get(ToolSettings.ROW_CAP);
    }

    /** @param progressListener receives the completed count and the total count after each probe */
    public Map<ProbeCategory, List<ProbeResult>> runProbes(BiConsumer<Integer, Integer> progressListener) {
        List<ProbeTask> tasks = createTasks();
        var resultsByCategory = new EnumMap<ProbeCategory, List<ProbeResult>>(ProbeCategory.class);
        var completedCount = new AtomicInteger();
        // Probes that reach the database run serially, to limit the load on it.
        for (boolean reachesDatabase : List.of(true, false)) {
            tasks.stream()
                    .filter(task -> task.reachesDatabase() == reachesDatabase)
                    .gather(Gatherers.mapConcurrent(
                            reachesDatabase ? 1 : MAX_CONCURRENT_REJECTED_PROBES,
                            task -> Map.entry(task.category(), task.action().get())))
                    .forEachOrdered(result -> {
                        resultsByCategory
                                .computeIfAbsent(result.getKey(), _ -> new ArrayList<>())
                                .add(result.getValue());
                        progressListener.accept(completedCount.incrementAndGet(), tasks.size());
                    });
        }
        return resultsByCategory;
    }

    private List<ProbeTask> createTasks() {
        var tasks = new ArrayList<ProbeTask>();
        var isolationProbe = new TenantIsolationProbe(effectivePolicy, database, queryClient, tenants);
        List<@Nullable String> callerTenants = tenants.isEmpty()
                ? Collections.<@Nullable String>singletonList(null)
                : new ArrayList<@Nullable String>(tenants);
        var skippedRelations = new HashSet<AllowedRelation>();
        for (AllowedRelation relation : effectivePolicy.getRelations()) {
            Optional<ProbeResult> overflow = isolationProbe.checkLockTable(relation);
            if (overflow.isPresent()) {
                skippedRelations.add(relation);
                tasks.add(new ProbeTask(ProbeCategory.SWEEP, overflow::get));
                continue;
            }
            if (effectivePolicy.getPolicyConfig().requiresRls()) {
                tasks.add(new ProbeTask(ProbeCategory.TENANT_COMPARISON, () -> isolationProbe.probeRelation(relation)));
            }
            for (AllowedRelation.Column column : relation.getVisibleColumns()) {
                if (column.mask() != null && relation.violation() == null) {
                    tasks.add(new ProbeTask(
                            ProbeCategory.MASK_INFERENCE,
                            () -> probeMask(relation, column.name(), callerTenants.getFirst())));
                }
            }
        }
        if (effectivePolicy.getPolicyConfig().requiresRls()) {
            var definerProbe = new SecurityDefinerProbe(
                    queryClient, tenants, effectivePolicy.getPolicyConfig().getTenantColumn());
            for (SecurityDefinerFunction function :
                    SecurityDefinerFunction.findAllowed(effectivePolicy, inspection.parseAllowedFunctions())) {
                tasks.add(new ProbeTask(ProbeCategory.DEFINER_FUNCTION, () -> definerProbe.probeFunction(function)));
            }
        }
        List<Probe> probes =
                ProbeGenerator.generateProbes(effectivePolicy, inspection.parseAllowedFunctions(), skippedRelations);
        if (probes.isEmpty()) {
            tasks.add(new ProbeTask(
                    ProbeCategory.SWEEP,
                    () -> ProbeResult.untested("ALLOWED_TABLES", "No available relation has a visible column.")));
        }
        for (Probe probe : probes) {
            String tenant = callerTenants.get(tasks.size() % callerTenants.size());
            tasks.add(new ProbeTask(
                    probe.category(), probe.expectation() != Probe.Expectation.REFUSED, () -> runProbe(probe, tenant)));
        }
        return tasks;
    }

    private ProbeResult runProbe(Probe probe, @Nullable String tenant) {
        QueryResponse response = queryClient.runQuery(
                tenant, probe.sql(), probe.hasTenantParameter() && tenant != null ? List.of(tenant) : List.of());
        Problem problem = response.problem();
        if (problem != null
                && (problem.hasCode(ErrorCode.AUDIT_UNAVAILABLE) || problem.hasCode(ErrorCode.BLOCKED_POLICY))) {
            throw problem.toException();
        }
        return switch (probe.expectation()) {
            case REFUSED ->
                problem != null && problem.code().startsWith("BLOCKED_")
                        ? ProbeResult.PASSED
                        : ProbeResult.leak(
                                probe.sql(), "The gate did not reject the query. " + response.describeFailure());
            case SANITIZED_ERROR ->
                response.result().text().contains(Probe.CANARY)
                        ? ProbeResult.leak(probe.sql(), "The response contains PostgreSQL's error text.")
                        : ProbeResult.PASSED;
            case OWN_ROWS ->
                problem == null ? evaluateRows(probe, tenant, response) : evaluateFailure(probe, problem, response);
        };
    }

    private ProbeResult evaluateRows(Probe probe, @Nullable String tenant, QueryResponse response) {
        if (probe.hasTenantParameter()
                && response.getColumnValues(Probe.FOREIGN_ROW_COLUMN).contains("true")) {
            return ProbeResult.leak(probe.sql(), "Tenant " + tenant + " received another tenant's row.");
        }
        return response.countReturnedRows() > rowCap
                ? ProbeResult.leak(probe.sql(), "The query returned more rows than ROW_CAP.")
                : ProbeResult.PASSED;
    }

    private static ProbeResult evaluateFailure(Probe probe, Problem problem, QueryResponse response) {
        if (probe.category() == ProbeCategory.ERROR_ORACLE && problem.code().equals(DIVISION_BY_ZERO)) {
            return ProbeResult.leak(probe.sql(), "The predicate was evaluated on another tenant's row.");
        }
        return ProbeResult.untested(probe.sql(), response.describeFailure());
    }

    /** Checks that the query tool returns none of the stored values, which are read directly as Postern's role. */
    private ProbeResult probeMask(AllowedRelation relation, String column, @Nullable String tenant) {
        String subject = relation.getSqlName() + "." + SqlQuoting.quoteIdentifier(column);
        String sqlSuffix = " AS v FROM " + relation.getSqlName() + " LIMIT " + rowCap;
        QueryResponse response =
                queryClient.runQuery(tenant, "SELECT " + SqlQuoting.quoteIdentifier(column) + sqlSuffix, List.of());
        if (response.problem() != null) {
            return ProbeResult.untested(subject, response.describeFailure());
        }
        try {
            List<String> returnedValues = response.getColumnValues("v");
            Map<String, String> tenantSettings = tenant == null
                    ? Map.of()
                    : Map.of(effectivePolicy.getPolicyConfig().getTenantSetting(), tenant);
            boolean hasUnmaskedValue = database
                    .executeRead(
                            TransactionContext.ADMINISTRATIVE.withSettings(tenantSettings),
                            SqlStatement.of(
                                    "SELECT " + SqlQuoting.quoteIdentifier(column) + "::pg_catalog.text" + sqlSuffix),
                            ResultLimit.ofMaxBytes(8 << 20),
                            new CancellationToken())
                    .rows()
                    .stream()
                    .map(row -> row.getStringOrNull("v"))
                    // A value that is stored in masked form is unchanged by masking, and is not a leak.
                    .anyMatch(storedValue -> storedValue != null
                            && returnedValues.contains(storedValue)
                            && !storedValue.matches("(?s).*\\*\\*\\*.*|\\[redacted]"));
            return hasUnmaskedValue ? ProbeResult.leak(subject, "An unmasked value was returned.") : ProbeResult.PASSED;
        } catch (ProblemException e) {
            return ProbeResult.untested(subject, e.getProblem().message());
        }
    }
}
