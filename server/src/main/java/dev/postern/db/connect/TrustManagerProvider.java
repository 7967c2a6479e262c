package dev.postern.db.connect;

import dev.postern.config.ConnectionSettings;
import dev.postern.config.SettingsException;
import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import dev.postern.db.conninfo.SslMode;
import dev.postern.util.crypto.PemReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;
import org.postgresql.ssl.NonValidatingFactory;

/** Supplies the trust managers that verify the server certificate. */
sealed interface TrustManagerProvider {
    TrustManager[] getTrustManagers() throws GeneralSecurityException, IOException;

    /** As in libpq, a configured CA is used for verification in every mode. */
    static TrustManagerProvider of(ConnectionParameters parameters, SslMode mode) {
        TrustManagerProvider provider = selectProvider(parameters, mode);
        if (mode == SslMode.DISABLE) {
            return provider;
        }
        String reason = "Postern does not read revocation lists";
        parameters.rejectIfSet(ConnectionParameter.SSLCRL, reason);
        parameters.rejectIfSet(ConnectionParameter.SSLCRLDIR, reason);
        Path crlFile = parameters.resolveUserFile(".postgresql/root.crl", "root.crl");
        if (provider instanceof CaCertificates && Files.exists(crlFile)) {
            throw new SettingsException("libpq would check certificates against " + crlFile + ", and " + reason + ".");
        }
        return provider;
    }

    private static TrustManagerProvider selectProvider(ConnectionParameters parameters, SslMode mode) {
        Optional<TrustManagerProvider> configuredProvider =
                parameters.settings.find(ConnectionSettings.SSL_CA).map(file -> loadCaFile(file, "PG_SSL_CA"));
        if (configuredProvider.isPresent()
                && parameters.findExplicit(ConnectionParameter.SSLROOTCERT).isEmpty()) {
            return configuredProvider.get();
        }
        var systemRoots = new SystemRoots(parameters.settings.findEnvironmentVariable("SSL_CERT_FILE"));
        if (parameters.find(ConnectionParameter.SSLROOTCERT).orElse("").equals("system")) {
            if (mode != SslMode.VERIFY_FULL) {
                // Anyone can obtain a certificate from a public CA, so the host name must be verified too.
                throw parameters.createInvalidValueError(
                        ConnectionParameter.SSLROOTCERT, "a file, unless sslmode is verify-full");
            }
            return systemRoots;
        }
        Optional<Path> configuredCaFile = parameters.findPath(ConnectionParameter.SSLROOTCERT);
        if (configuredCaFile.isPresent()) {
            return loadCaFile(configuredCaFile.get(), parameters.describeOrigin(ConnectionParameter.SSLROOTCERT));
        }
        Path defaultCaFile = parameters.resolveUserFile(".postgresql/root.crt", "root.crt");
        if (mode != SslMode.DISABLE && Files.exists(defaultCaFile)) {
            return loadCaFile(defaultCaFile, "libpq's default CA");
        }
        if (mode == SslMode.VERIFY_CA) {
            throw new SettingsException("sslmode verify-ca needs a CA: set PG_SSL_CA, or sslrootcert in the URL.");
        }
        return mode == SslMode.VERIFY_FULL ? systemRoots : new TrustAllManager();
    }

    private static TrustManagerProvider loadCaFile(Path file, String settingName) {
        try {
            return new CaCertificates(PemReader.readCertificates(file));
        } catch (IOException | GeneralSecurityException e) {
            throw new SettingsException(
                    "Cannot read " + settingName + " (" + file + "): " + PemReader.describeFailure(e) + ".");
        }
    }

    private static TrustManager[] createTrustManagers(@Nullable KeyStore store) throws GeneralSecurityException {
        var factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(store);
        return factory.getTrustManagers();
    }

    /** Accepts any certificate. Used for modes weaker than {@code verify-ca} if no CA is configured. */
    record TrustAllManager() implements TrustManagerProvider {
        @Override
        public TrustManager[] getTrustManagers() {
            return new TrustManager[] {new NonValidatingFactory.NonValidatingTM()};
        }
    }

    record CaCertificates(List<X509Certificate> certificates) implements TrustManagerProvider {
        @Override
        public TrustManager[] getTrustManagers() throws GeneralSecurityException, IOException {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            // The JDK does not check the validity period of a trust anchor, which may be the server certificate.
            Instant now = Instant.now();
            for (X509Certificate certificate : certificates) {
                if (!now.isBefore(certificate.getNotBefore().toInstant())
                        && now.isBefore(certificate.getNotAfter().toInstant())) {
                    store.setCertificateEntry(String.valueOf(store.size()), certificate);
                }
            }
            if (store.size() == 0) {
                throw new CertificateException("the CA has expired or is not valid yet");
            }
            return createTrustManagers(store);
        }
    }

    /** OpenSSL's SSL_CERT_FILE, or else the JDK's roots and the operating system's bundle. Read at first use. */
    final class SystemRoots implements TrustManagerProvider {
        private static final List<String> BUNDLES =
                List.of("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem");

        private final Optional<String> bundleOverride;
        private TrustManager @Nullable [] trustManagers;

        SystemRoots(Optional<String> bundleOverride) {
            this.bundleOverride = bundleOverride;
        }

        @Override
        public synchronized TrustManager[] getTrustManagers() throws GeneralSecurityException, IOException {
            if (trustManagers == null) {
                var roots = new ArrayList<X509Certificate>();
                if (bundleOverride.isEmpty()) {
                    roots.addAll(List.of(((X509TrustManager) createTrustManagers(null)[0]).getAcceptedIssuers()));
                }
                Optional<String> bundle = bundleOverride.or(() -> BUNDLES.stream()
                        .filter(file -> Files.isReadable(Path.of(file)))
                        .findFirst());
                if (bundle.isPresent()) {
                    roots.addAll(PemReader.readCertificates(Path.of(bundle.get())));
                }
                trustManagers = new CaCertificates(roots).getTrustManagers();
            }
            return trustManagers;
        }
    }
}
