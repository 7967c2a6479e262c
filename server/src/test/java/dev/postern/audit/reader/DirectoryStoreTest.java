package dev.postern.audit.reader;

import static dev.postern.audit.AuditRecordFixtures.createAllowedRecord;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.audit.AuditLocation;
import dev.postern.audit.AuditLog;
import dev.postern.audit.AuditRecord;
import dev.postern.audit.AuditRecordFixtures;
import dev.postern.audit.AuditRecordSerializer;
import dev.postern.audit.AuditSink;
import dev.postern.audit.DirectorySink;
import dev.postern.audit.HashChain;
import dev.postern.audit.HashChainKey;
import dev.postern.config.AuditSettings;
import dev.postern.config.Settings;
import dev.postern.testing.Stress;
import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@UnitTest
class DirectoryStoreTest extends StoredLogContract {
    @TempDir
    Path directory;

    @Override
    Settings getServerSettings() {
        return AuditRecordFixtures.createSettings(directory);
    }

    @Override
    Settings getCommandSettings() {
        return getServerSettings();
    }

    @Override
    void tamperWithRecords(Consumer<List<String>> mutation) throws IOException {
        List<String> lines = Files.readAllLines(listRecordFiles().getFirst());
        mutation.accept(lines);
        Files.write(listRecordFiles().getFirst(), lines);
    }

    @Override
    void tamperWithTotals(String target, String replacement) throws IOException {
        Path totalsFile = directory.resolve(DirectoryStore.TOTALS_FILE_NAME);
        Files.writeString(totalsFile, Files.readString(totalsFile).replace(target, replacement));
    }

    /** The file of the day that contains the cutoff is retained. */
    @Override
    int getExpectedCompactedDays() {
        return 9;
    }

    private List<Path> listRecordFiles() throws IOException {
        return AuditRecordFixtures.listFiles(directory, ".jsonl");
    }

