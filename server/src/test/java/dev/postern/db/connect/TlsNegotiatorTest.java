package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.createConnectionFactory;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.SettingsException;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestCertificateAuthority;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TcpProxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.stream.Collectors;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;
import org.bouncycastle.openssl.jcajce.JceOpenSSLPKCS8EncryptorBuilder;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Uses a real server whose certificate is valid for {@code localhost} but not for 127.0.0.1. */
class TlsNegotiatorTest {
    private static final String IS_ENCRYPTED_QUERY = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

    @TempDir
    static Path certificateDirectory;

    private static TestCertificateAuthority authority;
    private static PostgresCluster server;

    @BeforeAll
    static void startServer() throws Exception {
        authority = new TestCertificateAuthority("right");
        TestCertificateAuthority.writePem(certificateDirectory.resolve("right"), authority.certificate);
        TestCertificateAuthority.writePem(
                certificateDirectory.resolve("wrong"), new TestCertificateAuthority("wrong").certificate);
        TestCertificateAuthority.writePem(certificateDirectory.resolve("old"), authority.issueExpiredCaCertificate());
        TestCertificateAuthority.writePem(
                certificateDirectory.resolve("both"), authority.issueExpiredCaCertificate(), authority.certificate);
        TestCertificateAuthority.writePem(
                certificateDirectory.resolve("key"),
                InProcessSshServer.generateKeyPair("EC", 256).getPrivate());
        server = authority
                .createTlsServer("localhost")
                .prependHbaRules(
                        "hostnossl all only_tls all reject",
                        "hostssl all never_tls all reject",
                        "hostssl all certified all cert",
                        "hostnossl all certified all reject",
                        "host all trust_auth all trust")
                .start();
        for (String role : new String[] {"either", "only_tls", "never_tls", "certified", "trust_auth"}) {
            server.runScript("CREATE ROLE " + role + " LOGIN PASSWORD 'secret'");
        }
    }

    @AfterAll
    static void stopServer() throws Exception {
        server.close();
    }

    private static String createUrl(String user, String host, String query) {
        return "postgres://%s:secret@%s:%d/postgres?%s".formatted(user, host, server.getPort(), query);
    }

