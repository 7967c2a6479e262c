package dev.postern.bench.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** A raw response and its latency. It is parsed lazily, so that parsing is not timed. */
public final class TimedResponse {
    private final int status;
    private final byte[] bytes;
    private final long latencyNanos;
    private @Nullable JsonNode message;

    TimedResponse(int status, byte[] bytes, long latencyNanos) {
        this.status = status;
        this.bytes = bytes;
        this.latencyNanos = latencyNanos;
    }

    /** The HTTP status; 200 on stdio. */
    public int getStatus() {
        return status;
    }

    /** The time from the first byte of the request to the last byte of the response. */
    public double getLatencyMillis() {
        return latencyNanos / 1e6;
    }

    public JsonNode getMessage() {
        if (message == null) {
            message = BenchmarkJson.parse(bytes);
        }
        return message;
    }

    public boolean isError() {
        return status != 200
                || !getMessage().has("result")
                || getMessage().at("/result/isError").asBoolean(false);
    }

    public List<String> getTextBlocks() {
        return getMessage()
                .at("/result/content")
                .valueStream()
                .map(block -> block.path("text").asString())
                .toList();
    }

    /** Returns the text content, or the JSON-RPC error message. */
    public String getText() {
        return getMessage().has("error")
                ? getMessage().at("/error/message").asString()
                : String.join("\n", getTextBlocks());
    }

    /** Parses the text content as JSON. Throws if the call failed. */
    public JsonNode parseResult() {
        Assertions.assertTrue(!isError(), () -> "the call failed: " + this);
        return BenchmarkJson.parse(getText());
    }

    @Override
    public String toString() {
        return new String(bytes, UTF_8);
    }
}
