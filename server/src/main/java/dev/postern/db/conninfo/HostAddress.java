package dev.postern.db.conninfo;

import dev.postern.config.SshSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The address of one server.
 *
 * @param name the host name for certificate verification and password file lookup
 * @param address the address to connect to: {@code hostaddr} if it is set, otherwise {@code name}
 */
public record HostAddress(String name, String address, int port) {
    private static final String SOCKET_DIRECTORY = "/var/run/postgresql";

    public static List<HostAddress> parseHosts(ConnectionParameters parameters) {
        String[] names = splitList(parameters, ConnectionParameter.HOST);
        String[] addresses = splitList(parameters, ConnectionParameter.HOSTADDR);
        String[] ports = splitList(parameters, ConnectionParameter.PORT);
        int hostCount = Math.max(names.length, addresses.length);
        if (ports.length > 1 && ports.length != hostCount) {
            throw parameters.createInvalidValueError(ConnectionParameter.PORT, "one port, or one for each host");
        }
        var hosts = new ArrayList<HostAddress>();
        for (int i = 0; i < hostCount; i++) {
            int port = parsePort(parameters, ports[ports.length > 1 ? i : 0]);
            String address = i < addresses.length ? addresses[i] : "";
            String name = i < names.length && !names[i].isEmpty() ? stripBrackets(names[i]) : address;
            name = name.isEmpty() ? selectDefaultHost(parameters, port) : name;
            if (!name.startsWith("/") && !isHostNameOrAddress(name)) {
                throw parameters.createInvalidValueError(
                        ConnectionParameter.HOST, "a host name, an IP address or a socket directory, without a port");
            }
            hosts.add(new HostAddress(name, address.isEmpty() ? name : address, port));
        }
        return List.copyOf(hosts);
    }

    /** True for a single host name or IP address. False for a path, a list or a URL. */
    public static boolean isHostNameOrAddress(String text) {
        return text.matches("[\\p{L}\\p{N}_.-]+|[\\p{XDigit}.]*:[\\p{XDigit}.]*:[\\p{XDigit}:.]*(%[\\w.-]+)?");
    }

    public static String stripBrackets(String name) {
        return name.startsWith("[") && name.endsWith("]") ? name.substring(1, name.length() - 1) : name;
    }

    private static String[] splitList(ConnectionParameters parameters, ConnectionParameter parameter) {
        return parameters.find(parameter).orElse("").strip().split("\\s*,\\s*", -1);
    }

    private static int parsePort(ConnectionParameters parameters, String text) {
        int port = text.isEmpty() ? 5432 : text.matches("\\d{1,5}") ? Integer.parseInt(text) : 0;
        if (port < 1 || port > 65535) {
            throw parameters.createInvalidValueError(ConnectionParameter.PORT, "an integer from 1 to 65535");
        }
        return port;
    }

    /** Without host and password, as in {@code postgres:///shop}, prefers the Unix socket, like psql. */
    private static String selectDefaultHost(ConnectionParameters parameters, int port) {
        boolean usesPeerAuthentication =
                parameters.find(ConnectionParameter.PASSWORD).isEmpty()
                        && !parameters.settings.has(SshSettings.HOST)
                        && Files.exists(
                                Path.of(new HostAddress(SOCKET_DIRECTORY, SOCKET_DIRECTORY, port).getSocketPath()));
        return usesPeerAuthentication ? SOCKET_DIRECTORY : "localhost";
    }

    public boolean isSocket() {
        return address.startsWith("/");
    }

    public String getSocketPath() {
        return address + "/.s.PGSQL." + port;
    }

    @Override
    public String toString() {
        return (name.contains(":") && !isSocket() ? "[" + name + "]" : name) + ":" + port;
    }
}
