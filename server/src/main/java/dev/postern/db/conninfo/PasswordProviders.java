package dev.postern.db.conninfo;

import dev.postern.config.ConnectionSettings;
import java.nio.file.Path;
import java.util.Optional;

/** Selects the source of a connection's password. */
public final class PasswordProviders {
    private PasswordProviders() {}

    /** In order of precedence: {@code PG_PASSWORD_COMMAND}, the password parameter, and the password file. */
    public static PasswordProvider selectProvider(ConnectionParameters parameters, String user, String database) {
        Optional<String> command = parameters.settings.find(ConnectionSettings.PASSWORD_COMMAND);
        if (command.isPresent()) {
            return new PasswordCommand(command.get());
        }
        Optional<String> password = parameters.find(ConnectionParameter.PASSWORD);
        if (password.isPresent()) {
            return createFixedProvider(password.get());
        }
        Path file = parameters
                .findPath(ConnectionParameter.PASSFILE)
                .orElseGet(() -> parameters.resolveUserFile(".pgpass", "pgpass.conf"));
        return new PgPassFile(file, user, database);
    }

    /** An empty {@code password} counts as none. */
    public static PasswordProvider createFixedProvider(String password) {
        return (_, _) -> password.isEmpty() ? Optional.empty() : Optional.of(password);
    }
}