    private static String describeConnectOutcome(ConnectionFactory connectionFactory) throws Exception {
        try {
            return connectAndQuery(connectionFactory, IS_ENCRYPTED_QUERY).equals("t") ? "encrypted" : "plain";
        } catch (ProblemException e) {
            return e.getProblem().code() + " " + e.getProblem().message() + " "
                    + e.getProblem().hint();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            disable     | either    | localhost | right | plain
            disable     | only_tls  | localhost |       | 28000 .*PG_SSLMODE.*
            allow       | either    | localhost |       | plain
            allow       | only_tls  | localhost |       | encrypted
            allow       | only_tls  | localhost | wrong | 08001 .*not trusted.*PG_SSL_CA.*
            prefer      | either    | 127.0.0.1 |       | encrypted
            prefer      | never_tls | localhost |       | plain
            prefer      | either    | localhost | wrong | plain
            prefer      | only_tls  | localhost | wrong | 08001 .*not trusted.*PG_SSL_CA.*
            require     | either    | 127.0.0.1 |       | encrypted
            require     | either    | 127.0.0.1 | right | encrypted
            require     | either    | localhost | wrong | 08001 .*not trusted.*PG_SSL_CA.*
            require     | never_tls | localhost |       | 28000 .*PG_SSLMODE.*
            verify-ca   | either    | 127.0.0.1 | right | encrypted
            verify-ca   | either    | localhost | wrong | 08001 .*not trusted.*PG_SSL_CA.*
            verify-full | either    | localhost | right | encrypted
            verify-full | either    | 127.0.0.1 | right | 08001 .*not for the host name 127.0.0.1.*PG_HOST.*
            verify-full | either    | localhost | wrong | 08001 .*not trusted.*PG_SSL_CA.*
            verify-full | either    | localhost |       | 08001 .*not trusted.*PG_SSL_CA.*
            verify-full | either    | localhost | old   | 08001 .*not trusted: the CA has expired.*
            verify-full | either    | localhost | both  | encrypted
            verify-full | never_tls | localhost | right | 28000 .*
            """)
    void implementsSslModesLikeLibpq(String mode, String user, String host, String caFileName, String expectedPattern)
            throws Exception {
        String file = caFileName == null
                ? ""
                : certificateDirectory.resolve(caFileName).toString();

        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL", createUrl(user, host, "sslmode=" + mode + "&sslrootcert=" + file))))
                .matches(expectedPattern);
        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL", createUrl(user, host, ""), "PG_SSLMODE", mode, "PG_SSL_CA", file)))
                .matches(expectedPattern);
    }

    @ParameterizedTest
    @CsvSource({"require", "verify-ca", "verify-full"})
    void sendsNoStartupMessageWithoutRequiredTls(String mode) throws Exception {
        try (var proxy = new TcpProxy(TestDatabase.SERVER.getPort())) {
            Problem problem = getConnectFailure(createConnectionFactory(
                    "DATABASE_URL",
                    "postgres://u:secret@127.0.0.1:" + proxy.getPort(),
                    "PG_SSLMODE",
                    mode,
                    "PG_SSL_CA",
                    certificateDirectory.resolve("right").toString()));

            assertThat(problem.message()).contains("does not offer TLS");
            assertThat(proxy.getRecordedText()).hasSize(8);
        }
    }

    @Test
    void defaultsToVerifyFullWithLargeCaBundle() throws Exception {
        var bundle = new StringBuilder();
        for (int i = 0; i < 120; i++) {
            bundle.append("# Region " + i + "\n")
                    .append(TestCertificateAuthority.toPem(
                            i == 100 ? authority.certificate : new TestCertificateAuthority("ca" + i).certificate));
        }
        String file = Files.writeString(
                        certificateDirectory.resolve("bundle"),
                        bundle.toString().replace("\n", "\r\n"),
                        UTF_16)
                .toString();

        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL", createUrl("either", "localhost", ""), "PG_SSL_CA", file)))
                .isEqualTo("encrypted");
        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL", createUrl("either", "127.0.0.1", ""), "PG_SSL_CA", file)))
                .contains("not for the host name");
    }

    @Test
    void usesSystemRootsAndLibpqDefaultCa(@TempDir Path homeDirectory) throws Exception {
        TestCertificateAuthority.writePem(homeDirectory.resolve(".postgresql/root.crt"), authority.certificate);
        String url = createUrl("either", "localhost", "sslmode=verify-full");

        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL",
                        url,
                        "SSL_CERT_FILE",
                        certificateDirectory.resolve("right").toString())))
                .isEqualTo("encrypted");
        assertThat(describeConnectOutcome(
                        createConnectionFactory("DATABASE_URL", url, "HOME", homeDirectory.toString())))
                .isEqualTo("encrypted");
        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL", url + "&sslrootcert=system", "HOME", homeDirectory.toString())))
                .contains("not trusted");

        Files.createFile(homeDirectory.resolve(".postgresql/root.crl"));
        assertThatThrownBy(() -> createConnectionFactory("DATABASE_URL", url, "HOME", homeDirectory.toString()))
                .hasMessageContaining("revocation lists");
    }

    @ParameterizedTest
    @CsvSource({"missing, no such file", "key, no PEM certificate"})
    void rejectsUnreadableCaAtStartupEvenWithoutTls(String file, String expectedCause) {
        assertThatThrownBy(() -> createConnectionFactory(
                        "PG_SSLMODE",
                        "disable",
                        "PG_SSL_CA",
                        certificateDirectory.resolve(file).toString()))
                .isInstanceOf(SettingsException.class)
                .hasMessageContainingAll("PG_SSL_CA", expectedCause);
    }

    @ParameterizedTest
    @CsvSource({
        "RSA, pkcs8",
        "RSA, traditional",
        "RSA, encrypted",
        "RSA, der",
        "EC, pkcs8",
        "EC, traditional",
        "Ed25519, pkcs8"
    })
    void authenticatesWithClientCertificate(String algorithm, String keyFormat, @TempDir Path directory)
            throws Exception {
        KeyPair keyPair = KeyPairGenerator.getInstance(algorithm).generateKeyPair();
        Path certificate = TestCertificateAuthority.writePem(
                directory.resolve("crt"), authority.issueCertificate("certified", keyPair));
        Path key = directory.resolve("key");
        switch (keyFormat) {
            case "der" -> Files.write(key, keyPair.getPrivate().getEncoded());
            case "traditional" -> TestCertificateAuthority.writePem(key, keyPair.getPrivate());
            case "pkcs8" -> TestCertificateAuthority.writePem(key, new JcaPKCS8Generator(keyPair.getPrivate(), null));
            default -> {
                var cipher = new JceOpenSSLPKCS8EncryptorBuilder(JcaPKCS8Generator.AES_256_CBC)
                        .setProvider(new BouncyCastleProvider())
                        .setPRF(JcaPKCS8Generator.PRF_HMACSHA256)
                        .setPassword("open sesame".toCharArray());
                TestCertificateAuthority.writePem(key, new JcaPKCS8Generator(keyPair.getPrivate(), cipher.build()));
                assertThatThrownBy(() -> createConnectionFactory(
                                "PGSSLCERT", certificate.toString(), "PGSSLKEY", key.toString()))
                        .hasMessageContaining("sslpassword");
            }
        }
        ConnectionFactory connectionFactory = createConnectionFactory(
                "DATABASE_URL",
                createUrl(
                        "certified",
                        "localhost",
                        "sslcert=" + certificate + "&sslkey=" + key + "&sslpassword=open%20sesame"));

        ConnectionFactory noCertificateFactory = createConnectionFactory(
                "DATABASE_URL", createUrl("certified", "localhost", "sslcertmode=disable&sslcert=" + certificate));
        assertThat(getConnectFailure(noCertificateFactory).message()).contains("requires a valid client certificate");
        Problem otherHostProblem = getConnectFailure(
                connectionFactory.createForHost("localhost", server.getPort(), "certified", "", "postgres"));
        assertThat(otherHostProblem.message()).contains("requires a valid client certificate");
        assertThat(connectAndQuery(connectionFactory, "SELECT client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
                .isEqualTo("/CN=certified");
    }

    @Test
    void reportsRejectedClientCertificate(@TempDir Path directory) throws Exception {
        KeyPair keyPair = InProcessSshServer.generateKeyPair("EC", 256);
        Path certificateAndKeyFile = TestCertificateAuthority.writePem(
                directory.resolve("both"),
                new TestCertificateAuthority("other").issueCertificate("certified", keyPair),
                keyPair.getPrivate());

        assertThat(describeConnectOutcome(createConnectionFactory(
                        "DATABASE_URL",
                        createUrl("certified", "localhost", "sslmode=require&sslcert=" + certificateAndKeyFile))))
                .contains("sslcert");
    }

    @Test
    void reportsStepsUpToFirstFailure() throws Exception {
        String verifiedUrl = createUrl("either", "localhost", "sslrootcert=" + certificateDirectory.resolve("right"));
        String closedPortUrl = "postgres://u@127.0.0.1:" + ServerProcesses.findFreePort();
        try (var bastion = new InProcessSshServer()) {
            assertThat(createConnectionFactory("DATABASE_URL", verifiedUrl)
                            .diagnoseConnection()
                            .get(2)
                            .summary())
                    .isEqualTo("TLSv1.3, certificate and host name verified (sslmode verify-full)");
            assertThat(createConnectionFactory("DATABASE_URL", createUrl("never_tls", "localhost", ""))
                            .diagnoseConnection()
                            .get(2)
                            .summary())
                    .isEqualTo("not encrypted (sslmode prefer)");
            assertThat(formatDiagnosisSteps(
                            createConnectionFactory(bastion.createEnvironment(), "DATABASE_URL", verifiedUrl)))
                    .isEqualTo("SSH NETWORK TLS LOGIN");
            assertThat(formatDiagnosisSteps(createConnectionFactory(
                            bastion.createEnvironment(), "DATABASE_URL", verifiedUrl, "PG_SSH_PASSWORD", "wrong")))
                    .isEqualTo("SSH!");
            assertThat(formatDiagnosisSteps(
                            createConnectionFactory(bastion.createEnvironment(), "DATABASE_URL", closedPortUrl)))
                    .isEqualTo("SSH NETWORK!");
        }
        assertThat(formatDiagnosisSteps(createConnectionFactory())).isEqualTo("LOGIN!");
        assertThat(formatDiagnosisSteps(createConnectionFactory("DATABASE_URL", closedPortUrl)))
                .isEqualTo("SSH NETWORK!");
        assertThat(formatDiagnosisSteps(createConnectionFactory(
                        "DATABASE_URL",
                        createUrl(
                                "only_tls",
                                "localhost",
                                "sslmode=prefer&sslrootcert=" + certificateDirectory.resolve("wrong")))))
                .isEqualTo("SSH NETWORK TLS!");
        assertThat(formatDiagnosisSteps(createConnectionFactory("DATABASE_URL", verifiedUrl + "&password=wrong")))
                .isEqualTo("SSH NETWORK TLS LOGIN!");
    }

    private static String formatDiagnosisSteps(ConnectionFactory connectionFactory) {
        try (connectionFactory) {
            return connectionFactory.diagnoseConnection().stream()
                    .map(stepResult -> stepResult.step() + (stepResult.problem() == null ? "" : "!"))
                    .collect(Collectors.joining(" "));
        }
    }

    @Test
    void enforcesChannelBinding() throws Exception {
        String query = "sslmode=require&channel_binding=require";

        assertThat(describeConnectOutcome(
                        createConnectionFactory("DATABASE_URL", createUrl("either", "localhost", query))))
                .isEqualTo("encrypted");
        assertThat(describeConnectOutcome(
                        createConnectionFactory("DATABASE_URL", createUrl("trust_auth", "localhost", query))))
                .contains("Channel binding is required");
    }

    @ParameterizedTest
    @CsvSource({"sslsni=1, true", "sslsni=0, false", "sslnegotiation=direct, true"})
    void sendsSniUnlessDisabled(String query, boolean expectsSni) throws Exception {
        try (var proxy = new TcpProxy(server.getPort())) {
            String url = "postgres://either:secret@ep-1.neon.invalid:%d/postgres?hostaddr=127.0.0.1&sslmode=require&%s"
                    .formatted(proxy.getPort(), query);

            assertThat(describeConnectOutcome(createConnectionFactory("DATABASE_URL", url)))
                    .isEqualTo("encrypted");
            assertThat(proxy.getRecordedText().contains("ep-1.neon.invalid")).isEqualTo(expectsSni);
            assertThat(proxy.getRecordedText().startsWith("\u0016")).isEqualTo(query.endsWith("direct"));
        }
    }

    @Test
    void supportsCancelTimeoutAndAbortOverTls() throws Exception {
        String url = createUrl("either", "localhost", "sslrootcert=" + certificateDirectory.resolve("right"));

        ConnectionAssertions.assertCancelStopsStatement(createConnectionFactory("DATABASE_URL", url));
        ConnectionAssertions.assertBehavesAsSocket(createConnectionFactory("DATABASE_URL", url));
    }

    @Test
    void connectsToUnixSocketWithoutTls() throws Exception {
        String connectionString = "host=%s port=%d user=either password=secret dbname=postgres sslmode=require"
                .formatted(server.getDirectory(), server.getPort());

        assertThat(connectAndQuery(
                        createConnectionFactory("DATABASE_URL", connectionString), "SELECT inet_server_addr() IS NULL"))
                .isEqualTo("t");
        ConnectionAssertions.assertCancelStopsStatement(createConnectionFactory("DATABASE_URL", connectionString));
        ConnectionAssertions.assertBehavesAsSocket(createConnectionFactory("DATABASE_URL", connectionString));
    }

    @Test
    void verifiesDatabaseHostNameThroughTunnel() throws Exception {
        String query = "channel_binding=require&sslrootcert=" + certificateDirectory.resolve("right");
        try (var bastion = new InProcessSshServer()) {
            String url = createUrl("either", "localhost", query);

            assertThat(describeConnectOutcome(
                            createConnectionFactory(bastion.createEnvironment(), "DATABASE_URL", url)))
                    .isEqualTo("encrypted");
            assertThat(describeConnectOutcome(createConnectionFactory(
                            bastion.createEnvironment(), "DATABASE_URL", createUrl("either", "127.0.0.1", query))))
                    .contains("not for the host name");
            ConnectionAssertions.assertCancelStopsStatement(
                    createConnectionFactory(bastion.createEnvironment(), "DATABASE_URL", url));
            ConnectionAssertions.assertBehavesAsSocket(
                    createConnectionFactory(bastion.createEnvironment(), "DATABASE_URL", url));
        }
    }
}
