package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.createConnectionFactory;
import static dev.postern.db.connect.ConnectionAssertions.createEnvironment;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.audit.AuditConnectionSettings;
import dev.postern.audit.AuditLog;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.conninfo.HostAddress;
import dev.postern.db.conninfo.InheritedTlsSettings;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestCertificateAuthority;
import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.ProcessRunner;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** TLS when no sslmode is set. Remote addresses are simulated: every socket connects to 127.0.0.1. */
class TlsDefaultsTest {
    private static final String PUBLIC_ADDRESS = "203.0.113.7";
    private static final String PRIVATE_ADDRESS = "10.0.0.7";
    private static final String IS_ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    private static final String[] VERIFICATION_ERROR = {"verify-full", "PG_SSL_CA", "sslmode=require"};

    @AutoClose
    private static PostgresCluster server;

    private static String caFile;

    @AutoClose
    private final MockLoginServer mock = MockLoginServer.requestCleartextPassword();

    TlsDefaultsTest() throws Exception {}

    @BeforeAll
    static void startServer() throws Exception {
        server = new TestCertificateAuthority("test")
                .createTlsServer("db.example")
                .prependHbaRules("host all cleartext all password", "hostssl all never_tls all reject")
                .start();
        for (String role : new String[] {"scram", "cleartext", "never_tls"}) {
            server.runScript("CREATE ROLE " + role + " LOGIN PASSWORD 'secret'");
        }
        caFile = server.getDirectory().resolve("ca.pem").toString();
    }

