package dev.postern.testkit;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Process helpers for the fixtures that run real servers on loopback. */
public final class ServerProcesses {
    private static final boolean IS_ROOT = "root".equals(System.getProperty("user.name"));

    /** The user that the servers run as. */
    public static final String USER = IS_ROOT ? "nobody" : System.getProperty("user.name");

    private ServerProcesses() {}

    public static int findFreePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    /** Starts a server as a non-root user, and waits until {@code port} accepts connections. */
    public static Process startServer(int port, Path logFile, Object... command) throws Exception {
        Process process = createUnprivilegedProcess(command)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(logFile.toFile()))
                .start();
        awaitListening(process, port, () -> Files.readString(logFile));
        return process;
    }

    /** Waits until the port accepts connections. If the process exits first, the failure includes its log. */
    public static void awaitListening(Process process, int port, Callable<String> logReader) throws Exception {
        Polling.waitUntil(() -> {
            if (!process.isAlive()) {
                throw new IllegalStateException("The server exited before it listened: " + logReader.call());
            }
            try (var _ = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return true;
            } catch (IOException _) {
                return false;
            }
        });
    }

    /** PostgreSQL and PgBouncer refuse to run as root, so root starts them in a user namespace. */
    public static ProcessBuilder createUnprivilegedProcess(Object... command) {
        var arguments = new ArrayList<>(IS_ROOT ? List.of("unshare", "--user") : List.<String>of());
        Stream.of(command).map(String::valueOf).forEach(arguments::add);
        return new ProcessBuilder(arguments).redirectErrorStream(true);
    }
}
