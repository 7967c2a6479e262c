package dev.postern.cli;

import dev.postern.config.HttpSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.ListenOptions;
import dev.postern.http.server.HttpServer;
import dev.postern.util.crypto.SecureTokens;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "serve",
        description = "Serve MCP over HTTP, at /mcp and /sse.",
        footer = {
            "%nClients authenticate with a token from OAUTH_ISSUER, or with POSTERN_TOKEN.",
            "If neither is set, a random token is printed at startup.",
            "%nExample:",
            "  postern --config postern.toml serve --port 8080"
        })
final class ServeCommand implements Callable<Integer> {
    private static final int MIN_RECOMMENDED_TOKEN_LENGTH = 16;

    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(names = "--host", paramLabel = "H", description = "Address to listen on. Default: 127.0.0.1.")
    String host = "127.0.0.1";

    @Option(names = "--port", paramLabel = "N", description = "Port to listen on, or 0 for a free port. Default: 8080.")
    int port = 8080;

    @Option(names = "--no-auth", description = "Disable authentication. Requires a loopback address.")
    boolean noAuth;

    @Override
    public Integer call() throws InterruptedException {
        if (host.isBlank() || port < 0 || port > 65535) {
            throw new SettingsException("--host must be an address, and --port a number from 0 to 65535.");
        }
        Settings settings = ConfigOption.loadSettings(command);
        boolean generatesToken =
                !noAuth && !settings.has(HttpSettings.TOKEN) && !settings.has(HttpSettings.OAUTH_ISSUER);
        if (generatesToken) {
            settings = settings.with(HttpSettings.TOKEN, SecureTokens.generateToken());
        }
        var server = new HttpServer(settings, new ListenOptions(host, port, noAuth));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            server.close();
            Runtime.getRuntime().halt(ExitCodes.SUCCESS);
        }));
        if (generatesToken) {
            System.err.println("postern: POSTERN_TOKEN is not set. This generated token is valid until exit:");
            System.err.println("Authorization: Bearer " + settings.get(HttpSettings.TOKEN));
        } else if (settings.find(HttpSettings.TOKEN)
                .filter(token -> token.length() < MIN_RECOMMENDED_TOKEN_LENGTH)
                .isPresent()) {
            System.err.println(
                    "postern: POSTERN_TOKEN is short enough to guess. Generate one with: openssl rand -hex 24");
        }
        System.err.println("postern: listening on " + server.getUrl() + "/mcp");
        // Blocks until a signal triggers the shutdown hook, which halts the JVM.
        Thread.currentThread().join();
        return ExitCodes.SUCCESS;
    }
}
