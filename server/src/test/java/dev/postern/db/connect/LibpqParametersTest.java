package dev.postern.db.connect;

import static dev.postern.db.connect.ConnectionAssertions.connectAndQuery;
import static dev.postern.db.connect.ConnectionAssertions.createConnectionFactory;
import static dev.postern.db.connect.ConnectionAssertions.getConnectFailure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.SettingsException;
import dev.postern.problem.Problem;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestCertificateAuthority;
import dev.postern.testing.ToolCallHelpers;
import dev.postern.testing.ToolClient;
import java.net.Socket;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import jdk.net.ExtendedSocketOptions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each connection parameter has its documented effect, or causes an error that names it. */
class LibpqParametersTest {
    @AutoClose
    private static PostgresCluster server;

    @BeforeAll
    static void startServer() throws Exception {
        server = new TestCertificateAuthority("test")
                .createTlsServer("localhost")
                .start();
        server.runScript("""
                CREATE SCHEMA app; CREATE SCHEMA "App"; CREATE SCHEMA "a, ""b'c";
                CREATE TABLE public.users AS SELECT 'public' AS origin;
                CREATE TABLE app.users AS SELECT 'lower' AS origin;
                CREATE TABLE "App".users AS SELECT 'upper' AS origin;
                CREATE TABLE "a, ""b'c".users AS SELECT 'punctuated' AS origin""");
        server.runScript("CREATE DATABASE ascii ENCODING 'SQL_ASCII' TEMPLATE template0");
        server.runScript("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    }

    private static String createUrl(String database, String query) {
        return "postgres://postgres:" + PostgresCluster.PASSWORD + "@127.0.0.1:" + server.getPort() + "/" + database
                + "?" + query;
    }

    private static String queryStringValue(String url, String sql, String... variables) {
        try (ToolClient client = ToolCallHelpers.createClient(Map.of("DATABASE_URL", url), variables)) {
            return ToolClient.JSON.readTree(client.queryValue(sql)).asString();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            connect_timeout=-1                          | SELECT 1                          | 1
            options=-e                                  | SELECT '1/2/2025'::date           | 2025-02-01
            options=-e -c datestyle=ISO                 | SELECT '1/2/2025'::date           | 2025-02-01
            options=-e -c datestyle=MDY                 | SELECT '1/2/2025'::date           | 2025-01-02
            options=-c log_connections=on               | SHOW log_connections              | on
            options=--log-disconnections=on -c jit=off  | SHOW log_disconnections           | on
            options=-c idle_session_timeout=1h          | SELECT source FROM pg_settings WHERE name = 'idle_session_timeout' | client
            require_auth=!oauth                         | SELECT 1                          | 1
            require_auth=oauth,scram-sha-256            | SELECT 1                          | 1
            fallback_application_name=a                 | SHOW application_name             | a
            fallback_application_name=a&application_name=b | SHOW application_name          | b
            ssl_max_protocol_version=TLSv1.2            | SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid() | TLSv1.2
            idle_in_transaction_session_timeout=7000    | SHOW idle_in_transaction_session_timeout | 7s
            replication=false&gssdelegation=0&tcp_user_timeout=0&min_protocol_version=3.0 | SELECT 1 | 1
            max_protocol_version=latest&sslcompression=0&gsslib=gssapi&krbsrvname=pg | SELECT 1 | 1
            """)
    void appliesParameter(String query, String sql, String expectedValue) {
        assertThat(queryStringValue(createUrl("postgres", query), sql)).isEqualTo(expectedValue);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            connect_timeout=soon              | connect_timeout in DATABASE_URL must be an integer
            keepalives_idle=1m                | keepalives_idle in DATABASE_URL must be an integer
            tcp_user_timeout=5000             | tcp_user_timeout
            options=-S 1024                   | the switch -S
            require_auth=oauth                | does not support OAuth
            require_auth=!oauth,md5           | require_auth
            require_auth=md5,!oauth           | require_auth
            require_auth=scram                | require_auth
            sslkey=c.p12&sslpassword=secret   | PKCS#12
            sslcert=c.PFX                     | PKCS#12
            sslkey=client.key                 | together with sslcert
            sslkeylogfile=keys.log            | sslkeylogfile
            ssl_max_protocol_version=TLSv1.1  | ssl_max_protocol_version
            ssl_max_protocol_version=TLSv1.2&ssl_min_protocol_version=TLSv1.3 | ssl_max_protocol_version
            min_protocol_version=3.2          | min_protocol_version
            replication=database              | replication
            gssdelegation=1                   | gssdelegation
            scram_client_key=secret           | scram_client_key
            scram_server_key=secret           | scram_server_key
            """)
    void rejectsUnsupportedValueAtStartup(String query, String expectedCause) {
        assertThatThrownBy(() -> createConnectionFactory("DATABASE_URL", createUrl("postgres", query)))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(expectedCause)
                .hasMessageNotContaining("secret");
    }

    @Test
    void enforcesOtherMethodsListedWithOAuth() {
        assertThat(getConnectFailure(createConnectionFactory(
                                "DATABASE_URL", createUrl("postgres", "require_auth=!oauth,!scram-sha-256")))
                        .hint())
                .contains("require_auth");
    }

    @Test
    void readsServicefileAndPggeqo(@TempDir Path directory) throws Exception {
        Path file = Files.writeString(directory.resolve("services"), "[shop]\napplication_name=from-file");

        assertThat(queryStringValue(
                        createUrl("postgres", "service=shop&servicefile=" + file),
                        "SELECT current_setting('application_name') || ' ' || current_setting('geqo')",
                        "PGGEQO",
                        "off"))
                .isEqualTo("from-file off");
    }

    @ParameterizedTest
    @ValueSource(strings = {"--cluster=x", "-c cluster=x", "endpoint=ep-1", "--reference=abc"})
    void sendsRoutingOptionInStartupMessage(String option) throws Exception {
        try (var mock = MockLoginServer.requestCleartextPassword()) {
            ConnectionFactory connectionFactory = createConnectionFactory(
                    "DATABASE_URL", mock.createUrl("127.0.0.1", "options=" + option + " -c jit=off"));

            assertThat(connectionFactory.getLocalSettings()).containsOnlyKeys("jit");
            getConnectFailure(connectionFactory);
            assertThat(mock.startupMessages).singleElement().asString().contains("options\0" + option + "\0");
        }
    }

    @Test
    void appliesKeepaliveParametersToSocket() throws Exception {
        var network = new SimulatedNetwork();
        String url = createUrl("postgres", "keepalives_idle=31&keepalives_interval=7&keepalives_count=4");
        try (ConnectionFactory keepaliveFactory = network.createConnectionFactory("DATABASE_URL", url);
                ConnectionFactory noKeepaliveFactory =
                        network.createConnectionFactory("DATABASE_URL", url + "&keepalives=0");
                var _ = keepaliveFactory.openConnection();
                var _ = noKeepaliveFactory.openConnection()) {
            Socket socket = network.sockets.getFirst();
            assertThat(socket.getKeepAlive()).isTrue();
            assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPIDLE)).isEqualTo(31);
            assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPINTERVAL)).isEqualTo(7);
            assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPCOUNT)).isEqualTo(4);
            assertThat(network.sockets.getLast().getKeepAlive()).isFalse();
        }
        assertThat(getConnectFailure(createConnectionFactory("DATABASE_URL", url + "&keepalives_count=1000000"))
                        .message())
                .contains("keepalives_count=1000000");
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres://reader:secret@", "postgres://reader@"})
    void namesOAuthWhenServerRequiresIt(String urlPrefix) throws Exception {
        try (var mock = MockLoginServer.requestOAuth()) {
            assertThat(getConnectFailure(
                                    createConnectionFactory("DATABASE_URL", urlPrefix + "127.0.0.1:" + mock.getPort()))
                            .message())
                    .contains("requires OAuth");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            schema=app                              | lower
            schema=App                              | upper
            schema=a,%20%22b'c                      | punctuated
            schema=app&options=-c search_path=public | lower
            schema_search_path=App,public           | lower
            schema_search_path='$user','App'        | upper
            schema_search_path='a, "b''c'           | punctuated
            schema_search_path="a, ""b'c",'app'     | punctuated
            schema_order=app                        | lower
            currentSchema=App                       | lower
            currentSchema=%22App%22                 | upper
            search_path=missing%2C+app%2C+public    | lower
            searchpath=app                          | lower
            """)
    void setsSearchPathWithQuotingOfEachDriver(String query, String expectedOrigin) {
        assertThat(queryStringValue(createUrl("postgres", query), "SELECT origin FROM users"))
                .isEqualTo(expectedOrigin);
    }

    @ParameterizedTest
    @ValueSource(strings = {"client_encoding=LATIN1", "encoding=LATIN1", "options=-c client_encoding=LATIN1"})
    void rejectsClientEncodingOnlyIfDatabaseCannotConvert(String query) {
        Problem problem = getConnectFailure(createConnectionFactory("DATABASE_URL", createUrl("ascii", query)));
        assertThat(problem.message()).contains("LATIN1", "SQL_ASCII", "DATABASE_URL");

        String suggestedExpression = problem.hint().replaceAll(".* as (.*)\\.", "$1");
        String sql = "SELECT " + suggestedExpression.replace("column", "('caf' || chr(233))");
        assertThat(queryStringValue(createUrl("ascii", "client_encoding=utf-8"), sql))
                .isEqualTo("café");
        assertThat(queryStringValue(createUrl("latin", query), "SELECT 'caf' || chr(233)"))
                .isEqualTo("café");
    }

    @Test
    void readsClientEncodingFromVariable() throws Exception {
        String url = createUrl("ascii", "");

        assertThat(getConnectFailure(createConnectionFactory("DATABASE_URL", url, "PGCLIENTENCODING", "WIN1251"))
                        .message())
                .contains("PGCLIENTENCODING", "WIN1251");
        assertThat(connectAndQuery(
                        createConnectionFactory("DATABASE_URL", url, "PGCLIENTENCODING", "auto"), "SELECT 1"))
                .isEqualTo("1");
    }

    @ParameterizedTest
    @CsvSource({"FATAL,windows-1251", "ВАЖНО,windows-1251", "ВАЖНО,UTF-8"})
    void annotatesLoginErrorThatIsNotUtf8(String severity, String charset) throws Exception {
        String text = "база данных \"shop\" не существует";
        try (var mock = MockLoginServer.rejectLogin(severity, text, Charset.forName(charset))) {
            Problem problem =
                    getConnectFailure(createConnectionFactory("DATABASE_URL", mock.createUrl("127.0.0.1", "")));

            assertThat(problem.code()).isEqualTo("3D000");
            if (charset.equals("UTF-8")) {
                assertThat(problem.message()).isEqualTo(text);
            } else {
                assertThat(problem.message()).contains("\"shop\"", "not UTF-8");
            }
        }
    }
}
