package dev.postern.cli;

import dev.postern.admin.check.PolicyInspection;
import dev.postern.admin.redteam.Probe.ProbeCategory;
import dev.postern.admin.redteam.ProbeResult;
import dev.postern.admin.redteam.RedTeamRunner;
import dev.postern.admin.redteam.TenantQueryClient;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "redteam",
        description = {
            "Run thousands of non-destructive probes, generated from your schema and policy, as query tool calls.",
            "Exits 1 on a leak, or if an allowed relation could not be tested. Each probe is audited."
        },
        footer = {"%nExample:", "  postern --config postern.toml redteam --tenants acme,globex"})
final class RedTeamCommand extends PolicyCommand.PolicySubcommand {
    private static final int MAX_PRINTED_CASES_PER_CATEGORY = 10;

    @Option(
            names = "--tenants",
            split = ",",
            paramLabel = "TENANT",
            description = "Two or more tenants that have rows. Not required with SINGLE_TENANT.")
    List<String> tenants = new ArrayList<>();

    record Case(String subject, String detail) {}

    record FamilyReport(String family, int probes, List<Case> leaks, List<Case> untested) {}

    record Report(boolean ok, int probes, int leaks, int untested, List<FamilyReport> families) {}

    @Override
    public Integer call() {
        var resultsByCategory = new EnumMap<ProbeCategory, List<ProbeResult>>(ProbeCategory.class);
        Settings processSettings = ConfigOption.loadSettings(command);
        for (Settings settings : options.selectDatabases(processSettings)) {
            probeDatabase(processSettings, settings)
                    .forEach((category, results) -> resultsByCategory
                            .computeIfAbsent(category, _ -> new ArrayList<>())
                            .addAll(results));
        }
        Report report = buildReport(resultsByCategory);
        if (options.json) {
            ConsoleOutput.printJson(report);
        } else {
            printReport(report);
        }
        return report.ok() ? ExitCodes.SUCCESS : ExitCodes.FAILURE;
    }

    private Map<ProbeCategory, List<ProbeResult>> probeDatabase(Settings processSettings, Settings settings) {
        var _ = PolicyInspection.requirePolicy(settings);
        List<String> tenantIds = PolicyOptions.validateTenants(tenants, settings);
        try (var database = new Database(settings)) {
            var inspection = PolicyInspection.inspect(settings, database);
            try (var queryClient =
                    new TenantQueryClient(processSettings, settings.getDatabaseName(), "postern-redteam")) {
                return new RedTeamRunner(inspection, database, queryClient, tenantIds)
                        .runProbes(new ProgressPrinter("probes")::printProgress);
            }
        }
    }

    private static Report buildReport(Map<ProbeCategory, List<ProbeResult>> resultsByCategory) {
        var families = new ArrayList<FamilyReport>();
        resultsByCategory.forEach((family, results) -> families.add(new FamilyReport(
                family.getLabel(),
                results.size(),
                collectCases(results, ProbeResult.Kind.LEAK),
                collectCases(results, ProbeResult.Kind.UNTESTED))));
        int leakCount =
                families.stream().mapToInt(family -> family.leaks().size()).sum();
        int untestedCount =
                families.stream().mapToInt(family -> family.untested().size()).sum();
        return new Report(
                leakCount + untestedCount == 0,
                families.stream().mapToInt(FamilyReport::probes).sum(),
                leakCount,
                untestedCount,
                families);
    }

    private static List<Case> collectCases(List<ProbeResult> results, ProbeResult.Kind kind) {
        return results.stream()
                .filter(result -> result.kind() == kind)
                .map(result -> new Case(result.subject(), result.detail()))
                .toList();
    }

    private static void printReport(Report report) {
        printRow("Family", "Probes", "Leaks", "Untested");
        report.families()
                .forEach(familyReport -> printRow(
                        familyReport.family(),
                        familyReport.probes(),
                        familyReport.leaks().size(),
                        familyReport.untested().size()));
        printRow("all", report.probes(), report.leaks(), report.untested());
        report.families().forEach(family -> printCases("LEAK", family.family(), family.leaks()));
        report.families().forEach(family -> printCases("UNTESTED", family.family(), family.untested()));
        System.out.println();
        System.out.println(
                report.leaks() > 0
                        ? "Leaks were found. `postern policy check` may identify the cause."
                        : report.ok() ? "No leaks were found." : "No leaks were found, but some cases are untested.");
    }

    private static void printRow(Object... cells) {
        System.out.printf(Locale.ROOT, "%-20s %8s %8s %9s%n", cells);
    }

    private static void printCases(String label, String family, List<Case> cases) {
        cases.stream()
                .limit(MAX_PRINTED_CASES_PER_CATEGORY)
                .forEach(probeCase -> System.out.println(
                        "\n" + label + " (" + family + ") " + ControlCharacterEscaper.escapeText(probeCase.subject())
                                + "\n  " + ControlCharacterEscaper.escapeText(probeCase.detail())));
        if (cases.size() > MAX_PRINTED_CASES_PER_CATEGORY) {
            System.out.println("\nAnd " + (cases.size() - MAX_PRINTED_CASES_PER_CATEGORY) + " more in " + family
                    + ". Use --json to list all.");
        }
    }
}
