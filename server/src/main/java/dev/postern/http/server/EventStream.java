package dev.postern.http.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.time.Duration;

/** A server-sent events response. Thread-safe. */
final class EventStream {
    private static final Duration KEEP_ALIVE_INTERVAL = Duration.ofSeconds(2);

    private final HttpExchange exchange;
    private final KeepAliveScheduler.ResponseStream stream;

    EventStream(HttpExchange exchange, KeepAliveScheduler keepAliveScheduler, Runnable onDisconnect) {
        this.exchange = exchange;
        this.stream = keepAliveScheduler.openStream(
                exchange, HttpExchange.SSE_CONTENT_TYPE, ":\n\n", KEEP_ALIVE_INTERVAL, onDisconnect);
    }

    /** @param dataLine must end with a line feed and contain no other */
    void sendEvent(String name, byte[] dataLine) {
        byte[] prefix = ("event: " + name + "\ndata: ").getBytes(UTF_8);
        stream.send(ByteBuffer.allocate(prefix.length + dataLine.length + 1)
                .put(prefix)
                .put(dataLine)
                .put((byte) '\n')
                .flip());
    }

    void sendMessage(byte[] jsonLine) {
        sendEvent("message", jsonLine);
    }

    /** Waits for the last write, then ends the response. */
    void end() {
        stream.end(exchange.callback()::succeeded);
    }
}
