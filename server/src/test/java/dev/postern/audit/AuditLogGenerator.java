package dev.postern.audit;

import static java.time.temporal.ChronoUnit.DAYS;

import dev.postern.audit.AuditRecord.Kind;
import dev.postern.audit.AuditRecord.Request;
import dev.postern.config.Settings;
import dev.postern.problem.Problem;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Writes synthetic calls from two servers to {@code AUDIT_LOG}, for benchmarks and for the screenshot in the docs.
 * Arguments: record count, day count, tenant count.
 */
public final class AuditLogGenerator {
    private static final List<String> CALLERS =
            List.of("support-agent", "billing-agent", "sales-assistant", "nightly-digest", "ops-console");
    private static final List<String> RULES =
            List.of("BLOCKED_STAR", "BLOCKED_COLUMN", "BLOCKED_TABLE", "BLOCKED_FUNCTION");

    /** Each entry is a statement followed by its tables. */
    private static final List<List<String>> QUERIES = List.of(
            List.of("SELECT id, status, total FROM api.orders WHERE customer_id = $1 ORDER BY id DESC", "api.orders"),
            List.of("SELECT name, email, city FROM api.customers WHERE id = $1", "api.customers"),
            List.of("""
                    SELECT c.city, count(*), sum(o.total)
                    FROM api.orders o JOIN api.customers c ON c.id = o.customer_id
                    WHERE o.total > $1 GROUP BY 1 ORDER BY 3 DESC""", "api.orders", "api.customers"),
            List.of("SELECT due_on, sum(amount) FROM api.invoices WHERE amount > $1 GROUP BY 1", "api.invoices"),
            List.of("SELECT name, price FROM api.products WHERE price < $1 ORDER BY price", "api.products"));

    private final Random random = new Random(1);
    private final List<String> tenants;

    private AuditLogGenerator(int tenantCount) {
        tenants = IntStream.rangeClosed(1, tenantCount)
                .mapToObj(n -> "tenant-" + n)
                .toList();
    }

    public static void main(String[] args) throws IOException {
        new AuditLogGenerator(Integer.parseInt(args[2]))
                .generateLog(Settings.of(System.getenv()), Integer.parseInt(args[0]), Integer.parseInt(args[1]));
    }

    private void generateLog(Settings settings, int recordCount, int dayCount) throws IOException {
        Instant start = Instant.now().truncatedTo(DAYS).minus(dayCount, DAYS);
        for (int serverIndex = 0; serverIndex < 2; serverIndex++) {
            var chain = new HashChain(HashChainKey.fromSettings(settings));
            try (AuditSink sink = AuditLocation.openSink(settings)) {
                // Batch times are random, so the call count varies by day.
                int batchSize = Math.max(recordCount / dayCount / 40, 1);
                long[] minuteOffsets = random.longs(recordCount / 2 / batchSize, 0, dayCount * 1440L)
                        .sorted()
                        .toArray();
                int remainingCount = recordCount / 2;
                for (int i = 0; i < minuteOffsets.length; i++) {
                    Instant time = start.plusSeconds(60 * minuteOffsets[i]);
                    var batch = new ArrayList<HashChain.ChainedRecord>();
                    for (int size = remainingCount / (minuteOffsets.length - i); batch.size() < size; ) {
                        batch.add(chain.appendRecord(AuditRecordSerializer.serialize(generateRecord()), time));
                    }
                    remainingCount -= batch.size();
                    sink.writeRecords(batch);
                }
                sink.writeEndRecord(chain.appendEndRecord(start.plus(dayCount, DAYS)));
            }
        }
    }

    private AuditRecord generateRecord() {
        List<String> query = pickRandom(QUERIES);
        String id = new UUID(random.nextLong(), random.nextLong()).toString();
        Map<String, Object> arguments = Map.of("params", List.of(random.nextInt(10_000)));
        var request = new Request(
                id,
                pickRandom(CALLERS),
                pickRandom(tenants),
                "client",
                "default",
                "query",
                query.getFirst(),
                arguments);
        int percent = random.nextInt(100);
        if (percent < 5) {
            var problem = new Problem(Problem.Origin.REJECTED, "Not allowed.", pickRandom(RULES));
            return new AuditRecord(
                    Kind.CALL, request, List.of(), Verdict.REFUSED, problem, null, Duration.ofNanos(90_000));
        }
        List<String> tables = query.subList(1, query.size());
        var duration = Duration.ofNanos((long) (4e6 * Math.exp(random.nextGaussian())));
        if (percent == 5) {
            var problem = new Problem(Problem.Origin.DATABASE, "invalid input syntax for type integer", "22P02");
            return new AuditRecord(Kind.CALL, request, tables, Verdict.FAILED, problem, null, duration);
        }
        return new AuditRecord(Kind.CALL, request, tables, Verdict.ALLOWED, null, random.nextLong(40), duration);
    }

    /** Biased toward the start of {@code items}. */
    private <T> T pickRandom(List<T> items) {
        return items.get((int) (items.size() * Math.pow(random.nextDouble(), 1.8)));
    }
}
