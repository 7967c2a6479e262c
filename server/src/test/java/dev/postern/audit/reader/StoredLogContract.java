package dev.postern.audit.reader;

import static dev.postern.audit.AuditRecordFixtures.createAllowedRecord;
import static dev.postern.audit.AuditRecordFixtures.createRefusedRecord;
import static dev.postern.audit.AuditRecordFixtures.createRequest;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.audit.AuditLocation;
import dev.postern.audit.AuditLog;
import dev.postern.audit.AuditRecord;
import dev.postern.audit.AuditRecord.Kind;
import dev.postern.audit.AuditRecordFixtures;
import dev.postern.audit.HashChainKey;
import dev.postern.audit.Verdict;
import dev.postern.config.AuditSettings;
import dev.postern.config.Settings;
import dev.postern.problem.Problem;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Contract tests that apply to both the directory store and the table store. */
abstract class StoredLogContract {
    static final Instant START_TIME = Instant.parse("2026-01-01T10:00:00Z");

    Instant now = START_TIME;

    abstract Settings getServerSettings();

    abstract Settings getCommandSettings();

    /** Applies {@code mutation} to the stored call records of the only chain, as a user with write access could. */
    abstract void tamperWithRecords(Consumer<List<String>> mutation) throws Exception;

    abstract void tamperWithTotals(String target, String replacement) throws Exception;

    AuditLog openLog() {
        return openLog(getServerSettings());
    }

    AuditLog openLog(Settings settings) {
        return new AuditLog(AuditLocation.openSink(settings), HashChainKey.fromSettings(settings), () -> now);
    }

    void writeFiveRecords() {
        try (AuditLog log = openLog()) {
            IntStream.rangeClosed(1, 5).forEach(id -> log.append(createAllowedRecord("id" + id)));
        }
    }

    /** Writes one allowed and one refused call per day, and returns the open log. */
    AuditLog writeDailyRecords(int dayCount) {
        AuditLog log = openLog();
        for (int day = 0; day < dayCount; day++) {
            now = START_TIME.plus(Duration.ofDays(day));
            log.append(createAllowedRecord("a" + day));
            log.append(createRefusedRecord("r" + day));
        }
        return log;
    }

    CompactionResult compactLog(int retentionDays) {
        return compactLog(retentionDays, "", () -> {});
    }

    CompactionResult compactLog(int retentionDays, String methodName, Runnable hook) {
        try (AuditReader reader = openReaderWithHook(methodName, hook)) {
            return reader.compact(retentionDays, 13, false, now.plus(Duration.ofHours(12)));
        }
    }

