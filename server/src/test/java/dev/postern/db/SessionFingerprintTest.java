package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A data statement can change a setting that determines the results of later statements. */
class SessionFingerprintTest {
    private final TestDatabase database = TestDatabase.create("CREATE EXTENSION pg_trgm");

    @AutoClose
    private final ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true");

    @Test
    void tracksSettingThatExtensionFunctionChanges() {
        assertReportsLossAfter("SELECT set_limit(0.8)");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "xmloption = document",
                "xmlbinary = hex",
                "timezone_abbreviations = 'India'",
                "lc_monetary = 'POSIX'",
                "lc_numeric = 'POSIX'",
                "lc_time = 'POSIX'",
                "gin_fuzzy_search_limit = 10"
            })
    void tracksSettingThatUserFunctionChanges(String assignment) {
        database.runScript("CREATE FUNCTION change_setting() RETURNS void LANGUAGE plpgsql AS $$BEGIN SET " + assignment
                + "; END$$");

        assertReportsLossAfter("SELECT change_setting()");
    }

    private void assertReportsLossAfter(String sql) {
        String processId = client.queryValue("SELECT pg_backend_pid()");
        client.query(sql);
        assertThat(database.queryValue("SELECT pg_terminate_backend(" + processId + ", 10000)::text"))
                .isEqualTo("true");

        assertThat(client.callForError("query", ToolClient.createSqlArguments("SELECT 1"))
                        .path("code")
                        .asString())
                .isEqualTo("SESSION_LOST");
    }
}
