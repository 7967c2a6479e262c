package dev.postern.bench.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A stdio MCP client. It reads on the calling thread, so that latencies include no thread handoff. */
public final class StdioClient implements BenchmarkClient {
    private static final Duration RESPONSE_TIMEOUT = Duration.ofMinutes(2);

    private final ManagedProcess managedProcess;
    private final ByteLineReader reader;
    private long nextId;
    private volatile long requestStartNanos;

    public StdioClient(ManagedProcess managedProcess) throws IOException {
        this.managedProcess = managedProcess;
        this.reader = new ByteLineReader(managedProcess.getProcess().getInputStream());
        Thread.ofPlatform().daemon().start(this::killOnTimeout);
        TimedResponse initializeResponse = call(JsonRpcRequest.INITIALIZE);
        Assertions.assertTrue(!initializeResponse.isError(), () -> "initialize failed: " + initializeResponse);
        send((JsonRpcRequest.INITIALIZED + "\n").getBytes(UTF_8));
    }

    public ManagedProcess getManagedProcess() {
        return managedProcess;
    }

    @Override
    public TimedResponse call(JsonRpcRequest request) throws IOException {
        return sendAndReceive(request.toBytes(nextId++), 1).getFirst();
    }

    /** Sends all requests in one write. Returns the responses in request order, each timed from that write. */
    public List<TimedResponse> callConcurrently(List<JsonRpcRequest> requests) throws IOException {
        var lines = new ByteArrayOutputStream();
        requests.forEach(request -> lines.writeBytes(request.toBytes(nextId++)));
        List<TimedResponse> responses = sendAndReceive(lines.toByteArray(), requests.size());
        responses.sort(Comparator.comparingLong(
                response -> response.getMessage().path("id").asLong()));
        return responses;
    }

    /** Sends {@code request} and does not read the response. */
    public void sendWithoutReading(JsonRpcRequest request) throws IOException {
        send(request.toBytes(nextId++));
    }

    private List<TimedResponse> sendAndReceive(byte[] lines, int responseCount) throws IOException {
        var responses = new ArrayList<TimedResponse>(responseCount);
        long startNanos = System.nanoTime();
        requestStartNanos = startNanos;
        try {
            send(lines);
            while (responses.size() < responseCount) {
                responses.add(new TimedResponse(200, reader.readLine(), System.nanoTime() - startNanos));
            }
            return responses;
        } catch (IOException e) {
            throw new IOException(
                    "no response after "
                            + Duration.ofNanos(System.nanoTime() - startNanos).toSeconds()
                            + " s. Last log lines:\n"
                            + managedProcess.getLog(),
                    e);
        } finally {
            requestStartNanos = 0;
        }
    }

    private void send(byte[] lines) throws IOException {
        managedProcess.getProcess().getOutputStream().write(lines);
        managedProcess.getProcess().getOutputStream().flush();
    }

    /** A pipe has no read timeout. */
    private void killOnTimeout() {
        try {
            while (!managedProcess.getProcess().waitFor(Duration.ofSeconds(5))) {
                long startNanos = requestStartNanos;
                if (startNanos != 0 && System.nanoTime() - startNanos > RESPONSE_TIMEOUT.toNanos()) {
                    managedProcess.getProcess().toHandle().destroyForcibly();
                }
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        managedProcess.close();
    }
}
