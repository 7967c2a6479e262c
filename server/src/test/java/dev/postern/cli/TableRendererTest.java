package dev.postern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.ExternalResources;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ProcessRunner;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class TableRendererTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE FUNCTION invert(n int) RETURNS int LANGUAGE plpgsql
              AS $$BEGIN RAISE NOTICE E'inverting\\x1b %', n; RETURN 1 / n; END$$""");

    /** Returns stdout and stderr together. */
    private static String queryOnTerminal(String sql) {
        String script =
                ExternalResources.requirePath(Path.of("/usr/bin/script")).toString();
        var environment =
                Map.of("DATABASE_URL", DATABASE.getUrl(), "P", ProcessRunner.POSTERN, "SQL", sql, "ROW_CAP", "2");
        var command = List.of(script, "-qec", "\"$P\" query \"$SQL\"; true", "/dev/null");
        return ProcessRunner.runProcess(ProcessRunner.createProcessBuilder(environment, command), "")
                .requireSuccess();
    }

    @Test
    void printsNoticesAndLowerBoundOfRowCount() {
        assertThat(queryOnTerminal("SELECT invert(1) FROM generate_series(1, 10)"))
                .containsSubsequence("NOTICE: inverting\\u001b 1", "invert", "(at least 3 rows)", "ROW_CAP");
    }

    @Test
    void printsNoticesAndContextOfError() {
        assertThat(queryOnTerminal("SELECT invert(0)"))
                .containsSubsequence("NOTICE: inverting", "ERROR 22012", "CONTEXT: ", "invert(integer) line 1");
    }
}
