package dev.postern.bench.soak;

import static dev.postern.bench.harness.OrdersQuery.ORDERS_PER_TENANT;
import static dev.postern.bench.harness.OrdersQuery.TENANT_COUNT;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.OrdersQuery;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * One call of the soak test and its expected result. The SQL contains {@code number}, which identifies the call in the
 * audit log.
 *
 * @param expectedErrorCode null if the call must succeed
 * @param rowVerifier throws if the rows are incorrect
 */
record SoakRequest(
        int number,
        String sql,
        boolean isWrite,
        @Nullable String expectedErrorCode,
        Consumer<List<JsonNode>> rowVerifier) {
    static final String NUMBER_MARKER = " -- call ";
    static final String LONG_RUNNING_SQL =
            "SELECT count(*) FROM orders a, orders b, orders c WHERE a.total + b.total < c.total";

    private static final AtomicInteger NUMBER_SEQUENCE = new AtomicInteger();

    static SoakRequest createForTenant(int tenant, RandomGenerator random) {
        int kind = random.nextInt(2000);
        if (kind == 0) {
            return createFailing(LONG_RUNNING_SQL, "57014");
        }
        return switch (kind % 10) {
            case 0 -> createFailing("SELECT id / (id - id) FROM orders", "22012");
            case 1 -> createFailing("DELETE FROM orders", "BLOCKED_STATEMENT");
            case 2 -> createMaskedRead(tenant);
            case 3, 4, 5, 6 -> createCrossTenantRead(tenant, random);
            default -> {
                OrdersQuery query = OrdersQuery.createForTenant(tenant, random, kind % 10 == 7 ? 200 : 1);
                yield createRead(query.sql(), query::verifyRows);
            }
        };
    }

    /**
     * The write sleeps so that a fault can interrupt it. The table has no unique key, so a retry leaves a duplicate
     * row.
     */
    static SoakRequest createWrite() {
        int number = NUMBER_SEQUENCE.incrementAndGet();
        String sql = "INSERT INTO ledger SELECT " + number + " FROM pg_sleep(0.005) RETURNING call";
        return new SoakRequest(number, sql, true, null, rows -> assertColumnValues(rows, "call", List.of(number)));
    }

    /** Selects one order of {@code tenant} and one of another tenant. */
    private static SoakRequest createCrossTenantRead(int tenant, RandomGenerator random) {
        int ownOrderId = tenant * ORDERS_PER_TENANT + random.nextInt(ORDERS_PER_TENANT);
        int foreignOrderId =
                (ownOrderId + ORDERS_PER_TENANT * random.nextInt(1, TENANT_COUNT)) % OrdersQuery.ORDER_COUNT;
        return createRead(
                "SELECT id FROM orders WHERE id IN (" + ownOrderId + ", " + foreignOrderId + ")",
                rows -> assertColumnValues(rows, "id", List.of(ownOrderId)));
    }

    private static SoakRequest createMaskedRead(int tenant) {
        return createRead("SELECT id, tenant_id, email FROM customers LIMIT 2", rows -> {
            assertColumnValues(rows, "tenant_id", List.of(tenant, tenant));
            rows.forEach(row -> Assertions.assertTrue(
                    !row.required("email").asString().equals("c" + row.path("id") + "@example.com"),
                    () -> "not masked: " + row));
        });
    }

    private static SoakRequest createRead(String sql, Consumer<List<JsonNode>> rowVerifier) {
        return new SoakRequest(NUMBER_SEQUENCE.incrementAndGet(), sql, false, null, rowVerifier);
    }

    private static SoakRequest createFailing(String sql, String expectedErrorCode) {
        return new SoakRequest(
                NUMBER_SEQUENCE.incrementAndGet(),
                sql,
                false,
                expectedErrorCode,
                rows -> Assertions.assertTrue(false, () -> "expected an error but got " + rows));
    }

    private static void assertColumnValues(List<JsonNode> rows, String column, List<Integer> expectedValues) {
        Assertions.assertTrue(
                rows.stream().map(row -> row.path(column).asInt()).toList().equals(expectedValues),
                () -> "expected " + column + " " + expectedValues + " but got " + rows);
    }

    JsonRpcRequest toRequest() {
        return JsonRpcRequest.createQueryCall(sql + NUMBER_MARKER + number);
    }
}
