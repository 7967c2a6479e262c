package dev.postern.db.connect;

import dev.postern.config.ConnectionSettings;
import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import dev.postern.db.conninfo.HostAddress;
import dev.postern.db.conninfo.PasswordProvider;
import dev.postern.db.conninfo.PasswordProviders;
import dev.postern.db.conninfo.StartupOptions;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The hosts, database, user and login options of a connection.
 *
 * @param hostTimeout libpq's {@code connect_timeout}, which applies to each host
 * @param requireAuth the authentication methods that the server may request, or null for all
 */
public record ConnectionTarget(
        List<HostAddress> hosts,
        boolean shufflesHosts,
        TargetSessionAttrs sessionAttrs,
        Duration hostTimeout,
        String user,
        String database,
        PasswordProvider passwordProvider,
        @Nullable String requireAuth,
        String kerberosServiceName,
        String applicationName,
        StartupOptions options,
        ClientEncoding clientEncoding) {
    private static final String DEFAULT_KERBEROS_SERVICE = "postgres";

    public static ConnectionTarget of(ConnectionParameters parameters) {
        List<HostAddress> hosts = HostAddress.parseHosts(parameters);
        rejectUnsupportedParameters(parameters, hosts);
        StartupOptions options = StartupOptions.parse(parameters);
        String user = parameters.find(ConnectionParameter.USER).orElseGet(() -> System.getProperty("user.name"));
        String database = parameters.find(ConnectionParameter.DBNAME).orElse(user);
        String loadBalanceMode =
                parameters.getChoice(ConnectionParameter.LOAD_BALANCE_HOSTS, "disable", "random", "false", "true");
        return new ConnectionTarget(
                hosts,
                loadBalanceMode.equals("random") || loadBalanceMode.equals("true"),
                TargetSessionAttrs.parse(parameters),
                resolveHostTimeout(parameters),
                user,
                database,
                PasswordProviders.selectProvider(parameters, user, database),
                AuthenticationMethods.parseRequireAuth(parameters),
                parameters.find(ConnectionParameter.KRBSRVNAME).orElse(DEFAULT_KERBEROS_SERVICE),
                resolveApplicationName(parameters),
                options,
                ClientEncoding.of(parameters, options));
    }

    /** INVARIANT: the server receives {@code password} and no other credential, such as a Kerberos ticket. */
    static ConnectionTarget createWithCredentials(
            ConnectionParameters environmentParameters,
            HostAddress host,
            String user,
            String password,
            String database) {
        StartupOptions options = StartupOptions.parse(environmentParameters);
        return new ConnectionTarget(
                List.of(host),
                false,
                TargetSessionAttrs.ANY,
                resolveHostTimeout(environmentParameters),
                user,
                database,
                PasswordProviders.createFixedProvider(password),
                "none,password,md5,scram-sha-256",
                DEFAULT_KERBEROS_SERVICE,
                resolveApplicationName(environmentParameters),
                options,
                ClientEncoding.of(environmentParameters, options));
    }

    private static String resolveApplicationName(ConnectionParameters parameters) {
        return parameters
                .find(ConnectionParameter.APPLICATION_NAME)
                .or(() -> parameters.find(ConnectionParameter.FALLBACK_APPLICATION_NAME))
                .orElse("postern");
    }

    private static Duration resolveHostTimeout(ConnectionParameters parameters) {
        int seconds = parameters.getInteger(ConnectionParameter.CONNECT_TIMEOUT, 0);
        return seconds > 0 ? Duration.ofSeconds(seconds) : parameters.settings.get(ConnectionSettings.CONNECT_TIMEOUT);
    }

    /** Rejects the parameters that request a feature that Postern does not implement. */
    private static void rejectUnsupportedParameters(ConnectionParameters parameters, List<HostAddress> hosts) {
        var _ = parameters.getChoice(ConnectionParameter.GSSENCMODE, "disable", "prefer");
        if (hosts.stream().anyMatch(HostAddress::isSocket)) {
            parameters.rejectIfSet(ConnectionParameter.REQUIREPEER, "Postern does not verify the owner of a socket");
        }
        parameters.rejectIfSet(ConnectionParameter.SOCKET_FACTORY, "Postern does not load JDBC plugins");
        parameters.rejectIfSet(ConnectionParameter.SCRAM_CLIENT_KEY, "Postern needs the password for SCRAM");
        parameters.rejectIfSet(ConnectionParameter.SCRAM_SERVER_KEY, "Postern needs the password for SCRAM");
        parameters.rejectIfSet(ConnectionParameter.SSLKEYLOGFILE, "Postern does not log TLS keys");
        parameters.rejectUnlessOneOf(
                ConnectionParameter.MIN_PROTOCOL_VERSION, "Postern uses protocol version 3.0", "3.0");
        parameters.rejectUnlessOneOf(
                ConnectionParameter.GSSDELEGATION, "Postern does not delegate Kerberos credentials", "0");
        parameters.rejectUnlessOneOf(
                ConnectionParameter.REPLICATION,
                "Postern does not open replication connections",
                "0",
                "false",
                "off",
                "no");
    }

    @Override
    public String toString() {
        return user + "@" + hosts.stream().map(HostAddress::toString).collect(Collectors.joining(",")) + "/" + database;
    }
}
