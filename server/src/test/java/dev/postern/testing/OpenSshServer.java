package dev.postern.testing;

import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TestFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Debian's OpenSSH server as a bastion, with a host key of each type. It allows only port forwarding. */
public final class OpenSshServer implements AutoCloseable {
    public static final List<String> KEY_TYPES = List.of("ed25519", "ecdsa", "rsa");

    private final Path executable = ExternalResources.requirePath(Path.of(".ci/tools/debian/usr/sbin/sshd"));
    private final Path directory = Files.createTempDirectory("sshd");
    private final int port = ServerProcesses.findFreePort();
    private final Path userKey;
    private final Process process;

    /** @param settings additional lines for {@code sshd_config} */
    public OpenSshServer(String... settings) throws Exception {
        var config = new StringBuilder(String.join("\n", settings) + "\n");
        for (String keyType : KEY_TYPES) {
            config.append("HostKey " + generateKey("host_" + keyType, keyType, "", "RFC4716") + "\n");
        }
        config.append("""
                ListenAddress 127.0.0.1:%d
                AuthorizedKeysFile %s/authorized
                AuthenticationMethods publickey
                StrictModes no
                MaxSessions 0
                PidFile none
                """.formatted(port, directory));
        userKey = createAuthorizedKey("user", "ed25519", "", "RFC4716");
        Path configFile = Files.writeString(directory.resolve("config"), config);
        process = ServerProcesses.startServer(port, directory.resolve("log"), executable, "-D", "-e", "-f", configFile);
    }

    /**
     * Generates and authorizes a key. {@code format} is passed to {@code ssh-keygen -m}; RFC4716 selects OpenSSH's
     * format.
     */
    public Path createAuthorizedKey(String name, String keyType, String passphrase, String format) throws Exception {
        Path key = generateKey(name, keyType, passphrase, format);
        Files.write(
                directory.resolve("authorized"),
                Files.readAllBytes(Path.of(key + ".pub")),
                StandardOpenOption.CREATE,
                StandardOpenOption.APPEND);
        return key;
    }

    private Path generateKey(String name, String keyType, String passphrase, String format) throws Exception {
        Path key = directory.resolve(name);
        int bits = keyType.equals("rsa") ? 2048 : 256;
        ProcessRunner.runCommand(
                "ssh-keygen", "-q", "-t", keyType, "-b", bits, "-N", passphrase, "-m", format, "-f", key);
        return key;
    }

    /** The line that {@code ssh-keygen -lf} prints for one host key. */
    public String getFingerprint(String keyType) throws Exception {
        return ProcessRunner.runCommand("ssh-keygen", "-lf", directory.resolve("host_" + keyType + ".pub"));
    }

    /** Returns the PG_SSH_* variables for this server. */
    public Map<String, String> createEnvironment() throws Exception {
        return new HashMap<>(Map.of(
                "PG_SSH_HOST", "127.0.0.1",
                "PG_SSH_PORT", String.valueOf(port),
                "PG_SSH_USER", ServerProcesses.USER,
                "PG_SSH_FINGERPRINT", getFingerprint("ed25519"),
                "PG_SSH_PRIVATE_KEY", userKey.toString()));
    }

    public int getPort() {
        return port;
    }

    /** Kills every session. The server keeps listening. */
    public void killSessions() {
        process.descendants().toList().forEach(ProcessHandle::destroyForcibly);
    }

    @Override
    public void close() throws Exception {
        killSessions();
        process.destroyForcibly().waitFor();
        TestFiles.deleteRecursively(directory);
    }
}
