package dev.postern.db.conninfo;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The recognized connection parameters, each with its libpq environment variable and its alias in other drivers. */
public enum ConnectionParameter {
    HOST("PGHOST"),
    HOSTADDR("PGHOSTADDR"),
    PORT("PGPORT"),
    DBNAME("PGDATABASE", "database"),
    USER("PGUSER", "username"),
    PASSWORD("PGPASSWORD"),
    SERVICE("PGSERVICE"),
    SERVICEFILE("PGSERVICEFILE"),
    PASSFILE("PGPASSFILE"),
    OPTIONS("PGOPTIONS"),
    CURRENT_SCHEMA(null, "searchpath"),
    SCHEMA_SEARCH_PATH(null, "schemaorder"),
    SCHEMA(null),
    STATEMENT_TIMEOUT(null),
    LOCK_TIMEOUT(null),
    IDLE_IN_TRANSACTION_SESSION_TIMEOUT(null),
    DEFAULT_TRANSACTION_READ_ONLY(null),
    CLIENT_ENCODING("PGCLIENTENCODING", "encoding"),
    APPLICATION_NAME("PGAPPNAME"),
    FALLBACK_APPLICATION_NAME(null),
    KEEPALIVES(null),
    KEEPALIVES_IDLE(null),
    KEEPALIVES_INTERVAL(null),
    KEEPALIVES_COUNT(null),
    TCP_USER_TIMEOUT(null),
    REPLICATION(null),
    KRBSRVNAME("PGKRBSRVNAME", "kerberosservername"),
    GSSDELEGATION("PGGSSDELEGATION"),
    SCRAM_CLIENT_KEY(null),
    SCRAM_SERVER_KEY(null),
    CONNECT_TIMEOUT("PGCONNECT_TIMEOUT"),
    TARGET_SESSION_ATTRS("PGTARGETSESSIONATTRS", "targetservertype"),
    LOAD_BALANCE_HOSTS("PGLOADBALANCEHOSTS"),
    REQUIRE_AUTH("PGREQUIREAUTH"),
    REQUIREPEER("PGREQUIREPEER"),
    REQUIRESSL("PGREQUIRESSL"),
    SOCKET_FACTORY(null),
    CHANNEL_BINDING("PGCHANNELBINDING"),
    GSSENCMODE("PGGSSENCMODE"),
    SSL(null),
    SSLMODE("PGSSLMODE"),
    SSLROOTCERT("PGSSLROOTCERT"),
    SSLCERT("PGSSLCERT"),
    SSLKEY("PGSSLKEY"),
    SSLPASSWORD(null),
    SSLCERTMODE("PGSSLCERTMODE"),
    SSLCRL("PGSSLCRL"),
    SSLCRLDIR("PGSSLCRLDIR"),
    SSLSNI("PGSSLSNI"),
    SSLNEGOTIATION("PGSSLNEGOTIATION"),
    SSL_MIN_PROTOCOL_VERSION("PGSSLMINPROTOCOLVERSION"),
    SSL_MAX_PROTOCOL_VERSION("PGSSLMAXPROTOCOLVERSION"),
    SSLKEYLOGFILE(null),
    MIN_PROTOCOL_VERSION("PGMINPROTOCOLVERSION"),
    SSLACCEPT(null),
    SSLFACTORY(null);

    private final @Nullable String environmentVariable;
    private final @Nullable String alias;

    ConnectionParameter(@Nullable String environmentVariable) {
        this(environmentVariable, null);
    }

    ConnectionParameter(@Nullable String environmentVariable, @Nullable String alias) {
        this.environmentVariable = environmentVariable;
        this.alias = alias;
    }

    /** Ignores case and separators, so {@code channelBinding} matches {@code channel_binding}. */
    static Optional<ConnectionParameter> findByName(String name) {
        String normalizedName = normalizeName(name);
        for (ConnectionParameter parameter : values()) {
            if (normalizedName.equals(normalizeName(parameter.name())) || normalizedName.equals(parameter.alias)) {
                return Optional.of(parameter);
            }
        }
        return Optional.empty();
    }

    /** True if {@code name} resembles a TLS parameter, so that ignoring it could weaken the connection's security. */
    static boolean looksLikeTls(String name) {
        String normalizedName = normalizeName(name);
        return (normalizedName.contains("ssl") || normalizedName.startsWith("tls"))
                && !List.of("sslcompression", "gsslib").contains(normalizedName);
    }

    /** Converts to lower case and removes {@code _} and {@code -}, in which the names of different drivers differ. */
    public static String normalizeName(String name) {
        return name.toLowerCase(Locale.ROOT).replace("_", "").replace("-", "");
    }

    Optional<String> getEnvironmentVariable() {
        return Optional.ofNullable(environmentVariable);
    }

    /** True if this parameter identifies the database or the user, as opposed to a connection option. */
    boolean isIdentityParameter() {
        return compareTo(SERVICE) <= 0;
    }

    /** True if omitting this parameter could weaken the connection's security. */
    boolean isSecurityParameter() {
        return compareTo(REQUIRE_AUTH) >= 0;
    }

    /** True if this parameter selects a security level. An empty value is then an error, not the default. */
    boolean isSecurityMode() {
        return List.of(SSLMODE, SSL, SSLACCEPT, SSL_MIN_PROTOCOL_VERSION, CHANNEL_BINDING, GSSENCMODE, REQUIRE_AUTH)
                .contains(this);
    }

    /** True for passwords, whose values may contain any text. */
    boolean isSecret() {
        return this == PASSWORD || this == SSLPASSWORD;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
