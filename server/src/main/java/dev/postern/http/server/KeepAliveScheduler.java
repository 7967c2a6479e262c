package dev.postern.http.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Invocable.InvocationType;

/** Writes keep-alive data to open responses. In HTTP/1.1, only a failed write reveals a client disconnect. */
final class KeepAliveScheduler implements AutoCloseable {
    private static final int TICK_MILLIS = 100;

    private final Set<ResponseStream> streams = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("keep-alive").daemon().factory());

    KeepAliveScheduler() {
        var _ = scheduler.scheduleWithFixedDelay(
                () -> streams.forEach(ResponseStream::sendKeepAliveIfIdle), TICK_MILLIS, TICK_MILLIS, MILLISECONDS);
    }

    /** @param keepAliveText text that clients ignore in a body of type {@code contentType} */
    ResponseStream openStream(
            HttpExchange exchange, String contentType, String keepAliveText, Duration interval, Runnable onDisconnect) {
        var stream = new ResponseStream(exchange, contentType, keepAliveText, interval, onDisconnect);
        streams.add(stream);
        return stream;
    }

    /** A response that serializes writes from multiple threads. */
    final class ResponseStream {
        private final HttpExchange exchange;
        private final String contentType;
        private final String keepAliveText;
        private final Duration interval;
        private final Runnable onDisconnect;

        /** Held until a write completes, possibly on another thread. Guards the fields below. */
        private final Semaphore writeLock = new Semaphore(1);

        private long lastWriteNanos = System.nanoTime();
        private boolean started;
        private boolean ended;

        private ResponseStream(
                HttpExchange exchange,
                String contentType,
                String keepAliveText,
                Duration interval,
                Runnable onDisconnect) {
            this.exchange = exchange;
            this.contentType = contentType;
            this.keepAliveText = keepAliveText;
            this.interval = interval;
            this.onDisconnect = onDisconnect;
        }

        /** Waits for the previous write, so a client that does not read blocks only its own stream. */
        void send(ByteBuffer bytes) {
            writeLock.acquireUninterruptibly();
            write(bytes);
        }

        /** Ends the response by running {@code finalAction}, unless a write has already failed. */
        void end(Runnable finalAction) {
            writeLock.acquireUninterruptibly();
            boolean wasOpen = markEnded();
            if (wasOpen) {
                finalAction.run();
            }
        }

        private void sendKeepAliveIfIdle() {
            if (!writeLock.tryAcquire()) {
                return;
            }
            if (System.nanoTime() - lastWriteNanos < interval.toNanos()) {
                writeLock.release();
            } else {
                write(UTF_8.encode(keepAliveText));
            }
        }

        private void write(ByteBuffer bytes) {
            if (ended) {
                writeLock.release();
                return;
            }
            if (!started) {
                started = true;
                exchange.response().getHeaders().put(HttpHeader.CONTENT_TYPE, contentType);
                exchange.response().getHeaders().put("X-Accel-Buffering", "no");
            }
            lastWriteNanos = System.nanoTime();
            exchange.response()
                    .write(
                            false,
                            bytes,
                            Callback.from(InvocationType.NON_BLOCKING, writeLock::release, this::handleWriteFailure));
        }

        private void handleWriteFailure(Throwable failure) {
            var _ = markEnded();
            onDisconnect.run();
            exchange.callback().failed(failure);
        }

        /** Marks the response as ended and releases {@code writeLock}. Returns false if it had already ended. */
        private boolean markEnded() {
            boolean wasOpen = !ended;
            ended = true;
            streams.remove(this);
            writeLock.release();
            return wasOpen;
        }
    }

    @Override
    public void close() {
        scheduler.shutdownNow();
    }
}
