package dev.postern.ssh;

import com.jcraft.jsch.JSch;
import com.jcraft.jsch.JSchAlgoNegoFailException;
import com.jcraft.jsch.JSchException;
import com.jcraft.jsch.JSchHostKeyException;
import com.jcraft.jsch.JSchSessionDisconnectException;
import com.jcraft.jsch.Session;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/**
 * Verifies the bastion's host key and authenticates.
 *
 * <p>INVARIANT: verification is part of the key exchange, so no credential or user name is sent before it.
 */
final class SshHandshake {
    /** The signature algorithms per host key type. Excludes certificates, because a fingerprint identifies a key. */
    private static final List<String> HOST_KEY_ALGORITHMS = List.of(
            "ssh-ed25519",
            "ecdsa-sha2-nistp256",
            "ecdsa-sha2-nistp384",
            "ecdsa-sha2-nistp521",
            "rsa-sha2-512,rsa-sha2-256");

    private static final int MAX_MISSED_KEEPALIVES = 3;

    private final BastionConfig bastion;
    private final BastionSocketFactory socketFactory;
    private final JSch jsch = new JSch();
    private final PinnedHostKeyRepository hostKeyRepository;

    SshHandshake(BastionConfig bastion, BastionSocketFactory socketFactory) {
        this.bastion = bastion;
        this.socketFactory = socketFactory;
        this.hostKeyRepository = new PinnedHostKeyRepository(bastion.fingerprints());
    }

    /**
     * A bastion presents one host key per connection, and the pinned key may have another type, so each type is tried.
     */
    Session connect() {
        bastion.credentials().loadIdentities(jsch);
        var remainingAlgorithms = new ArrayList<>(HOST_KEY_ALGORITHMS);
        try {
            while (true) {
                Session session = createSession(String.join(",", remainingAlgorithms));
                try {
                    session.connect(0);
                    return session;
                } catch (JSchHostKeyException e) {
                    String presentedKeyType = session.getHostKey().getType().replace("ssh-rsa", "rsa-sha2");
                    if (!remainingAlgorithms.removeIf(type -> type.startsWith(presentedKeyType))
                            || remainingAlgorithms.isEmpty()) {
                        throw e;
                    }
                }
            }
        } catch (JSchException e) {
            throw toProblemException(e);
        }
    }

    private Session createSession(String hostKeyAlgorithms) throws JSchException {
        Session session = jsch.getSession(bastion.user(), bastion.host(), bastion.port());
        session.setSocketFactory(socketFactory);
        session.setDaemonThread(true);
        session.setHostKeyRepository(hostKeyRepository);
        session.setConfig("StrictHostKeyChecking", "yes");
        session.setConfig("server_host_key", hostKeyAlgorithms);
        session.setServerAliveInterval(Math.clamp(bastion.keepaliveInterval().toMillis(), 1, Integer.MAX_VALUE));
        session.setServerAliveCountMax(MAX_MISSED_KEEPALIVES);
        // An agent may have many keys. Let the bastion limit the number of attempts.
        session.setConfig("MaxAuthTries", "100");
        // The JDK implements every offered algorithm, so skip JSch's availability checks.
        for (String checkOption : List.of("CheckKexes", "CheckCiphers", "CheckSignatures")) {
            session.setConfig(checkOption, "");
        }
        bastion.credentials().configureSession(session);
        return session;
    }

    private ProblemException toProblemException(JSchException failure) {
        if (!hostKeyRepository.isVerified()
                && !hostKeyRepository.getRejectedFingerprints().isEmpty()) {
            return ErrorCode.SSH_HOST_KEY_MISMATCH.createException(
                    "No host key of the %s is in PG_SSH_FINGERPRINT, so no credentials were sent. It presented %s."
                            .formatted(bastion, String.join(", ", hostKeyRepository.getRejectedFingerprints())));
        }
        String message = String.valueOf(failure.getMessage());
        if (message.startsWith("Auth ") && socketFactory.hasTransferFailed()) {
            return ErrorCode.SSH_CONNECT_FAILED.createException(
                    "The connection to the " + bastion + " was lost during authentication.");
        }
        if (hostKeyRepository.isVerified()
                && (message.startsWith("Auth ") || failure instanceof JSchSessionDisconnectException)) {
            return ErrorCode.SSH_AUTH_FAILED.createException("The %s did not accept %s for the user %s (%s)."
                    .formatted(bastion, bastion.credentials(), bastion.user(), message));
        }
        String reason = switch (failure.getCause()) {
            case UnknownHostException _ -> "the host name cannot be resolved";
            case Throwable cause -> cause.getMessage();
            case null ->
                failure instanceof JSchAlgoNegoFailException mismatch
                        ? "it offers only " + mismatch.getServerProposal()
                        : message;
        };
        return ErrorCode.SSH_CONNECT_FAILED.createException("Cannot connect to the " + bastion + ": " + reason + ".");
    }
}
