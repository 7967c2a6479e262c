package dev.postern.db.conninfo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.util.concurrent.Deadline;
import dev.postern.util.text.ControlCharacterEscaper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/** Reads libpq's {@code ~/.pgpass}. pgjdbc's parser ignores {@code passfile} and {@code $HOME}. */
record PgPassFile(Path file, String user, String database) implements PasswordProvider {
    private static final String FIELD = "((?:[^:\\\\]|\\\\.)*+)";
    private static final Pattern ENTRY =
            Pattern.compile("\uFEFF?(?!#)" + (FIELD + ":").repeat(4) + "((?:[^:\\\\]|\\\\.?)*+)");

    @Override
    public Optional<String> findPassword(HostAddress host, Deadline deadline) {
        for (String line : readLines()) {
            Matcher entry = ENTRY.matcher(line);
            if (entry.lookingAt()
                    && (matchesField(entry.group(1), host.name())
                            || (host.isSocket() && matchesField(entry.group(1), "localhost")))
                    && matchesField(entry.group(2), String.valueOf(host.port()))
                    && matchesField(entry.group(3), database)
                    && matchesField(entry.group(4), user)) {
                return Optional.of(unescapeField(entry.group(5)));
            }
        }
        return Optional.empty();
    }

    private List<String> readLines() {
        try {
            if (hasPrivatePermissions()) {
                return new String(Files.readAllBytes(file), UTF_8).lines().toList();
            }
            LoggerFactory.getLogger(PgPassFile.class)
                    .warn(
                            "{} is ignored: a password file must be a regular file with owner-only access (chmod 600).",
                            ControlCharacterEscaper.escapeText(file.toString()));
            return List.of();
        } catch (IOException _) {
            return List.of();
        }
    }

    /** libpq's check, which does not apply on Windows. Reading a FIFO could block the login indefinitely. */
    private boolean hasPrivatePermissions() throws IOException {
        var view = Files.getFileAttributeView(file, PosixFileAttributeView.class);
        if (view == null) {
            return true;
        }
        var attributes = view.readAttributes();
        return attributes.isRegularFile()
                && PosixFilePermissions.toString(attributes.permissions()).endsWith("------");
    }

    private static boolean matchesField(String field, String value) {
        return field.equals("*") || unescapeField(field).equals(value);
    }

    private static String unescapeField(String field) {
        return field.replaceAll("\\\\(.)", "$1");
    }
}
