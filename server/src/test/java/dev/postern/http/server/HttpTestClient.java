package dev.postern.http.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testkit.Polling;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Iterator;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** An HTTP client for the server at {@code url}. Sends {@code headers} with every request. */
public record HttpTestClient(String url, Map<String, String> headers) {
    private static final HttpClient HTTP_CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public HttpTestClient(String url) {
        this(url, Map.of("Content-Type", "application/json", "Accept", "application/json, text/event-stream"));
    }

    public HttpTestClient withHeader(String header, String value) {
        var allHeaders = new TreeMap<>(headers);
        allHeaders.put(header, value);
        return new HttpTestClient(url, allHeaders);
    }

    public HttpTestClient withToken(String token) {
        return withHeader("Authorization", "Bearer " + token);
    }

    HttpTestClient withStatelessHeaders(String method, String name) {
        return withHeader("MCP-Protocol-Version", JsonRpcMessages.STATELESS_REVISION)
                .withHeader("Mcp-Method", method)
                .withHeader("Mcp-Name", name);
    }

    /** Initializes a session in revision 2025-11-25 and returns a client that sends its ID. */
    public HttpTestClient openSession() {
        return withHeader(
                SessionIdCodec.HEADER,
                getHeader(post(JsonRpcMessages.buildInitialize("2025-11-25")), SessionIdCodec.HEADER));
    }

    HttpRequest.Builder buildRequest(String path) {
        var request = HttpRequest.newBuilder(URI.create(url + path)).timeout(Duration.ofSeconds(60));
        headers.forEach(request::header);
        return request;
    }

    static HttpResponse<String> send(HttpRequest.Builder request) {
        return HTTP_CLIENT.sendAsync(request.build(), BodyHandlers.ofString()).join();
    }

    public HttpResponse<String> get(String path) {
        return send(buildRequest(path));
    }

    public HttpResponse<String> post(String path, String body) {
        return send(buildRequest(path).POST(BodyPublishers.ofString(body)));
    }

    public HttpResponse<String> post(String body) {
        return post("/mcp", body);
    }

    public CompletableFuture<HttpResponse<String>> postAsync(String body) {
        return HTTP_CLIENT.sendAsync(
                buildRequest("/mcp").POST(BodyPublishers.ofString(body)).build(), BodyHandlers.ofString());
    }

    /** Runs {@code sql} and returns column {@code v} of the first row. */
    public String queryValue(String sql) {
        return JsonRpcMessages.getFirstValue(parseJsonBody(post(JsonRpcMessages.buildQueryCall(1, sql))));
    }

    public static JsonNode parseJsonBody(HttpResponse<String> response) {
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return JsonRpcMessages.parseJson(response.body());
    }

    public static String getHeader(HttpResponse<?> response, String name) {
        return response.headers().firstValue(name).orElse("");
    }

    /** Writes a POST to {@code /mcp} on a raw socket, to send requests that the JDK's client does not allow. */
    Socket postRaw(String extraHeaders, String body) throws IOException {
        URI serverUri = URI.create(url);
        var requestHead = new StringBuilder("POST /mcp HTTP/1.1\r\n");
        var allHeaders = new TreeMap<>(headers);
        allHeaders.putIfAbsent("Host", serverUri.getAuthority());
        allHeaders.forEach((name, value) -> requestHead.append(name + ": " + value + "\r\n"));
        var socket = new Socket(serverUri.getHost(), serverUri.getPort());
        socket.setSoTimeout(60_000);
        socket.getOutputStream().write((requestHead + extraHeaders + "\r\n\r\n" + body).getBytes(UTF_8));
        return socket;
    }

    public Socket postRaw(String body) throws IOException {
        return postRaw("Content-Length: " + body.length(), body);
    }

    public static int readStatus(Socket socket) throws IOException {
        try (socket) {
            return Integer.parseInt(new String(socket.getInputStream().readNBytes(12), UTF_8).substring(9));
        }
    }

    public EventStream openSse() {
        HttpResponse<Stream<String>> response = HTTP_CLIENT
                .sendAsync(buildRequest("/sse").build(), BodyHandlers.ofLines())
                .join();
        assertThat(getHeader(response, "Content-Type")).isEqualTo("text/event-stream");
        return new EventStream(response.body());
    }

    public static final class EventStream implements AutoCloseable {
        private final Stream<String> stream;
        private final Iterator<String> lines;
        public final String endpoint;

        EventStream(Stream<String> stream) {
            this.stream = stream;
            lines = stream.iterator();
            endpoint = readEventData();
        }

        /** The next event's data, or null when the stream ends. */
        public String readEventData() {
            while (lines.hasNext()) {
                String line = lines.next();
                if (line.startsWith("data: ")) {
                    return line.substring(6);
                }
            }
            return null;
        }

        @Override
        public void close() {
            stream.close();
        }
    }

    /** Waits until the server, which is shutting down, rejects new requests. */
    void awaitDraining() throws Exception {
        Polling.waitUntil(() -> postAsync(JsonRpcMessages.buildRequest(1, "ping", Map.of()))
                .handle((response, failure) -> failure != null || response.statusCode() == 503)
                .join());
    }
}
