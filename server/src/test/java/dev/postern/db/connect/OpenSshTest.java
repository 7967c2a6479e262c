package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static dev.postern.db.connect.ConnectionAssertions.queryValue;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.problem.Problem;
import dev.postern.testing.OpenSshServer;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ProcessRunner;
import dev.postern.testkit.ServerProcesses;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the tunnel against OpenSSH's sshd, ssh-agent and ssh-keygen. */
class OpenSshTest {
    @AutoClose
    private static OpenSshServer bastion;

    @TempDir
    Path directory;

    @BeforeAll
    static void startBastion() throws Exception {
        bastion = new OpenSshServer();
    }

    private static ConnectionFactory createTunnelFactory(String... variables) throws Exception {
        Map<String, String> environment = bastion.createEnvironment();
        environment.put("DATABASE_URL", new TestDatabase("postgres").getUrl());
        return ConnectionAssertions.createConnectionFactory(environment, variables);
    }

    private static void assertConnects(String... variables) throws Exception {
        assertThat(connectAndQuery(createTunnelFactory(variables), "SELECT 1")).isEqualTo("1");
    }

    @Test
    void acceptsEachDocumentedFingerprintFormat() throws Exception {
        for (String keyType : OpenSshServer.KEY_TYPES) {
            assertConnects("PG_SSH_FINGERPRINT", bastion.getFingerprint(keyType));
        }
        Path knownHostsFile = directory.resolve("known_hosts");
        String keyscanCommand = "ssh-keyscan -p " + bastion.getPort() + " 127.0.0.1 2>/dev/null";
        assertConnects(
                "PG_SSH_FINGERPRINT",
                ProcessRunner.runCommand(
                        "sh", "-c", keyscanCommand + " | tee " + knownHostsFile + " | ssh-keygen -lf -"));
        assertConnects(
                "PG_SSH_FINGERPRINT",
                ProcessRunner.runCommand(
                        "ssh-keygen", "-lF", "[127.0.0.1]:" + bastion.getPort(), "-f", knownHostsFile));
    }

    @ParameterizedTest
    @CsvSource({
        "ed25519, RFC4716",
        "ecdsa, RFC4716",
        "rsa, RFC4716",
        "ecdsa, PEM",
        "rsa, PEM",
        "ecdsa, PKCS8",
        "rsa, PKCS8"
    })
    void authenticatesWithEachKeyFileFormat(String keyType, String format) throws Exception {
        Path unencryptedKey = bastion.createAuthorizedKey(keyType + format, keyType, "", format);
        Path crlfKey = Files.writeString(
                directory.resolve("key"),
                "\uFEFF" + Files.readString(unencryptedKey).replace("\n", "\r\n"));
        String keyPassphrase = format.equals("PKCS8") ? "open sesame" : "open sésame";
        String encryptedKey = bastion.createAuthorizedKey(
                        keyType + format + "encrypted", keyType, keyPassphrase, format)
                .toString();

        assertConnects("PG_SSH_PRIVATE_KEY", unencryptedKey.toString(), "PG_SSH_PASSPHRASE", "not needed");
        assertConnects("PG_SSH_PRIVATE_KEY", crlfKey.toString());
        assertConnects("PG_SSH_PRIVATE_KEY", encryptedKey, "PG_SSH_PASSPHRASE", keyPassphrase);
        for (String passphrase : List.of("", "wrong")) {
            Problem problem = getConnectFailure(
                    createTunnelFactory("PG_SSH_PRIVATE_KEY", encryptedKey, "PG_SSH_PASSPHRASE", passphrase));
            assertThat(problem.code()).isEqualTo("SSH_KEY_INVALID");
            assertThat(problem.message()).contains("PG_SSH_PASSPHRASE");
        }
        assertThat(getConnectFailure(createTunnelFactory("PG_SSH_PRIVATE_KEY", unencryptedKey + ".pub"))
                        .code())
                .isEqualTo("SSH_KEY_INVALID");
    }

    @ParameterizedTest
    @CsvSource({"ed25519", "ecdsa", "rsa"})
    void authenticatesWithEachAgentSetting(String keyType) throws Exception {
        String socket = directory.resolve("agent").toString();
        Process agent = new ProcessBuilder("ssh-agent", "-D", "-a", socket).start();
        try {
            Polling.waitUntil(() -> Files.exists(Path.of(socket)));
            assertThat(getConnectFailure(createTunnelFactory("PG_SSH_PRIVATE_KEY", "", "PG_SSH_AGENT", socket))
                            .message())
                    .contains("has no keys");
            ProcessRunner.runCommand(
                    "env",
                    "SSH_AUTH_SOCK=" + socket,
                    "ssh-add",
                    bastion.createAuthorizedKey("agent" + keyType, keyType, "", "RFC4716"));

            assertConnects("PG_SSH_PRIVATE_KEY", "", "PG_SSH_AGENT", socket);
            assertConnects("PG_SSH_PRIVATE_KEY", "", "PG_SSH_AGENT", "TRUE", "SSH_AUTH_SOCK", socket);
            assertConnects("PG_SSH_PRIVATE_KEY", "", "SSH_AUTH_SOCK", socket);
        } finally {
            agent.destroy();
        }
    }

    @Test
    void reportsCodeForEachRejection() throws Exception {
        String url = "postgres://u:p@127.0.0.1:" + ServerProcesses.findFreePort();

        assertThat(getConnectFailure(createTunnelFactory("PG_SSH_USER", "unknown_user"))
                        .code())
                .isEqualTo("SSH_AUTH_FAILED");
        assertThat(getConnectFailure(createTunnelFactory("PG_SSH_FINGERPRINT", "A".repeat(43)))
                        .code())
                .isEqualTo("SSH_HOST_KEY_MISMATCH");
        assertThat(getConnectFailure(createTunnelFactory("DATABASE_URL", url)).code())
                .isEqualTo("SSH_FORWARD_FAILED");
        try (var noForwardingBastion = new OpenSshServer("AllowTcpForwarding no")) {
            assertThat(getConnectFailure(ConnectionAssertions.createConnectionFactory(
                                    noForwardingBastion.createEnvironment(), "DATABASE_URL", url))
                            .hint())
                    .contains("AllowTcpForwarding");
        }
    }

    @Test
    void reportsAndReplacesKilledSession() throws Exception {
        try (ConnectionFactory connectionFactory = createTunnelFactory();
                Connection connection = connectionFactory.openConnection()) {
            bastion.killSessions();

            assertThatThrownBy(() -> queryValue(connection, "SELECT pg_sleep(20)"))
                    .isInstanceOf(SQLException.class);
            assertThat(connectionFactory.findTunnelFailure()).map(Problem::code).contains("SSH_CONNECTION_LOST");
            assertThat(connectAndQuery(connectionFactory, "SELECT 1")).isEqualTo("1");
        }
    }

    @Test
    void forwardsToUnixSocketAcrossRekeying() throws Exception {
        try (var rekeyingBastion = new OpenSshServer("RekeyLimit 1M");
                PostgresCluster server = PostgresCluster.createLatestVersion().start()) {
            String socketUrl = server.getUrl() + "?host=" + server.getDirectory();

            ConnectionAssertions.assertBehavesAsSocket(ConnectionAssertions.createConnectionFactory(
                    rekeyingBastion.createEnvironment(), "DATABASE_URL", socketUrl));
            ConnectionAssertions.assertCancelStopsStatement(ConnectionAssertions.createConnectionFactory(
                    rekeyingBastion.createEnvironment(), "DATABASE_URL", socketUrl));
        }
    }
}
