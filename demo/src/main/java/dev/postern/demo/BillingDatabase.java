package dev.postern.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;

/** The demo database, and Postern's settings for it in each mode. */
final class BillingDatabase implements AutoCloseable {
    private static final String DATABASE_NAME = "billing";

    private final EmbeddedDatabase server = new EmbeddedDatabase(Map.of("timezone", "UTC"));
    private final String password = UUID.randomUUID().toString();
    private final Path auditDirectory = Files.createTempDirectory("postern-demo-audit");

    BillingDatabase() throws IOException, SQLException {
        server.runScript("postgres", "CREATE DATABASE " + DATABASE_NAME);
        server.runScript(DATABASE_NAME, readResource("billing.sql").replace(":password", "'" + password + "'"));
    }

    Map<String, String> getDirectModeSettings() {
        return Map.of("DATABASE_URL", server.getUrl(DATABASE_NAME, "developer", password));
    }

    Map<String, String> getPolicyModeSettings(String tenant) {
        return Map.of(
                "DATABASE_URL",
                server.getUrl(DATABASE_NAME, "agent", password),
                "ALLOWED_TABLES",
                "public.customers, public.invoices",
                "ALLOWED_COLUMNS",
                "public.customers.id, public.customers.name, public.customers.email, public.invoices.*",
                "MASKED_COLUMNS",
                "public.customers.email:partial",
                "APP_TENANT",
                tenant,
                "AUDIT_LOG",
                auditDirectory.toString());
    }

    /**
     * Replaces the inherited environment with {@code settings}, because the user's variables refer to another database.
     */
    static ProcessBuilder replaceEnvironment(Map<String, String> settings, ProcessBuilder processBuilder) {
        processBuilder.environment().keySet().removeIf(name -> !name.matches("PATH|HOME|JAVA_HOME|TMPDIR"));
        processBuilder.environment().putAll(settings);
        return processBuilder;
    }

    static String readResource(String name) throws IOException {
        try (InputStream stream = Objects.requireNonNull(BillingDatabase.class.getResourceAsStream("/" + name))) {
            return new String(stream.readAllBytes(), UTF_8);
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        try (Stream<Path> files = Files.walk(auditDirectory)) {
            for (Path file : files.toList().reversed()) {
                Files.delete(file);
            }
        }
    }
}
