package dev.postern.http.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.sql.SessionSetup;
import dev.postern.sql.TokenizedStatement;
import dev.postern.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class SessionSetupTest {
    @Test
    void rejectsSessionOnlyStatementsAndTheWritesBehindThem() {
        TestDatabase database = TestDatabase.create("CREATE TABLE t AS SELECT generate_series(1, 70) AS id");
        try (HttpServer server =
                TestServers.startWithoutAuth(Map.of("DATABASE_URL", database.getUrl(), "PG_ALLOW_WRITE", "true"))) {
            var client = new HttpTestClient(server.getUrl());
            for (String sql : List.of(
                    "SET search_path = scratch",
                    "; set role pg_monitor",
                    "RESET ALL",
                    "PREPARE p AS SELECT 1",
                    "DECLARE c CURSOR WITH HOLD FOR SELECT 1",
                    "SELECT pg_catalog.set_config('search_path', 'scratch', false) AS path",
                    "SELECT pg_advisory_lock(1), set_config('role', 'pg_monitor', false)",
                    "CREATE LOCAL TEMP TABLE t ()",
                    "CREATE TABLE IF NOT EXISTS pg_temp.t ()",
                    "SELECT 1 AS id INTO TEMP t")) {
                JsonNode responses =
                        HttpTestClient.parseJsonBody(client.post("[" + JsonRpcMessages.buildQueryCall(1, sql) + ","
                                + JsonRpcMessages.buildQueryCall(2, "DELETE FROM t") + "]"));

                assertThat(responses.get(0).toString()).as(sql).contains("0A000", "HTTP");
                assertThat(responses.get(1).toString()).as(sql).contains("set up the session");
            }
            assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("70");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE t SET id = 1",
                "INSERT INTO temp SELECT 1",
                "CREATE TABLE temp (id int)",
                "ALTER ROLE r SET search_path = s",
                "SELECT 'SET x', 1 INTO temp FROM t",
                "DO $$ BEGIN UPDATE t SET id = 1; END $$",
                ""
            })
    void ignoresOtherStatements(String sql) {
        assertThat(SessionSetup.occursIn(sql)).isFalse();
        assertThat(SessionSetup.affectsOnlySession(TokenizedStatement.tokenizeLeniently(sql)))
                .isFalse();
    }
}
