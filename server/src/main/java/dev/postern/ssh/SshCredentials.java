package dev.postern.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.jcraft.jsch.AgentConnector;
import com.jcraft.jsch.AgentIdentityRepository;
import com.jcraft.jsch.AgentProxyException;
import com.jcraft.jsch.Identity;
import com.jcraft.jsch.JSch;
import com.jcraft.jsch.JSchException;
import com.jcraft.jsch.SSHAgentConnector;
import com.jcraft.jsch.Session;
import com.jcraft.jsch.WindowsSSHAgentConnector;
import dev.postern.config.SettingType;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.config.SshSettings;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The credentials for the bastion: the first authentication method that is configured. No other method is tried,
 * because that would hide a configuration error and count toward the bastion's limit of failed attempts.
 * {@code toString} describes the credentials for error messages.
 */
sealed interface SshCredentials {
    /** Loads the keys into {@code jsch}. Called before the socket is opened. */
    default void loadIdentities(JSch jsch) {}

    default void configureSession(Session session) {
        session.setConfig("PreferredAuthentications", "publickey");
    }

    static SshCredentials fromSettings(Settings settings) {
        Optional<String> passphrase = settings.find(SshSettings.PASSPHRASE);
        if (settings.has(SshSettings.PRIVATE_KEY)) {
            return new KeyFile(settings.get(SshSettings.PRIVATE_KEY), "PG_SSH_PRIVATE_KEY", passphrase);
        }
        Optional<String> defaultAgentSocket = settings.findEnvironmentVariable("SSH_AUTH_SOCK");
        String agentSetting = settings.find(SshSettings.AGENT).orElse("");
        switch (agentSetting.toLowerCase(Locale.ROOT)) {
            case "" -> {}
            case "false", "0" -> defaultAgentSocket = Optional.empty();
            case "true", "1" -> {
                return new Agent(defaultAgentSocket
                        .or(Agent::findWindowsPipe)
                        .orElseThrow(() -> new SettingsException("PG_SSH_AGENT is true, but SSH_AUTH_SOCK is not set. "
                                + "Set SSH_AUTH_SOCK, or set PG_SSH_AGENT to the path of the agent's socket.")));
            }
            default -> {
                return new Agent(agentSetting);
            }
        }
        if (settings.has(SshSettings.PASSWORD)) {
            return new Password(settings.get(SshSettings.PASSWORD));
        }
        String home = settings.findEnvironmentVariable("HOME").orElseGet(() -> System.getProperty("user.home"));
        List<KeyFile> keys = Stream.of("id_ed25519", "id_rsa", "id_ecdsa")
                .map(name -> new KeyFile(Path.of(home, ".ssh", name), "~/.ssh/" + name, passphrase))
                .filter(key -> Files.exists(key.file()))
                .toList();
        if (defaultAgentSocket.isEmpty() && keys.isEmpty()) {
            throw new SettingsException("No credentials are configured for the bastion: "
                    + "set PG_SSH_PRIVATE_KEY, PG_SSH_AGENT or PG_SSH_PASSWORD.");
        }
        return new DefaultCredentials(defaultAgentSocket.map(Agent::new), keys);
    }

    /** Errors contain {@code name} and never {@code file}, because a user may have pasted the key instead of a path. */
    record KeyFile(Path file, String name, Optional<String> passphrase) implements SshCredentials {
        @Override
        public void loadIdentities(JSch jsch) {
            var keyParser = new JSch();
            try {
                Path certificateFile = Path.of(file + "-cert.pub");
                byte[] certificateBytes = Files.exists(certificateFile) ? Files.readAllBytes(certificateFile) : null;
                keyParser.addIdentity(name, Files.readAllBytes(file), certificateBytes, null);
                Identity key = keyParser.getIdentityRepository().getIdentities().getFirst();
                if (key.isEncrypted() && passphrase.isEmpty()) {
                    throw createInvalidKeyException("is encrypted, and PG_SSH_PASSPHRASE is not set");
                }
                if (key.isEncrypted()
                        && !key.setPassphrase(passphrase.orElseThrow().getBytes(UTF_8))) {
                    boolean isAscii = passphrase.orElseThrow().matches("\\p{ASCII}*");
                    throw createInvalidKeyException("is encrypted, and PG_SSH_PASSPHRASE does not decrypt it"
                            + (isAscii
                                    ? ""
                                    : " (a PKCS#8 key needs an ASCII passphrase; ssh-keygen -p converts the key)"));
                }
                jsch.addIdentity(key, null);
            } catch (IOException _) {
                throw createInvalidKeyException("is not the path of a readable file");
            } catch (JSchException _) {
                throw createInvalidKeyException(
                        "is not a private key in OpenSSH or PEM format (a .pub file is a public key)");
            }
        }

        private ProblemException createInvalidKeyException(String reason) {
            return ErrorCode.SSH_KEY_INVALID.createException(name + " " + reason + ".");
        }

        @Override
        public String toString() {
            return "the key in " + name;
        }
    }

    /** An SSH agent at a Unix socket or a Windows named pipe. */
    record Agent(String address) implements SshCredentials {
        private static Optional<String> findWindowsPipe() {
            return File.separatorChar == '\\' ? Optional.of("\\\\.\\pipe\\openssh-ssh-agent") : Optional.empty();
        }

        @Override
        public void loadIdentities(JSch jsch) {
            try {
                AgentConnector agent = address.replace('\\', '/').startsWith("//./pipe/")
                        ? new WindowsSSHAgentConnector(address)
                        : new SSHAgentConnector(SettingType.parsePath(address));
                List<Identity> keys = new AgentIdentityRepository(agent).getIdentities();
                if (keys.isEmpty()) {
                    throw createAgentException(
                            agent.isAvailable() ? "has no keys: add one with ssh-add" : "is not reachable");
                }
                for (Identity key : keys) {
                    jsch.addIdentity(key, null);
                }
            } catch (AgentProxyException | JSchException | InvalidPathException _) {
                throw createAgentException("cannot be used");
            }
        }

        private ProblemException createAgentException(String reason) {
            return ErrorCode.SSH_AUTH_FAILED.createException("The SSH agent at " + address + " " + reason + ".");
        }

        @Override
        public String toString() {
            return "the agent's keys";
        }
    }

    record Password(String password) implements SshCredentials {
        /** A bastion that uses PAM requests the password through keyboard-interactive. */
        @Override
        public void configureSession(Session session) {
            session.setConfig("PreferredAuthentications", "password,keyboard-interactive");
            session.setPassword(password.getBytes(UTF_8));
        }

        @Override
        public String toString() {
            return "PG_SSH_PASSWORD";
        }
    }

    /** The defaults of {@code ssh}. Desktops often run an agent without keys, so the key files are loaded too. */
    record DefaultCredentials(Optional<Agent> agent, List<KeyFile> keys) implements SshCredentials {
        @Override
        public void loadIdentities(JSch jsch) {
            ProblemException lastFailure = null;
            for (SshCredentials source :
                    Stream.<SshCredentials>concat(agent.stream(), keys.stream()).toList()) {
                try {
                    source.loadIdentities(jsch);
                } catch (ProblemException e) {
                    lastFailure = e;
                }
            }
            if (lastFailure != null
                    && jsch.getIdentityRepository().getIdentities().isEmpty()) {
                throw lastFailure;
            }
        }

        @Override
        public String toString() {
            return "the keys of the agent and of ~/.ssh";
        }
    }
}
