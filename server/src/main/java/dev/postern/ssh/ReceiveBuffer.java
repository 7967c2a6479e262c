package dev.postern.ssh;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Buffers the bytes that the JSch session thread receives for one channel. JSch's pipe has no read timeout, and breaks
 * when a thread that has read from it terminates.
 */
final class ReceiveBuffer extends OutputStream {
    /** At this size the session thread blocks, so that a large result cannot exhaust the heap. */
    private static final int CAPACITY_BYTES = 1 << 20;

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition stateChanged = lock.newCondition();
    private final Queue<ByteBuffer> chunks = new ArrayDeque<>();
    private int bufferedBytes;
    private volatile boolean closed;
    private boolean discarded;

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        updateState(() -> {
            while (bufferedBytes >= CAPACITY_BYTES && !closed) {
                stateChanged.awaitUninterruptibly();
            }
            if (!closed) {
                chunks.add(ByteBuffer.wrap(Arrays.copyOfRange(bytes, offset, offset + length)));
                bufferedBytes += length;
            }
        });
    }

    /** Not interruptible, like a read from a TCP socket. Preserves the interrupt status. */
    int read(byte[] bytes, int offset, int length, int timeoutMillis) throws IOException {
        long startNanos = System.nanoTime();
        long timeoutNanos = timeoutMillis == 0 ? Long.MAX_VALUE : MILLISECONDS.toNanos(timeoutMillis);
        boolean interrupted = false;
        lock.lock();
        try {
            while (chunks.isEmpty() && !closed) {
                long remainingNanos = timeoutNanos - (System.nanoTime() - startNanos);
                if (remainingNanos <= 0) {
                    throw new SocketTimeoutException("Read timed out");
                }
                try {
                    var _ = stateChanged.awaitNanos(remainingNanos);
                } catch (InterruptedException _) {
                    interrupted = true;
                }
            }
            return readFromChunk(bytes, offset, length);
        } finally {
            lock.unlock();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private int readFromChunk(byte[] bytes, int offset, int length) throws SocketException {
        if (discarded) {
            throw new SocketException("Socket closed");
        }
        ByteBuffer chunk = chunks.peek();
        if (chunk == null) {
            return -1;
        }
        int bytesRead = Math.min(length, chunk.remaining());
        chunk.get(bytes, offset, bytesRead);
        bufferedBytes -= bytesRead;
        if (!chunk.hasRemaining()) {
            chunks.remove();
            stateChanged.signalAll();
        }
        return bytesRead;
    }

    boolean isClosed() {
        return closed;
    }

    /** Marks the end of the input. Buffered bytes can still be read. */
    @Override
    public void close() {
        updateState(() -> closed = true);
    }

    /** Closes the buffer and drops its contents. Subsequent reads throw. */
    void discard() {
        updateState(() -> {
            closed = true;
            discarded = true;
            chunks.clear();
        });
    }

    private void updateState(Runnable update) {
        lock.lock();
        try {
            update.run();
            stateChanged.signalAll();
        } finally {
            lock.unlock();
        }
    }
}
