package dev.postern.mcp;

import dev.postern.app.Application;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.tool.RequestContext;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An accepted JSON-RPC message. The transport must call either {@link #run} or {@link #cancel}, on any thread. */
public sealed interface PendingRequest {
    /** Whether {@link #run} may wait for the database. */
    boolean isBlocking();

    /**
     * @param applicationSupplier called once for each request, when it starts, because an earlier request can replace the application
     * @return null for a notification, a response, or a call that was cancelled
     */
    @Nullable
    JsonRpcResponse run(Supplier<Application> applicationSupplier);

    /** Cancels the running statement, or prevents it from starting. */
    void cancel();

    /** A message that has already been handled. */
    record Completed(@Nullable JsonRpcResponse response) implements PendingRequest {
        @Override
        public boolean isBlocking() {
            return false;
        }

        @Override
        public @Nullable JsonRpcResponse run(Supplier<Application> applicationSupplier) {
            return response;
        }

        @Override
        public void cancel() {}
    }

    /** A single request. It can be cancelled as soon as it is accepted. */
    final class Call implements PendingRequest {
        private final RequestDispatcher dispatcher;
        private final Request request;
        private final boolean isStateless;
        private final RequestContext context;
        private final CancellationToken cancellation;

        Call(
                RequestDispatcher dispatcher,
                List<Object> key,
                Request request,
                boolean isStateless,
                RequestContext context) {
            this.dispatcher = dispatcher;
            this.request = request;
            this.isStateless = isStateless;
            this.context = context;
            this.cancellation = context.cancellation();
            if (isBlocking()) {
                dispatcher.runningCalls.put(cancellation, key);
            }
        }

        @Override
        public boolean isBlocking() {
            return request.isBlocking();
        }

        @Override
        public @Nullable JsonRpcResponse run(Supplier<Application> applicationSupplier) {
            try {
                JsonRpcResponse response =
                        dispatcher.dispatchRequest(applicationSupplier.get(), request, isStateless, context);
                return cancellation.isCancelled() ? null : response;
            } finally {
                dispatcher.runningCalls.remove(cancellation);
            }
        }

        @Override
        public void cancel() {
            cancellation.cancel();
            dispatcher.runningCalls.remove(cancellation);
        }
    }

    /** Runs {@code requests} sequentially. */
    record Batch(List<PendingRequest> requests) implements PendingRequest {
        @Override
        public boolean isBlocking() {
            return requests.stream().anyMatch(PendingRequest::isBlocking);
        }

        @Override
        public @Nullable JsonRpcResponse run(Supplier<Application> applicationSupplier) {
            var bodies = new ArrayList<Object>();
            for (PendingRequest request : requests) {
                JsonRpcResponse response = request.run(applicationSupplier);
                if (response != null) {
                    bodies.add(response.body());
                }
            }
            return bodies.isEmpty() ? null : new JsonRpcResponse(bodies, JsonRpcResponse.Outcome.SUCCEEDED);
        }

        @Override
        public void cancel() {
            requests.forEach(PendingRequest::cancel);
        }
    }
}
