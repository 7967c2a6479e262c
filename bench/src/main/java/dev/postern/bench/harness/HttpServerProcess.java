package dev.postern.bench.harness;

import dev.postern.testkit.ServerProcesses;
import java.io.IOException;
import java.util.function.Supplier;

/** A server's process that listens on loopback. */
public record HttpServerProcess(ManagedProcess managedProcess, int port) implements AutoCloseable {

    static HttpServerProcess awaitListening(ManagedProcess managedProcess, int port) throws IOException {
        managedProcess.captureLog(managedProcess.getProcess().getInputStream());
        try {
            ServerProcesses.awaitListening(managedProcess.getProcess(), port, managedProcess::getLog);
        } catch (Exception | AssertionError e) {
            managedProcess.close();
            throw new IOException("the server is not listening. Last log lines:\n" + managedProcess.getLog(), e);
        }
        return new HttpServerProcess(managedProcess, port);
    }

    public StreamableHttpClient connect(Supplier<String> tokenSupplier) throws IOException {
        return new StreamableHttpClient(port, tokenSupplier);
    }

    @Override
    public void close() {
        managedProcess.close();
    }
}
