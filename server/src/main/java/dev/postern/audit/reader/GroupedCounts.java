package dev.postern.audit.reader;

import dev.postern.audit.AuditJson;
import dev.postern.audit.AuditText;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.JsonNode;

/** Call counts, in total and grouped by each {@link Dimension}. Used for reports and for compacted days. */
final class GroupedCounts {
    /** Bounds memory use and the line length of daily totals, because callers control the names. */
    static final int MAX_NAMES = 10_000;

    static final String OVERFLOW_NAME = "(others)";
    private static final int MAX_NAME_LENGTH = 256;

    enum Dimension {
        RULE("Rule"),
        CALLER("Caller"),
        TENANT("Tenant"),
        TABLE("Table"),
        TOOL("Tool");

        final String title;

        Dimension(String title) {
            this.title = title;
        }

        String getJsonKey() {
            return "by" + title;
        }
    }

    final CallCounts total = new CallCounts();
    private final Map<Dimension, Map<String, CallCounts>> countsByDimension = new EnumMap<>(Dimension.class);
    long intentCount;
    long outcomeCount;

    static GroupedCounts fromJson(JsonNode json) {
        var groupedCounts = new GroupedCounts();
        groupedCounts.total.add(CallCounts.fromJson(json));
        groupedCounts.intentCount = json.path("intents").asLong();
        groupedCounts.outcomeCount = json.path("outcomes").asLong();
        for (Dimension dimension : Dimension.values()) {
            for (JsonNode item : json.path(dimension.getJsonKey())) {
                groupedCounts.addToGroup(dimension, item.path("name").asString(), CallCounts.fromJson(item));
            }
        }
        return groupedCounts;
    }

    /** A write has an intent and an outcome record. Only the outcome is counted as a call. */
    void add(StoredRecord record) {
        if (record.isIntent()) {
            intentCount++;
            return;
        }
        outcomeCount += record.isOutcome() ? 1 : 0;
        CallCounts counts = CallCounts.of(record);
        total.add(counts);
        addToGroup(Dimension.RULE, record.errorCode, counts);
        addToGroup(Dimension.CALLER, record.caller, counts);
        addToGroup(Dimension.TENANT, record.tenant, counts);
        addToGroup(Dimension.TOOL, record.tool, counts);
        record.relations.forEach(table -> addToGroup(Dimension.TABLE, table, counts));
    }

    void add(GroupedCounts other) {
        total.add(other.total);
        intentCount += other.intentCount;
        outcomeCount += other.outcomeCount;
        other.countsByDimension.forEach((dimension, countsByName) ->
                countsByName.forEach((name, counts) -> addToGroup(dimension, name, counts)));
    }

    private void addToGroup(Dimension dimension, @Nullable String name, CallCounts counts) {
        if (name != null) {
            Map<String, CallCounts> countsByName = countsByDimension.computeIfAbsent(dimension, _ -> new HashMap<>());
            String truncatedName = AuditText.truncate(name, MAX_NAME_LENGTH);
            String groupName = countsByName.size() < MAX_NAMES || countsByName.containsKey(truncatedName)
                    ? truncatedName
                    : OVERFLOW_NAME;
            countsByName.computeIfAbsent(groupName, _ -> new CallCounts()).add(counts);
        }
    }

    /** Returns the groups in descending order of call count. */
    List<Map.Entry<String, CallCounts>> rankByCallCount(Dimension dimension) {
        Comparator<Map.Entry<String, CallCounts>> byCalls =
                Comparator.comparingLong(group -> -group.getValue().getCallCount());
        return countsByDimension.getOrDefault(dimension, Map.of()).entrySet().stream()
                .sorted(byCalls.thenComparing(Map.Entry.comparingByKey()))
                .toList();
    }

    void writeJson(JsonGenerator json) {
        total.writeJson(json);
        json.writeNumberProperty("intents", intentCount);
        json.writeNumberProperty("outcomes", outcomeCount);
        for (Dimension dimension : Dimension.values()) {
            AuditJson.writeObjects(json, dimension.getJsonKey(), rankByCallCount(dimension), group -> {
                json.writeStringProperty("name", group.getKey());
                group.getValue().writeJson(json);
            });
        }
    }
}
