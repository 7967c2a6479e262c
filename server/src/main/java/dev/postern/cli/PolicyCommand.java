package dev.postern.cli;

import dev.postern.admin.check.PolicyChecker;
import dev.postern.admin.check.PolicyFinding;
import dev.postern.admin.check.PolicyInspection;
import dev.postern.admin.check.RoleChecker;
import dev.postern.admin.redteam.ProbeResult;
import dev.postern.admin.redteam.TenantIsolationProbe;
import dev.postern.admin.redteam.TenantQueryClient;
import dev.postern.admin.setup.PolicyFileGenerator;
import dev.postern.admin.setup.PolicySqlGenerator;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.loader.CatalogLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.PolicySettings;
import dev.postern.config.SettingType;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.PolicyConfig;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "policy",
        description = "Generate a policy and its SQL, and check its enforcement. The database is not modified.",
        footer = {"%nExample:", "  postern policy init > postern.toml"},
        subcommands = {
            PolicyCommand.InitSubcommand.class,
            PolicyCommand.SqlSubcommand.class,
            PolicyCommand.CheckSubcommand.class
        })
final class PolicyCommand {
    abstract static class PolicySubcommand implements Callable<Integer> {
        @Spec
        @SuppressWarnings("NullAway.Init")
        CommandSpec command;

        @Mixin
        PolicyOptions options = new PolicyOptions();
    }

    /** The schema, loaded as the login role because Postern's role may not exist yet. */
    private record SchemaSnapshot(SecurityCatalog securityCatalog, Catalog catalog) {
        static SchemaSnapshot load(Settings settings) {
            try (var database = Database.createForAdministrator(settings.with(ToolSettings.ROLE, null))) {
                var scope = new CatalogScope(null, null, CatalogScope.Depth.COLUMNS_AND_KEYS);
                return new SchemaSnapshot(
                        SecurityCatalogLoader.load(
                                database, TransactionContext.ADMINISTRATIVE, new CancellationToken()),
                        CatalogLoader.load(
                                database, TransactionContext.ADMINISTRATIVE, scope, new CancellationToken()));
            }
        }
    }

    @Command(
            name = "init",
            description = "Generate a commented settings file from the schema. Masks personal data and omits secrets.",
            footer = {"%nExample:", "  DATABASE_URL=postgres://admin@localhost/shop postern policy init > postern.toml"
            })
    static final class InitSubcommand extends PolicySubcommand {
        @Option(
                names = "--tenant-column",
                paramLabel = "NAME",
                description = "The tenant column. Default: TENANT_COLUMN, or detected by name.")
        @Nullable
        String tenantColumn;

        @Option(names = "--single-tenant", description = "The database has no tenants.")
        boolean singleTenant;

        @Override
        public Integer call() {
            // Sets a placeholder ALLOWED_TABLES, because TENANT_COLUMN without it is a configuration error.
            var environment = new HashMap<>(System.getenv());
            String file = ConfigOption.getConfigFile(command);
            environment
                    .keySet()
                    .removeAll(List.of(ToolSettings.ALLOW_WRITE.name(), ToolSettings.RUNTIME_CONNECT.name()));
            environment.putIfAbsent(PolicySettings.ALLOWED_TABLES.name(), "public.*");
            Settings settings = options.selectSingleDatabase(
                    Settings.load(environment, file == null ? null : SettingType.parsePath(file)));
            String column = tenantColumn == null && settings.has(PolicySettings.TENANT_COLUMN)
                    ? settings.get(PolicySettings.TENANT_COLUMN)
                    : tenantColumn;
            SchemaSnapshot schema = SchemaSnapshot.load(settings);
            var generator = new PolicyFileGenerator(
                    schema.securityCatalog(),
                    schema.catalog(),
                    column,
                    singleTenant || settings.get(PolicySettings.SINGLE_TENANT));
            if (options.json) {
                ConsoleOutput.printJson(generator.toSettings());
            } else {
                System.out.print(generator.toToml());
            }
            return ExitCodes.SUCCESS;
        }
    }

    @Command(
            name = "sql",
            description = "Print SQL for the role, grants and row-level security of the policy, without executing it.",
            footer = {"%nExample:", "  postern --config postern.toml policy sql > policy.sql"})
    static final class SqlSubcommand extends PolicySubcommand {
        @Option(
                names = "--role",
                paramLabel = "NAME",
                description = "The role to create. Default: PG_ROLE, or postern.")
        @Nullable
        String role;

        @Override
        public Integer call() {
            Settings settings = options.selectSingleDatabase(ConfigOption.loadSettings(command));
            PolicyConfig policy = PolicyInspection.requirePolicy(settings);
            SchemaSnapshot schema = SchemaSnapshot.load(settings);
            String configuredRole = settings.find(ToolSettings.ROLE).orElse(null);
            String roleName = role != null ? role : configuredRole != null ? configuredRole : "postern";
            String sql = PolicySqlGenerator.generateScript(
                    policy, schema.securityCatalog(), schema.catalog(), roleName, !roleName.equals(configuredRole));
            if (options.json) {
                ConsoleOutput.printJson(Map.of("role", roleName, "sql", sql));
            } else {
                System.out.print(sql);
            }
            return ExitCodes.SUCCESS;
        }
    }

