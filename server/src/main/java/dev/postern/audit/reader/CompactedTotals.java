package dev.postern.audit.reader;

import dev.postern.audit.AuditJson;
import dev.postern.audit.HashChain;
import dev.postern.audit.HashChain.ChainedRecord;
import dev.postern.audit.HashChainKey;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * The data that replaces compacted records: the counts of each day, and the anchor from which each chain continues. It
 * is stored as a separate hash chain.
 */
final class CompactedTotals {
    final Map<String, Anchor> anchors = new TreeMap<>();

    int storedDayCount;
    private final BiConsumer<LocalDate, GroupedCounts> dayConsumer;

    /** @param dayConsumer receives each day as it is read, because most commands do not need all days in memory */
    CompactedTotals(BiConsumer<LocalDate, GroupedCounts> dayConsumer) {
        this.dayConsumer = dayConsumer;
    }

    /** The last record of a chain, or of its compacted part. */
    record Anchor(long seq, String hash, boolean ended) {
        static Anchor of(StoredRecord record) {
            return new Anchor(record.seq, record.hash, record.isEnd());
        }
    }

    /** Parses one stored record. Returns false if it is not a valid totals record. */
    boolean readRecord(StoredRecord record, StoredLine line) {
        try {
            JsonNode json = JsonMapper.shared().readTree(line.bytes);
            switch (record.kind) {
                case "day" -> {
                    dayConsumer.accept(LocalDate.parse(json.path("day").asString()), GroupedCounts.fromJson(json));
                    storedDayCount++;
                }
                case "anchor" ->
                    anchors.put(
                            json.path("of").asString(),
                            new Anchor(
                                    json.path("lastSeq").asLong(),
                                    json.path("lastHash").asString(),
                                    json.path("ended").asBoolean()));
                default -> {
                    return record.isEnd();
                }
            }
            return true;
        } catch (JacksonException | DateTimeException _) {
            return false;
        }
    }

    /** Whether the totals already include {@code record}. An interrupted compaction leaves such records in the log. */
    boolean includesRecord(StoredRecord record) {
        Anchor anchor = anchors.get(record.chainId);
        return anchor != null && record.seq <= anchor.seq;
    }

    List<ChainedRecord> toChainedRecords(Map<LocalDate, GroupedCounts> countsByDay, HashChainKey key, Instant now) {
        var chain = new HashChain(key);
        var records = new ArrayList<ChainedRecord>();
        Consumer<Consumer<JsonGenerator>> recordAppender =
                propertyWriter -> records.add(chain.appendRecord(AuditJson.serializeObject(propertyWriter), now));
        anchors.forEach((chainId, anchor) -> recordAppender.accept(json -> {
            json.writeStringProperty("kind", "anchor");
            json.writeStringProperty("of", chainId);
            json.writeNumberProperty("lastSeq", anchor.seq);
            json.writeStringProperty("lastHash", anchor.hash);
            json.writeBooleanProperty("ended", anchor.ended);
        }));
        countsByDay.forEach((day, counts) -> recordAppender.accept(json -> {
            json.writeStringProperty("kind", "day");
            json.writeStringProperty("day", day.toString());
            counts.writeJson(json);
        }));
        records.add(chain.appendEndRecord(now));
        return records;
    }
}