    @Test
    void rotatesFileAtSizeLimit() throws IOException {
        try (var log = new AuditLog(
                new DirectorySink(directory, 1_000), HashChainKey.of(AuditRecordFixtures.KEY), () -> now)) {
            for (int i = 0; i < 10; i++) {
                log.append(createAllowedRecord("id" + i));
            }
        }
        assertThat(listRecordFiles()).hasSize(5);
        assertThat(verifyLog()).isEqualTo(new VerificationResult(10, 1, 0, 0, 0, true, 0, List.of()));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void detectsRemovedFileAtAnyIndex(int index) throws IOException {
        writeDailyRecords(3).close();
        Files.delete(listRecordFiles().get(index));
        assertThat(verifyLog().faults())
                .singleElement()
                .asString()
                .contains("records %d to %d of chain".formatted(2 * index + 1, 2 * index + 2));
    }

    @Test
    void detectsEveryModifiedByte() throws IOException {
        try (AuditLog log = openLog()) {
            log.append(createAllowedRecord("1"));
        }
        for (Path file : AuditRecordFixtures.listFiles(directory, "")) {
            byte[] bytes = Files.readAllBytes(file);
            // Skip the final line feed of an end record: corrupting it only yields a torn line and an open chain.
            for (int i = 0; i < bytes.length - (file.toString().endsWith(".end") ? 1 : 0); i++) {
                bytes[i] ^= 1;
                Files.write(file, bytes);
                assertThat(verifyLog().isIntact()).as("byte %d of %s", i, file).isFalse();
                bytes[i] ^= 1;
            }
            Files.write(file, bytes);
        }
    }

    @Test
    void detectsEditedRecordWithRecomputedHash() throws IOException {
        Settings unkeyedSettings = getServerSettings().with(AuditSettings.KEY, null);
        try (AuditLog log = openLog(unkeyedSettings)) {
            log.append(createAllowedRecord("1"));
            log.append(createAllowedRecord("2"));
        }
        tamperWithRecords(lines -> {
            String text = lines.getFirst().replace("acme", "other").replaceFirst(",\"hash\":.*", "");
            byte[] bytes = text.getBytes(UTF_8);
            lines.set(0, text + HashChain.formatHashField(HashChainKey.of(null).computeHash(bytes, bytes.length)));
        });
        assertThat(AuditRecordFixtures.verifyLog(unkeyedSettings).faults())
                .singleElement()
                .asString()
                .contains(":2 does not follow");
    }

    @Test
    void toleratesTornLastLine() throws IOException {
        openLog().append(createAllowedRecord("before"));
        Files.writeString(listRecordFiles().getFirst(), "{\"v\":1,\"time\":\"20\0\0", APPEND);
        now = now.plusSeconds(1);
        try (AuditLog nextLog = openLog()) {
            nextLog.append(createAllowedRecord("after"));
        }
        assertThat(verifyLog()).isEqualTo(new VerificationResult(2, 2, 1, 1, 0, true, 0, List.of()));
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactly("before", "after");
        now = now.plus(Duration.ofDays(60));
        assertThat(compactLog(30).recordCount()).isEqualTo(2);
        assertThat(listRecordFiles()).isEmpty();
    }

    @Test
    void stopsAppendingToMovedFile(@TempDir Path archiveDirectory) throws IOException {
        try (AuditLog log = openLog()) {
            log.append(createAllowedRecord("1"));
            Files.move(listRecordFiles().getFirst(), archiveDirectory.resolve("moved.jsonl"));
            log.append(createAllowedRecord("2"));
        }
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactly("2");
        assertThat(verifyLog().isIntact()).isFalse();
        Files.move(archiveDirectory.resolve("moved.jsonl"), directory.resolve("moved.jsonl"));
        assertThat(verifyLog().faults()).isEmpty();
    }

    @Test
    void skipsActiveFileDuringCompaction() {
        try (AuditLog log = openLog()) {
            log.append(createAllowedRecord("1"));
            assertThat(compactLog(0).recordCount()).isZero();
            log.append(createAllowedRecord("2"));
        }
        assertThat(compactLog(0).recordCount()).isEqualTo(2);
    }

    @Test
    void completesInterruptedDeletionInNextCompaction() throws IOException {
        writeDailyRecords(40).close();
        var reportBefore = createJsonReport(RecordFilter.ALL);
        Path undeletedFile = listRecordFiles().get(4);
        byte[] records = Files.readAllBytes(undeletedFile);
        compactLog(30);
        Files.write(undeletedFile, records);
        Files.writeString(directory.resolve(DirectoryStore.TOTALS_FILE_NAME + ".new"), "partial content");
        assertSameCounts(reportBefore);
        compactLog(30);
        assertSameCounts(reportBefore);
        assertThat(undeletedFile).doesNotExist();
    }

    @Test
    void detectsRemovedOrTruncatedTotals() throws IOException {
        writeDailyRecords(40).close();
        compactLog(30);
        Path totalsFile = directory.resolve(DirectoryStore.TOTALS_FILE_NAME);
        Files.write(totalsFile, Files.readAllLines(totalsFile).subList(0, 3));
        assertThat(verifyLog().faults()).containsExactly("The compacted totals are incomplete.");
        Files.delete(totalsFile);
        assertThat(verifyLog().faults()).singleElement().asString().contains("records 1 to 18");
    }

    @Test
    void rejectsCompactionOfConcatenatedFilesWithRecentRecords() throws IOException {
        openLog().append(createAllowedRecord("other chain"));
        Path otherChainFile = Files.move(listRecordFiles().getFirst(), directory.resolve("other-chain"));
        AuditLog log = openLog();
        log.append(createAllowedRecord("old"));
        now = START_TIME.plus(Duration.ofDays(60));
        log.append(createAllowedRecord("recent"));
        Files.write(
                listRecordFiles().getFirst(),
                Files.readAllBytes(listRecordFiles().getLast()),
                APPEND);
        Files.delete(listRecordFiles().getLast());
        assertThatThrownBy(() -> compactLog(30)).hasMessageContaining("too recent");
        Files.write(listRecordFiles().getFirst(), Files.readAllBytes(otherChainFile), APPEND);
        assertThat(verifyLog().faults()).singleElement().asString().contains(":3 was moved");
    }

    @Test
    void verifiesWhenEmptyFileGetsFirstRecordDuringRead() throws IOException {
        var _ = writeDailyRecords(2);
        Path newestFile = listRecordFiles().getLast();
        String records = Files.readString(newestFile);
        Files.writeString(newestFile, "");
        Runnable concurrentWrite = () ->
                assertThatCode(() -> Files.writeString(newestFile, records)).doesNotThrowAnyException();
        try (AuditReader reader = openReaderWithHook("readByChain", concurrentWrite)) {
            assertThat(reader.verify(false).faults()).isEmpty();
        }
    }

    /** Listing a directory this large takes several system calls, between which new files appear. */
    @Test
    @Stress
    void verifiesWhileServersStartAndStopDuringListing() throws IOException {
        for (int i = 0; i < 2_000; i++) {
            Files.createFile(directory.resolve("empty".repeat(20) + i + ".jsonl"));
        }
        var concurrentWrites = CompletableFuture.runAsync(() -> {
            for (int i = 0; i < 300; i++) {
                try (AuditLog log = openLog()) {
                    log.append(createAllowedRecord("id"));
                }
            }
        });
        try {
            do {
                assertThat(verifyLog().faults()).isEmpty();
            } while (!concurrentWrites.isDone());
        } finally {
            concurrentWrites.join();
        }
    }

    @Test
    void detectsEmptiedOrRenamedTotalsFile() throws IOException {
        writeFiveRecords();
        compactLog(0);
        Path totalsFile = directory.resolve(DirectoryStore.TOTALS_FILE_NAME);
        Path movedFile = Files.move(totalsFile, directory.resolve("totals.jsonl"));
        assertThat(verifyLog().faults()).first().asString().endsWith("was moved: it belongs to the compacted totals.");
        Files.delete(movedFile);
        Files.createFile(totalsFile);
        assertThat(verifyLog().faults()).containsExactly("The compacted totals are incomplete.");
    }

    @Test
    void countsTruncatedTotalsAsUnreadable() throws IOException {
        writeFiveRecords();
        compactLog(0);
        Path totalsFile = directory.resolve(DirectoryStore.TOTALS_FILE_NAME);
        String text = Files.readString(totalsFile);
        Files.writeString(totalsFile, text.substring(0, text.indexOf("byTool")));
        try (AuditReader reader = AuditReader.open(getCommandSettings(), _ -> {})) {
            reader.createReport(RecordFilter.ALL);
            assertThat(reader.getUnreadableLineCount()).isEqualTo(1);
        }
    }

    @Test
    @Stress
    void readsTotalsOfMaximumSize() throws IOException {
        var chain = new HashChain(HashChainKey.of(AuditRecordFixtures.KEY));
        var records = new ArrayList<HashChain.ChainedRecord>();
        for (int i = 0; i < GroupedCounts.MAX_NAMES; i++) {
            String name = i + "\u0001".repeat(256);
            var request = new AuditRecord.Request("id", name, name, null, null, name, null, Map.of());
            records.add(chain.appendRecord(AuditRecordSerializer.serialize(createAllowedRecord(request, 1)), now));
        }
        try (AuditSink sink = AuditLocation.openSink(getServerSettings())) {
            sink.writeRecords(records);
        }
        now = START_TIME.plus(Duration.ofDays(60));
        compactLog(30);
        assertThat(AuditRecordFixtures.createReport(getCommandSettings(), RecordFilter.ALL)
                        .counts
                        .total
                        .getCallCount())
                .isEqualTo(GroupedCounts.MAX_NAMES);
    }
}
