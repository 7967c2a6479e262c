package dev.postern.db.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.testkit.LoopbackListener;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.Charset;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A loopback server that refuses TLS, sends one response to the startup message, and records what it receives. */
final class MockLoginServer implements AutoCloseable {
    private static final int SSL_REQUEST_LENGTH = 8;

    final List<String> startupMessages = new CopyOnWriteArrayList<>();
    final List<String> passwords = new CopyOnWriteArrayList<>();
    private final LoopbackListener listener;

    private MockLoginServer(char responseType, byte[] responseBody) {
        listener = new LoopbackListener(client -> serveClient(client, responseType, responseBody));
    }

    static MockLoginServer requestCleartextPassword() {
        return new MockLoginServer('R', new byte[] {0, 0, 0, 3});
    }

    static MockLoginServer requestOAuth() {
        return new MockLoginServer('R', "\0\0\0\nOAUTHBEARER\0\0".getBytes(ISO_8859_1));
    }

    static MockLoginServer rejectLogin(String severity, String message, Charset charset) {
        return new MockLoginServer('E', ("S" + severity + "\0C3D000\0M" + message + "\0\0").getBytes(charset));
    }

    int getPort() {
        return listener.getPort();
    }

    String createUrl(String host, String query) {
        return "postgres://reader:secret@" + host + ":" + getPort() + "/shop?" + query;
    }

    private void serveClient(Socket client, char responseType, byte[] responseBody) throws IOException {
        var input = new DataInputStream(client.getInputStream());
        var output = new DataOutputStream(client.getOutputStream());
        int length = input.readInt();
        if (length == SSL_REQUEST_LENGTH) {
            input.readInt();
            output.write('N');
            length = input.readInt();
        }
        startupMessages.add(new String(input.readNBytes(length - 4), ISO_8859_1));
        output.write(responseType);
        output.writeInt(responseBody.length + 4);
        output.write(responseBody);
        if (input.read() == 'p') {
            passwords.add(new String(input.readNBytes(input.readInt() - 4), ISO_8859_1).replace("\0", ""));
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
