package dev.postern.db;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;

/** The daemon threads that all connection pools share. */
final class BackgroundThreads {
    private static final ThreadFactory THREAD_FACTORY =
            Thread.ofPlatform().name("postern-db").daemon().factory();

    /** For tasks that can block on the network. */
    static final Executor EXECUTOR = Executors.newCachedThreadPool(THREAD_FACTORY);

    /** Single-threaded, so tasks must not block. */
    static final ScheduledExecutorService SCHEDULER = Executors.newSingleThreadScheduledExecutor(THREAD_FACTORY);

    private BackgroundThreads() {}
}
