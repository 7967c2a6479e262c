package dev.postern.http.server;

import static io.modelcontextprotocol.spec.McpSchema.ErrorCodes.INTERNAL_ERROR;

import dev.postern.app.Application;
import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.config.AuditSettings;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.http.server.ConcurrencyLimiter.Permit;
import dev.postern.mcp.DatabaseRouter;
import dev.postern.mcp.HeapTrimmer;
import dev.postern.mcp.JsonRpcMessage;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.mcp.JsonRpcResponse;
import dev.postern.mcp.McpSession;
import dev.postern.mcp.OutboundTransport;
import dev.postern.mcp.PendingRequest;
import dev.postern.mcp.RequestDispatcher;
import dev.postern.problem.ErrorCode;
import dev.postern.tool.RequestContext;
import dev.postern.tool.ToolSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Processes a POST for both HTTP transports: reads the body, checks the rate limit and the scope, queues the call and
 * runs it.
 */
final class AdmissionController {
    final RequestDispatcher dispatcher;
    private final ApplicationRuntime runtime;
    private final RequestLimiter requestLimiter;
    private final HttpMetrics metrics;
    private final Set<String> writeToolNames;
    private volatile boolean draining;
    private volatile boolean stopping;

    AdmissionController(
            Settings settings, ApplicationRuntime runtime, RequestLimiter requestLimiter, HttpMetrics metrics) {
        this.dispatcher = new RequestDispatcher(settings.find(AuditSettings.KEY).orElse(null));
        this.runtime = runtime;
        this.requestLimiter = requestLimiter;
        this.metrics = metrics;
        // If no database allows writes, the write scope would not help, so the tool's own error is returned.
        boolean writeMode =
                settings.listDatabases().stream().anyMatch(database -> database.get(ToolSettings.ALLOW_WRITE));
        this.writeToolNames = runtime.getApplication().getTools().listTools().stream()
                .filter(tool -> writeMode && tool.effect() == ToolSpec.Effect.WRITES)
                .map(ToolSpec::name)
                .collect(Collectors.toSet());
    }

    /** One POST request and the permits that it holds until {@link #close}. */
    final class AdmittedRequest implements AutoCloseable {
        private final Identity identity;
        private Permit requestPermit;
        private final Application application = runtime.getApplication();
        private Permit queuePermit = Permit.NONE;
        private Permit connectionPermit = Permit.NONE;
        private @Nullable String permitDatabase;
        private List<Request> requests = List.of();
        private List<JsonRpcMessage> batchMessages = List.of();
        private volatile PendingRequest pendingRequest = new PendingRequest.Completed(null);

        private AdmittedRequest(Identity identity) {
            this.identity = identity;
            this.requestPermit = requestLimiter.concurrencyLimiter.acquirePermit(identity);
        }

        JsonRpcMessage readMessage(HttpExchange exchange) {
            requireNotDraining();
            JsonRpcMessage message = RequestBodyReader.readMessage(
                    exchange.request(),
                    () -> requestPermit =
                            requestPermit.combineWith(requestLimiter.largeBodyLimiter.acquirePermit(identity)));
            requests = message.getRequests();
            batchMessages =
                    message instanceof JsonRpcMessage.Batch(List<JsonRpcMessage> elements) ? elements : List.of();
            requestLimiter.consumeRateLimit(identity, message instanceof JsonRpcMessage.Invalid ? 1 : requests.size());
            return message;
        }

        /** Blocks until {@code message} may run. The message can be cancelled during the wait. */
        PendingRequest acceptMessage(McpSession session, JsonRpcMessage message, OutboundTransport transport) {
            requireScope(session);
            pendingRequest = session.accept(message, RequestContext.of(identity), transport);
            try {
                if (pendingRequest.isBlocking()) {
                    requests.stream().filter(Request::isBlocking).findFirst().ifPresent(this::acquireDatabasePermit);
                }
                if (stopping) {
                    requireNotDraining();
                }
                return pendingRequest;
            } catch (HttpErrorException error) {
                pendingRequest.cancel();
                throw error;
            }
        }

        /** Holds permits for one database at a time, so that a waiting batch does not block another database. */
        private void acquireDatabasePermit(Request request) {
            String database = new DatabaseRouter(application).resolveDatabase(request);
            if (!database.equals(permitDatabase) || connectionPermit.equals(Permit.NONE)) {
                releaseDatabasePermit();
                queuePermit = requestLimiter.acquireQueuePermit(identity, database);
                connectionPermit = requestLimiter.acquireConnectionPermit(identity, database);
                permitDatabase = database;
            }
        }

