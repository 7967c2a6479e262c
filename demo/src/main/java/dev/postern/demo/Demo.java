package dev.postern.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.sql.SQLException;

/** {@code bin/postern demo}: runs the tour or, with {@code --serve}, serves the demo database over stdio. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws IOException, SQLException, InterruptedException {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
        String launcher = System.getProperty("postern.launcher");
        int exitCode = 0;
        try (var database = new BillingDatabase()) {
            if (args.length == 0) {
                new Tour(launcher, database, new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8))
                        .run();
            } else {
                Process server = BillingDatabase.replaceEnvironment(
                                database.getDirectModeSettings(), new ProcessBuilder(launcher))
                        .inheritIO()
                        .start();
                Runtime.getRuntime().addShutdownHook(new Thread(server::destroy));
                exitCode = server.waitFor();
            }
        }
        System.exit(exitCode);
    }
}
