package dev.postern.testkit;

import java.io.IOException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.NoSuchAlgorithmException;
import java.security.PublicKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntPredicate;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.keyprovider.KeyPairProvider;
import org.apache.sshd.common.session.Session;
import org.apache.sshd.common.util.net.SshdSocketAddress;
import org.apache.sshd.core.CoreModuleProperties;
import org.apache.sshd.server.SshServer;
import org.apache.sshd.server.forward.RejectAllForwardingFilter;

/** An in-process SSH bastion. It forwards only to loopback, and records authentication attempts and forwarded hosts. */
public final class InProcessSshServer implements AutoCloseable {
    public static final String PASSWORD = "bastion secret " + UUID.randomUUID();
    private static final List<KeyPair> HOST_KEYS = List.of(generateKeyPair("EC", 256), generateKeyPair("RSA", 2048));

    public final SshServer server = SshServer.setUpDefaultServer();
    public final List<PublicKey> authorizedKeys = new CopyOnWriteArrayList<>();

    /** "password" or "key", for each credential that a client offered. */
    public final List<String> authenticationAttempts = new CopyOnWriteArrayList<>();

    /** The host of each forward that a client asked for. */
    public final List<String> forwardedHosts = new CopyOnWriteArrayList<>();

    public InProcessSshServer() throws IOException {
        this(_ -> true);
    }

    /** @param isAllowedPort selects the loopback ports that clients may forward to */
    public InProcessSshServer(IntPredicate isAllowedPort) throws IOException {
        server.setHost("127.0.0.1");
        server.setKeyPairProvider(KeyPairProvider.wrap(HOST_KEYS));
        server.setPasswordAuthenticator(
                (_, password, _) -> authenticationAttempts.add("password") && password.equals(PASSWORD));
        server.setPublickeyAuthenticator((_, key, _) -> authenticationAttempts.add("key")
                && authorizedKeys.stream().anyMatch(authorizedKey -> KeyUtils.compareKeys(authorizedKey, key)));
        server.setForwardingFilter(new RejectAllForwardingFilter() {
            @Override
            public boolean canConnect(Type type, SshdSocketAddress address, Session session) {
                forwardedHosts.add(address.getHostName());
                return List.of("127.0.0.1", "localhost").contains(address.getHostName())
                        && isAllowedPort.test(address.getPort());
            }
        });
        CoreModuleProperties.TCP_NODELAY.set(server, true);
        server.start();
    }

    public static KeyPair generateKeyPair(String algorithm, int bits) {
        try {
            var generator = KeyPairGenerator.getInstance(algorithm);
            generator.initialize(bits);
            return generator.generateKeyPair();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalArgumentException(e);
        }
    }

    /** Returns the fingerprints of the ECDSA and RSA host keys, in that order. */
    public static List<String> getFingerprints() {
        return HOST_KEYS.stream()
                .map(key -> KeyUtils.getFingerPrint(key.getPublic()))
                .toList();
    }

    /** Returns the PG_SSH_* variables for this server. */
    public Map<String, String> createEnvironment() {
        return new HashMap<>(Map.of(
                "PG_SSH_HOST",
                "127.0.0.1",
                "PG_SSH_PORT",
                String.valueOf(server.getPort()),
                "PG_SSH_USER",
                "jump",
                "PG_SSH_FINGERPRINT",
                getFingerprints().getFirst(),
                "PG_SSH_PASSWORD",
                PASSWORD));
    }

    @Override
    public void close() throws IOException {
        server.stop(true);
    }
}
