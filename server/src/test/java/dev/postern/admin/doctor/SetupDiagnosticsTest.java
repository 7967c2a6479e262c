package dev.postern.admin.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.admin.doctor.SetupDiagnostics.Status;
import dev.postern.admin.doctor.SetupDiagnostics.Step;
import dev.postern.config.Settings;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class SetupDiagnosticsTest {
    private static final MultiTenantFixture FIXTURE = MultiTenantFixture.create(2, 10);

    private static List<Step> runDiagnostics(Map<String, String> environment) {
        var steps = new ArrayList<Step>();
        new SetupDiagnostics(steps::add).runDiagnostics(() -> Settings.of(environment));
        return steps;
    }

    private static void assertFailsAtStep(String expectedStep, String expectedText, Map<String, String> environment) {
        List<Step> steps = runDiagnostics(environment);
        assertThat(steps)
                .filteredOn(result -> result.status() == Status.FAIL)
                .isNotEmpty()
                .allMatch(result -> result.step().equals(expectedStep), expectedStep)
                .anyMatch(result -> (result.summary() + result.remedy()).contains(expectedText), expectedText);
        assertThat(steps.getLast().step()).isEqualTo(expectedStep);
    }

    @Test
    void passesEveryStepWithoutCreatingFilesForValidPolicy(@TempDir Path directory) {
        Map<String, String> environment = FIXTURE.createEnvironment(
                "AUDIT_LOG", directory.resolve("audit").toString());
        JsonNode report = ToolClient.JSON.readTree(
                ProcessRunner.runPostern(environment, "doctor", "--json").requireSuccess());
        assertThat(report.get("ok").asBoolean()).isTrue();
        assertThat(report.get("steps")
                        .valueStream()
                        .map(step -> step.get("step").asString()))
                .containsExactly(
                        "settings", "ssh", "network", "tls", "login", "role", "extensions", "policy", "tools", "audit");
        assertThat(directory).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ROW_CAP          | many                | settings | ROW_CAP
            PG_SSL_CA        | /no/such/file       | settings | PG_SSL_CA
            OAUTH_AUDIENCE   | postern             | settings | OAUTH_ISSUER
            PG_SSH_HOST      | 127.0.0.1           | ssh      | PG_SSH_
            PG_SSLMODE       | require             | tls      | TLS
            PG_ROLE          | nobody              | role     | nobody
            MASKED_COLUMNS   | api.customers.emial | policy   | emial
            RLS_EXEMPT_TABLES|                     | policy   | api.plans
            APP_TENANT       |                     | tools    | APP_TENANT
            POSTERN_TOOLS    | execute             | tools    | POSTERN_TOOLS
            AUDIT_LOG        | /dev/null/audit     | audit    | AUDIT_LOG
            """)
    void failsAtMatchingStepForInvalidSetting(String setting, String value, String expectedStep, String expectedText) {
        assertFailsAtStep(expectedStep, expectedText, FIXTURE.createEnvironment(setting, value));
    }

    @Test
    void failsAtLoginStepForWrongPassword() {
        Map<String, String> environment =
                FIXTURE.createEnvironment("DATABASE_URL", FIXTURE.database().getUrl(FIXTURE.role(), "mistyped"));
        ProcessRunner.ProcessResult result = ProcessRunner.runPostern(environment, "doctor");
        assertThat(result.exitCode()).isOne();
        assertThat(result.stdout()).containsPattern("FAIL +login .*28P01").doesNotContain("mistyped", " role ");
    }

    @Test
    void exitsWithCode2ForInvalidSettings() {
        assertThat(ProcessRunner.runPostern(Map.of("ROW_CAP", "many"), "doctor").exitCode())
                .isEqualTo(2);
    }

    @Test
    void warnsOfSuperuserInDirectModeAndFailsInPolicyMode() {
        String superuserUrl = FIXTURE.database().getUrl();
        assertThat(runDiagnostics(Map.of("DATABASE_URL", superuserUrl)))
                .noneMatch(step -> step.status() == Status.FAIL)
                .anyMatch(step -> step.step().equals("role") && step.status() == Status.WARN);
        assertFailsAtStep("role", "superuser", FIXTURE.createEnvironment("DATABASE_URL", superuserUrl));
    }

    @Test
    void reportsDocumentedRoleAsReadOnly() throws IOException {
        List<String> statements = Files.readString(Path.of("docs/read-only.md"))
                .lines()
                .filter(line -> line.matches("(CREATE|GRANT|ALTER) .*;"))
                .toList();
        TestDatabase database = TestDatabase.create("CREATE TABLE early AS SELECT 1 AS n");
        String role = "reader_" + database.name();
        statements.forEach(line -> database.runScript(line.replace("postern_reader", role)));
        database.runScript("CREATE TABLE late AS SELECT 2 AS n");
        String url = database.getUrl(role, "change%20me");
        try (ToolClient client = ToolClient.of(url, "PG_ALLOW_WRITE", "true")) {
            assertThat(client.queryValue("SELECT early.n + late.n FROM early, late"))
                    .isEqualTo("3");
            assertThat(client.queryError("DELETE FROM late").get("code").asString())
                    .isEqualTo("25006");
        }
        assertThat(runDiagnostics(Map.of("DATABASE_URL", url)))
                .anyMatch(step -> step.summary().equals(role + " can only read"));
    }
}
