package dev.postern.audit;

import static dev.postern.audit.AuditText.TRUNCATION_MARKER;
import static dev.postern.audit.AuditText.truncate;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.audit.AuditRecord.Request;
import dev.postern.problem.Problem;
import dev.postern.sql.PasswordRedactor;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/**
 * Serializes an {@link AuditRecord} and redacts its passwords. Accepts any input: a value above a limit is truncated
 * and marked.
 */
public final class AuditRecordSerializer {
    private static final int MAX_NAME_LENGTH = 1_000;
    private static final int MAX_TEXT_LENGTH = 1_000_000;
    /** An upper bound on the length of SQL after redaction, which can lengthen it. */
    private static final int MAX_REDACTED_SQL_LENGTH = 12 * MAX_TEXT_LENGTH;

    private static final int MAX_DEPTH = 32;

    private final JsonGenerator json;
    private final PasswordRedactor redactor = new PasswordRedactor();
    /** The unused part of {@code MAX_TEXT_LENGTH}, which the parameters and the other arguments share. */
    private int remainingChars = MAX_TEXT_LENGTH;

    private AuditRecordSerializer(JsonGenerator json) {
        this.json = json;
    }

    public static byte[] serialize(AuditRecord record) {
        return AuditJson.serializeObject(json -> new AuditRecordSerializer(json).writeFields(record));
    }

    private void writeFields(AuditRecord record) {
        Request request = record.request();
        writeNameField("kind", record.kind().name().toLowerCase(Locale.ROOT));
        writeNameField("correlationId", request.correlationId());
        writeNameField("caller", request.caller());
        writeNameField("tenant", request.tenant());
        writeNameField("client", request.client());
        writeNameField("database", request.database());
        writeNameField("tool", request.tool());
        writeStatement(request);
        json.writeArrayPropertyStart("relations");
        record.relations().forEach(json::writeString);
        json.writeEndArray();
        Problem problem = record.problem();
        writeNameField("verdict", record.verdict().toString());
        writeNameField("code", problem == null ? null : problem.code());
        json.writeStringProperty(
                "error",
                problem == null ? null : truncate(redactor.redactError(formatProblem(problem)), MAX_TEXT_LENGTH));
        json.writeName("rows");
        json.writeNumber(record.rowCount() == null ? null : BigDecimal.valueOf(record.rowCount()));
        AuditJson.writeDuration(json, record.duration().toNanos() / 1_000);
    }

    private void writeStatement(Request request) {
        String sql = request.sql();
        var arguments = new LinkedHashMap<String, @Nullable Object>(request.arguments());
        arguments.remove("sql", sql);
        json.writeStringProperty("sql", sql == null ? null : truncate(redactor.redactSql(sql), getMaxSqlLength(sql)));
        json.writeName("params");
        writeValue(redactor.redactParameters(arguments.remove("params")), 0);
        json.writeName("arguments");
        writeValue(arguments, 0);
    }

    /**
     * Like {@code SQL_MAX_LEN}, the limit applies to {@code sql} before redaction, so that padding cannot hide the end
     * of an executed statement.
     */
    private static int getMaxSqlLength(String sql) {
        return sql.codePointCount(0, sql.length()) <= MAX_TEXT_LENGTH ? MAX_REDACTED_SQL_LENGTH : MAX_TEXT_LENGTH;
    }

    private boolean canWriteAsNumber(Number number) {
        return number.toString().length() <= Math.max(remainingChars, 0) && Double.isFinite(number.doubleValue());
    }

    private void writeValue(@Nullable Object value, int depth) {
        remainingChars--;
        switch (value) {
            case null -> json.writeNull();
            case Boolean flag -> json.writeBoolean(flag);
            case Number number when canWriteAsNumber(number) -> json.writeNumber(consumeQuota(number.toString()));
            case Map<?, ?> map when depth < MAX_DEPTH -> writeObject(map, depth + 1);
            case Collection<?> items when depth < MAX_DEPTH -> writeArray(items, depth + 1);
            case Map<?, ?> _, Collection<?> _ -> json.writeString(TRUNCATION_MARKER);
            default ->
                json.writeString(
                        consumeQuota(truncate(redactor.redactText(value.toString()), Math.max(remainingChars, 0))));
        }
    }

    private void writeObject(Map<?, ?> map, int depth) {
        json.writeStartObject();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
            if (remainingChars <= 0) {
                json.writeNullProperty(TRUNCATION_MARKER);
                break;
            }
            String key = String.valueOf(entry.getKey());
            // The parser rejects an unpaired surrogate in a property name. Encoding as UTF-8 replaces it with '?'.
            json.writeName(
                    consumeQuota(new String(truncate(key, MAX_NAME_LENGTH).getBytes(UTF_8), UTF_8)));
            writeValue(redactor.redactProperty(key, entry.getValue()), depth);
        }
        json.writeEndObject();
    }

    private void writeArray(Collection<?> items, int depth) {
        json.writeStartArray();
        for (Object item : items) {
            if (remainingChars <= 0) {
                json.writeString(TRUNCATION_MARKER);
                break;
            }
            writeValue(item, depth);
        }
        json.writeEndArray();
    }

    private String consumeQuota(String text) {
        remainingChars -= text.length();
        return text;
    }

    private void writeNameField(String field, @Nullable String name) {
        json.writeStringProperty(field, name == null ? null : truncate(name, MAX_NAME_LENGTH));
    }

    private static String formatProblem(Problem problem) {
        return problem.message()
                + (problem.detail() == null ? "" : "\nDETAIL: " + problem.detail())
                + (problem.hint() == null ? "" : "\nHINT: " + problem.hint());
    }
}
