package dev.postern.bench.harness;

import java.io.IOException;

/** A minimal MCP client. Not thread-safe. */
public interface BenchmarkClient extends AutoCloseable {
    TimedResponse call(JsonRpcRequest request) throws IOException;

    @Override
    void close() throws IOException;
}
