package dev.postern.ssh;

/** The destination to which the bastion forwards a channel. */
public sealed interface ForwardTarget {
    record Tcp(String host, int port) implements ForwardTarget {
        @Override
        public String toString() {
            return host + ":" + port;
        }
    }

    record UnixSocket(String path) implements ForwardTarget {
        @Override
        public String toString() {
            return path;
        }
    }
}
