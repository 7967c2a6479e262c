package dev.postern.testkit;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/** Delivers each write after a fixed delay. Writes are queued, so the delay does not limit throughput. */
final class DelayedOutputStream extends OutputStream {
    private final BlockingQueue<Packet> pendingPackets = new LinkedBlockingQueue<>();
    private final long delayNanos;

    /** An empty packet marks the end of the stream. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Packet(byte[] bytes, long dueNanos) {}

    DelayedOutputStream(OutputStream destination, long delayNanos) {
        this.delayNanos = delayNanos;
        // A platform thread, because a virtual thread's timer adds scheduling latency.
        Thread.ofPlatform().daemon().start(() -> deliverPackets(destination));
    }

    static void parkUntil(long dueNanos) {
        for (long remainingNanos = dueNanos - System.nanoTime();
                remainingNanos > 0;
                remainingNanos = dueNanos - System.nanoTime()) {
            LockSupport.parkNanos(remainingNanos);
        }
    }

    @Override
    public void write(int value) {
        enqueuePacket(new byte[] {(byte) value});
    }

    @Override
    public void write(byte[] buffer, int offset, int length) {
        if (length > 0) {
            enqueuePacket(Arrays.copyOfRange(buffer, offset, offset + length));
        }
    }

    @Override
    public void close() {
        enqueuePacket(new byte[0]);
    }

    private void enqueuePacket(byte[] bytes) {
        pendingPackets.add(new Packet(bytes, System.nanoTime() + delayNanos));
    }

    private void deliverPackets(OutputStream destination) {
        try (destination) {
            for (Packet packet = pendingPackets.take(); packet.bytes().length > 0; packet = pendingPackets.take()) {
                parkUntil(packet.dueNanos());
                destination.write(packet.bytes());
            }
        } catch (IOException | InterruptedException _) {
            // Closing the destination propagates the failure.
        }
    }
}
