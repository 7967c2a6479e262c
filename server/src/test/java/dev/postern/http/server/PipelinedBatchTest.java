package dev.postern.http.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.TestDatabase;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class PipelinedBatchTest {
    @Test
    void rejectsWritesBehindBeginOnlyWithinTheBatch() {
        TestDatabase database = TestDatabase.create("CREATE TABLE t AS SELECT generate_series(1, 70) AS id");
        try (HttpServer server =
                TestServers.startWithoutAuth(Map.of("DATABASE_URL", database.getUrl(), "PG_ALLOW_WRITE", "true"))) {
            var client = new HttpTestClient(server.getUrl());
            JsonNode responses = HttpTestClient.parseJsonBody(client.post("["
                    + String.join(
                            ",",
                            JsonRpcMessages.buildQueryCall(1, "BEGIN"),
                            JsonRpcMessages.buildQueryCall(2, "DELETE FROM t"),
                            JsonRpcMessages.buildQueryCall(3, "ROLLBACK"))
                    + "]"));

            assertThat(responses)
                    .hasSize(3)
                    .allMatch(response -> response.at("/result/isError").asBoolean());
            assertThat(responses.get(1).toString()).contains("queued behind a BEGIN");
            assertThat(database.queryValue("SELECT count(*) FROM t")).isEqualTo("70");
            assertThat(client.queryValue("DELETE FROM t WHERE id = 5 RETURNING id AS v"))
                    .isEqualTo("5");
        }
    }
}
