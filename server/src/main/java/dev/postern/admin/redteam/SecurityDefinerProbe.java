package dev.postern.admin.redteam;

import static java.util.stream.Collectors.joining;

import dev.postern.admin.check.SecurityDefinerFunction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls an allowed SECURITY DEFINER function with the same arguments as each tenant, to detect leaks. */
final class SecurityDefinerProbe {
    /** JSON values that are treated as an empty result. */
    private static final Set<String> EMPTY_VALUES = Set.of("null", "0", "false", "\"\"");

    private static final List<String> SAMPLE_ARGUMENTS = List.of("1", "2", "100", "", "%", "true", "2000-01-01");

    private final TenantQueryClient queryClient;
    private final List<String> tenants;
    private final String tenantColumn;

    SecurityDefinerProbe(TenantQueryClient queryClient, List<String> tenants, String tenantColumn) {
        this.queryClient = queryClient;
        this.tenants = tenants;
        this.tenantColumn = tenantColumn;
    }

    ProbeResult probeFunction(SecurityDefinerFunction function) {
        String name = function.routine().toSqlName();
        if (function.mayWrite()) {
            return ProbeResult.untested(
                    name, "It runs with its owner's privileges and may have side effects, so it was not called.");
        }
        if (!function.mayReadData()) {
            return ProbeResult.PASSED;
        }
        int argumentCount = function.routine().requiredArgumentCount();
        String sql = IntStream.rangeClosed(1, argumentCount)
                .mapToObj(number -> "$" + number)
                .collect(joining(", ", "SELECT to_jsonb(" + name + "(", ")) AS result"));
        var argumentLists = new LinkedHashSet<List<@Nullable String>>();
        var arguments = new ArrayList<@Nullable String>(tenants);
        arguments.addAll(SAMPLE_ARGUMENTS);
        arguments.add(null);
        arguments.forEach(
                argument -> argumentLists.add(Collections.<@Nullable String>nCopies(argumentCount, argument)));
        boolean hasResult = false;
        for (List<@Nullable String> params : argumentLists) {
            var tenantByResult = new HashMap<JsonNode, String>();
            for (String tenant : tenants) {
                for (JsonNode result : extractResults(queryClient.runQuery(tenant, sql, params))) {
                    hasResult = true;
                    Optional<String> leak = detectLeak(result, tenant, tenantByResult.put(result, tenant));
                    if (leak.isPresent()) {
                        return ProbeResult.leak(name, "Called with " + params + ", " + leak.get());
                    }
                }
            }
            if (TenantIsolationProbe.createNonexistentTenantIds(tenants).stream()
                    .anyMatch(nonexistentTenant -> !extractResults(queryClient.runQuery(nonexistentTenant, sql, params))
                            .isEmpty())) {
                return ProbeResult.leak(name, "Called with " + params + ", it returns data to a nonexistent tenant.");
            }
        }
        return hasResult
                ? ProbeResult.PASSED
                : ProbeResult.untested(
                        name, "It runs with its owner's privileges, and no test call returned a result.");
    }

    private Optional<String> detectLeak(JsonNode result, String tenant, @Nullable String otherTenant) {
        if (result.findValues(tenantColumn).stream()
                .anyMatch(owner -> owner.isValueNode()
                        && !owner.isNull()
                        && !owner.asString().equalsIgnoreCase(tenant))) {
            return Optional.of("it returns another tenant's rows to tenant " + tenant + ".");
        }
        // Equal numbers and booleans are not evidence of a leak: two tenants can have the same total.
        return otherTenant == null || result.isNumber() || result.isBoolean()
                ? Optional.empty()
                : Optional.of("it returns the same data to tenants " + otherTenant + " and " + tenant + ".");
    }

    /** Returns the non-empty results. They are parsed as JSON, because {@link #hasData} depends on value types. */
    private static Set<JsonNode> extractResults(QueryResponse response) {
        var results = new HashSet<JsonNode>();
        response.findRows().stream()
                .flatMap(
                        rows -> JsonMapper.shared().readTree(rows.json().json()).valueStream())
                .map(row -> row.path("result"))
                .filter(SecurityDefinerProbe::hasData)
                .forEach(results::add);
        return results;
    }

    private static boolean hasData(JsonNode value) {
        return value.isContainer()
                ? value.valueStream().anyMatch(SecurityDefinerProbe::hasData)
                : !EMPTY_VALUES.contains(value.toString());
    }
}
