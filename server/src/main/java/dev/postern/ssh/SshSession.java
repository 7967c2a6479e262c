package dev.postern.ssh;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.jcraft.jsch.JSchException;
import com.jcraft.jsch.Session;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Manages one SSH session. Any JSch call can block indefinitely on an unresponsive network, so each runs on a
 * background thread while the caller enforces the timeout.
 */
final class SshSession {
    private static final Executor BACKGROUND_EXECUTOR =
            task -> Thread.ofPlatform().daemon().name("ssh").start(task);
    private static final Duration GRACE_PERIOD = Duration.ofSeconds(1);
    private static final long POLL_INTERVAL_NANOS = MILLISECONDS.toNanos(5);

    private final BastionConfig bastion;
    private final BastionSocketFactory socketFactory;
    private final CompletableFuture<Session> loginFuture;
    private final Set<ForwardedChannel> channels = ConcurrentHashMap.newKeySet();
    private final long startNanos = System.nanoTime();
    private volatile @Nullable Long closeNanos;

    private SshSession(BastionConfig bastion, BastionSocketFactory socketFactory) {
        this.bastion = bastion;
        this.socketFactory = socketFactory;
        this.loginFuture = CompletableFuture.supplyAsync(
                        () -> new SshHandshake(bastion, socketFactory).connect(), BACKGROUND_EXECUTOR)
                .orTimeout(bastion.connectTimeout().toMillis(), MILLISECONDS);
    }

    static SshSession start(BastionConfig bastion) {
        var session = new SshSession(bastion, new BastionSocketFactory(bastion.connectTimeout()));
        var _ = session.loginFuture.exceptionally(_ -> {
            session.socketFactory.closeSocket();
            return null;
        });
        return session;
    }

    /**
     * @param deadline a {@code System.nanoTime} value
     * @param checksLiveness whether to send a keepalive; {@link #isAlive} closes the session if it gets no response
     */
    ForwardedChannel openChannel(ForwardTarget target, long deadline, boolean checksLiveness) {
        Session session = awaitFuture(loginFuture, deadline, target);
        ForwardedChannel channel;
        try {
            channel = new ForwardedChannel(session, target, this::releaseChannel);
        } catch (JSchException _) {
            throw createConnectionLostProblem().toException();
        }
        channels.add(channel);
        if (checksLiveness) {
            // The response distinguishes an unreachable database from an unreachable bastion.
            sendKeepAlive(session);
        }
        var connectFuture = CompletableFuture.runAsync(() -> connectChannel(channel, target), BACKGROUND_EXECUTOR);
        try {
            awaitFuture(connectFuture, deadline, target);
            return channel;
        } catch (ProblemException e) {
            var _ = connectFuture.whenComplete((_, _) -> channel.close());
            throw e;
        }
    }

    private void connectChannel(ForwardedChannel channel, ForwardTarget target) {
        try {
            channel.connect(bastion.connectTimeout());
        } catch (JSchException | IOException _) {
            if (!isAlive()) {
                throw createConnectionLostProblem().toException();
            }
            Problem failure = ErrorCode.SSH_FORWARD_FAILED.createProblem(
                    "The " + bastion + " did not connect to " + target + ".");
            throw channel.isProhibited()
                    ? failure.withHint("Check AllowTcpForwarding and PermitOpen in the bastion's sshd_config, and that "
                                    + "PG_HOST and PG_PORT or DATABASE_URL have an address that the bastion can reach.")
                            .toException()
                    : failure.toException();
        }
    }

    /** Polls, because JSch does not notify waiting threads when the session disconnects. */
    private <T> T awaitFuture(CompletableFuture<T> future, long deadline, ForwardTarget target) {
        while (true) {
            try {
                return future.get(Math.min(POLL_INTERVAL_NANOS, deadline - System.nanoTime()), NANOSECONDS);
            } catch (TimeoutException _) {
                if (deadline - System.nanoTime() <= 0) {
                    throw isLoggedIn() && socketFactory.getResponseWaitTime().isZero()
                            ? ErrorCode.SSH_FORWARD_FAILED.createException(
                                    "The " + bastion + " timed out connecting to " + target + ".")
                            : createTimeoutException();
                }
                if (isLoggedIn() && !isAlive()) {
                    throw createConnectionLostProblem().toException();
                }
            } catch (ExecutionException e) {
                throw switch (e.getCause()) {
                    case ProblemException problem -> problem;
                    case TimeoutException _ -> createTimeoutException();
                    case null, default -> new IllegalStateException(e);
                };
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
                throw ErrorCode.CANCELLED.createException("The call was cancelled.");
            }
        }
    }

    private void sendKeepAlive(Session session) {
        socketFactory.startResponseTimer();
        BACKGROUND_EXECUTOR.execute(() -> {
            try {
                session.sendKeepAliveMsg();
            } catch (Exception _) {
                close();
            }
        });
    }

    private boolean isLoggedIn() {
        return loginFuture.state() == CompletableFuture.State.SUCCESS;
    }

    /**
     * Closes the session if a keepalive has had no response for half of {@code PG_CONNECT_TIMEOUT}, which leaves the
     * other half for a reconnect.
     */
    boolean isAlive() {
        boolean responseTimedOut = socketFactory
                        .getResponseWaitTime()
                        .compareTo(bastion.connectTimeout().dividedBy(2))
                > 0;
        if (isLoggedIn() && (responseTimedOut || !loginFuture.resultNow().isConnected())) {
            close();
        }
        return closeNanos == null && !loginFuture.isCompletedExceptionally();
    }

    /** Sends a keepalive, because JSch closes the channels of a failed session before it reports the disconnect. */
    boolean isConnectionLost() {
        if (!isLoggedIn()) {
            return false;
        }
        sendKeepAlive(loginFuture.resultNow());
        while (isAlive()
                && !socketFactory.getResponseWaitTime().isZero()
                && socketFactory.getResponseWaitTime().compareTo(GRACE_PERIOD) < 0) {
            LockSupport.parkNanos(POLL_INTERVAL_NANOS);
        }
        return !isAlive();
    }

    boolean wasStartedBefore(long nanoTime) {
        return nanoTime - startNanos > 0;
    }

    boolean wasClosedRecently() {
        Long closedAtNanos = closeNanos;
        return closedAtNanos != null && System.nanoTime() - closedAtNanos < GRACE_PERIOD.toNanos();
    }

    Problem createConnectionLostProblem() {
        return ErrorCode.SSH_CONNECTION_LOST.createProblem("The connection to the " + bastion + " was lost.");
    }

    private ProblemException createTimeoutException() {
        return ErrorCode.SSH_TIMEOUT.createException("The " + bastion + " did not respond within the connect timeout.");
    }

    private void releaseChannel(ForwardedChannel channel) {
        channels.remove(channel);
        BACKGROUND_EXECUTOR.execute(channel::disconnect);
        if (channel.isWriting()) {
            // A write that is blocked in TCP holds the session's lock until the session is closed.
            CompletableFuture.delayedExecutor(GRACE_PERIOD.toMillis(), MILLISECONDS)
                    .execute(() -> {
                        if (channel.isWriting()) {
                            close();
                        }
                    });
        }
    }

    /** Never blocks. The JSch session thread detects the closed socket and cleans up. */
    void close() {
        if (closeNanos == null) {
            closeNanos = System.nanoTime();
        }
        socketFactory.closeSocket();
        channels.forEach(ForwardedChannel::closeInput);
    }
}
