package dev.postern.db.conninfo;

import dev.postern.util.concurrent.Deadline;
import java.util.Optional;

/** Supplies the password. Called for each new connection, so password rotation needs no restart. */
public interface PasswordProvider {
    Optional<String> findPassword(HostAddress host, Deadline deadline);
}
