package dev.postern.bench.soak;

import dev.postern.bench.harness.Assertions;
import java.util.Map;
import java.util.TreeMap;

/** Counts the violations of each requirement, and logs the first three. */
final class Violations {
    private final Map<String, Integer> counts = new TreeMap<>();

    synchronized void add(String requirement, String example) {
        if (counts.merge(requirement, 1, Integer::sum) <= 3) {
            System.err.println("bench: FAULT " + requirement + ": " + Assertions.truncateMessage(example));
        }
    }

    synchronized void assertEmpty() {
        Assertions.assertTrue(counts.isEmpty(), counts::toString);
    }
}
