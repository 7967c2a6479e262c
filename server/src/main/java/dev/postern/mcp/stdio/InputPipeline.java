package dev.postern.mcp.stdio;

import dev.postern.mcp.DatabaseRouter;
import dev.postern.mcp.JsonRpcMessage;
import dev.postern.tool.RequestSequence;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Orders the messages on stdio, and tells {@link RequestSequence} which were sent before the client could see an error.
 *
 * <p>INVARIANT: a message that arrives before the error is written is behind its barrier, even if it is still unread.
 */
final class InputPipeline {
    /** A rejection can be faster than the client's next write, so the error is delayed until the input is idle. */
    private static final Duration QUIET_PERIOD = Duration.ofMillis(250);

    private static final Duration MAX_DELAY = Duration.ofSeconds(2);

    private final RequestSequence requestSequence = new RequestSequence();
    private final LineDelimitedReader reader;
    private final DatabaseRouter router;
    private final Map<String, CompletableFuture<?>> lastCompletionByDatabase = new HashMap<>();
    private boolean closePending;

    InputPipeline(LineDelimitedReader reader, DatabaseRouter router) {
        this.reader = reader;
        this.router = router;
    }

    /** The reading thread calls this for each message, before the message can run. */
    synchronized QueuedMessage addMessage(JsonRpcMessage message) {
        var queuedMessage = new QueuedMessage(requestSequence.addEntry());
        var databases = new HashSet<String>();
        for (JsonRpcMessage.Request request : message.getRequests()) {
            if (request.isBlocking()) {
                databases.addAll(router.findAffectedDatabases(request));
            }
        }
        databases.forEach(queuedMessage::appendToQueue);
        reader.markMessageQueued();
        closeBarriersIfInputIsDrained();
        return queuedMessage;
    }

    /** A message that runs after the earlier ones for each of its databases, of which a batch can have several. */
    final class QueuedMessage {
        final RequestSequence.Entry entry;
        private final List<CompletableFuture<?>> predecessors = new ArrayList<>(1);
        private final CompletableFuture<Boolean> completion = new CompletableFuture<>();

        private QueuedMessage(RequestSequence.Entry entry) {
            this.entry = entry;
        }

        private void appendToQueue(String database) {
            CompletableFuture<?> previous = lastCompletionByDatabase.put(database, completion);
            if (previous != null) {
                predecessors.add(previous);
            }
        }

        void awaitPredecessors() {
            for (CompletableFuture<?> predecessor : predecessors) {
                var _ = predecessor.join();
            }
        }

        /** Call just before the response is written. Waits only if the response reports a barrier. */
        void prepareResponse() {
            if (entry.reportsBarrier()) {
                reader.awaitQuietPeriod(QUIET_PERIOD, MAX_DELAY);
                synchronized (InputPipeline.this) {
                    entry.markReported();
                    closePending = true;
                    closeBarriersIfInputIsDrained();
                }
            }
        }

        void markCompleted() {
            completion.complete(true);
        }
    }

    /** A full pipe blocks the client, which may have more lines in its own buffer, so a barrier covers the whole backlog. */
    private void closeBarriersIfInputIsDrained() {
        if (closePending && !reader.hasPendingInput()) {
            closePending = false;
            requestSequence.closeReportedBarriers();
        }
    }
}
