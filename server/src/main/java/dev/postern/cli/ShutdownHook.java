package dev.postern.cli;

/** Registers an action to run on SIGTERM or SIGINT. Closing the hook unregisters it. */
final class ShutdownHook implements AutoCloseable {
    private final Thread thread;

    ShutdownHook(Runnable action) {
        thread = new Thread(action);
        Runtime.getRuntime().addShutdownHook(thread);
    }

    @Override
    public void close() {
        try {
            Runtime.getRuntime().removeShutdownHook(thread);
        } catch (IllegalStateException shutdownInProgress) {
            // The action is running, and has cancelled the work that this hook covered.
        }
    }
}
