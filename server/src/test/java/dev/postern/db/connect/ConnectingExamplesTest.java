package dev.postern.db.connect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestCertificateAuthority;
import dev.postern.testing.ToolCallHelpers;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.InProcessSshServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs each example in docs/connecting.md, with loopback addresses and test files substituted. */
class ConnectingExamplesTest {
    @AutoClose
    private static PostgresCluster server;

    @AutoClose
    private static InProcessSshServer bastion;

    @BeforeAll
    static void startServers() throws Exception {
        bastion = new InProcessSshServer();
        server = new TestCertificateAuthority("provider")
                .createTlsServer(
                        "shop.abc123.eu-west-1.rds.amazonaws.com",
                        "*.eu-central-1.aws.neon.tech",
                        "*.pooler.supabase.com")
                .prependHbaRules("local all reader trust")
                .start();
        server.runScript(
                "CREATE ROLE reader LOGIN PASSWORD 'secret'; CREATE ROLE \"reader.abcdefgh\" LOGIN PASSWORD 'secret'");
        server.runScript("CREATE DATABASE shop");
    }

    static Stream<String> readExamples() throws Exception {
        return Pattern.compile("(?s)```sh\n(.*?)```")
                .matcher(Files.readString(Path.of("docs/connecting.md")))
                .results()
                .map(block -> block.group(1));
    }

    @ParameterizedTest
    @MethodSource("readExamples")
    void connectsWithDocumentedExample(String example) {
        Map<String, String> environment = new HashMap<>();
        example.replaceAll(":(5432|6432|6543)\\b", ":" + server.getPort())
                .replace("/var/run/postgresql", server.getDirectory().toString())
                .lines()
                .map(line -> line.split("=", 2))
                .forEach(pair -> environment.put(pair[0], pair[1]));
        String url = environment.get("DATABASE_URL");
        boolean usesUnixSocket = url.contains("host=/");
        String caFile = server.getDirectory().resolve("ca.pem").toString();
        environment.put("PGHOSTADDR", usesUnixSocket ? "" : url.contains(",") ? "127.0.0.1,127.0.0.1" : "127.0.0.1");
        environment.put("PGPORT", String.valueOf(server.getPort()));
        environment.put("SSL_CERT_FILE", caFile);
        environment.replace("PG_SSL_CA", caFile);
        environment.replace("PG_PASSWORD_COMMAND", "echo secret");
        if (environment.remove("PG_SSH_PRIVATE_KEY") != null) {
            environment.putAll(bastion.createEnvironment());
        }

        try (ToolClient client = ToolCallHelpers.createClient(environment)) {
            assertThat(client.queryValue("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
                    .isEqualTo(String.valueOf(!usesUnixSocket));
        }
    }
}
