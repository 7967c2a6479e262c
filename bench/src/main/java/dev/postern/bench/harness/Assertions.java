package dev.postern.bench.harness;

import java.util.function.Supplier;

/** Correctness checks. A measurement is valid only if its response was correct. */
public final class Assertions {
    private static final int MAX_MESSAGE_LENGTH = 600;

    private Assertions() {}

    public static void assertTrue(boolean condition, Supplier<String> messageSupplier) {
        if (!condition) {
            throw new IllegalStateException(truncateMessage(messageSupplier.get()));
        }
    }

    public static String truncateMessage(String text) {
        return text.length() <= MAX_MESSAGE_LENGTH ? text : text.substring(0, MAX_MESSAGE_LENGTH) + "...";
    }
}