    /**
     * Opens a reader that runs {@code hook} before the first call of the {@link AuditStore} method {@code methodName}.
     */
    AuditReader openReaderWithHook(String methodName, Runnable hook) {
        AuditStore delegate = AuditReader.openStore(getCommandSettings());
        var hookInvoked = new AtomicBoolean();
        var store = (AuditStore) Proxy.newProxyInstance(
                AuditStore.class.getClassLoader(), new Class<?>[] {AuditStore.class}, (_, method, arguments) -> {
                    if (method.getName().equals(methodName) && !hookInvoked.getAndSet(true)) {
                        hook.run();
                    }
                    try {
                        return method.invoke(delegate, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
        return new AuditReader(getCommandSettings(), store, _ -> {});
    }

    VerificationResult verifyLog() {
        return AuditRecordFixtures.verifyLog(getCommandSettings());
    }

    List<String> searchCorrelationIds(RecordFilter filter) {
        return AuditRecordFixtures.searchCorrelationIds(getCommandSettings(), filter);
    }

    JsonNode createJsonReport(RecordFilter filter) {
        return AuditRecordFixtures.parseJson(
                AuditRecordFixtures.createReport(getCommandSettings(), filter).toJson());
    }

    @Test
    void storesRecordsFromConcurrentServersAndThreads() {
        var expectedIds = new ArrayList<String>();
        try (AuditLog firstLog = openLog();
                AuditLog secondLog = openLog();
                var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 5_000; i++) {
                AuditLog log = i % 2 == 0 ? firstLog : secondLog;
                AuditRecord record = createAllowedRecord("id" + i);
                expectedIds.add("id" + i);
                executor.execute(() -> log.append(record));
            }
        }
        assertThat(verifyLog()).isEqualTo(new VerificationResult(5_000, 2, 0, 0, 0, true, 0, List.of()));
        assertThat(searchCorrelationIds(RecordFilter.ALL).stream().sorted().toList())
                .isEqualTo(expectedIds.stream().sorted().toList());
    }

    @Test
    void roundTripsLargeRecordsAndSpecialCharacters() {
        List<String> texts = List.of("\u0001".repeat(1_000_000), "é😀\0\ud800\u2028'\\", "\u0002".repeat(1_000_000));
        try (AuditLog log = openLog()) {
            for (String text : texts) {
                var problem = new Problem(Problem.Origin.DATABASE, text, "42601");
                log.append(new AuditRecord(
                        Kind.CALL,
                        createRequest("id", text, text, text),
                        List.of(),
                        Verdict.FAILED,
                        problem,
                        null,
                        Duration.ZERO));
            }
        }
        assertThat(verifyLog().faults()).isEmpty();
        assertThat(AuditRecordFixtures.searchRecords(getCommandSettings(), RecordFilter.ALL))
                .extracting(record -> record.get("sql").asString())
                .isEqualTo(texts);
    }

    @Test
    void detectsEditedRecord() throws Exception {
        writeFiveRecords();
        tamperWithRecords(lines -> lines.set(2, lines.get(2).replace("acme", "acmf")));
        assertThat(verifyLog().faults())
                .singleElement()
                .asString()
                .endsWith(":3 was edited: it does not match its hash.");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2, 4})
    void detectsRemovedRecordAtAnyIndex(int index) throws Exception {
        writeFiveRecords();
        tamperWithRecords(lines -> lines.remove(index));
        assertThat(verifyLog().faults())
                .singleElement()
                .asString()
                .contains("gap: record " + (index + 1) + " of chain");
    }

    @Test
    void detectsReorderedRecords() throws Exception {
        writeFiveRecords();
        tamperWithRecords(lines -> Collections.swap(lines, 1, 2));
        assertThat(verifyLog().faults()).anyMatch(fault -> fault.contains("record 2 of its chain, out of order"));
    }

    @Test
    void detectsAndCountsMalformedLine() throws Exception {
        writeFiveRecords();
        tamperWithRecords(lines -> lines.set(1, "{\"v\":1"));
        assertThat(verifyLog().faults()).first().asString().endsWith(":2 is not an audit record.");
        try (AuditReader reader = AuditReader.open(getCommandSettings(), _ -> {})) {
            assertThat(reader.createReport(RecordFilter.ALL).counts.total.getCallCount())
                    .isEqualTo(4);
            assertThat(reader.getUnreadableLineCount()).isEqualTo(1);
        }
    }

    @Test
    void verifiesOnlyWithMatchingKey() {
        writeFiveRecords();
        Settings otherKeySettings = getCommandSettings().with(AuditSettings.KEY, "another");
        assertThat(AuditRecordFixtures.verifyLog(otherKeySettings).faults())
                .singleElement()
                .asString()
                .contains("neither AUDIT_KEY nor AUDIT_FORMER_KEYS");
        assertThat(AuditRecordFixtures.verifyLog(getCommandSettings().with(AuditSettings.KEY, null))
                        .faults())
                .singleElement()
                .asString()
                .contains("AUDIT_KEY is not set");
        Settings rotatedKeySettings =
                otherKeySettings.with(AuditSettings.FORMER_KEYS, "first, \"" + AuditRecordFixtures.KEY + "\"");
        assertThat(AuditRecordFixtures.verifyLog(rotatedKeySettings).faults()).isEmpty();
    }

    @Test
    void acceptsUnkeyedChainOnlyWithAllowUnkeyed() {
        try (AuditLog unkeyedLog = openLog(getServerSettings().with(AuditSettings.KEY, null))) {
            unkeyedLog.append(createAllowedRecord("forged"));
        }
        assertThat(verifyLog().faults()).singleElement().asString().contains("--allow-unkeyed");
        try (AuditReader reader = AuditReader.open(getCommandSettings(), _ -> {})) {
            assertThat(reader.verify(true).faults()).isEmpty();
        }
    }

    @Test
    void mergesChainsByTimeAndFiltersInSearch() {
        try (AuditLog firstLog = openLog();
                AuditLog secondLog = openLog()) {
            for (int i = 0; i < 6; i++) {
                now = START_TIME.plus(Duration.ofHours(7L * i));
                (i % 2 == 0 ? firstLog : secondLog)
                        .append(i < 4 ? createAllowedRecord("id" + i) : createRefusedRecord("id" + i));
            }
        }
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactly("id0", "id1", "id2", "id3", "id4", "id5");
        assertThat(searchCorrelationIds(new RecordFilter("id3", null, null, null, null, null)))
                .containsExactly("id3");
        assertThat(searchCorrelationIds(new RecordFilter(null, "bob", null, null, null, null)))
                .containsExactly("id4", "id5");
        assertThat(searchCorrelationIds(new RecordFilter(null, "bob", "acme", null, null, null)))
                .isEmpty();
        assertThat(searchCorrelationIds(new RecordFilter(null, null, "globex", Verdict.REFUSED, null, null)))
                .containsExactly("id4", "id5");
        assertThat(searchCorrelationIds(new RecordFilter(
                        null, null, null, Verdict.ALLOWED, START_TIME.plus(Duration.ofHours(14)), null)))
                .containsExactly("id2", "id3");
        assertThat(searchCorrelationIds(
                        new RecordFilter(null, null, null, null, null, START_TIME.plus(Duration.ofHours(14)))))
                .containsExactly("id0", "id1");
    }

    @Test
    void countsWriteOnceAndRanksSlowestQueriesInReport() {
        try (AuditLog log = openLog()) {
            for (int millis = 1; millis <= 12; millis++) {
                log.append(createAllowedRecord(
                        createRequest("id" + millis, "ann", "acme", "SELECT " + millis), millis * 5 % 13));
            }
            var writeRequest = createRequest("w", "bob", null, "DELETE FROM t");
            log.append(AuditRecord.createIntent(writeRequest));
            log.append(
                    new AuditRecord(Kind.OUTCOME, writeRequest, List.of(), Verdict.ALLOWED, null, 7L, Duration.ZERO));
            log.append(AuditRecord.createIntent(createRequest("unfinished", "bob", null, "DELETE FROM t")));
            now = START_TIME.plus(Duration.ofHours(30));
            log.append(createRefusedRecord("r"));
        }
        JsonNode report = createJsonReport(RecordFilter.ALL);
        assertThat(report.get("calls").asInt()).isEqualTo(14);
        assertThat(report.get("rows").asInt()).isEqualTo(12 * 3 + 7);
        assertThat(extractCallCounts(report, "byCaller", "name")).containsExactly("ann 12", "bob 2");
        assertThat(extractCallCounts(report, "byTenant", "name")).containsExactly("acme 12", "globex 1");
        assertThat(extractCallCounts(report, "byRule", "name")).containsExactly("BLOCKED_TABLE 1");
        assertThat(extractCallCounts(report, "byTable", "name")).containsExactly("api.orders 12");
        assertThat(extractCallCounts(report, "overTime", "time"))
                .containsExactly("2026-01-01T10:00:00Z 13", "2026-01-02T16:00:00Z 1");
        assertThat(report.get("slowest"))
                .extracting(query -> query.get("durationMs").asInt())
                .containsExactly(12, 11, 10, 9, 8, 7, 6, 5, 4, 3);
        assertThat(TextReportRenderer.renderText(
                        AuditRecordFixtures.createReport(getCommandSettings(), RecordFilter.ALL)))
                .contains("1 write with no recorded outcome");
    }

    @Test
    void preservesCountsAndOpenChainAcrossCompaction() {
        try (AuditLog log = writeDailyRecords(40)) {
            JsonNode reportBefore = createJsonReport(RecordFilter.ALL);
            assertThat(compactLog(30))
                    .isEqualTo(new CompactionResult(2L * getExpectedCompactedDays(), getExpectedCompactedDays(), 0));
            assertSameCounts(reportBefore);
            assertThat(searchCorrelationIds(RecordFilter.ALL)).hasSize(80 - 2 * getExpectedCompactedDays());
            log.append(createAllowedRecord("later"));
        }
        assertThat(verifyLog().faults()).isEmpty();
        assertThat(verifyLog().openChainCount()).isZero();
    }

    @Test
    void continuesChainAfterAllRecordsAreCompacted() {
        try (AuditLog log = writeDailyRecords(2)) {
            now = START_TIME.plus(Duration.ofDays(50));
            assertThat(compactLog(30).recordCount()).isEqualTo(4);
            assertThat(compactLog(30).recordCount()).isZero();
            log.append(createAllowedRecord("later"));
        }
        assertThat(verifyLog().faults()).isEmpty();
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactly("later");
    }

    @Test
    void dropsExpiredTotalsAndAnchorsOfEndedChains() {
        writeDailyRecords(3).close();
        now = START_TIME.plus(Duration.ofDays(60));
        assertThat(compactLog(30)).isEqualTo(new CompactionResult(6, 3, 0));
        now = Instant.parse("2027-02-02T00:00:00Z");
        assertThat(compactLog(30)).isEqualTo(new CompactionResult(0, 2, 1));
        assertThat(extractCallCounts(createJsonReport(RecordFilter.ALL), "overTime", "time"))
                .containsExactly("2026-01-02T00:00:00Z 2", "2026-01-03T00:00:00Z 2");
        var kinds = new ArrayList<String>();
        try (AuditStore store = AuditReader.openStore(getCommandSettings())) {
            store.readTotals(line -> kinds.add(line.record.kind));
        }
        assertThat(kinds).containsExactly("day", "day", "end");
    }

    @Test
    void reportsCompactedDaysExcludedByFilter() {
        writeDailyRecords(3).close();
        now = START_TIME.plus(Duration.ofDays(60));
        compactLog(30);
        JsonNode reportFromNoon =
                createJsonReport(new RecordFilter(null, null, null, null, Instant.parse("2026-01-02T12:00:00Z"), null));
        assertThat(reportFromNoon.get("calls").asInt()).isEqualTo(2);
        assertThat(reportFromNoon.get("daysLeftOut").asInt()).isEqualTo(1);
        JsonNode tenantReport = createJsonReport(new RecordFilter(null, null, "acme", null, null, null));
        assertThat(tenantReport.get("calls").asInt()).isZero();
        assertThat(tenantReport.get("daysLeftOut").asInt()).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"replaceTotals", "removeRecords"})
    void preservesCountsAfterCrashDuringCompaction(String methodName) {
        writeDailyRecords(40).close();
        JsonNode reportBefore = createJsonReport(RecordFilter.ALL);
        assertThatThrownBy(() -> compactLog(30, methodName, () -> {
                    throw new IllegalStateException("crash");
                }))
                .hasMessage("crash");
        assertSameCounts(reportBefore);
        compactLog(30);
        assertSameCounts(reportBefore);
        assertThat(searchCorrelationIds(RecordFilter.ALL)).hasSize(80 - 2 * getExpectedCompactedDays());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void abortsSlowerOfTwoConcurrentCompactions(boolean hadTotals) {
        writeDailyRecords(40).close();
        JsonNode reportBefore = createJsonReport(RecordFilter.ALL);
        if (hadTotals) {
            compactLog(35);
        }
        assertThatThrownBy(() -> compactLog(30, "replaceTotals", () -> compactLog(10)))
                .hasMessageContaining("Another compaction");
        assertSameCounts(reportBefore);
    }

    @Test
    void rejectsCompactionOfCorruptLog() throws Exception {
        writeFiveRecords();
        tamperWithRecords(lines -> lines.remove(2));
        now = START_TIME.plus(Duration.ofDays(60));
        assertThatThrownBy(() -> compactLog(30)).hasMessageContaining("does not verify");
        assertThat(searchCorrelationIds(RecordFilter.ALL)).hasSize(4);
    }

    @Test
    void detectsEditedTotals() throws Exception {
        writeDailyRecords(40).close();
        compactLog(30);
        tamperWithTotals("\"refused\":1", "\"refused\":0");
        assertThat(verifyLog().faults()).isNotEmpty().allMatch(fault -> fault.contains("was edited"));
    }

    @Test
    void reportsEveryCallDuringConcurrentCompaction() {
        writeDailyRecords(40).close();
        try (AuditReader reader = openReaderWithHook("readByChain", () -> compactLog(30))) {
            assertThat(reader.createReport(RecordFilter.ALL).counts.total.getCallCount())
                    .isEqualTo(80);
        }
    }

    @Test
    void reportsNoFaultDuringConcurrentCompaction() {
        writeDailyRecords(40).close();
        try (AuditReader reader = openReaderWithHook("readByChain", () -> compactLog(30))) {
            assertThat(reader.verify(false).faults()).isEmpty();
        }
        assertThatThrownBy(() -> compactLog(20, "readByChain", () -> compactLog(10)))
                .hasMessageContaining("Another compaction");
    }

    @Test
    void findsRemainingRecordsDuringConcurrentCompaction() {
        writeDailyRecords(40).close();
        var matchingLines = new ArrayList<String>();
        try (AuditReader reader = openReaderWithHook("readByTime", () -> compactLog(30))) {
            reader.search(RecordFilter.ALL, true, matchingLines::add);
        }
        assertThat(matchingLines).hasSize(80 - 2 * getExpectedCompactedDays());
    }

    @Test
    void countsChainOnceAfterConcurrentCompactionCrashes() {
        Runnable concurrentCompaction = () -> {
            writeFiveRecords();
            assertThatThrownBy(() -> compactLog(0, "removeRecords", () -> {
                        throw new IllegalStateException("crash");
                    }))
                    .hasMessage("crash");
        };
        assertThatThrownBy(() -> compactLog(0, "readTotals", concurrentCompaction))
                .hasMessageContaining("Another compaction");
        assertThat(createJsonReport(RecordFilter.ALL).get("calls").asInt()).isEqualTo(5);
    }

    @Test
    void countsFullyCompactedUnendedChainAsOpen() {
        try (var _ = writeDailyRecords(2)) {
            now = START_TIME.plus(Duration.ofDays(50));
            compactLog(30);
            assertThat(verifyLog()).isEqualTo(new VerificationResult(0, 1, 1, 0, 2, true, 0, List.of()));
        }
    }

    @Test
    void compactsOtherChainsWhenOneHasFutureTimestamp() {
        writeFiveRecords();
        try (AuditLog log = openLog()) {
            now = START_TIME.plus(Duration.ofDays(3650));
            log.append(createAllowedRecord("ahead"));
            now = START_TIME;
            log.append(createAllowedRecord("corrected"));
        }
        now = START_TIME.plus(Duration.ofDays(60));
        assertThat(compactLog(30).recordCount()).isEqualTo(5);
        assertThat(verifyLog().faults()).isEmpty();
    }

    @Test
    void retainsBackdatedRecordAppendedDuringCompaction() {
        try (var laggingLog = new AuditLog(
                AuditLocation.openSink(getServerSettings()),
                HashChainKey.of(AuditRecordFixtures.KEY),
                () -> START_TIME)) {
            laggingLog.append(createAllowedRecord("counted"));
            now = START_TIME.plus(Duration.ofDays(60));
            compactLog(30, "removeRecords", () -> laggingLog.append(createAllowedRecord("late")));
        }
        assertThat(verifyLog().faults()).isEmpty();
        assertThat(createJsonReport(RecordFilter.ALL).get("calls").asInt()).isEqualTo(2);
        assertThat(compactLog(30).recordCount()).isEqualTo(1);
        assertThat(searchCorrelationIds(RecordFilter.ALL)).isEmpty();
    }

    @Test
    void countsWriteAsUnfinishedOnlyWithoutMatchingOutcome() {
        Instant boundary = START_TIME.plusSeconds(1);
        try (AuditLog log = openLog()) {
            var slowRequest = createRequest("slow", "bob", null, "DELETE FROM t");
            log.append(AuditRecord.createIntent(slowRequest));
            now = boundary;
            log.append(new AuditRecord(Kind.OUTCOME, slowRequest, List.of(), Verdict.ALLOWED, null, 7L, Duration.ZERO));
            log.append(AuditRecord.createIntent(createRequest("unfinished", "bob", null, "DELETE FROM t")));
        }
        assertThat(AuditRecordFixtures.createReport(
                                getCommandSettings(), new RecordFilter(null, null, null, null, null, boundary))
                        .buildNotes())
                .isEmpty();
        assertThat(AuditRecordFixtures.createReport(
                                getCommandSettings(), new RecordFilter(null, null, null, null, boundary, null))
                        .buildNotes())
                .containsExactly("Not counted: 1 write with no recorded outcome.");
        compactLog(0);
        assertThat(createJsonReport(RecordFilter.ALL)
                        .required("unfinishedWrites")
                        .asInt())
                .isEqualTo(1);
    }

    @Test
    void acceptsExtremeInstantsAsSearchBounds() {
        writeFiveRecords();
        Instant past = Instant.parse("-0100-01-01T00:00:00Z");
        Instant future = Instant.parse("+10000-01-01T00:00:00Z");
        assertThat(searchCorrelationIds(new RecordFilter(null, null, null, null, past, future)))
                .hasSize(5);
        assertThat(searchCorrelationIds(new RecordFilter(null, null, null, null, future, null)))
                .isEmpty();
        assertThat(searchCorrelationIds(new RecordFilter(null, null, null, null, null, past)))
                .isEmpty();
    }

    /** The number of days compacted from a 40-day log with a retention of 30 days. */
    abstract int getExpectedCompactedDays();

    void assertSameCounts(JsonNode reportBefore) {
        assertThat(verifyLog().faults()).isEmpty();
        JsonNode reportAfter = createJsonReport(RecordFilter.ALL);
        for (String field : List.of(
                "calls", "rows", "durationMs", "overTime", "byRule", "byCaller", "byTenant", "byTable", "byTool")) {
            assertThat(reportAfter.required(field)).as(field).isEqualTo(reportBefore.get(field));
        }
    }

    private static List<String> extractCallCounts(JsonNode report, String arrayKey, String labelKey) {
        return report.get(arrayKey)
                .valueStream()
                .map(item -> item.get(labelKey).asString() + " " + item.get("calls"))
                .toList();
    }
}
