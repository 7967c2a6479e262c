package dev.postern.tuning;

import dev.postern.sql.SqlQuoting;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/** A node of a query plan. A missing property is read as an empty string or zero. */
record PlanNode(JsonNode json, List<PlanNode> children) {
    private static final Set<String> BLOCKING_NODE_TYPES = Set.of("Sort", "Hash", "Bitmap Heap Scan");
    private static final Pattern PARAMETER = Pattern.compile("\\$\\d+");

    static PlanNode of(JsonNode json) {
        return new PlanNode(
                json, json.path("Plans").valueStream().map(PlanNode::of).toList());
    }

    String getString(String property) {
        JsonNode value = json.path(property);
        return value.isArray()
                ? value.valueStream().map(JsonNode::asString).collect(Collectors.joining(", "))
                : value.asString("");
    }

    double getDouble(String property) {
        return json.path(property).asDouble(0);
    }

    String getNodeType() {
        return getString("Node Type");
    }

    double getTotalCost() {
        return getDouble("Total Cost");
    }

    boolean isAnalyzed() {
        return json.has("Actual Loops");
    }

    /** Returns the total of {@code property}, which PostgreSQL reports as an average per loop. */
    double sumOverLoops(String property) {
        return getDouble(property) * getDouble("Actual Loops");
    }

    /** Returns the maximum rounding error of {@link #sumOverLoops}. Some counts have decimals since PostgreSQL 18. */
    double computeRoundingError(String property) {
        double loopCount = getDouble("Actual Loops");
        return loopCount > 1 && json.path(property).isIntegralNumber() ? loopCount / 2 : 0;
    }

    boolean isParallel() {
        return json.path("Parallel Aware").asBoolean(false);
    }

    boolean isSubplan() {
        return json.has("Subplan Name");
    }

    boolean isInitPlan() {
        return getString("Parent Relationship").equals("InitPlan");
    }

    boolean hasPrunedAllPartitions() {
        return getDouble("Subplans Removed") > 0 && children.stream().allMatch(PlanNode::isSubplan);
    }

    /** Whether this node consumes all its input before it returns a row. */
    boolean readsAllInput() {
        return BLOCKING_NODE_TYPES.contains(getNodeType())
                || Set.of("Plain", "Hashed").contains(getString("Strategy"));
    }

    /** Whether this node may stop reading {@code child} early, even if all of its own rows are fetched. */
    boolean mayStopChildEarly(PlanNode child) {
        if (child.isSubplan()) {
            return !referencesName("hashed " + child.getString("Subplan Name"));
        }
        boolean stopsAtFirstMatch = Set.of("Semi", "Anti").contains(getString("Join Type"))
                || getString("Inner Unique").equals("true");
        return getNodeType().equals("Limit")
                || getNodeType().equals("Merge Join")
                || (child.getString("Parent Relationship").equals("Inner") && stopsAtFirstMatch);
    }

    /**
     * Whether this node uses the result of {@code initPlan}, whose name is {@code CTE c}, {@code InitPlan 1} or, before
     * PostgreSQL 17, {@code InitPlan 1 (returns $0)}.
     */
    boolean readsFrom(PlanNode initPlan) {
        String name = initPlan.getString("Subplan Name");
        return name.equals("CTE " + getString("CTE Name"))
                || referencesName("(" + name)
                || PARAMETER.matcher(name).results().anyMatch(parameter -> referencesName(parameter.group()));
    }

    /** Searches the conditions and outputs of this node, but not those of its children. */
    private boolean referencesName(String numberedName) {
        Pattern namePattern = Pattern.compile(Pattern.quote(numberedName) + "(?!\\d)");
        return json.properties().stream()
                .filter(property -> !Set.of("Plans", "Subplan Name").contains(property.getKey()))
                .anyMatch(property ->
                        namePattern.matcher(property.getValue().toString()).find());
    }

    /** Returns the schema-qualified name, or an empty string if this node reads no table. */
    String getTableName() {
        return json.has("Schema") && json.has("Relation Name")
                ? SqlQuoting.quoteQualifiedName(getString("Schema"), getString("Relation Name"))
                : "";
    }

    /** Resembles EXPLAIN's text format: {@code Index Scan using orders_pkey on public.orders o}. */
    String formatTitle() {
        var title = new StringBuilder(isParallel() ? "Parallel " : "");
        if (json.has("Partial Mode") && !getString("Partial Mode").equals("Simple")) {
            title.append(getString("Partial Mode")).append(' ');
        }
        if (json.has("Strategy") && !getString("Strategy").equals("Plain")) {
            title.append(getString("Strategy")).append(' ');
        }
        title.append(getNodeType());
        if (json.has("Join Type") && !getString("Join Type").equals("Inner")) {
            title.append(" (").append(getString("Join Type")).append(')');
        }
        if (getString("Scan Direction").equals("Backward")) {
            title.append(" Backward");
        }
        if (json.has("Index Name")) {
            title.append(" using ").append(getString("Index Name"));
        }
        String name = getString("Relation Name") + getString("CTE Name") + getString("Function Name");
        if (!name.isEmpty()) {
            title.append(" on ").append(getTableName().isEmpty() ? name : getTableName());
        }
        if (json.has("Alias") && !getString("Alias").equals(name)) {
            title.append(' ').append(getString("Alias"));
        }
        return title.toString();
    }
}
