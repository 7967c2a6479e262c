package dev.postern.db.connect;

import dev.postern.config.SettingsException;
import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import dev.postern.util.crypto.PemReader;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/** {@code sslcert} and {@code sslkey}. Reloaded for each connection, because certificates may be short-lived. */
final class ClientCertificate {
    private final Path certificateFile;
    private final Path keyFile;
    private final String password;

    private ClientCertificate(Path certificateFile, Path keyFile, String password) {
        this.certificateFile = certificateFile;
        this.keyFile = keyFile;
        this.password = password;
    }

    static @Nullable ClientCertificate load(ConnectionParameters parameters) {
        if (parameters
                .getChoice(ConnectionParameter.SSLCERTMODE, "allow", "disable")
                .equals("disable")) {
            return null;
        }
        for (ConnectionParameter parameter : List.of(ConnectionParameter.SSLCERT, ConnectionParameter.SSLKEY)) {
            if (parameters
                    .find(parameter)
                    .filter(file -> file.matches("(?i).*\\.(p12|pfx)"))
                    .isPresent()) {
                throw parameters.createInvalidValueError(
                        parameter,
                        "a PEM file, not PKCS#12: convert it with "
                                + "`openssl pkcs12 -in FILE -out client.pem`, and set sslcert and sslkey to client.pem");
            }
        }
        Optional<Path> configuredCertificate = parameters.findPath(ConnectionParameter.SSLCERT);
        Path certificate = configuredCertificate.orElseGet(
                () -> parameters.resolveUserFile(".postgresql/postgresql.crt", "postgresql.crt"));
        if (configuredCertificate.isEmpty() && !Files.exists(certificate)) {
            if (parameters.find(ConnectionParameter.SSLKEY).isPresent()) {
                throw parameters.createInvalidValueError(
                        ConnectionParameter.SSLKEY, "a PEM or DER key, used together with sslcert");
            }
            return null;
        }
        Path defaultKeyFile = parameters.resolveUserFile(".postgresql/postgresql.key", "postgresql.key");
        var clientCertificate = new ClientCertificate(
                certificate,
                parameters
                        .findPath(ConnectionParameter.SSLKEY)
                        .orElseGet(() -> Files.exists(defaultKeyFile) ? defaultKeyFile : certificate),
                parameters.find(ConnectionParameter.SSLPASSWORD).orElse(""));
        try {
            var _ = clientCertificate.loadKeyManagers();
        } catch (TlsRejectedException e) {
            throw new SettingsException("The client certificate is unusable: " + e.getMessage() + ".");
        }
        return clientCertificate;
    }

    KeyManager[] loadKeyManagers() throws TlsRejectedException {
        String currentFileLabel = "sslcert (" + certificateFile + ")";
        try {
            List<X509Certificate> chain = PemReader.readCertificates(certificateFile);
            currentFileLabel = "sslkey (" + keyFile + ")";
            return new KeyManager[] {
                new SingleKeyManager(chain, PemReader.readPrivateKey(keyFile, password, chain.getFirst()))
            };
        } catch (IOException | GeneralSecurityException e) {
            throw new TlsRejectedException(
                    "cannot read " + currentFileLabel + ": " + PemReader.describeFailure(e),
                    "Check sslcert, sslkey and sslpassword in DATABASE_URL.");
        }
    }

    /** Like libpq, sends the certificate regardless of the CAs that the server lists. */
    private static final class SingleKeyManager extends X509ExtendedKeyManager {
        private final List<X509Certificate> chain;
        private final PrivateKey key;

        SingleKeyManager(List<X509Certificate> chain, PrivateKey key) {
            this.chain = chain;
            this.key = key;
        }

        @Override
        public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
            return List.of(keyTypes).contains(key.getAlgorithm()) ? "client" : null;
        }

        @Override
        public X509Certificate[] getCertificateChain(String alias) {
            return chain.toArray(X509Certificate[]::new);
        }

        @Override
        public PrivateKey getPrivateKey(String alias) {
            return key;
        }

        @Override
        public String[] getClientAliases(String keyType, Principal[] issuers) {
            return new String[] {"client"};
        }

        @Override
        public String[] getServerAliases(String keyType, Principal[] issuers) {
            return new String[0];
        }

        @Override
        public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
            return null;
        }
    }
}
