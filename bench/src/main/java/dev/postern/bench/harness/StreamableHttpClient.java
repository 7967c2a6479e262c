package dev.postern.bench.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;

/** A Streamable HTTP client on one persistent connection. The JDK's client would use more CPU than the servers. */
public final class StreamableHttpClient implements BenchmarkClient {
    private static final int READ_TIMEOUT_MILLIS = 60_000;

    private final Socket socket;
    private final ByteLineReader reader;
    private final Supplier<String> tokenSupplier;
    private String sessionHeader = "";
    private long nextId;

    /** Opens the connection without sending a request. */
    StreamableHttpClient(int port, Supplier<String> tokenSupplier) throws IOException {
        this.tokenSupplier = tokenSupplier;
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(READ_TIMEOUT_MILLIS);
        reader = new ByteLineReader(socket.getInputStream());
    }

    public StreamableHttpClient initialize() throws IOException {
        TimedResponse initializeResponse = call(JsonRpcRequest.INITIALIZE);
        Assertions.assertTrue(
                !initializeResponse.isError(),
                () -> "initialize failed: " + initializeResponse.getStatus() + " " + initializeResponse);
        sendAndReceive(buildPostRequest(JsonRpcRequest.INITIALIZED.getBytes(UTF_8)));
        return this;
    }

    @Override
    public TimedResponse call(JsonRpcRequest request) throws IOException {
        return sendAndReceive(buildPostRequest(request.toBytes(nextId++)));
    }

    /** Sends {@code request} without its last {@code omittedByteCount} bytes, and does not read the response. */
    public void sendWithoutReading(JsonRpcRequest request, int omittedByteCount) throws IOException {
        byte[] requestBytes = buildPostRequest(request.toBytes(nextId++));
        socket.getOutputStream().write(requestBytes, 0, requestBytes.length - omittedByteCount);
    }

    /** Opens a stream of the legacy HTTP+SSE transport, and never reads it. */
    public void openUnreadSseStream() throws IOException {
        socket.getOutputStream().write((formatRequestHead("GET /sse") + "\r\n").getBytes(ISO_8859_1));
    }

    private String formatRequestHead(String methodAndPath) {
        return methodAndPath + " HTTP/1.1\r\nHost: 127.0.0.1:" + socket.getPort() + "\r\nAuthorization: Bearer "
                + tokenSupplier.get() + "\r\nAccept: application/json, text/event-stream\r\n";
    }

    private byte[] buildPostRequest(byte[] body) {
        var requestBytes = new ByteArrayOutputStream(body.length + 1500);
        requestBytes.writeBytes(
                (formatRequestHead("POST /mcp") + sessionHeader + "MCP-Protocol-Version: " + JsonRpcRequest.REVISION
                                + "\r\nContent-Type: application/json\r\nContent-Length: " + body.length + "\r\n\r\n")
                        .getBytes(ISO_8859_1));
        requestBytes.writeBytes(body);
        return requestBytes.toByteArray();
    }

    private TimedResponse sendAndReceive(byte[] requestBytes) throws IOException {
        long startNanos = System.nanoTime();
        socket.getOutputStream().write(requestBytes);
        int status = Integer.parseInt(readLine(), 9, 12, 10);
        var headers = new HashMap<String, String>();
        for (String line = readLine(); !line.isEmpty(); line = readLine()) {
            int colonIndex = line.indexOf(':');
            headers.put(
                    line.substring(0, colonIndex).toLowerCase(Locale.ROOT),
                    line.substring(colonIndex + 1).strip());
        }
        byte[] body = readBody(headers);
        long latencyNanos = System.nanoTime() - startNanos;
        String sessionId = headers.get("mcp-session-id");
        if (sessionId != null) {
            sessionHeader = "Mcp-Session-Id: " + sessionId + "\r\n";
        }
        boolean isStream = headers.getOrDefault("content-type", "").startsWith("text/event-stream");
        return new TimedResponse(status, isStream ? extractLastEvent(body) : body, latencyNanos);
    }

    private byte[] readBody(Map<String, String> headers) throws IOException {
        var body = new ByteArrayOutputStream();
        if (headers.containsKey("transfer-encoding")) {
            for (int chunkSize = -1; chunkSize != 0; readLine()) {
                chunkSize = Integer.parseInt(readLine(), 16);
                reader.copyBytes(chunkSize, body);
            }
        } else {
            reader.copyBytes(Integer.parseInt(headers.getOrDefault("content-length", "0")), body);
        }
        return body.toByteArray();
    }

    private static byte[] extractLastEvent(byte[] stream) {
        String events = "\n" + new String(stream, ISO_8859_1);
        String field = "\ndata:";
        int dataIndex = events.lastIndexOf(field);
        return dataIndex < 0
                ? new byte[0]
                : events.substring(dataIndex + field.length()).getBytes(ISO_8859_1);
    }

    private String readLine() throws IOException {
        return new String(reader.readLine(), ISO_8859_1).strip();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
