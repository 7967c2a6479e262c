package dev.postern.admin.doctor;

import static java.util.stream.Collectors.joining;

import dev.postern.admin.check.PolicyFinding;
import dev.postern.admin.check.PolicyInspection;
import dev.postern.admin.check.RoleChecker;
import dev.postern.app.ApplicationRuntime;
import dev.postern.audit.AuditLog;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.loader.RolePrivilegesLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.config.ToolSettings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.connect.ConnectStepResult;
import dev.postern.db.value.SqlStatement;
import dev.postern.gate.Gate;
import dev.postern.http.server.HttpServer;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlQuoting;
import dev.postern.tuning.ExtensionStatus;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs the diagnostic steps in dependency order, and stops after the first step that fails. */
public final class SetupDiagnostics {
    public static final String SETTINGS_STEP = "settings";

    private static final SqlStatement EXTENSIONS =
            SqlStatement.of("SELECT extname FROM pg_catalog.pg_extension ORDER BY 1");

    public enum Status {
        OK,
        WARN,
        FAIL
    }

    /** @param database the database name; null unless several are configured and the step applies to one */
    public record Step(
            String step,
            @Nullable String database,
            Status status,
            String summary,
            @Nullable String code,
            @Nullable String remedy) {}

    private final Consumer<Step> listener;
    private String step = SETTINGS_STEP;
    private @Nullable String databaseName;
    private boolean hasFailed;

    public SetupDiagnostics(Consumer<Step> listener) {
        this.listener = listener;
    }

    public void runDiagnostics(Supplier<Settings> settingsLoader) {
        try {
            runSteps(settingsLoader.get());
        } catch (SettingsException e) {
            reportStep(Status.FAIL, String.valueOf(e.getMessage()), null, null);
        } catch (ProblemException e) {
            reportFailure(e.getProblem());
        }
    }

    private void runSteps(Settings processSettings) {
        checkSettings(processSettings);
        for (Settings settings : processSettings.listDatabases()) {
            databaseName = processSettings.listDatabases().size() > 1 ? settings.getDatabaseName() : null;
            try (var database = new Database(settings)) {
                checkDatabase(settings, database);
            }
            if (hasFailed) {
                return;
            }
        }
        databaseName = null;
        step = "tools";
        reportSuccess(String.join(
                ", ",
                ApplicationRuntime.validateSettings(processSettings, HttpServer.getTransportKind(processSettings))));
        step = "audit";
        reportSuccess(AuditLog.checkLocation(processSettings)
                .map("records are written to "::concat)
                .orElse("disabled (AUDIT_LOG is not set)"));
    }

    private void checkSettings(Settings processSettings) {
        HttpServer.validateSettings(processSettings);
        for (Settings settings : processSettings.listDatabases()) {
            new Database(settings).close();
            if (settings.isPolicyMode()) {
                var _ = PolicyInspection.requirePolicy(settings);
                Gate.checkSettings(settings).forEach(warning -> reportStep(Status.WARN, warning, null, null));
            }
        }
        reportSuccess(processSettings.listDatabases().stream()
                .map(SetupDiagnostics::describeMode)
                .distinct()
                .collect(joining("; ")));
    }

    private static String describeMode(Settings settings) {
        if (settings.isPolicyMode()) {
            return "policy mode";
        }
        return settings.get(ToolSettings.ALLOW_WRITE) ? "direct mode, with writes" : "direct mode, read-only";
    }

    private void checkDatabase(Settings settings, Database database) {
        for (ConnectStepResult stepResult : database.diagnoseConnection()) {
            step = stepResult.step().name().toLowerCase(Locale.ROOT);
            if (stepResult.problem() != null) {
                reportFailure(stepResult.problem());
                return;
            }
            reportSuccess(stepResult.summary());
        }
        step = "role";
        checkRole(settings, database);
        if (hasFailed) {
            return;
        }
        step = "extensions";
        checkExtensions(settings, database);
        step = "policy";
        if (settings.isPolicyMode()) {
            var inspection = PolicyInspection.inspect(settings, database);
            reportFindings(
                    inspection.checkPolicy(database),
                    "PostgreSQL enforces the policy. Relations: "
                            + inspection.effectivePolicy().getRelations().size());
        } else {
            reportSuccess("none (ALLOWED_TABLES is not set)");
        }
    }

