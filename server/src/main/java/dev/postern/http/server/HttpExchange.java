package dev.postern.http.server;

import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import dev.postern.util.json.JsonWriter;
import java.nio.ByteBuffer;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/** An HTTP request with its response and completion callback. */
record HttpExchange(Request request, Response response, Callback callback) {
    static final String JSON_CONTENT_TYPE = "application/json";
    static final String SSE_CONTENT_TYPE = "text/event-stream";

    @Nullable
    String getHeader(String name) {
        return request.getHeaders().get(name);
    }

    void requireMethod(String method) {
        if (!request.getMethod().equals(method)) {
            response.getHeaders().put(HttpHeader.ALLOW, method);
            throw new HttpErrorException(Reason.METHOD_NOT_ALLOWED, "This path accepts only " + method + " requests.");
        }
    }

    void sendStatus(int status) {
        response.setStatus(status);
        callback.succeeded();
    }

    void sendJson(int status, Object value) {
        send(status, JSON_CONTENT_TYPE, JsonWriter.serializeLine(value));
    }

    void send(int status, String contentType, byte[] body) {
        response.setStatus(status);
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, contentType);
        response.write(true, ByteBuffer.wrap(body), callback);
    }
}
