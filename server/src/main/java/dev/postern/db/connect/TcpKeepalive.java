package dev.postern.db.connect;

import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketOption;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import jdk.net.ExtendedSocketOptions;

/**
 * libpq's {@code keepalives} parameters.
 *
 * @param overrides the positive values; the operating system's default applies to the other parameters
 */
record TcpKeepalive(boolean isEnabled, Map<ConnectionParameter, Integer> overrides) {
    static TcpKeepalive of(ConnectionParameters parameters) {
        if (parameters.getInteger(ConnectionParameter.TCP_USER_TIMEOUT, 0) > 0) {
            parameters.rejectIfSet(
                    ConnectionParameter.TCP_USER_TIMEOUT,
                    "Java cannot set TCP_USER_TIMEOUT. Use keepalives_idle, keepalives_interval and keepalives_count");
        }
        var overrides = new EnumMap<ConnectionParameter, Integer>(ConnectionParameter.class);
        for (ConnectionParameter parameter : List.of(
                ConnectionParameter.KEEPALIVES_IDLE,
                ConnectionParameter.KEEPALIVES_INTERVAL,
                ConnectionParameter.KEEPALIVES_COUNT)) {
            int value = parameters.getInteger(parameter, 0);
            if (value > 0) {
                overrides.put(parameter, value);
            }
        }
        return parameters.getInteger(ConnectionParameter.KEEPALIVES, 1) == 0
                ? new TcpKeepalive(false, Map.of())
                : new TcpKeepalive(true, overrides);
    }

    void configureSocket(Socket socket) throws IOException {
        socket.setKeepAlive(isEnabled);
        for (Map.Entry<ConnectionParameter, Integer> override : overrides.entrySet()) {
            try {
                socket.setOption(getSocketOption(override.getKey()), override.getValue());
            } catch (SocketException | UnsupportedOperationException e) {
                throw new IOException("the operating system rejected " + override, e);
            }
        }
    }

    private static SocketOption<Integer> getSocketOption(ConnectionParameter parameter) {
        return switch (parameter) {
            case KEEPALIVES_IDLE -> ExtendedSocketOptions.TCP_KEEPIDLE;
            case KEEPALIVES_INTERVAL -> ExtendedSocketOptions.TCP_KEEPINTERVAL;
            case KEEPALIVES_COUNT -> ExtendedSocketOptions.TCP_KEEPCOUNT;
            default -> throw new IllegalArgumentException(parameter + " is not a keepalive parameter");
        };
    }
}