    private void checkRole(Settings settings, Database database) {
        SecurityCatalog securityCatalog = SecurityCatalogLoader.loadSkippingLocked(
                database, TransactionContext.ADMINISTRATIVE, new CancellationToken());
        String role = SqlQuoting.quoteIdentifier(securityCatalog.role().name());
        Optional<PolicyFinding> superuserFinding = RoleChecker.checkSuperuser(securityCatalog);
        List<PolicyFinding> privilegeFindings = superuserFinding
                .map(List::of)
                .orElseGet(() -> RoleChecker.checkPrivileges(
                        securityCatalog,
                        RolePrivilegesLoader.load(
                                database, TransactionContext.ADMINISTRATIVE, new CancellationToken())));
        if (settings.isPolicyMode() || privilegeFindings.stream().noneMatch(PolicyFinding::isFailure)) {
            reportFindings(privilegeFindings, role + " can only read");
        } else if (superuserFinding.isPresent()) {
            reportRoleWarning("The login is a superuser.");
        } else if (settings.get(ToolSettings.ALLOW_WRITE)) {
            reportSuccess(role + " is not a superuser");
        } else {
            reportRoleWarning(privilegeFindings.stream()
                    .filter(PolicyFinding::isFailure)
                    .toList()
                    .getFirst()
                    .message());
        }
    }

    private void reportRoleWarning(String summary) {
        reportStep(
                Status.WARN,
                summary,
                null,
                "Use a least-privilege role as the security boundary. See docs/read-only.md.");
    }

    private void checkExtensions(Settings settings, Database database) {
        List<String> installedExtensions =
                database.queryRows(TransactionContext.ADMINISTRATIVE, EXTENSIONS, new CancellationToken()).stream()
                        .map(row -> row.getString("extname"))
                        .toList();
        reportSuccess(installedExtensions.isEmpty() ? "none" : String.join(", ", installedExtensions));
        if (!settings.isPolicyMode()) {
            warnUnlessReady(
                    database,
                    ExtensionStatus.PG_STAT_STATEMENTS,
                    "Without pg_stat_statements, health and advise_indexes cannot find the slowest queries.");
            warnUnlessReady(database, ExtensionStatus.HYPOPG, "Without HypoPG, index advice has no cost estimates.");
        }
    }

    private void warnUnlessReady(Database database, String extension, String summary) {
        var status = ExtensionStatus.load(
                extension,
                statement -> database.queryRows(TransactionContext.ADMINISTRATIVE, statement, new CancellationToken()));
        if (!status.isReady()) {
            reportStep(Status.WARN, summary, null, status.describeSetup());
        }
    }

    private void reportFindings(List<PolicyFinding> findings, String successSummary) {
        if (findings.stream().noneMatch(PolicyFinding::isFailure)) {
            reportSuccess(successSummary);
        }
        for (PolicyFinding finding : findings) {
            reportStep(
                    finding.isFailure() ? Status.FAIL : Status.WARN,
                    finding.message(),
                    finding.rule(),
                    finding.remedy());
        }
    }

    private void reportSuccess(String summary) {
        reportStep(Status.OK, summary, null, null);
    }

    private void reportFailure(Problem problem) {
        reportStep(Status.FAIL, problem.message(), problem.code(), problem.hint());
    }

    private void reportStep(Status status, String summary, @Nullable String code, @Nullable String remedy) {
        hasFailed |= status == Status.FAIL;
        listener.accept(new Step(step, databaseName, status, summary, code, remedy));
    }
}
