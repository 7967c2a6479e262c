package dev.postern.db.connect;

import dev.postern.db.conninfo.HostAddress;
import dev.postern.problem.Problem;
import dev.postern.util.concurrent.Deadline;
import java.io.IOException;
import java.net.Socket;
import java.util.Optional;

/** Opens sockets to a host, directly or through an SSH bastion. */
interface SocketProvider {
    /** Returns a connected socket whose {@code close} never blocks. */
    Socket openSocket(HostAddress host, Deadline deadline) throws IOException;

    /** Classifies the peer of a socket that {@link #openSocket} returned for this host. */
    AddressScope classifyPeer(HostAddress host, Socket transportSocket) throws IOException;

    /** The summary of a successful SSH step. */
    default String describeTunnel() {
        return "not configured";
    }

    /** Returns the tunnel's failure, if the tunnel has disconnected. */
    default Optional<Problem> findTunnelFailure() {
        return Optional.empty();
    }

    /** A view of this provider that never closes an unresponsive tunnel, which other connections may be using. */
    default SocketProvider withoutLivenessCheck() {
        return this;
    }

    /** Increments the reference count. */
    default void retain() {}

    /** Decrements the reference count, and closes the tunnel when it reaches zero. */
    default void release() {}
}
