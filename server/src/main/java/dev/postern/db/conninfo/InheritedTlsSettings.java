package dev.postern.db.conninfo;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The TLS settings that also apply to a connection that has its own URL, such as that of the audit log. */
public final class InheritedTlsSettings {
    private InheritedTlsSettings() {}

    /** The CAs, and a mode that requires TLS, by variable name. A weaker mode would disable the default protections. */
    public static Map<String, String> selectVariables(Settings settings) {
        var variables = new HashMap<String, String>();
        settings.find(ConnectionSettings.SSLMODE)
                .filter(InheritedTlsSettings::requiresTls)
                .ifPresent(mode -> variables.put(ConnectionSettings.SSLMODE.name(), mode));
        settings.findEnvironmentVariable("PGSSLMODE")
                .filter(InheritedTlsSettings::requiresTls)
                .ifPresent(mode -> variables.put("PGSSLMODE", mode));
        settings.find(ConnectionSettings.SSL_CA)
                .ifPresent(file -> variables.put(ConnectionSettings.SSL_CA.name(), file.toString()));
        for (String name : List.of("PGSSLROOTCERT", "SSL_CERT_FILE")) {
            settings.findEnvironmentVariable(name).ifPresent(value -> variables.put(name, value));
        }
        return variables;
    }

    /** An invalid mode is passed on, so that it is reported. */
    private static boolean requiresTls(String mode) {
        return SslMode.findByName(mode.strip()).map(SslMode::requiresTls).orElse(true);
    }
}