    private static String createUrl(String user, String host) {
        return "postgres://" + user + ":secret@" + host + ":" + server.getPort() + "/postgres";
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                PUBLIC_ADDRESS,
                "172.15.255.255",
                "172.32.0.0",
                "100.63.255.255",
                "100.128.0.0",
                "192.169.0.1",
                "2001:db8::1",
                "fe00::1",
                "64:ff9b::a00:1",
                "::ffff:203.0.113.7"
            })
    void requiresTlsForPublicAddress(String address) {
        ConnectionFactory connectionFactory =
                new SimulatedNetwork(address).createConnectionFactory("DATABASE_URL", mock.createUrl("db.example", ""));

        assertThat(getConnectFailure(connectionFactory).message()).contains(VERIFICATION_ERROR);
        assertThat(mock.startupMessages).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                PRIVATE_ADDRESS,
                "172.16.0.0",
                "172.31.255.255",
                "192.168.1.1",
                "100.64.0.0",
                "100.127.255.255",
                "169.254.1.1",
                "fe80::1",
                "fc00::1",
                "fdff::1",
                "::ffff:10.0.0.7",
                "::ffff:100.64.0.1"
            })
    void usesPreferButSendsNoCleartextPasswordToPrivateAddress(String address) {
        ConnectionFactory connectionFactory =
                new SimulatedNetwork(address).createConnectionFactory("DATABASE_URL", mock.createUrl("db.example", ""));

        assertThat(getConnectFailure(connectionFactory).message())
                .contains("clear-text password", "PG_SSL_CA", "sslmode=require");
        assertThat(mock.startupMessages).hasSize(1);
        assertThat(mock.passwords).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "127.0.0.1,''",
        "127.8.9.10,''",
        "::1,''",
        "::ffff:127.0.0.1,''",
        "0.0.0.0,''",
        "::,''",
        "10.0.0.7,sslmode=prefer",
        "203.0.113.7,sslmode=prefer",
        "203.0.113.7,ssl=false"
    })
    void sendsCleartextPasswordOnLoopbackOrWithExplicitMode(String address, String query) {
        getConnectFailure(new SimulatedNetwork(address)
                .createConnectionFactory("DATABASE_URL", mock.createUrl("db.example", query)));

        assertThat(mock.passwords).containsExactly("secret");
    }

    @Test
    void verifiesChainAndHostNameOfPublicAddress() throws Exception {
        var network = new SimulatedNetwork(PUBLIC_ADDRESS);
        String url = createUrl("cleartext", "db.example");

        assertThat(getConnectFailure(network.createConnectionFactory("DATABASE_URL", url))
                        .message())
                .contains("not trusted")
                .contains(VERIFICATION_ERROR);
        assertThat(getConnectFailure(network.createConnectionFactory(
                                "DATABASE_URL", createUrl("cleartext", "other.example"), "SSL_CERT_FILE", caFile))
                        .message())
                .contains("not for the host name")
                .contains(VERIFICATION_ERROR);
        assertThat(connectAndQuery(
                        network.createConnectionFactory("DATABASE_URL", url, "SSL_CERT_FILE", caFile), IS_ENCRYPTED))
                .isEqualTo("t");
        assertThat(connectAndQuery(
                        network.createConnectionFactory("DATABASE_URL", url, "PG_SSL_CA", caFile), IS_ENCRYPTED))
                .isEqualTo("t");
        assertThat(connectAndQuery(
                        network.createConnectionFactory("DATABASE_URL", url + "?sslmode=require"), IS_ENCRYPTED))
                .isEqualTo("t");
    }

    @Test
    void allowsScramButNoCleartextPasswordOverUnverifiedTls() throws Exception {
        var network = new SimulatedNetwork(PRIVATE_ADDRESS);
        String cleartextUrl = createUrl("cleartext", "db.example");

        assertThat(connectAndQuery(
                        network.createConnectionFactory("DATABASE_URL", createUrl("scram", "db.example")),
                        IS_ENCRYPTED))
                .isEqualTo("t");
        assertThat(connectAndQuery(
                        network.createConnectionFactory("DATABASE_URL", createUrl("never_tls", "db.example")),
                        IS_ENCRYPTED))
                .isEqualTo("f");
        assertThat(getConnectFailure(network.createConnectionFactory("DATABASE_URL", cleartextUrl))
                        .message())
                .contains("clear-text password");
        assertThat(connectAndQuery(
                        network.createConnectionFactory("DATABASE_URL", cleartextUrl, "PG_SSL_CA", caFile),
                        IS_ENCRYPTED))
                .isEqualTo("t");
    }

    @Test
    void classifiesConnectedAddressWhenNameHasSeveral() {
        var network = new SimulatedNetwork("127.0.0.2," + PUBLIC_ADDRESS);
        network.unreachableAddresses.add(InetAddress.ofLiteral("127.0.0.2"));

        assertThat(getConnectFailure(network.createConnectionFactory("DATABASE_URL", mock.createUrl("db.example", "")))
                        .message())
                .contains(VERIFICATION_ERROR);
        assertThat(mock.startupMessages).isEmpty();
    }

    @Test
    void classifiesEachHostSeparately() {
        var network = new SimulatedNetwork(PUBLIC_ADDRESS, PRIVATE_ADDRESS);
        String url = mock.createUrl("a.example:" + mock.getPort() + ",b.example", "");

        assertThat(getConnectFailure(network.createConnectionFactory("DATABASE_URL", url))
                        .message())
                .containsSubsequence("a.example", "verify-full", "b.example", "clear-text password");
        assertThat(mock.passwords).isEmpty();
    }

    @Test
    void classifiesHostaddrInsteadOfHost() {
        String url = mock.createUrl("localhost", "hostaddr=" + PUBLIC_ADDRESS);

        assertThat(getConnectFailure(new SimulatedNetwork().createConnectionFactory("DATABASE_URL", url))
                        .message())
                .contains(VERIFICATION_ERROR);
    }

    @Test
    void doesNotDowngradeRetryThatResolvesToPublicAddress() {
        var network = new SimulatedNetwork(PRIVATE_ADDRESS, PUBLIC_ADDRESS);

        assertThat(getConnectFailure(
                                network.createConnectionFactory("DATABASE_URL", createUrl("never_tls", "db.example")))
                        .message())
                .contains(VERIFICATION_ERROR);
    }

    @ParameterizedTest
    @CsvSource({PUBLIC_ADDRESS + ",verify-full", PRIVATE_ADDRESS + ",clear-text password"})
    void classifiesHostOfConnectDb(String address, String expectedCause) {
        try (ConnectionFactory localFactory =
                new SimulatedNetwork(address).createConnectionFactory("PG_HOST", "127.0.0.1")) {
            assertThat(getConnectFailure(localFactory.createForHost(
                                    "db.example", mock.getPort(), "reader", "secret", "shop"))
                            .message())
                    .contains(expectedCause);
        }
        assertThat(mock.passwords).isEmpty();
    }

    @Test
    void sendsCancelRequestToAddressOfSession() throws Exception {
        var network = new SimulatedNetwork(PUBLIC_ADDRESS, PUBLIC_ADDRESS, PRIVATE_ADDRESS);

        ConnectionAssertions.assertCancelStopsStatement(network.createConnectionFactory(
                "DATABASE_URL", createUrl("scram", "db.example"), "SSL_CERT_FILE", caFile));

        assertThat(network.sockets)
                .hasSize(3)
                .extracting(Socket::getInetAddress)
                .containsOnly(InetAddress.ofLiteral(PUBLIC_ADDRESS));
    }

    @Test
    void treatsOnlyLoopbackOfBastionAsVerified() throws Exception {
        try (var bastion = new InProcessSshServer()) {
            getConnectFailure(createConnectionFactory(
                    bastion.createEnvironment(), "DATABASE_URL", mock.createUrl("127.0.0.1", "")));
            assertThat(mock.passwords).containsExactly("secret");

            var socketProvider = new SshSocketProvider(Settings.of(bastion.createEnvironment()));
            Map.of(
                            "localhost",
                            AddressScope.LOOPBACK,
                            "/run/postgresql",
                            AddressScope.LOOPBACK,
                            "127.0.0.1.example",
                            AddressScope.PRIVATE,
                            PUBLIC_ADDRESS,
                            AddressScope.PRIVATE)
                    .forEach((name, expectedScope) -> assertThat(
                                    socketProvider.classifyPeer(new HostAddress(name, name, 5432), new Socket()))
                            .as(name)
                            .isEqualTo(expectedScope));
            socketProvider.release();
        }
    }

    @ParameterizedTest
    @CsvSource({"PG_SSLMODE,verify-full", "PG_SSLMODE,require", "PGSSLMODE,require", "PG_SSL_CA,", "PGSSLROOTCERT,"})
    void auditConnectionInheritsTlsRequirement(String variable, String mode) {
        Settings settings = Settings.of(createEnvironment(
                "AUDIT_LOG", mock.createUrl("127.0.0.1", ""), variable, mode == null ? caFile : mode));

        assertThatThrownBy(() -> AuditLog.open(settings))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining("does not offer TLS");
        assertThat(mock.startupMessages).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        PUBLIC_ADDRESS + ",'',verify-full",
        PUBLIC_ADDRESS + ",disable,verify-full",
        PUBLIC_ADDRESS + ",prefer,verify-full",
        PUBLIC_ADDRESS + ",verify-full,does not offer TLS",
        PRIVATE_ADDRESS + ",prefer,clear-text password"
    })
    void auditConnectionSendsNoPasswordToRemoteAddress(String address, String mainMode, String expectedCause) {
        Settings settings = Settings.of(Map.of("AUDIT_LOG", mock.createUrl("db.example", ""), "PG_SSLMODE", mainMode));
        ConnectionFactory connectionFactory =
                ConnectionFactory.of(AuditConnectionSettings.derive(settings), new SimulatedNetwork(address));

        assertThat(getConnectFailure(connectionFactory).message()).contains(expectedCause);
        assertThat(mock.passwords).isEmpty();
    }

    @Test
    void auditCommandInheritsTlsRequirement() {
        ProcessRunner.ProcessResult result = ProcessRunner.runPostern(
                Map.of("AUDIT_LOG", mock.createUrl("127.0.0.1", ""), "PG_SSLMODE", "verify-full"), "audit", "verify");

        assertThat(result.stderr()).contains("AUDIT_LOG", "does not offer TLS");
        assertThat(mock.startupMessages).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"disable", "allow", "prefer"})
    void auditConnectionDoesNotInheritOptionalTls(String mode) {
        Settings settings = Settings.of(Map.of("PG_SSLMODE", mode, "PGSSLMODE", mode));

        assertThat(InheritedTlsSettings.selectVariables(settings)).isEmpty();
    }
}