    @Command(
            name = "check",
            description = "Check, as Postern's own role, that PostgreSQL enforces the policy. Exits 1 if it does not.",
            footer = {"%nExample:", "  postern --config postern.toml policy check --tenants acme,globex"})
    static final class CheckSubcommand extends PolicySubcommand {
        @Option(names = "--tenants", split = ",", paramLabel = "TENANT", description = "Tenants whose rows to compare.")
        List<String> tenants = new ArrayList<>();

        record Entry(String database, String severity, String rule, String message, String remedy) {}

        record Report(boolean ok, int relations, List<Entry> findings) {}

        @Override
        public Integer call() {
            var entries = new ArrayList<Entry>();
            int relationCount = 0;
            long failureCount = 0;
            Settings processSettings = ConfigOption.loadSettings(command);
            List<Settings> databases = options.selectDatabases(processSettings);
            for (Settings settings : databases) {
                try (var database = new Database(settings)) {
                    var inspection = PolicyInspection.inspect(settings, database);
                    List<PolicyFinding> findings =
                            addProbeFindings(inspection.checkPolicy(database), inspection, database, processSettings);
                    relationCount += inspection.effectivePolicy().getRelations().size();
                    failureCount +=
                            findings.stream().filter(PolicyFinding::isFailure).count();
                    findings.forEach(finding -> entries.add(new Entry(
                            settings.getDatabaseName(),
                            finding.isFailure() ? "failure" : "warning",
                            finding.rule(),
                            finding.message(),
                            finding.remedy())));
                }
            }
            if (options.json) {
                ConsoleOutput.printJson(new Report(failureCount == 0, relationCount, entries));
            } else {
                for (Entry entry : entries) {
                    System.out.println((entry.severity().equals("failure") ? "FAIL " : "WARN ")
                            + ControlCharacterEscaper.escapeText(
                                    (databases.size() > 1 ? entry.database() + ": " : "") + entry.message()));
                    System.out.println("     " + ControlCharacterEscaper.escapeText(entry.remedy()));
                }
                System.out.println((failureCount == 0 ? "PostgreSQL enforces the policy." : "The check failed.")
                        + " Relations: " + relationCount + ", failures: " + failureCount + ", warnings: "
                        + (entries.size() - failureCount) + ".");
            }
            return failureCount == 0 ? ExitCodes.SUCCESS : ExitCodes.FAILURE;
        }

        /**
         * Adds the findings of the tenant isolation probes. Without {@code --tenants}, an unproven policy is still
         * probed with nonexistent tenants.
         */
        private List<PolicyFinding> addProbeFindings(
                List<PolicyFinding> catalogFindings,
                PolicyInspection inspection,
                Database database,
                Settings processSettings) {
            List<String> comparedTenants =
                    tenants.isEmpty() ? tenants : PolicyOptions.validateTenants(tenants, inspection.settings());
            List<PolicyFinding> provenFindings = catalogFindings.stream()
                    .filter(finding -> !finding.rule().equals(PolicyChecker.UNPROVEN_RULE))
                    .toList();
            if ((comparedTenants.isEmpty() && provenFindings.equals(catalogFindings))
                    || RoleChecker.checkSuperuser(inspection.effectivePolicy().getSecurityCatalog())
                            .isPresent()) {
                return catalogFindings;
            }
            var findings = new ArrayList<>(comparedTenants.isEmpty() ? catalogFindings : provenFindings);
            try (var queryClient = new TenantQueryClient(
                    processSettings, inspection.settings().getDatabaseName(), "postern-policy-check")) {
                var isolationProbe =
                        new TenantIsolationProbe(inspection.effectivePolicy(), database, queryClient, comparedTenants);
                var progress = new ProgressPrinter("relations");
                int relationCount = inspection.effectivePolicy().getRelations().size();
                int completedCount = 0;
                for (AllowedRelation relation : inspection.effectivePolicy().getRelations()) {
                    ProbeResult result =
                            relation.violation() == null ? isolationProbe.probeRelation(relation) : ProbeResult.PASSED;
                    progress.printProgress(++completedCount, relationCount);
                    String message = result.subject() + ": " + result.detail();
                    switch (result.kind()) {
                        case PASSED -> {}
                        case LEAK ->
                            findings.add(
                                    PolicyFinding.createFailure(
                                            "tenants-overlap",
                                            message,
                                            "Fix its row-level security policies. `postern policy sql` prints a restrictive policy."));
                        case UNTESTED -> {
                            if (!comparedTenants.isEmpty()) {
                                findings.add(
                                        PolicyFinding.createWarning(
                                                "tenants-not-compared",
                                                message,
                                                "Add tenants with rows in it to --tenants, and allow its key or tenant column."));
                            }
                        }
                    }
                }
            }
            findings.sort(Comparator.comparing(PolicyFinding::severity));
            return findings;
        }
    }
}
