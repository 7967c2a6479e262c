package dev.postern.audit.reader;

import dev.postern.audit.AuditJson;
import dev.postern.audit.HashChain;
import dev.postern.audit.Verdict;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** The fields of a stored record that the commands use. Other fields are skipped, so later versions may add some. */
public final class StoredRecord {
    int version;
    Instant time = Instant.MIN;
    String chainId = "";
    long seq;
    String kind = "";

    @Nullable
    String keyId;

    @Nullable
    String previousHash;

    String hash = "";
    String correlationId = "";
    String caller = "";

    @Nullable
    String tenant;

    String tool = "";

    public @Nullable String sql;

    final List<String> relations = new ArrayList<>();

    /** Null for end and totals records. */
    @Nullable
    Verdict verdict;

    @Nullable
    String errorCode;

    @Nullable
    String errorMessage;

    long rowCount;
    long durationMicros;

    private StoredRecord() {}

    /** Returns null if {@code line} is not a valid record. */
    public static @Nullable StoredRecord parse(byte[] line) {
        var record = new StoredRecord();
        try (JsonParser json = AuditJson.createParser(line)) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                return null;
            }
            for (String field = json.nextName(); field != null; field = json.nextName()) {
                json.nextToken();
                record.readField(field, json);
                json.skipChildren();
            }
            return json.nextToken() == null && record.isValid() ? record : null;
        } catch (JacksonException | DateTimeException | IllegalArgumentException _) {
            return null;
        }
    }

    boolean hasSupportedVersion() {
        return version <= HashChain.VERSION;
    }

    boolean isEnd() {
        return kind.equals("end");
    }

    boolean isIntent() {
        return kind.equals("intent");
    }

    boolean isOutcome() {
        return kind.equals("outcome");
    }

    boolean isTotalsRecord() {
        return kind.equals("anchor") || kind.equals("day");
    }

    /** Returns the error code, or else the row count, for display. */
    String formatResult() {
        return errorCode != null ? errorCode : ReportFormat.formatCount(rowCount, "row");
    }

    private void readField(String field, JsonParser json) {
        switch (field) {
            case "v" -> version = json.getIntValue();
            case "time" -> time = Instant.parse(json.getString());
            case "chain" -> chainId = json.getString();
            case "seq" -> seq = json.getLongValue();
            case "kind" -> kind = json.getString();
            case "key" -> keyId = json.getValueAsString();
            case "prev" -> previousHash = json.getValueAsString();
            case "hash" -> hash = json.getString();
            case "correlationId" -> correlationId = json.getString();
            case "caller" -> caller = json.getString();
            case "tenant" -> tenant = json.getValueAsString();
            case "tool" -> tool = json.getString();
            case "sql" -> sql = json.getValueAsString();
            case "verdict" -> verdict = Verdict.valueOf(json.getString().toUpperCase(Locale.ROOT));
            case "code" -> errorCode = json.getValueAsString();
            case "error" -> errorMessage = json.getValueAsString();
            case "rows" -> rowCount = json.getValueAsLong();
            case "durationMs" -> durationMicros = Math.round(json.getDoubleValue() * 1000);
            case "relations" -> {
                while (json.nextToken() == JsonToken.VALUE_STRING) {
                    relations.add(json.getString());
                }
            }
            default -> {}
        }
    }

    private boolean isValid() {
        var _ = HexFormat.fromHexDigitsToLong(chainId);
        boolean isTimeInRange = Math.abs(time.getEpochSecond()) < 250_000_000_000L;
        return version > 0 && isTimeInRange && !chainId.isEmpty() && seq > 0 && !kind.isEmpty() && !hash.isEmpty();
    }
}
