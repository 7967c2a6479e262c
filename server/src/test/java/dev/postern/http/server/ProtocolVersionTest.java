package dev.postern.http.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.UnitTest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@UnitTest
class ProtocolVersionTest {
    @AutoClose
    private static final HttpServer SERVER = TestServers.startWithoutAuth(Map.of());

    @ParameterizedTest
    @CsvSource({"2025-11-25, 202", "2026-07-28, 202", "1999-01-01, 400", "invalid, 400"})
    void checksVersionHeaderOfNotificationsAndResponses(String version, int expectedStatus) {
        HttpTestClient client = new HttpTestClient(SERVER.getUrl()).withHeader("MCP-Protocol-Version", version);
        List<String> messages = List.of(
                JsonRpcMessages.buildRequest(null, "notifications/initialized", null),
                JsonRpcMessages.buildCancelNotification(1),
                "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}");

        assertThat(messages)
                .extracting(message -> client.post(message).statusCode())
                .containsOnly(expectedStatus);
    }
}
