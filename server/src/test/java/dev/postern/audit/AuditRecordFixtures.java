package dev.postern.audit;

import dev.postern.audit.AuditRecord.Kind;
import dev.postern.audit.AuditRecord.Request;
import dev.postern.audit.reader.AuditReader;
import dev.postern.audit.reader.AuditReport;
import dev.postern.audit.reader.RecordFilter;
import dev.postern.audit.reader.VerificationResult;
import dev.postern.config.Settings;
import dev.postern.problem.ErrorCode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Creates audit records for tests, and reads them back from a log. */
public final class AuditRecordFixtures {
    public static final String KEY = "a key for tests";

    private AuditRecordFixtures() {}

    public static Settings createSettings(Object location) {
        return Settings.of(Map.of("AUDIT_LOG", location.toString(), "AUDIT_KEY", KEY));
    }

    public static Request createRequest(String correlationId, String caller, String tenant, String sql) {
        return new Request(correlationId, caller, tenant, "client/1.0", "default", "query", sql, Map.of("sql", sql));
    }

    public static AuditRecord createAllowedRecord(String correlationId) {
        return createAllowedRecord(createRequest(correlationId, "ann", "acme", "SELECT id FROM api.orders"), 2);
    }

    public static AuditRecord createAllowedRecord(Request request, long durationMillis) {
        return new AuditRecord(
                Kind.CALL,
                request,
                List.of("api.orders"),
                Verdict.ALLOWED,
                null,
                3L,
                Duration.ofMillis(durationMillis));
    }

    public static AuditRecord createRefusedRecord(String correlationId) {
        var problem = ErrorCode.BLOCKED_TABLE.createProblem("There is no table api.secrets.");
        Request request = createRequest(correlationId, "bob", "globex", "TABLE api.secrets");
        return new AuditRecord(Kind.CALL, request, List.of(), Verdict.REFUSED, problem, null, Duration.ofMillis(1));
    }

    public static JsonNode parseJson(String text) {
        return JsonMapper.shared().readTree(text);
    }

    public static List<Path> listFiles(Path directory, String suffix) throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.toString().endsWith(suffix))
                    .sorted()
                    .toList();
        }
    }

    public static List<JsonNode> searchRecords(Settings settings, RecordFilter filter) {
        var records = new ArrayList<JsonNode>();
        try (AuditReader reader = AuditReader.open(settings, _ -> {})) {
            reader.search(filter, true, line -> records.add(parseJson(line)));
        }
        return records;
    }

    public static List<String> searchCorrelationIds(Settings settings, RecordFilter filter) {
        return searchRecords(settings, filter).stream()
                .map(record -> record.get("correlationId").asString())
                .toList();
    }

    public static VerificationResult verifyLog(Settings settings) {
        try (AuditReader reader = AuditReader.open(settings, _ -> {})) {
            return reader.verify(false);
        }
    }

    public static AuditReport createReport(Settings settings, RecordFilter filter) {
        try (AuditReader reader = AuditReader.open(settings, _ -> {})) {
            return reader.createReport(filter);
        }
    }
}
