package dev.postern.ssh;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.config.SshSettings;
import dev.postern.problem.ErrorCode;
import java.time.Duration;

/** The validated {@code PG_SSH_*} settings. */
record BastionConfig(
        String host,
        int port,
        String user,
        HostKeyFingerprints fingerprints,
        SshCredentials credentials,
        Duration keepaliveInterval,
        Duration connectTimeout) {

    static BastionConfig fromSettings(Settings settings) {
        try {
            String host = settings.get(SshSettings.HOST).replaceFirst("^\\[(.*)]$", "$1");
            if (host.matches("(?s).*[@/\\s].*|[^:]*:[^:]*")) {
                throw new SettingsException("PG_SSH_HOST must be only a host name or address. "
                        + "Set the user in PG_SSH_USER and the port in PG_SSH_PORT.");
            }
            return new BastionConfig(
                    host,
                    settings.get(SshSettings.PORT),
                    settings.get(SshSettings.USER),
                    HostKeyFingerprints.parse(
                            settings.find(SshSettings.FINGERPRINT).orElse("")),
                    SshCredentials.fromSettings(settings),
                    settings.get(SshSettings.KEEPALIVE_INTERVAL),
                    settings.get(ConnectionSettings.CONNECT_TIMEOUT));
        } catch (SettingsException e) {
            throw ErrorCode.SSH_CONFIG_INVALID.createException(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public String toString() {
        return "bastion " + host + ":" + port;
    }
}
