package dev.postern.bench.harness;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.random.RandomGenerator;
import tools.jackson.databind.JsonNode;

/** A query for {@code rowCount} consecutive orders from {@code firstId}, which can verify its result. */
public record OrdersQuery(String sql, int firstId, int rowCount) {
    public static final int TENANT_COUNT = 200;
    public static final int ORDERS_PER_TENANT = 1500;
    public static final int ORDER_COUNT = TENANT_COUNT * ORDERS_PER_TENANT;
    public static final String SELECT = "SELECT id, customer_id, reference, status, total, placed_at FROM orders";

    private static final List<String> STATUSES = List.of("open", "paid", "shipped");
    private static final Instant FIRST_ORDER_TIME = Instant.parse("2025-01-01T00:00:00Z");

    public static OrdersQuery of(int firstId, int rowCount) {
        String where =
                rowCount == 1 ? " WHERE id = " + firstId : " WHERE id >= " + firstId + " ORDER BY id LIMIT " + rowCount;
        return new OrdersQuery(SELECT + where, firstId, rowCount);
    }

    /** Selects from all tenants. Like SQL from a model, the text rarely repeats. */
    public static OrdersQuery createRandom(RandomGenerator random, int rowCount) {
        return of(random.nextInt(ORDER_COUNT - rowCount), rowCount);
    }

    public static OrdersQuery createForTenant(int tenant, RandomGenerator random, int rowCount) {
        return of(tenant * ORDERS_PER_TENANT + random.nextInt(ORDERS_PER_TENANT - rowCount), rowCount);
    }

    /** Compares every value. */
    public void verifyRows(List<JsonNode> rows) {
        Assertions.assertTrue(
                rows.size() == rowCount,
                () -> "expected " + rowCount + " rows but got " + rows.size() + " from " + sql);
        for (int i = 0; i < rowCount; i++) {
            JsonNode row = rows.get(i);
            Assertions.assertTrue(matchesOrder(row, firstId + i), () -> "unexpected row " + row + " from " + sql);
        }
    }

    /** Checks only that the {@code reference} values appear in order, which is fast enough for a load test. */
    public void verifyReferences(TimedResponse response) {
        String text = response.toString();
        int index = 0;
        for (int id = firstId; id < firstId + rowCount && index >= 0; id++) {
            index = text.indexOf(formatReference(id), index);
        }
        Assertions.assertTrue(index >= 0, () -> "unexpected response to " + sql + ": " + text);
    }

    public static boolean matchesOrder(JsonNode row, int id) {
        return row.size() == 6
                && row.path("id").asInt() == id
                && row.path("customer_id").asInt() == id % 5000
                && row.path("reference").asString().equals(formatReference(id))
                && row.path("status").asString().equals(STATUSES.get(id % 3))
                && new BigDecimal(row.path("total").asString()).compareTo(BigDecimal.valueOf(id * 37L % 100_000, 2))
                        == 0
                && OffsetDateTime.parse(row.path("placed_at").asString().replace(' ', 'T'))
                        .toInstant()
                        .equals(FIRST_ORDER_TIME.plus(id, ChronoUnit.MINUTES));
    }

    private static String formatReference(int id) {
        return "ORD-" + id + "-X";
    }
}
