package dev.postern.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.app.Application;
import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.testkit.NameValuePairs;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolResult;
import dev.postern.util.concurrent.CancellationToken;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls tools in this process, on the path that every transport uses. */
public record ToolClient(ApplicationRuntime runtime, Identity identity) implements AutoCloseable {
    public static final JsonMapper JSON = JsonMapper.builder()
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .build();

    /** @param settings alternating names and values */
    public static ToolClient of(String url, String... settings) {
        return of(TransportKind.STDIO, url, settings);
    }

    public static ToolClient of(TransportKind transport, String url, String... settings) {
        Map<String, String> environment = NameValuePairs.applyOverrides(Map.of("DATABASE_URL", url), settings);
        return new ToolClient(ApplicationRuntime.open(Settings.of(environment), transport), Identity.ofLocalUser());
    }

    public ToolClient withIdentity(Identity otherIdentity) {
        return new ToolClient(runtime, otherIdentity);
    }

    public ToolResult callTool(String toolName, Map<String, ?> arguments) {
        return callTool(toolName, arguments, new CancellationToken());
    }

    public ToolResult callTool(String toolName, Map<String, ?> arguments, CancellationToken cancellation) {
        return getApplication().getTools().executeTool(toolName, arguments, RequestContext.of(identity, cancellation));
    }

    public Application getApplication() {
        return runtime.getApplication();
    }

    /** The text of a call that must succeed. */
    public String callForText(String toolName, Map<String, ?> arguments) {
        ToolResult result = callTool(toolName, arguments);
        assertThat(result.isError()).as("%s: %s", arguments, result.text()).isFalse();
        return result.text();
    }

    public JsonNode callForJson(String toolName, Map<String, ?> arguments) {
        return JSON.readTree(callForText(toolName, arguments));
    }

    /** The error of a call that must fail. */
    public JsonNode callForError(String toolName, Map<String, ?> arguments) {
        ToolResult result = callTool(toolName, arguments);
        assertThat(result.isError()).as("%s: %s", arguments, result.text()).isTrue();
        return JSON.readTree(result.text());
    }

    public JsonNode query(String sql, Object... params) {
        return callForJson("query", createSqlArguments(sql, params));
    }

    public JsonNode queryError(String sql, Object... params) {
        return callForError("query", createSqlArguments(sql, params));
    }

    /** The JSON of a query's only value, exactly as it was sent. */
    public String queryValue(String sql, Object... params) {
        var arguments = new HashMap<>(createSqlArguments(sql, params));
        arguments.put("format", "compact");
        String text = callForText("query", arguments);
        return text.substring(text.indexOf("\"rows\":[[") + 9, text.lastIndexOf("]],\"rowCount\":1,"));
    }

    public static Map<String, Object> createSqlArguments(String sql, Object... params) {
        return Map.of("sql", sql, "params", Arrays.asList(params));
    }

    @Override
    public void close() {
        runtime.close();
    }
}
