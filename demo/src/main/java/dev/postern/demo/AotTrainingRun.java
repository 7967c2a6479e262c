package dev.postern.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** {@code direct|policy COMMAND...}: replays a typical session to a server whose JVM writes an AOT cache. */
public final class AotTrainingRun {
    private AotTrainingRun() {}

    public static void main(String[] args) throws IOException, SQLException, InterruptedException {
        var command = new ArrayList<>(List.of(args).subList(1, args.length));
        Path configFile = Files.createTempFile("postern-training", ".toml");
        try (var database = new BillingDatabase()) {
            if (args[0].equals("direct")) {
                replaySession(command, database.getDirectModeSettings());
            } else {
                // The --config=FILE form loads the command-line parser, so that the cache includes its classes.
                command.add(
                        "--config=" + Files.writeString(configFile, "allowed_functions = [\"age\"]\nrow_cap = 200\n"));
                replaySession(command, database.getPolicyModeSettings("acme"));
            }
        } finally {
            Files.delete(configFile);
        }
    }

    private static void replaySession(List<String> command, Map<String, String> settings)
            throws IOException, InterruptedException {
        Process server = BillingDatabase.replaceEnvironment(settings, new ProcessBuilder(command))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try (OutputStream requests = server.getOutputStream()) {
            requests.write(BillingDatabase.readResource("training.jsonl").getBytes(UTF_8));
        }
        if (!server.waitFor(2, TimeUnit.MINUTES) || server.exitValue() != 0) {
            server.destroyForcibly();
            throw new IOException("The server did not exit with code 0 within 2 minutes of the training session.");
        }
    }
}
