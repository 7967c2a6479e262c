package dev.postern.testkit;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;

/** Waits for a state that another thread or process reaches. */
public final class Polling {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(20);
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private Polling() {}

    /** Evaluates the condition until it is true. An exception or a failed assertion in it ends the wait. */
    public static void waitUntil(Callable<Boolean> condition) throws Exception {
        long startNanos = System.nanoTime();
        while (!condition.call()) {
            if (!awaitNextPoll(startNanos)) {
                throw new AssertionError("The condition is still false after " + TIMEOUT.toSeconds() + " s");
            }
        }
    }

    /** Repeats the assertion until it passes, and throws its last failure at the timeout. */
    public static void waitUntilAsserted(Runnable assertion) {
        long startNanos = System.nanoTime();
        while (true) {
            try {
                assertion.run();
                return;
            } catch (AssertionError e) {
                if (!awaitNextPoll(startNanos)) {
                    throw e;
                }
            }
        }
    }

    /** Returns false if the timeout has expired. */
    private static boolean awaitNextPoll(long startNanos) {
        LockSupport.parkNanos(POLL_INTERVAL.toNanos());
        return System.nanoTime() - startNanos < TIMEOUT.toNanos();
    }
}
