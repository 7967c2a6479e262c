package dev.postern.db.connect;

import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.postgresql.jdbc.PgConnection;

/**
 * The values of {@code target_session_attrs}. pgjdbc's {@code targetServerType} is not used, because it classifies a
 * primary as a standby if the role has {@code default_transaction_read_only}, as read-only roles often do.
 */
enum TargetSessionAttrs {
    ANY,
    READ_WRITE,
    READ_ONLY,
    PRIMARY,
    STANDBY,
    PREFER_PRIMARY,
    PREFER_STANDBY;

    static TargetSessionAttrs parse(ConnectionParameters parameters) {
        return switch (ConnectionParameter.normalizeName(
                parameters.find(ConnectionParameter.TARGET_SESSION_ATTRS).orElse("any"))) {
            case "any" -> ANY;
            case "readwrite" -> READ_WRITE;
            case "readonly" -> READ_ONLY;
            case "primary", "master" -> PRIMARY;
            case "standby", "secondary", "slave" -> STANDBY;
            case "preferprimary" -> PREFER_PRIMARY;
            case "preferstandby", "prefersecondary", "preferslave" -> PREFER_STANDBY;
            default ->
                throw parameters.createInvalidValueError(
                        ConnectionParameter.TARGET_SESSION_ATTRS,
                        "one of any, read-write, read-only, primary, standby, prefer-standby");
        };
    }

    /** True if a non-matching server is acceptable when no host matches. */
    boolean isPreference() {
        return this == PREFER_PRIMARY || this == PREFER_STANDBY;
    }

    boolean matchesServer(PgConnection connection) throws SQLException {
        return switch (this) {
            case ANY -> true;
            case READ_WRITE -> !isReadOnly(connection);
            case READ_ONLY -> isReadOnly(connection);
            case PRIMARY, PREFER_PRIMARY -> !isStandby(connection);
            case STANDBY, PREFER_STANDBY -> isStandby(connection);
        };
    }

    private static boolean isStandby(PgConnection connection) throws SQLException {
        return isSettingOn(connection, "in_hot_standby", "SELECT pg_catalog.pg_is_in_recovery()");
    }

    private static boolean isReadOnly(PgConnection connection) throws SQLException {
        return "on".equals(connection.getParameterStatus("in_hot_standby"))
                || isSettingOn(connection, "default_transaction_read_only", "SHOW transaction_read_only");
    }

    /** PostgreSQL 14 and later report {@code settingName} at login. On 13, this runs {@code query}. */
    private static boolean isSettingOn(PgConnection connection, String settingName, String query) throws SQLException {
        String status = connection.getParameterStatus(settingName);
        if (status != null) {
            return status.equals("on");
        }
        try (Statement statement = connection.createStatement();
                ResultSet resultSet = statement.executeQuery(query)) {
            return resultSet.next() && resultSet.getBoolean(1);
        }
    }
}
