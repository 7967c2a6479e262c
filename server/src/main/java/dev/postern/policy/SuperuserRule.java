package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.sql.SqlQuoting;
import java.util.Optional;
import java.util.stream.Stream;

/** Policy mode rejects a superuser, even as the login role: {@code PG_ROLE} is a setting that the session could reset. */
public final class SuperuserRule {
    public static final String REMEDY = "Log in as a least-privilege role: `postern policy sql` prints one.";

    private SuperuserRule() {}

    /** The error message, if the query role or the login role is a superuser. */
    public static Optional<String> findViolation(SecurityCatalog securityCatalog) {
        return Stream.of(securityCatalog.role(), securityCatalog.loginRole())
                .filter(Role::isSuperuser)
                .findFirst()
                .map(role -> "Policy mode (ALLOWED_TABLES) cannot run as a superuser, and "
                        + SqlQuoting.quoteIdentifier(role.name()) + " is a superuser.");
    }
}
