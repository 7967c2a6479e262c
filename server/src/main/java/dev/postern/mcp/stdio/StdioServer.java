package dev.postern.mcp.stdio;

import dev.postern.app.Application;
import dev.postern.app.ApplicationRuntime;
import dev.postern.auth.Identity;
import dev.postern.mcp.DatabaseRouter;
import dev.postern.mcp.HeapTrimmer;
import dev.postern.mcp.JsonRpcMessage;
import dev.postern.mcp.JsonRpcResponse;
import dev.postern.mcp.McpSession;
import dev.postern.mcp.OutboundTransport;
import dev.postern.mcp.PendingRequest;
import dev.postern.mcp.RequestDispatcher;
import dev.postern.tool.RequestContext;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The stdio transport, with leader/follower threads. The thread that reads a call also runs it and writes the response,
 * while another thread takes over reading. This avoids a thread handoff per call, and cancellations can still be read.
 */
public final class StdioServer {
    /** The limit per database. */
    private static final int MAX_RUNNING_CALLS = 16;
    /** When this many calls are queued, reading pauses until a call completes. */
    private static final int MAX_QUEUED_CALLS = 1000;
    /** While the messages of the calls in flight exceed this total size, only short lines are read. */
    private static final int MAX_IN_FLIGHT_BYTES = 1 << 20;

    private record Job(
            PendingRequest pendingRequest,
            InputPipeline.@Nullable QueuedMessage queuedMessage,
            int byteCount,
            DatabaseQueue queue) {}

    /** Queues calls per database, so that a slow or unavailable one blocks no other. Guarded by {@code stateLock}. */
    private static final class DatabaseQueue {
        final Queue<Job> queuedJobs = new ArrayDeque<>();
        int runningCount;
    }

    private final Supplier<Application> applicationSupplier;
    /** {@code connect_db} replaces the application, but not the names of its databases and tools. */
    private final DatabaseRouter router;

    private final RequestDispatcher dispatcher = new RequestDispatcher(/* requestStateSecret= */ null);
    private final McpSession session = new McpSession(dispatcher);
    private final OutboundTransport outboundTransport = this::writeLine;
    private final RequestContext context = RequestContext.of(Identity.ofLocalUser());
    private final int maxRunning;
    /** Null where calls run concurrently, because none can then depend on another. */
    private final @Nullable InputPipeline pipeline;

    private final Lock inputLock = new ReentrantLock();
    private final LineDelimitedReader reader;
    private final Map<String, DatabaseQueue> queuesByDatabase = new HashMap<>();
    /** The maximum since the last garbage collection. Guarded by {@code inputLock}, like the two fields above. */
    private int maxLineLength;

    private final Lock outputLock = new ReentrantLock();
    private final OutputStream out;

    /** Guards the fields below it. */
    private final Lock stateLock = new ReentrantLock();

    private final Condition stateChanged = stateLock.newCondition();
    private int queuedCount;
    private int runningCount;
    private int threadCount = 1;
    private long inFlightBytes;

    private StdioServer(ApplicationRuntime runtime, InputStream in, OutputStream out) {
        Application application = runtime.getApplication();
        this.applicationSupplier = runtime::getApplication;
        this.router = new DatabaseRouter(application);
        this.maxRunning = application.requiresSerialExecution() ? 1 : MAX_RUNNING_CALLS;
        this.reader = new LineDelimitedReader(in, this::awaitMemory);
        this.pipeline = application.requiresSerialExecution() ? new InputPipeline(reader, router) : null;
        this.out = out;
    }

    /** Returns at the end of input, after every call in flight has completed. */
    public static void serve(ApplicationRuntime runtime, InputStream in, OutputStream out) {
        var server = new StdioServer(runtime, in, out);
        server.runWorker();
        server.awaitIdle();
    }

    private void runWorker() {
        for (Job job = readJob(); job != null; job = readJob()) {
            while (job != null) {
                try {
                    runJob(job);
                } finally {
                    job = finishJob(job);
                }
                HeapTrimmer.collectIfAboveThreshold();
            }
        }
    }

