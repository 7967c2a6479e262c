package dev.postern.ssh;

import dev.postern.config.Settings;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Maintains one SSH session to the bastion. Connects on first use, and reconnects after a disconnect. */
public final class SshTunnel implements AutoCloseable {
    private final Settings settings;
    private @Nullable SshSession currentSession;
    private @Nullable SshSession previousSession;
    private boolean closed;

    /** Does not validate {@code settings}: an invalid {@code PG_SSH_*} value fails each call, not startup. */
    public SshTunnel(Settings settings) {
        this.settings = settings;
    }

    /**
     * Opens a channel to {@code target}. The bastion resolves the host name or Unix socket path.
     *
     * @param checksLiveness whether to close the session, with all its channels, if the bastion does not respond
     * @throws ProblemException with an SSH_* code, within {@code timeout}
     */
    public ForwardedChannel openChannel(ForwardTarget target, Duration timeout, boolean checksLiveness) {
        long startNanos = System.nanoTime();
        long deadline = startNanos + timeout.toNanos();
        SshSession session = getOrStartSession();
        try {
            return session.openChannel(target, deadline, checksLiveness);
        } catch (ProblemException e) {
            // An existing session may have disconnected undetected, so retry once with a new session.
            boolean sessionFailed = e.getProblem().hasCode(ErrorCode.SSH_CONNECTION_LOST)
                    || e.getProblem().hasCode(ErrorCode.SSH_TIMEOUT);
            if (sessionFailed && session.wasStartedBefore(startNanos) && deadline - System.nanoTime() > 0) {
                return getOrStartSession().openChannel(target, deadline, checksLiveness);
            }
            throw e;
        }
    }

    private synchronized SshSession getOrStartSession() {
        if (closed) {
            throw ErrorCode.SSH_CONNECTION_LOST.createException("The SSH tunnel is closed.");
        }
        if (currentSession == null || !currentSession.isAlive()) {
            previousSession = currentSession;
            currentSession = SshSession.start(BastionConfig.fromSettings(settings));
        }
        return currentSession;
    }

    /** Returns {@code SSH_CONNECTION_LOST} if a channel just closed because the session did. May take a round trip. */
    public Optional<Problem> diagnoseConnectionLoss() {
        SshSession session;
        synchronized (this) {
            // Another call may have replaced the session already.
            session = previousSession != null && previousSession.wasClosedRecently() ? previousSession : currentSession;
        }
        return session != null && session.isConnectionLost()
                ? Optional.of(session.createConnectionLostProblem())
                : Optional.empty();
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (currentSession != null) {
            currentSession.close();
        }
    }
}
