package dev.postern.tool.tuning;

import dev.postern.datasource.DirectDataSource;
import dev.postern.tool.CallContext;
import dev.postern.tool.DirectTool;
import dev.postern.tool.Paginator;
import dev.postern.tool.ToolParameter;
import dev.postern.tool.ToolResult;
import dev.postern.tool.ToolSpec;
import dev.postern.tool.ToolSpec.Effect;
import dev.postern.tuning.HealthReport;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonTruncation;
import java.util.List;

/** The {@code health} tool: runs the checks named in {@code checks} and returns findings sorted by severity. */
public final class HealthTool implements DirectTool {
    /** Ordered by descending urgency. */
    private static final List<String> CHECKS = List.of(
            "wraparound",
            "sequences",
            "blocking",
            "connections",
            "replication",
            "long_transactions",
            "invalid_indexes",
            "vacuum",
            "slow_queries",
            "unindexed_foreign_keys",
            "bloat",
            "duplicate_indexes",
            "unused_indexes",
            "cache");

    @Override
    public ToolSpec getSpec() {
        return new ToolSpec(
                "health",
                "Check health",
                "Run health checks. Returns findings by severity, with remedies.",
                Effect.READS,
                List.of(
                        ToolParameter.optional("checks", ToolParameter.Type.STRING_ARRAY, "Default: all")
                                .withChoices(CHECKS),
                        Paginator.OFFSET));
    }

    @Override
    public ToolResult execute(CallContext context, DirectDataSource dataSource) {
        List<String> requestedChecks = context.arguments().getStringList("checks");
        List<String> checks = CHECKS.stream()
                .filter(check -> requestedChecks.isEmpty() || requestedChecks.contains(check))
                .toList();
        HealthReport report = HealthReport.runChecks(
                checks, dataSource.getDatabase(), dataSource.getTransactionContext(), context.getCancellation());
        int maxTextBytes = context.getMaxResultBytes() / 4;
        // notChecked precedes findings, so that a truncated response still shows which checks were skipped.
        return new Paginator(
                        context,
                        new JsonObject()
                                .put("passed", report.passedChecks())
                                .put("findingCount", report.findings().size()))
                .addList(
                        "notChecked",
                        report.skippedChecks(),
                        skippedCheck -> new JsonObject()
                                .put("check", skippedCheck.check())
                                .put("reason", JsonTruncation.truncateText(skippedCheck.reason(), maxTextBytes))
                                .putIfPresent("remedy", skippedCheck.remedy()))
                .addList(
                        "findings",
                        report.findings(),
                        finding -> new JsonObject()
                                .put("severity", finding.severity())
                                .put("check", finding.check())
                                .put("object", JsonTruncation.truncateText(finding.object(), maxTextBytes))
                                .put("problem", JsonTruncation.truncateText(finding.problem(), maxTextBytes))
                                .put("remedy", JsonTruncation.truncateText(finding.remedy(), maxTextBytes)))
                .toResult();
    }
}
