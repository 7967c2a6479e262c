package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static dev.postern.db.connect.ConnectionAssertions.queryValue;
import static dev.postern.db.connect.ConnectionAssertions.runInBackground;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.problem.Problem;
import dev.postern.testing.TestCertificateAuthority;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TcpProxy;
import dev.postern.testkit.TestFiles;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.security.KeyPair;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.sshd.server.auth.keyboard.UserAuthKeyboardInteractiveFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.jdbc.PgConnection;

class SshTunnelTest {
    private static final TestDatabase DATABASE = new TestDatabase("postgres");
    private static final String OTHER_FINGERPRINT = "SHA256:" + "A".repeat(43);

    @AutoClose
    private final InProcessSshServer bastion = new InProcessSshServer();

    @AutoClose
    private final TcpProxy proxy = new TcpProxy(bastion.server.getPort());

    @TempDir
    Path homeDirectory;

    SshTunnelTest() throws Exception {}

    private ConnectionFactory createTunnelFactory(String... variables) {
        Map<String, String> environment = bastion.createEnvironment();
        environment.put("PG_SSH_PORT", String.valueOf(proxy.getPort()));
        environment.put("DATABASE_URL", DATABASE.getUrl());
        return ConnectionAssertions.createConnectionFactory(environment, variables);
    }

    private String writePrivateKey(String name, boolean authorized) throws Exception {
        KeyPair keyPair = InProcessSshServer.generateKeyPair("RSA", 2048);
        if (authorized) {
            bastion.authorizedKeys.add(keyPair.getPublic());
        }
        return TestCertificateAuthority.writePem(homeDirectory.resolve(name), keyPair.getPrivate())
                .toString();
    }

    private static void assertConnectFails(
            ConnectionFactory connectionFactory, String expectedCode, String expectedText) {
        Problem problem = getConnectFailure(connectionFactory);
        assertThat(problem.code()).as(problem.message()).isEqualTo(expectedCode);
        assertThat(problem.message() + problem.hint())
                .contains(expectedText)
                .doesNotContain(InProcessSshServer.PASSWORD);
        assertThat(problem.hint()).isNotEmpty();
    }

    @Test
    void sharesOneSshSessionAcrossConnectionsAndHosts() throws Exception {
        ConnectionFactory firstFactory = createTunnelFactory();
        List<Future<PgConnection>> pendingConnections = Stream.generate(
                        () -> runInBackground(firstFactory::openConnection))
                .limit(6)
                .toList();
        for (Future<PgConnection> pendingConnection : pendingConnections) {
            pendingConnection.get(60, SECONDS).close();
        }
        ConnectionFactory secondFactory = firstFactory.createForHost(
                "localhost", TestDatabase.SERVER.getPort(), "postgres", TestDatabase.SERVER.getPassword(), "postgres");
        firstFactory.close();
        firstFactory.close();

        ConnectionAssertions.assertCancelStopsStatement(secondFactory);

        assertThat(proxy.getConnectionCount()).isEqualTo(1);
        Polling.waitUntil(() -> bastion.server.getActiveSessions().isEmpty());
    }

    @Test
    void supportsTimeoutAndAbortOverTunnel() throws Exception {
        ConnectionAssertions.assertBehavesAsSocket(createTunnelFactory());
    }