    /** Handles non-blocking messages until this thread has a job to run. Returns null at the end of input. */
    private @Nullable Job readJob() {
        inputLock.lock();
        try {
            for (JsonRpcMessage message = reader.readMessage(); message != null; message = reader.readMessage()) {
                InputPipeline.QueuedMessage queuedMessage = pipeline == null ? null : pipeline.addMessage(message);
                PendingRequest pendingRequest = session.accept(
                        message,
                        queuedMessage == null ? context : context.withSequenceEntry(queuedMessage.entry),
                        outboundTransport);
                maxLineLength = Math.max(maxLineLength, reader.getLineLength());
                if (!pendingRequest.isBlocking()) {
                    writeResponse(pendingRequest.run(applicationSupplier));
                    continue;
                }
                String database = router.resolveDatabase(findFirstBlockingRequest(message));
                var job = new Job(
                        pendingRequest,
                        queuedMessage,
                        reader.getLineLength(),
                        queuesByDatabase.computeIfAbsent(database, _ -> new DatabaseQueue()));
                if (startOrEnqueueJob(job)) {
                    return job;
                }
            }
            dispatcher.abandonOutboundRequests();
            return null;
        } finally {
            inputLock.unlock();
        }
    }

    private static JsonRpcMessage.Request findFirstBlockingRequest(JsonRpcMessage message) {
        for (JsonRpcMessage.Request request : message.getRequests()) {
            if (request.isBlocking()) {
                return request;
            }
        }
        throw new IllegalArgumentException();
    }

    /** Returns true if {@code job} may run immediately. Otherwise appends it to its database's FIFO queue. */
    private boolean startOrEnqueueJob(Job job) {
        stateLock.lock();
        try {
            inFlightBytes += job.byteCount();
            while (queuedCount == MAX_QUEUED_CALLS) {
                stateChanged.awaitUninterruptibly();
            }
            if (job.queue().runningCount == maxRunning) {
                job.queue().queuedJobs.add(job);
                queuedCount++;
                return false;
            }
            job.queue().runningCount++;
            // INVARIANT: one thread is always free to read.
            if (++runningCount == threadCount) {
                Thread.ofPlatform().name("stdio-" + threadCount++).daemon().start(this::runWorker);
            }
            return true;
        } finally {
            stateLock.unlock();
        }
    }

    /** Marks {@code job} as finished. Returns the next queued job for the same database, or null if there is none. */
    private @Nullable Job finishJob(Job job) {
        stateLock.lock();
        try {
            inFlightBytes -= job.byteCount();
            Job nextJob = job.queue().queuedJobs.poll();
            if (nextJob == null) {
                job.queue().runningCount--;
                runningCount--;
            } else {
                queuedCount--;
            }
            stateChanged.signalAll();
            return nextJob;
        } finally {
            stateLock.unlock();
        }
    }

    private void awaitMemory() {
        awaitWhile(() -> inFlightBytes > MAX_IN_FLIGHT_BYTES);
        if (maxLineLength > MAX_IN_FLIGHT_BYTES) {
            // Frees the memory of the previous large line before the next one is read.
            maxLineLength = 0;
            HeapTrimmer.collectGarbage();
        }
    }

    private void awaitIdle() {
        awaitWhile(() -> runningCount > 0);
    }

    private void awaitWhile(BooleanSupplier condition) {
        stateLock.lock();
        try {
            while (condition.getAsBoolean()) {
                stateChanged.awaitUninterruptibly();
            }
        } finally {
            stateLock.unlock();
        }
    }

    /** Runs the job and writes its response, in the order that the pipeline requires. */
    private void runJob(Job job) {
        InputPipeline.QueuedMessage queuedMessage = job.queuedMessage();
        if (queuedMessage == null) {
            writeResponse(job.pendingRequest().run(applicationSupplier));
            return;
        }
        try {
            queuedMessage.awaitPredecessors();
            JsonRpcResponse response = job.pendingRequest().run(applicationSupplier);
            if (response != null) {
                queuedMessage.prepareResponse();
            }
            writeResponse(response);
        } finally {
            queuedMessage.markCompleted();
        }
    }

    private void writeResponse(@Nullable JsonRpcResponse response) {
        if (response != null) {
            writeLine(response.toJsonLine());
        }
    }

    /** Returns false if the output is closed. */
    private boolean writeLine(byte[] line) {
        outputLock.lock();
        try {
            out.write(line);
            out.flush();
            return true;
        } catch (IOException e) {
            // The client has disconnected, so no other call can deliver its response.
            dispatcher.cancelAll();
            return false;
        } finally {
            outputLock.unlock();
        }
    }
}
