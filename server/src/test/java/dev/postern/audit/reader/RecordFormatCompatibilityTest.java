package dev.postern.audit.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.audit.AuditLog;
import dev.postern.audit.AuditRecordFixtures;
import dev.postern.audit.Verdict;
import dev.postern.config.Settings;
import dev.postern.testing.UnitTest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/**
 * The directory {@code format-1} contains every record kind as release 0.1.0 stored it. Never modify it: add a
 * directory for each new format.
 */
@UnitTest
class RecordFormatCompatibilityTest {
    private static final Path SAMPLE_DIRECTORY = Path.of("server/src/test/resources/dev/postern/audit/format-1");
    private static final Settings SETTINGS = AuditRecordFixtures.createSettings(SAMPLE_DIRECTORY);

    @Test
    void samplesContainEveryRecordKind() throws Exception {
        var kinds = new StringBuilder();
        for (Path file : AuditRecordFixtures.listFiles(SAMPLE_DIRECTORY, "")) {
            Files.readAllLines(file)
                    .forEach(line ->
                            kinds.append(AuditRecordFixtures.parseJson(line).get("kind")));
        }
        assertThat(kinds).contains("\"call\"", "\"intent\"", "\"outcome\"", "\"end\"", "\"anchor\"", "\"day\"");
    }

    @Test
    void verifiesVersion1Records() {
        try (AuditReader reader = AuditReader.open(SETTINGS, _ -> {})) {
            assertThat(reader.verify(true)).isEqualTo(new VerificationResult(5, 2, 0, 0, 1, true, 0, List.of()));
        }
    }

    @Test
    void searchesAndReportsVersion1Records() {
        List<JsonNode> failedRecords = AuditRecordFixtures.searchRecords(
                SETTINGS, new RecordFilter(null, "ann", "acme", Verdict.FAILED, null, null));
        assertThat(failedRecords)
                .extracting(record -> record.get("error").asString())
                .containsExactly("division by zero");
        assertThat(TextReportRenderer.renderText(AuditRecordFixtures.createReport(SETTINGS, RecordFilter.ALL)))
                .contains("6 calls: 3 allowed, 2 refused, 1 failed. 6 rows")
                .contains("2         2         0  BLOCKED_TABLE")
                .contains("1.8 ms  2027-01-02 09:30:01  ann (acme)  3 rows")
                .contains("SELECT 1 / 0\\n-- \\u001b[2J 😀");
    }

    @Test
    void compactsVersion1Records(@TempDir Path copyDirectory) throws Exception {
        for (Path file : AuditRecordFixtures.listFiles(SAMPLE_DIRECTORY, "")) {
            Files.copy(file, copyDirectory.resolve(file.getFileName()));
        }
        try (AuditReader reader = AuditReader.open(AuditRecordFixtures.createSettings(copyDirectory), _ -> {})) {
            assertThat(reader.compact(30, 13, true, Instant.parse("2027-06-01T00:00:00Z")))
                    .isEqualTo(new CompactionResult(5, 2, 0));
        }
        assertThat(AuditRecordFixtures.verifyLog(AuditRecordFixtures.createSettings(copyDirectory))
                        .faults())
                .isEmpty();
    }

    @Test
    void writesVersion1FieldsAndDocumentedHash(@TempDir Path directory) throws Exception {
        try (AuditLog log =
                AuditLog.open(AuditRecordFixtures.createSettings(directory)).orElseThrow()) {
            log.append(AuditRecordFixtures.createRefusedRecord("id"));
        }
        String line = readFirstRecord(directory);
        assertThat(AuditRecordFixtures.parseJson(line).propertyNames())
                .containsExactlyElementsOf(AuditRecordFixtures.parseJson(readFirstRecord(SAMPLE_DIRECTORY))
                        .propertyNames());
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(AuditRecordFixtures.KEY.getBytes(UTF_8), "HmacSHA256"));
        byte[] hash = mac.doFinal(line.substring(0, line.length() - 75).getBytes(UTF_8));
        assertThat(line).endsWith(",\"hash\":\"" + HexFormat.of().formatHex(hash) + "\"}");
    }

    @Test
    void reportsUnsupportedFormatVersion(@TempDir Path directory) throws Exception {
        Files.writeString(
                directory.resolve("a.jsonl"),
                readFirstRecord(SAMPLE_DIRECTORY).replace("{\"v\":1,", "{\"v\":2,") + "\n");
        assertThat(AuditRecordFixtures.verifyLog(AuditRecordFixtures.createSettings(directory))
                        .faults())
                .containsExactly("a.jsonl:1 has format version 2, which requires a newer Postern.");
    }

    private static String readFirstRecord(Path directory) throws Exception {
        return Files.readAllLines(
                        AuditRecordFixtures.listFiles(directory, ".jsonl").getFirst())
                .getFirst();
    }
}
