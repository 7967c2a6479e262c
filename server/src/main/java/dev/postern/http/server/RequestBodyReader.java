package dev.postern.http.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.mcp.JsonRpcMessage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Invocable;
import org.eclipse.jetty.util.thread.Scheduler;

/** Reads the JSON-RPC message in a request body, with a size limit and a timeout. */
final class RequestBodyReader {
    private static final int MAX_BYTES = 4 << 20;
    private static final int LARGE_BODY_BYTES = 32 << 10;
    /** Applies to the whole body, so that a slow client cannot occupy a thread indefinitely. */
    private static final Duration READ_TIMEOUT = Duration.ofSeconds(10);

    private RequestBodyReader() {}

    /** @param onLargeBody runs once when the body exceeds {@link #LARGE_BODY_BYTES}, and may throw to reject it */
    static JsonRpcMessage readMessage(Request request, Runnable onLargeBody) {
        String contentType = String.valueOf(request.getHeaders().get(HttpHeader.CONTENT_TYPE));
        if (!contentType.split(";", 2)[0].strip().toLowerCase(Locale.ROOT).equals(HttpExchange.JSON_CONTENT_TYPE)) {
            throw new HttpErrorException(Reason.UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json.");
        }
        checkSizeLimit(request.getLength());
        long deadline = System.nanoTime() + READ_TIMEOUT.toNanos();
        var bytes = new ByteArrayOutputStream(512);
        for (boolean isLastChunk = false; !isLastChunk; ) {
            Content.Chunk chunk = readChunk(request, deadline);
            try {
                int byteCount = bytes.size() + chunk.remaining();
                checkSizeLimit(byteCount);
                if (bytes.size() <= LARGE_BODY_BYTES && byteCount > LARGE_BODY_BYTES) {
                    onLargeBody.run();
                }
                bytes.writeBytes(BufferUtil.toArray(chunk.getByteBuffer()));
                isLastChunk = chunk.isLast();
            } finally {
                chunk.release();
            }
        }
        if (bytes.size() == 0) {
            throw new HttpErrorException(Reason.BAD_REQUEST, "The request body is empty. Send a JSON-RPC message.");
        }
        return JsonRpcMessage.read(new ByteArrayInputStream(bytes.toByteArray()));
    }

    /**
     * Asynchronously discards the rest of a rejected body, for up to {@link #READ_TIMEOUT}. Many clients read the
     * response only after sending the whole body, and would otherwise get a connection reset.
     */
    static void discardBody(Request request, Runnable onComplete) {
        Scheduler.Task timeoutTask =
                request.getComponents().getScheduler().schedule(() -> failWithTimeout(request), READ_TIMEOUT);
        Content.Source.consumeAll(request, Callback.from(() -> {
            timeoutTask.cancel();
            onComplete.run();
        }));
    }

    private static void failWithTimeout(Request request) {
        request.fail(new IOException("Timed out reading the request body."));
    }

    private static void checkSizeLimit(long byteCount) {
        if (byteCount > MAX_BYTES) {
            throw new HttpErrorException(Reason.BODY_TOO_LARGE, "The request body is larger than 4 MB.");
        }
    }

    private static Content.Chunk readChunk(Request request, long deadline) {
        Content.Chunk chunk = request.read();
        while (chunk == null) {
            var contentAvailable = new CountDownLatch(1);
            request.demand(Invocable.from(Invocable.InvocationType.NON_BLOCKING, contentAvailable::countDown));
            if (!awaitLatch(contentAvailable, deadline)) {
                failWithTimeout(request);
                throw new HttpErrorException(
                        Reason.BODY_TOO_SLOW, "The request body was not received within 10 seconds.");
            }
            chunk = request.read();
        }
        if (Content.Chunk.isFailure(chunk)) {
            throw new HttpErrorException(
                    Reason.BAD_REQUEST, "The connection closed before the request body was complete.");
        }
        return chunk;
    }

    private static boolean awaitLatch(CountDownLatch latch, long deadline) {
        try {
            return latch.await(deadline - System.nanoTime(), NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
