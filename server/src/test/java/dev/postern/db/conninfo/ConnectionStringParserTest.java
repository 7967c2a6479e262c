package dev.postern.db.conninfo;

import static dev.postern.db.connect.ConnectionAssertions.createConnectionFactory;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.connect.ConnectionFactory;
import dev.postern.db.connect.ConnectionTarget;
import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@UnitTest
class ConnectionStringParserTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            postgres://u:p@h/d                                          | u@h:5432/d              | p
            POSTGRESQL://u:p@h:6543/d?schema=public&pgbouncer=true      | u@h:6543/d              | p
            postgresql+asyncpg://u:p@h/d                                | u@h:5432/d              | p
            jdbc:postgresql://h:1/d?user=u&password=a%26b+c             | u@h:1/d                 | a&b c
            `  "postgres://u:p@h/d"  `                                  | u@h:5432/d              | p
            'postgres://u:it's@h/d'                                     | u@h:5432/d              | it's
            psql 'postgresql://u:p@h/d?sslmode=require'                 | u@h:5432/d              | p
            export DATABASE_URL="postgres://u:p@h/d"                    | u@h:5432/d              | p
            postgres://u:p%40ss%2Fw%C3%B6rd@h/d                         | u@h:5432/d              | p@ss/wörd
            postgres://u:p@ss/w#r?d:+ x@h/d                             | u@h:5432/d              | p@ss/w#r?d:+ x
            postgres://u:123/a?b=c@h:5/d                                | u@h:5/d                 | 123/a?b=c
            postgres://u:pa&ssl=ss@h/d                                  | u@h:5432/d              | pa&ssl=ss
            postgres://u@h/d?password=a%3Bssl%3Db                       | u@h:5432/d              | a;ssl=b
            postgres://u:p@h/d?sslmode=require&sslrootcert=&sslcert=    | u@h:5432/d              | p
            postgres://u:100%@h/d                                       | u@h:5432/d              | 100%
            postgres://u:50%off%41@h/d                                  | u@h:5432/d              | 50%off%41
            postgres://u:9%abc@h/d                                      | u@h:5432/d              | 9%abc
            postgres://me@azure:p@h/d                                   | me@azure@h:5432/d       | p
            postgres://h/d?user=me@corp.com&password=a@b                | me@corp.com@h:5432/d    | a@b
            postgres://u:p@[::1]:5433/d                                 | u@[::1]:5433/d          | p
            postgres://u:p@a:1,b,[::1]:3/d                              | u@a:1,b:5432,[::1]:3/d  | p
            postgres://u:p@my_db/my%20data                              | u@my_db:5432/my data    | p
            postgres://u:p@h                                            | u@h:5432/u              | p
            postgres://u:p@%2Frun%2Fpg/d                                | u@/run/pg:5432/d        | p
            postgres://u:p@/d?host=/cloudsql/a:b:c&port=7               | u@/cloudsql/a:b:c:7/d   | p
            postgres://u:p@/d                                           | u@localhost:5432/d      | p
            host=h port = 1 user=u dbname='my db' password='it\\'s \\\\' | u@h:1/my db             | it's \\
            host=a,b port=1 user=u dbname=d password=x=y                | u@a:1,b:1/d             | x=y
            """)
    void parsesCommonConnectionStringFormats(String text, String expectedTarget, String expectedPassword) {
        var parameters = ConnectionParameters.resolve(Settings.of(Map.of("DATABASE_URL", text)));

        assertThat(ConnectionTarget.of(parameters)).hasToString(expectedTarget);
        assertThat(parameters.find(ConnectionParameter.PASSWORD)).contains(expectedPassword);
    }

    @Test
    void parsesRawAndPercentEncodedPasswords() {
        var random = new Random(5);
        String alphabet = "ab1:/?#[]@!$&'()*+,;=\" \\é.";
        for (int i = 0; i < 5000; i++) {
            var password = new StringBuilder();
            random.ints(1 + random.nextInt(12), 0, alphabet.length())
                    .forEach(index -> password.append(alphabet.charAt(index)));
            String encodedPassword =
                    URLEncoder.encode(password.toString(), UTF_8).replace("+", "%20");
            for (String passwordInUrl : new String[] {password.toString(), encodedPassword}) {
                assertThat(ConnectionStringParser.parse(
                                "postgres://u:" + passwordInUrl + "@h/d?sslmode=require", "URL"))
                        .as(passwordInUrl)
                        .isEqualTo(Map.of(
                                ConnectionParameter.USER, "u",
                                ConnectionParameter.PASSWORD, password.toString(),
                                ConnectionParameter.HOST, "h",
                                ConnectionParameter.DBNAME, "d",
                                ConnectionParameter.SSLMODE, "require"));
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            mysql://u:secret@h/d                                | must be a URL
            u:secret@h/d                                        | must be a URL
            Host=h;Username=u;Password=secret                   | must be a URL
            host=h password='secret                             | must be a URL
            postgres://u:secret/d                               | host or port
            postgres://u:secret@::1/d                           | [::1]:5432
            postgres://u:secret@h:70000/d                       | port in DATABASE_URL
            postgres://u:secret@h/d@elsewhere                   | ambiguous
            postgres://u:secret@h/d?contact=me@elsewhere        | ambiguous
            postgres://u:secret%00@h/d                          | zero byte
            postgres://u:secret@h/d?sslmode=verify              | sslmode in DATABASE_URL
            postgres://u:secret@h/d?sslmod=verify-full          | unknown TLS parameter
            postgres://u:secret@h/d?requiressl=1                | use sslmode
            postgres://u:secret@h/d?sslmode=                    | no value for sslmode
            postgres://u:secret@h/d?channel_binding             | no value for channel_binding
            postgres://u:secret@h/d?schema=a?sslmode=require    | inside the value
            postgres://u:secret@h/d?schema=a;require_auth=md5   | inside the value
            postgres://u:secret@h/d&sslmode=require             | inside the value
            postgres://u:secret@h/d%3Fsslmode=require           | inside the value
            postgres://u:secret@h/d?schema=a%26sslmode%3Drequire | inside the value
            postgres://u:secret@h/d?schema=a#sslmode=require    | inside the value
            postgres://u:secret@h/d#sslmode=require             | inside the value
            postgres://u:secret@h/d?a&channel_binding%3Drequire | inside the value
            postgres://u:secret@h/d??channel_binding=require    | inside the value
            postgres://u:secret@h/d?a=1& require_auth=md5       | inside the value
            postgres://u:secret@h/d?sslaccept=                  | no value for sslaccept
            postgres://u:secret@h/d?require_auth=               | no value for require_auth
            postgres://u:secret@h/d?sslrootcert=                | no value for sslrootcert
            host=h password=secret dbname= sslmode=require      | inside the value
            host=/run/pg password=secret requirepeer=postgres   | requirepeer
            postgres://u:secret@h/d?sslfactory=com.example.Pins | sslfactory
            jdbc:postgresql:///d?password=secret&socketFactory=a | socket_factory
            postgres://u:secret@h/d?sslmode=verify-ca           | PG_SSL_CA
            postgres://u:secret@h/d?sslrootcert=/no/such.pem    | sslrootcert in DATABASE_URL
            postgres://u:secret@h/d?sslcert=/no/such.pem        | sslcert
            postgres://u:secret@h/d?sslcrl=/revoked.pem         | revocation
            postgres://u:secret@h/d?sslnegotiation=direct       | sslnegotiation
            postgres://u:secret@h/d?sslrootcert=system&sslmode=require | verify-full
            postgres://u:secret@h/d?channel_binding=yes         | channel_binding
            postgres://u:secret@h/d?gssencmode=require          | gssencmode
            postgres://u:secret@h/d?target_session_attrs=leader | target_session_attrs
            postgres://u:secret@h/d?options=-c%20work_mem       | -c name=value
            """)
    void rejectsInvalidStringAtStartupWithoutQuotingIt(String text, String expectedCause) {
        assertThatThrownBy(() -> createConnectionFactory("DATABASE_URL", text))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(expectedCause)
                .hasMessageNotContaining("secret");
    }

    @Test
    void prefersUrlToSettingsAndUsesLibpqVariablesAsDefaults() {
        Map<String, String> environment = Map.of(
                "DATABASE_URL", "postgres://h",
                "PG_USER", "ignored",
                "PG_PASSWORD", "ignored",
                "PG_PORT", "1",
                "PGHOST", "ignored",
                "PGUSER", "u",
                "PGPORT", "2",
                "PGDATABASE", "d");

        assertThat(createConnectionFactory(environment).describeTarget()).isEqualTo("u@h:2/d");
        assertThat(ConnectionParameters.resolve(Settings.of(environment)).find(ConnectionParameter.PASSWORD))
                .isEmpty();
        assertThat(createConnectionFactory("PG_HOST", "[::1]", "PG_USER", "u", "PGPORT", "2")
                        .describeTarget())
                .isEqualTo("u@[::1]:2/u");
    }

    @Test
    void rejectsHostWithPortAndNamesSetting() {
        assertThatThrownBy(() -> createConnectionFactory("PG_HOST", "h:5432"))
                .hasMessageStartingWith("PG_HOST must be");
        assertThatThrownBy(() -> createConnectionFactory("PGHOST", "h:5432")).hasMessageStartingWith("PGHOST must be");
    }

    @Test
    void ignoresLibpqPasswordForNamedDatabase() {
        Settings namedDatabase = Settings.of(Map.of(
                        "POSTERN_DATABASE_B", "postgres://u@b/d", "PGPASSWORD", "default-password", "PGPORT", "1"))
                .listDatabases()
                .getFirst();

        assertThat(ConnectionParameters.resolve(namedDatabase).find(ConnectionParameter.PASSWORD))
                .isEmpty();
        assertThat(ConnectionFactory.of(namedDatabase).describeTarget()).isEqualTo("u@b:5432/d");
    }

    @Test
    void convertsOptionsToLocalSettings() {
        assertThat(createConnectionFactory(
                                "PG_HOST",
                                "h",
                                "PGOPTIONS",
                                "-c Work_Mem=1MB -cjit=off --search-path=a,\\ b",
                                "PGTZ",
                                "UTC")
                        .getLocalSettings())
                .isEqualTo(Map.of("work_mem", "1MB", "jit", "off", "search_path", "a, b", "timezone", "UTC"));
        assertThat(createConnectionFactory(
                                "DATABASE_URL",
                                "postgres://h?options=-c+a%3D1+-c+TimeZone=Etc/GMT+5",
                                "PGOPTIONS",
                                "-c b=2")
                        .getLocalSettings())
                .isEqualTo(Map.of("a", "1", "timezone", "Etc/GMT+5"));
        assertThat(createConnectionFactory("DATABASE_URL", "jdbc:postgresql://h/d?currentSchema=shop")
                        .getLocalSettings())
                .isEqualTo(Map.of("search_path", "shop"));
    }

    @Test
    void keepsNeonEndpointAsStartupOption() {
        StartupOptions options = StartupOptions.parse(ConnectionParameters.resolve(
                Settings.of(Map.of("DATABASE_URL", "postgres://h/d?options=endpoint%3Dep-1%20-c%20jit%3Doff"))));

        assertThat(options).isEqualTo(new StartupOptions(Map.of("jit", "off"), "endpoint=ep-1"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                                          |         |         | prefer
            sslmode=Verify-Full&ssl=false | require | allow   | verify-full
            ssl=true                      | require | allow   | verify-full
            ssl=0                         | require | allow   | disable
                                          | REQUIRE | allow   | require
                                          |         | allow   | allow
            sslmode=require&sslaccept=strict | |     | verify-full
            sslaccept=accept_invalid_certs | |       | prefer
            sslmode=no-verify             |         |         | require
            sslrootcert=system            |         | disable | verify-full
            ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory | | | require
            """)
    void resolvesSslModeFromUrlThenSettingThenLibpqVariable(
            String query, String settingMode, String libpqMode, String expectedMode) {
        var settings = Settings.of(Map.of(
                "DATABASE_URL", "postgres://h/d?" + (query == null ? "" : query),
                "PG_SSLMODE", settingMode == null ? "" : settingMode,
                "PGSSLMODE", libpqMode == null ? "" : libpqMode));

        assertThat(SslMode.resolve(ConnectionParameters.resolve(settings))).hasToString(expectedMode);
    }

    @ParameterizedTest
    @CsvSource({"PGREQUIRESSL,1", "PGREQUIREPEER,postgres", "PGSSLCRLDIR,/revoked", "PGSSLCERTMODE,require"})
    void rejectsUnsupportedSecurityVariableAtStartup(String variable, String value) {
        assertThatThrownBy(() -> createConnectionFactory("PG_HOST", "h,/run/pg", variable, value))
                .hasMessageStartingWith(variable);
    }

    @ParameterizedTest
    @CsvSource({
        "PGREQUIRESSL,0,prefer",
        "PGREQUIRESSL,1,require",
        "PGREQUIREPEER,postgres,prefer",
        "PGSSLCRLDIR,/revoked,disable"
    })
    void acceptsSecurityVariableWithoutEffect(String variable, String value, String mode) {
        assertThat(createConnectionFactory("DATABASE_URL", "postgres://u@h/d?sslmode=" + mode, variable, value)
                        .describeTarget())
                .isEqualTo("u@h:5432/d");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            dbname=shop sslmode=require                     | inside the value
            service=other                                   | another service
            ldap://localhost/dc=shop?description?one?(cn=a) | must be name=value
            """)
    void rejectsMalformedServiceAtStartup(String line, String expectedCause, @TempDir Path homeDirectory)
            throws IOException {
        Files.writeString(homeDirectory.resolve(".pg_service.conf"), "[shop]\nhost=h\n" + line);

        assertThatThrownBy(
                        () -> createConnectionFactory("DATABASE_URL", "service=shop", "HOME", homeDirectory.toString()))
                .hasMessageContaining(expectedCause);
    }

    @Test
    void doesNotFallBackToSystemServiceFile(@TempDir Path homeDirectory) throws IOException {
        Files.writeString(homeDirectory.resolve("user_services"), "[shop] # comment\nsslmode=verify-full");
        Files.writeString(homeDirectory.resolve("pg_service.conf"), "[shop]\nsslmode=disable");
        BiFunction<String, String, SslMode> resolveMode =
                (url, file) -> SslMode.resolve(ConnectionParameters.resolve(Settings.of(Map.of(
                        "DATABASE_URL",
                        url,
                        "PGSERVICEFILE",
                        homeDirectory.resolve(file).toString(),
                        "PGSYSCONFDIR",
                        homeDirectory.toString()))));

        assertThat(resolveMode.apply("service=shop", "user_services")).isEqualTo(SslMode.VERIFY_FULL);
        assertThatThrownBy(() -> resolveMode.apply("service=shop", "absent")).hasMessageStartingWith("Cannot read");
    }

    @Test
    void prefersUrlSslToServiceSslMode(@TempDir Path homeDirectory) throws IOException {
        Files.writeString(homeDirectory.resolve(".pg_service.conf"), "[shop]\nsslmode=disable");
        var settings = Settings.of(Map.of("DATABASE_URL", "service=shop ssl=true", "HOME", homeDirectory.toString()));

        assertThat(SslMode.resolve(ConnectionParameters.resolve(settings))).isEqualTo(SslMode.VERIFY_FULL);
    }

    @Test
    void readsServiceFileWithLowerPrecedenceThanUrl(@TempDir Path homeDirectory) throws IOException {
        Files.writeString(homeDirectory.resolve(".pg_service.conf"), """
                [shop]
                # A comment
                host=h
                host=ignored
                user=ignored
                password=a=b c
                channel_binding=require

                [typo]
                sslmod=require
                [broken]
                secret
                """);
        Files.writeString(homeDirectory.resolve("pg_service.conf"), "[shop]\nport=1\n[stock]\nhost=s\nuser=v");
        Map<String, String> directoryVariables =
                Map.of("HOME", homeDirectory.toString(), "PGSYSCONFDIR", homeDirectory.toString());
        Function<String, ConnectionParameters> resolveParameters = url -> {
            var environment = new HashMap<>(directoryVariables);
            environment.put("DATABASE_URL", url);
            return ConnectionParameters.resolve(Settings.of(environment));
        };

        ConnectionParameters shopParameters = resolveParameters.apply("service=shop user=u");
        assertThat(ConnectionTarget.of(shopParameters)).hasToString("u@h:5432/u");
        assertThat(shopParameters.find(ConnectionParameter.PASSWORD)).contains("a=b c");
        assertThat(shopParameters.find(ConnectionParameter.CHANNEL_BINDING)).contains("require");
        assertThat(ConnectionTarget.of(resolveParameters.apply("service=stock")))
                .hasToString("v@s:5432/v");
        assertThatThrownBy(() -> resolveParameters.apply("service=typo")).hasMessageContaining("unknown TLS parameter");
        assertThatThrownBy(() -> resolveParameters.apply("service=broken")).hasMessageStartingWith("Line 12 of");
        assertThatThrownBy(() -> resolveParameters.apply("service=absent")).hasMessageContaining("must be a service");
    }
}