    @Test
    void resolvesDatabaseHostOnBastion() {
        assertConnectFails(
                createTunnelFactory("DATABASE_URL", "postgres://u:p@no..such.invalid/d"),
                "SSH_FORWARD_FAILED",
                "PermitOpen");
        assertThat(bastion.forwardedHosts).containsExactly("no..such.invalid");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "EC",
                "RSA",
                "BARE=",
                "sha256:BARE",
                "OTHER, RSA",
                "OTHER\nEC",
                "2048 RSA root@bastion, the old one (RSA)",
                "# host:22 SSH-2.0\n256 OTHER no comment (ED25519) 256 EC host (ECDSA)\r\n"
            })
    void acceptsEachFingerprintFormatOfEachHostKey(String template) throws Exception {
        List<String> fingerprints = InProcessSshServer.getFingerprints();
        Map<String, String> replacements = Map.of(
                "EC",
                fingerprints.get(0),
                "RSA",
                fingerprints.get(1),
                "BARE",
                fingerprints.get(0).substring(7),
                "OTHER",
                OTHER_FINGERPRINT);
        String text = Pattern.compile("(?<!\\()\\b(EC|RSA|BARE|OTHER)\\b")
                .matcher(template)
                .replaceAll(placeholder -> replacements.get(placeholder.group()));

        assertThat(connectAndQuery(createTunnelFactory("PG_SSH_FINGERPRINT", text), "SELECT 1"))
                .isEqualTo("1");
    }

    @Test
    void sendsNoCredentialOnHostKeyMismatch() {
        assertConnectFails(
                createTunnelFactory("PG_SSH_FINGERPRINT", OTHER_FINGERPRINT),
                "SSH_HOST_KEY_MISMATCH",
                String.join(", ", InProcessSshServer.getFingerprints()));
        assertThat(bastion.authenticationAttempts).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            PG_SSH_FINGERPRINT        | ''
            PG_SSH_FINGERPRINT        | SHA256:short
            PG_SSH_FINGERPRINT        | MD5:16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48
            PG_SSH_USER               | ''
            PG_SSH_HOST               | jump@127.0.0.1
            PG_SSH_HOST               | 127.0.0.1:22
            PG_SSH_PORT               | 70000
            PG_SSH_KEEPALIVE_INTERVAL | often
            PG_SSH_AGENT              | true
            PG_SSH_PASSWORD           | ''
            """)
    void reportsInvalidSettingWithoutConnecting(String setting, String value) {
        assertConnectFails(createTunnelFactory(setting, value), "SSH_CONFIG_INVALID", setting);
        assertThat(proxy.getConnectionCount()).isZero();
    }

    @Test
    void rejectsRevokedFingerprint() {
        String keygenOutput = "# Host h found: line 1 REVOKED\nh ED25519 "
                + InProcessSshServer.getFingerprints().getFirst();

        assertConnectFails(createTunnelFactory("PG_SSH_FINGERPRINT", keygenOutput), "SSH_CONFIG_INVALID", "revoked");
        String singleLineOutput = "SHA256:" + "A".repeat(43) + " " + keygenOutput.replace('\n', ' ');
        assertConnectFails(
                createTunnelFactory("PG_SSH_FINGERPRINT", singleLineOutput), "SSH_CONFIG_INVALID", "revoked");
        assertThat(proxy.getConnectionCount()).isZero();
    }

    @Test
    void reportsInvalidKeyWithoutQuotingIt() throws Exception {
        String keyText = TestCertificateAuthority.toPem(
                InProcessSshServer.generateKeyPair("EC", 256).getPrivate());
        Path invalidKeyFile = TestFiles.writePrivateFile(homeDirectory.resolve("invalid_key"), "ssh-ed25519 AAAA");

        assertConnectFails(
                createTunnelFactory("PG_SSH_PRIVATE_KEY", invalidKeyFile.toString()),
                "SSH_KEY_INVALID",
                "not a private key");
        assertThat(getConnectFailure(createTunnelFactory("PG_SSH_PRIVATE_KEY", keyText))
                        .message())
                .isEqualTo("PG_SSH_PRIVATE_KEY is not the path of a readable file.");
        assertThat(proxy.getConnectionCount()).isZero();
    }

    @Test
    void reportsDisconnectDuringLoginAsConnectFailure() {
        bastion.server.setPasswordAuthenticator((_, _, _) -> {
            proxy.closeConnections(true);
            return true;
        });
        assertConnectFails(createTunnelFactory(), "SSH_CONNECT_FAILED", "lost during authentication");
    }

    @Test
    void triesOnlyFirstConfiguredAuthenticationMethod() throws Exception {
        String missingAgentSocket = homeDirectory.resolve("no-agent").toString();
        writePrivateKey(".ssh/id_rsa", true);

        assertConnectFails(
                createTunnelFactory(
                        "PG_SSH_PRIVATE_KEY",
                        writePrivateKey("unauthorized_key", false),
                        "PG_SSH_AGENT",
                        missingAgentSocket,
                        "HOME",
                        homeDirectory.toString()),
                "SSH_AUTH_FAILED",
                "did not accept the key in PG_SSH_PRIVATE_KEY");
        assertConnectFails(
                createTunnelFactory("PG_SSH_AGENT", missingAgentSocket), "SSH_AUTH_FAILED", "is not reachable");
        assertThat(bastion.authenticationAttempts).containsOnly("key");

        bastion.authenticationAttempts.clear();
        assertConnectFails(
                createTunnelFactory("PG_SSH_PASSWORD", "wrong", "HOME", homeDirectory.toString()),
                "SSH_AUTH_FAILED",
                "PG_SSH_PASSWORD");
        assertThat(bastion.authenticationAttempts).containsOnly("password");

        assertThat(connectAndQuery(
                        createTunnelFactory(
                                "PG_SSH_PASSWORD",
                                "",
                                "SSH_AUTH_SOCK",
                                missingAgentSocket,
                                "HOME",
                                homeDirectory.toString()),
                        "SELECT 1"))
                .isEqualTo("1");
    }

    @Test
    void usesPasswordForKeyboardInteractivePrompt() throws Exception {
        bastion.server.setUserAuthFactories(List.of(UserAuthKeyboardInteractiveFactory.INSTANCE));

        assertThat(connectAndQuery(createTunnelFactory(), "SELECT 1")).isEqualTo("1");
    }

    @Test
    void reportsDistinctCodeForEachStep() throws Exception {
        String closedPort = String.valueOf(ServerProcesses.findFreePort());

        assertConnectFails(createTunnelFactory("PG_SSH_PORT", closedPort), "SSH_CONNECT_FAILED", "refused");
        assertConnectFails(
                createTunnelFactory("PG_SSH_HOST", "no..such.invalid"), "SSH_CONNECT_FAILED", "cannot be resolved");
        assertConnectFails(
                createTunnelFactory("DATABASE_URL", "postgres://u:p@127.0.0.1:" + closedPort),
                "SSH_FORWARD_FAILED",
                closedPort);
        assertConnectFails(
                createTunnelFactory("DATABASE_URL", DATABASE.getUrl("postgres", "wrong")), "28P01", "PG_PASSWORD");
        proxy.stallTraffic();
        assertConnectFails(createTunnelFactory("PG_CONNECT_TIMEOUT", "200"), "SSH_TIMEOUT", "PG_CONNECT_TIMEOUT");
    }

    @Test
    void reportsTunnelLossOnlyWhenTunnelDisconnects() throws Exception {
        try (ConnectionFactory connectionFactory = createTunnelFactory();
                Connection terminatedConnection = connectionFactory.openConnection();
                Connection disconnectedConnection = connectionFactory.openConnection()) {
            assertThatThrownBy(() -> queryValue(terminatedConnection, "SELECT pg_terminate_backend(pg_backend_pid())"))
                    .isInstanceOf(SQLException.class);
            assertThat(connectionFactory.findTunnelFailure()).isEmpty();

            proxy.closeConnections(false);

            assertThatThrownBy(() -> queryValue(disconnectedConnection, "SELECT 1"))
                    .isInstanceOf(SQLException.class);
            assertThat(connectionFactory.findTunnelFailure()).map(Problem::code).contains("SSH_CONNECTION_LOST");
            assertThat(connectAndQuery(connectionFactory, "SELECT 1")).isEqualTo("1");
        }
    }

    @Test
    void closesTunnelOnlyAfterMissedKeepalives() throws Exception {
        try (ConnectionFactory connectionFactory = createTunnelFactory("PG_SSH_KEEPALIVE_INTERVAL", "400");
                Connection connection = connectionFactory.openConnection()) {
            assertThat(queryValue(connection, "SELECT 1 FROM pg_sleep(2)")).isEqualTo("1");

            proxy.blackholeConnections();

            assertThatThrownBy(() -> runInBackground(() -> queryValue(connection, "SELECT 1"))
                            .get(60, SECONDS))
                    .hasCauseInstanceOf(SQLException.class);
            assertThat(connectionFactory.findTunnelFailure()).map(Problem::code).contains("SSH_CONNECTION_LOST");
            assertThat(connectAndQuery(connectionFactory, "SELECT 1")).isEqualTo("1");
        }
    }

    @Test
    void replacesUnresponsiveSessionWithinSameCall() throws Exception {
        try (ConnectionFactory connectionFactory =
                createTunnelFactory("PG_SSH_KEEPALIVE_INTERVAL", "1h", "PG_CONNECT_TIMEOUT", "8s")) {
            connectionFactory.openConnection().close();
            proxy.blackholeConnections();

            assertThat(connectAndQuery(connectionFactory, "SELECT 1")).isEqualTo("1");
            assertThat(proxy.getConnectionCount()).isEqualTo(2);
        }
    }

    @Test
    void abortsWriteBlockedByStalledNetwork() throws Exception {
        try (ConnectionFactory connectionFactory = createTunnelFactory("PG_SSH_KEEPALIVE_INTERVAL", "1h");
                PgConnection connection = connectionFactory.openConnection()) {
            proxy.stallTraffic();
            var write = new FutureTask<>(() -> queryValue(connection, "SELECT '" + "x".repeat(8_000_000) + "'"));
            awaitBlockedInSshLibrary(Thread.ofPlatform().daemon().start(write));

            connection.getQueryExecutor().abort();

            assertThatThrownBy(() -> write.get(60, SECONDS)).hasCauseInstanceOf(SQLException.class);
        }
    }

    /** A thread that is blocked in a socket write is RUNNABLE, so this waits until its CPU time stops increasing. */
    private static void awaitBlockedInSshLibrary(Thread thread) throws Exception {
        var previousCpuNanos = new AtomicLong(-1);
        Polling.waitUntil(() -> {
            long cpuNanos = ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.threadId());
            return previousCpuNanos.getAndSet(cpuNanos) == cpuNanos
                    && Stream.of(thread.getStackTrace())
                            .anyMatch(frame -> frame.getClassName().startsWith("com.jcraft."));
        });
    }
}
