package dev.postern.db.conninfo;

import dev.postern.config.ConnectionSettings;
import java.util.Locale;
import java.util.Optional;

/** libpq's six modes, from the weakest to the strictest. */
public enum SslMode {
    DISABLE,
    ALLOW,
    PREFER,
    REQUIRE,
    VERIFY_CA,
    VERIFY_FULL;

    /** The explicit mode, or else the default for an address that is not public. */
    public static SslMode resolve(ConnectionParameters parameters) {
        SslMode mode = findExplicitMode(parameters).orElse(PREFER);
        if (!mode.requiresTls()
                && !parameters.find(ConnectionParameter.REQUIRESSL).orElse("").equals("0")) {
            parameters.rejectIfSet(ConnectionParameter.REQUIRESSL, "use sslmode");
        }
        return mode;
    }

    /** Precedence: the URL, {@code PG_SSLMODE}, a CA in Postern's settings, libpq's environment variables. */
    public static Optional<SslMode> findExplicitMode(ConnectionParameters parameters) {
        String factory = parameters.find(ConnectionParameter.SSLFACTORY).orElse(".LibPQFactory");
        if (!factory.matches(".*\\.(LibPQ|NonValidating|DefaultJavaSSL)Factory")) {
            throw parameters.createInvalidValueError(
                    ConnectionParameter.SSLFACTORY, "omitted: use sslmode and sslrootcert");
        }
        // Prisma and JDBC request certificate verification with their own parameters, which must not be ignored.
        if (parameters
                        .getChoice(ConnectionParameter.SSLACCEPT, "accept_invalid_certs", "strict")
                        .equals("strict")
                || factory.endsWith(".DefaultJavaSSLFactory")) {
            return Optional.of(VERIFY_FULL);
        }
        if (parameters.findExplicit(ConnectionParameter.SSLMODE).isPresent()) {
            return Optional.of(parseMode(parameters, ConnectionParameter.SSLMODE));
        }
        if (parameters.findExplicit(ConnectionParameter.SSL).isPresent()) {
            return Optional.of(parseMode(parameters, ConnectionParameter.SSL));
        }
        Optional<SslMode> configuredMode =
                parameters.settings.find(ConnectionSettings.SSLMODE).flatMap(SslMode::findByName);
        if (configuredMode.isPresent()) {
            return configuredMode;
        }
        if (parameters.settings.has(ConnectionSettings.SSL_CA)
                || parameters.findExplicit(ConnectionParameter.SSLROOTCERT).isPresent()) {
            return Optional.of(VERIFY_FULL);
        }
        if (parameters.find(ConnectionParameter.SSLMODE).isPresent()) {
            return Optional.of(parseMode(parameters, ConnectionParameter.SSLMODE));
        }
        return parameters.find(ConnectionParameter.SSLROOTCERT).map(_ -> VERIFY_FULL);
    }

    private static SslMode parseMode(ConnectionParameters parameters, ConnectionParameter parameter) {
        String modeName = ConnectionParameter.normalizeName(
                parameters.find(parameter).orElseThrow().strip());
        if (parameter == ConnectionParameter.SSL && (modeName.equals("true") || modeName.equals("1"))) {
            // In a JDBC URL, NonValidatingFactory requests TLS without certificate verification.
            boolean skipsVerification =
                    parameters.find(ConnectionParameter.SSLFACTORY).orElse("").endsWith(".NonValidatingFactory");
            return skipsVerification ? REQUIRE : VERIFY_FULL;
        }
        if (parameter == ConnectionParameter.SSL && (modeName.equals("false") || modeName.equals("0"))) {
            return DISABLE;
        }
        return findByName(modeName.equals("noverify") ? "require" : modeName)
                .orElseThrow(() -> parameters.createInvalidValueError(
                        parameter, ConnectionSettings.SSLMODE.type().description()));
    }

    public static Optional<SslMode> findByName(String modeName) {
        for (SslMode mode : values()) {
            if (ConnectionParameter.normalizeName(mode.name()).equals(ConnectionParameter.normalizeName(modeName))) {
                return Optional.of(mode);
            }
        }
        return Optional.empty();
    }

    public boolean requestsTls() {
        return compareTo(PREFER) >= 0;
    }

    public boolean requiresTls() {
        return compareTo(REQUIRE) >= 0;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
