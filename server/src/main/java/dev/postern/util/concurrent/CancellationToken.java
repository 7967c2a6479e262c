package dev.postern.util.concurrent;

import dev.postern.problem.CancellationCause;
import dev.postern.problem.ErrorCode;
import org.jspecify.annotations.Nullable;

/** Lets a transport cancel the running statement of one call. Thread-safe. */
public final class CancellationToken {
    private boolean cancelled;
    private @Nullable Runnable cancelCallback;

    /** Does not wait for the statement to stop. */
    public synchronized void cancel() {
        cancelled = true;
        if (cancelCallback != null) {
            cancelCallback.run();
        }
    }

    public synchronized boolean isCancelled() {
        return cancelled;
    }

    public synchronized void throwIfCancelled() {
        if (cancelled) {
            throw ErrorCode.CANCELLED
                    .createProblem("The call was cancelled.")
                    .withCancellationCause(CancellationCause.CLIENT_CANCELLED)
                    .toException();
        }
    }

    public synchronized void registerCallback(Runnable cancelCallback) {
        throwIfCancelled();
        this.cancelCallback = cancelCallback;
    }

    public synchronized void unregisterCallback() {
        cancelCallback = null;
    }
}
