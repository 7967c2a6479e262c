package dev.postern.mcp;

/**
 * Shrinks the heap after large messages and results. By default, the serial collector grows the heap to a quarter of
 * physical memory before it collects them, and a fixed heap limit would make large requests fail.
 */
public final class HeapTrimmer {
    private static final long HEADROOM_BYTES = 32 << 20;
    private static volatile long thresholdBytes = Runtime.getRuntime().totalMemory() + HEADROOM_BYTES;

    private HeapTrimmer() {}

    /** Collects garbage if the heap has grown by half. Call only when no client is waiting on this thread. */
    public static void collectIfAboveThreshold() {
        if (Runtime.getRuntime().totalMemory() > thresholdBytes) {
            collectGarbage();
        }
    }

    public static void collectGarbage() {
        // Prevents other threads from requesting a collection while this one runs.
        thresholdBytes = Long.MAX_VALUE;
        System.gc();
        long heapBytes = Runtime.getRuntime().totalMemory();
        thresholdBytes = heapBytes + Math.max(HEADROOM_BYTES, heapBytes / 2);
    }
}
