package dev.postern.admin.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.config.Settings;
import dev.postern.testing.PostgresCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** {@code doctor} recommends only the setup steps that an extension still requires. */
class ExtensionDiagnosticsTest {
    @Test
    void advisesOnlyTheMissingSteps() throws Exception {
        String installHypoPg = "Install the package that provides hypopg on the database server first."
                + " Then run CREATE EXTENSION hypopg.";
        try (PostgresCluster cluster = PostgresCluster.createLatestVersion().start()) {
            cluster.runScript("CREATE EXTENSION pg_stat_statements");
            assertThat(findRemedies(cluster))
                    .containsExactly(
                            "Add pg_stat_statements to shared_preload_libraries, and restart PostgreSQL.",
                            installHypoPg);

            cluster.stop();
            cluster.appendConfig("shared_preload_libraries = pg_stat_statements")
                    .start();
            assertThat(findRemedies(cluster)).containsExactly(installHypoPg);

            cluster.runScript("DROP EXTENSION pg_stat_statements");
            assertThat(findRemedies(cluster))
                    .containsExactly("Run CREATE EXTENSION pg_stat_statements.", installHypoPg);
        }
    }

    private static List<String> findRemedies(PostgresCluster cluster) {
        var steps = new ArrayList<SetupDiagnostics.Step>();
        new SetupDiagnostics(steps::add).runDiagnostics(() -> Settings.of(Map.of("DATABASE_URL", cluster.getUrl())));
        return steps.stream()
                .filter(step -> step.step().equals("extensions") && step.status() == SetupDiagnostics.Status.WARN)
                .map(SetupDiagnostics.Step::remedy)
                .toList();
    }
}