        private void requireScope(McpSession session) {
            if (!identity.mayWrite() && requests.stream().anyMatch(AdmissionController.this::isWriteRequest)) {
                requests.stream()
                        .filter(AdmissionController.this::isWriteRequest)
                        .forEach(writeRequest -> session.recordWriteRejection(application, writeRequest, identity));
                throw HttpErrorException.createInsufficientScope(Identity.WRITE_SCOPE);
            }
        }

        /** Runs the message. Releases the database permits before the response is written, which may be slow. */
        @Nullable
        JsonRpcResponse run() {
            long startNanos = System.nanoTime();
            JsonRpcResponse response = pendingRequest instanceof PendingRequest.Batch(List<PendingRequest> elements)
                    ? runBatch(elements)
                    : pendingRequest.run(() -> application);
            releaseDatabasePermit();
            if (pendingRequest.isBlocking()) {
                metrics.recordCall(requests, response, System.nanoTime() - startNanos);
            }
            if (response == null && stopping && requests.size() == 1) {
                String errorMessage = "The server shut down during the call. A write may or may not have taken effect.";
                return JsonRpcResponse.ofError(
                        JsonRpcResponse.Outcome.FAILED, requests.getFirst().id(), INTERNAL_ERROR, errorMessage, null);
            }
            return response;
        }

        private @Nullable JsonRpcResponse runBatch(List<PendingRequest> elements) {
            var completedRequests = new ArrayList<PendingRequest>();
            for (int i = 0; i < elements.size(); i++) {
                completedRequests.add(
                        new PendingRequest.Completed(runBatchElement(batchMessages.get(i), elements.get(i))));
            }
            return new PendingRequest.Batch(completedRequests).run(() -> application);
        }

        /** If no permit is available, only this element fails, because earlier elements have already run. */
        private @Nullable JsonRpcResponse runBatchElement(JsonRpcMessage message, PendingRequest element) {
            if (message instanceof Request request && request.isBlocking()) {
                try {
                    acquireDatabasePermit(request);
                } catch (HttpErrorException error) {
                    releaseDatabasePermit();
                    element.cancel();
                    metrics.recordRejection(error);
                    return JsonRpcResponse.ofError(
                            JsonRpcResponse.Outcome.FAILED, request.id(), INTERNAL_ERROR, error.description, null);
                }
            }
            return element.run(() -> application);
        }

        /** Thread-safe. */
        void cancel() {
            pendingRequest.cancel();
        }

        /**
         * Releases the connection permit while the call waits for its client. The call retains its queue permit, so that
         * waiting calls cannot take the request permits that their responses need.
         */
        void releaseConnectionPermit() {
            connectionPermit.close();
            connectionPermit = Permit.NONE;
        }

        void reacquireConnectionPermit() {
            try {
                connectionPermit =
                        requestLimiter.acquireConnectionPermit(identity, Objects.requireNonNull(permitDatabase));
            } catch (HttpErrorException error) {
                throw ErrorCode.POOL_EXHAUSTED.createProblem(error.description).toException();
            }
        }

        private void releaseDatabasePermit() {
            releaseConnectionPermit();
            queuePermit.close();
            queuePermit = Permit.NONE;
            permitDatabase = null;
        }

        @Override
        public void close() {
            releaseDatabasePermit();
            requestPermit.close();
            HeapTrimmer.collectIfAboveThreshold();
        }
    }

    AdmittedRequest admitRequest(Identity identity) {
        return new AdmittedRequest(identity);
    }

    private boolean isWriteRequest(Request request) {
        return request.method().equals("tools/call") && writeToolNames.contains(request.getTargetName());
    }

    boolean isAcceptingRequests() {
        return !draining;
    }

    void requireNotDraining() {
        if (draining) {
            throw new HttpErrorException(Reason.SHUTTING_DOWN, "The server is shutting down.");
        }
    }

    /** Rejects new requests, waits up to {@code drainTimeout} for running requests, then cancels the rest. */
    void drain(Duration drainTimeout) {
        draining = true;
        dispatcher.abandonOutboundRequests();
        awaitIdle(drainTimeout);
        stopping = true;
        dispatcher.cancelAll();
        awaitIdle(Duration.ofSeconds(3));
    }

    private void awaitIdle(Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (requestLimiter.concurrencyLimiter.countAcquiredPermits() > 0 && deadline - System.nanoTime() > 0) {
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        }
    }
}
