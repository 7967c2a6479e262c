package dev.postern.bench.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Map;

/** A JSON-RPC request without an ID, which the client assigns. */
public record JsonRpcRequest(String method, String params) {
    /** The latest protocol revision that every server under test supports. */
    static final String REVISION = "2025-06-18";

    static final JsonRpcRequest INITIALIZE = new JsonRpcRequest("initialize", """
            {"protocolVersion":"%s","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}""".formatted(REVISION));
    static final String INITIALIZED = """
            {"jsonrpc":"2.0","method":"notifications/initialized"}""";

    public static final JsonRpcRequest LIST_TOOLS = new JsonRpcRequest("tools/list", "{}");

    public static JsonRpcRequest createToolCall(String name, Map<String, ?> arguments) {
        return new JsonRpcRequest(
                "tools/call", "{\"name\":\"" + name + "\",\"arguments\":" + BenchmarkJson.write(arguments) + "}");
    }

    /** A call of Postern's {@code query}. */
    public static JsonRpcRequest createQueryCall(String sql) {
        return createToolCall("query", Map.of("sql", sql));
    }

    /** Serializes the request as one newline-terminated line. */
    public byte[] toBytes(long id) {
        return ("{\"jsonrpc\":\"2.0\",\"id\":" + id + ",\"method\":\"" + method + "\",\"params\":" + params + "}\n")
                .getBytes(UTF_8);
    }
}
