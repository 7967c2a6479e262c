package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.createConnectionFactory;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.ServerProcesses;
import dev.postern.testkit.TcpProxy;
import dev.postern.testkit.TestFiles;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectionFactoryTest {
    private static final String PASSWORD = "p@ss:w/rd\\é";
    private static final TestDatabase DATABASE =
            TestDatabase.create("CREATE ROLE connector LOGIN PASSWORD '" + PASSWORD + "'");
    private static final int PORT = TestDatabase.SERVER.getPort();
    private static final Map<String, String> NO_PASSWORD = Map.of(
            "PG_HOST", "127.0.0.1", "PG_PORT", "" + PORT, "PG_USER", "connector", "PG_DATABASE", DATABASE.name());

    @TempDir
    Path homeDirectory;

    private static String createUrl(String hosts) {
        return "postgres://connector:" + PASSWORD + "@" + hosts + "/" + DATABASE.name();
    }

    @Test
    void usesTimeZoneAndDateStyleOfServer() throws Exception {
        TestDatabase database = TestDatabase.create("SELECT 1");
        database.runScript("ALTER DATABASE " + database.name() + " SET timezone = 'Asia/Kathmandu'");
        database.runScript("ALTER ROLE connector IN DATABASE " + database.name() + " SET datestyle = 'SQL, DMY'");

        assertThat(connectAndQuery(
                        createConnectionFactory("DATABASE_URL", database.getUrl("connector", PASSWORD)),
                        "SELECT current_setting('timezone') || ' ' || to_char('1/2/2025'::date, 'Mon DD')"))
                .isEqualTo("Asia/Kathmandu Feb 01");
    }

    @Test
    void sendsOnlyPoolerCompatibleStartupParameters() throws Exception {
        try (var proxy = new TcpProxy(PORT);
                var connectionFactory = createConnectionFactory(
                        "DATABASE_URL", createUrl("127.0.0.1:" + proxy.getPort()), "PGOPTIONS", "-c jit=off");
                var connection = connectionFactory.openConnection()) {
            assertThat(proxy.getRecordedText())
                    .contains("user\0connector\0database\0" + DATABASE.name()
                            + "\0client_encoding\0UTF8\0application_name\0postern\0\0");
            assertThat(DATABASE.queryValue(
                            "SELECT query FROM pg_stat_activity WHERE pid = " + connection.getBackendPID()))
                    .isEmpty();
        }
    }

    @Test
    void supportsCancelTimeoutAndAbortOverTcp() throws Exception {
        ConnectionAssertions.assertCancelStopsStatement(
                createConnectionFactory("DATABASE_URL", createUrl("localhost:" + PORT)));
        ConnectionAssertions.assertBehavesAsSocket(
                createConnectionFactory("DATABASE_URL", createUrl("localhost:" + PORT)));
    }

    @Test
    void reportsCodeAndSettingForEachFailure() throws Exception {
        assertConnectFails(createConnectionFactory(), "NOT_CONFIGURED", "DATABASE_URL");
        assertConnectFails(createConnectionFactory(NO_PASSWORD), "28P01", "PG_PASSWORD");
        assertConnectFails(createConnectionFactory(NO_PASSWORD, "PG_PASSWORD", PASSWORD + "x"), "28P01", "PG_PASSWORD");
        assertConnectFails(
                createConnectionFactory(NO_PASSWORD, "PG_PASSWORD", PASSWORD, "PG_DATABASE", "none"),
                "3D000",
                "PG_DATABASE");
        assertConnectFails(
                createConnectionFactory("DATABASE_URL", createUrl("127.0.0.1:" + ServerProcesses.findFreePort())),
                "ECONNREFUSED",
                "PG_PORT");
        assertConnectFails(
                createConnectionFactory(NO_PASSWORD, "PG_HOST", homeDirectory.toString()), "ECONNREFUSED", "PG_HOST");
        // The empty label fails in the resolver, without a query.
        assertConnectFails(
                createConnectionFactory("DATABASE_URL", createUrl("no..such.invalid")), "ENOTFOUND", "PG_HOST");
        assertConnectFails(createConnectionFactory(NO_PASSWORD, "PG_SSLMODE", "require"), "08001", "PG_SSLMODE");
        assertConnectFails(
                createConnectionFactory(NO_PASSWORD, "PGCHANNELBINDING", "require"), "08001", "channel_binding");
        assertConnectFails(
                createConnectionFactory(NO_PASSWORD, "PG_PASSWORD", PASSWORD, "PGREQUIREAUTH", "md5"),
                "08001",
                "require_auth");
    }

    private static void assertConnectFails(
            ConnectionFactory connectionFactory, String expectedCode, String expectedSetting) {
        Problem problem = getConnectFailure(connectionFactory);
        assertThat(problem.code()).as(problem.message()).isEqualTo(expectedCode);
        assertThat(problem.hint()).contains(expectedSetting);
        assertThat(problem.toString()).doesNotContain(PASSWORD);
    }

    @Test
    void triesNextHostAfterUnresponsiveHostTimesOut() throws Exception {
        try (var proxy = new TcpProxy(PORT)) {
            proxy.stallTraffic();
            String unresponsiveHost = "127.0.0.1:" + proxy.getPort();

            assertConnectFails(
                    createConnectionFactory("DATABASE_URL", createUrl(unresponsiveHost), "PG_CONNECT_TIMEOUT", "150"),
                    "ETIMEDOUT",
                    "PG_CONNECT_TIMEOUT");
            assertThat(connectAndQuery(
                            createConnectionFactory(
                                    "DATABASE_URL",
                                    createUrl(unresponsiveHost + ",127.0.0.1:" + PORT),
                                    "PG_CONNECT_TIMEOUT",
                                    "6s"),
                            "SELECT 1"))
                    .isEqualTo("1");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"prefer", "disable"})
    void reportsServerThatIsNotPostgres(String mode) throws Exception {
        try (var httpListener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            var _ = ConnectionAssertions.runInBackground(() -> {
                try (Socket client = httpListener.accept()) {
                    client.getOutputStream().write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8));
                    return client.getInputStream().readAllBytes();
                }
            });

            assertThat(getConnectFailure(createConnectionFactory(
                                    "DATABASE_URL",
                                    createUrl("127.0.0.1:" + httpListener.getLocalPort()),
                                    "PG_SSLMODE",
                                    mode))
                            .message())
                    .contains("not PostgreSQL");
        }
    }

    @Test
    void readsPasswordFileLikeLibpq() throws Exception {
        Path file = TestFiles.writePrivateFile(homeDirectory.resolve(".pgpass"), """
                #*:*:*:*:comment\r
                127.0.0.1:1:*:*:other port\r
                *:*:*:someone:other user\r
                127.0.0.1:%d:*:connector:p@ss\\:w/rd\\\\é\r
                *:*:*:*:shadowed\r
                """.formatted(PORT));

        assertThat(connectAndQuery(
                        createConnectionFactory(NO_PASSWORD, "HOME", homeDirectory.toString()), "SELECT user"))
                .isEqualTo("connector");
        ConnectionFactory passfileFactory = createConnectionFactory(NO_PASSWORD, "PGPASSFILE", file.toString());
        assertThat(connectAndQuery(passfileFactory, "SELECT user")).isEqualTo("connector");

        for (String insecurePermissions : List.of("rw-r-----", "rw-----w-")) {
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(insecurePermissions));
            assertThat(getConnectFailure(passfileFactory).message()).contains("none was provided");
        }
    }

    @Test
    void connectsWithLibpqVariablesOnly() throws Exception {
        ConnectionFactory connectionFactory = createConnectionFactory(Map.of(
                "PGHOST", "only-for-the-certificate.invalid",
                "PGHOSTADDR", "127.0.0.1",
                "PGPORT", "" + PORT,
                "PGUSER", "connector",
                "PGPASSWORD", PASSWORD,
                "PGDATABASE", DATABASE.name(),
                "PGAPPNAME", "reports"));

        assertThat(connectAndQuery(connectionFactory, "SHOW application_name")).isEqualTo("reports");
    }

    @Test
    void runsPasswordCommandForEachConnection() throws Exception {
        Path tokenFile = Files.writeString(homeDirectory.resolve("token"), "expired\n");
        ConnectionFactory connectionFactory =
                createConnectionFactory(NO_PASSWORD, "PG_PASSWORD_COMMAND", "cat - " + tokenFile);
        assertThatThrownBy(connectionFactory::openConnection).hasMessageContaining("password authentication failed");

        Files.writeString(tokenFile, PASSWORD + "\r\nsecond line");

        assertThat(connectAndQuery(connectionFactory, "SELECT user")).isEqualTo("connector");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            echo secret; exit 3    | 60s | exited with status 3
            true secret            | 60s | printed no password
            yes secret             | 60s | more than 64 KB
            echo secret; sleep 100 | 200 | PG_CONNECT_TIMEOUT
            """)
    void reportsPasswordCommandFailureWithoutQuotingCommand(String command, String timeout, String expectedCause) {
        Problem problem = getConnectFailure(
                createConnectionFactory(NO_PASSWORD, "PG_PASSWORD_COMMAND", command, "PG_CONNECT_TIMEOUT", timeout));

        assertThat(problem.message()).contains("PG_PASSWORD_COMMAND", expectedCause);
        assertThat(problem.toString()).doesNotContain("secret");
    }

    @Test
    void usesNoConfiguredPasswordForOtherHost() throws Exception {
        TestFiles.writePrivateFile(homeDirectory.resolve(".pgpass"), "*:*:*:*:p@ss\\:w/rd\\\\é");
        try (ConnectionFactory baseFactory = createConnectionFactory(
                NO_PASSWORD,
                "HOME",
                homeDirectory.toString(),
                "PG_PASSWORD",
                PASSWORD,
                "PGPASSWORD",
                PASSWORD,
                "PG_PASSWORD_COMMAND",
                "touch " + homeDirectory.resolve("ran"))) {
            assertThat(getConnectFailure(baseFactory.createForHost("127.0.0.1", PORT, "connector", "", DATABASE.name()))
                            .message())
                    .contains("none was provided");
            assertThat(connectAndQuery(
                            baseFactory.createForHost("127.0.0.1", PORT, "connector", PASSWORD, "postgres"),
                            "SELECT current_database()"))
                    .isEqualTo("postgres");
            assertThat(homeDirectory.resolve("ran")).doesNotExist();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/tmp", "a,b", "h:5432", "h/d?sslmode=disable", ""})
    void rejectsSocketPathOrHostListAsOtherHost(String host) {
        assertThatThrownBy(() -> createConnectionFactory().createForHost(host, 5432, "u", "p", "d"))
                .isInstanceOf(ProblemException.class)
                .hasMessageContaining("host must be");
    }
}
