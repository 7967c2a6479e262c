package dev.postern.http.server;

import dev.postern.config.HttpSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.util.crypto.PemReader;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.util.List;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/** Creates the TLS configuration from the PEM files in {@code TLS_CERT} and {@code TLS_KEY}. */
final class ServerTlsFactory {
    /** Not a secret: the key store exists only in memory, but its API requires a password. */
    private static final String KEY_STORE_PASSWORD = "postern";

    private ServerTlsFactory() {}

    /** Returns null if neither {@code TLS_CERT} nor {@code TLS_KEY} is set. */
    static SslContextFactory.@Nullable Server createSslContextFactory(Settings settings) {
        if (!settings.has(HttpSettings.TLS_CERT) && !settings.has(HttpSettings.TLS_KEY)) {
            return null;
        }
        String settingName = "TLS_CERT";
        try {
            List<X509Certificate> chain = PemReader.readCertificates(settings.get(HttpSettings.TLS_CERT));
            settingName = "TLS_KEY";
            PrivateKey key = PemReader.readPrivateKey(settings.get(HttpSettings.TLS_KEY), "", chain.getFirst());
            requireMatchingKeyPair(key, chain.getFirst());
            KeyStore keyStore = KeyStore.getInstance("PKCS12");
            keyStore.load(null, null);
            keyStore.setKeyEntry(
                    "postern", key, KEY_STORE_PASSWORD.toCharArray(), chain.toArray(X509Certificate[]::new));
            var factory = new SslContextFactory.Server();
            factory.setKeyStore(keyStore);
            factory.setKeyStorePassword(KEY_STORE_PASSWORD);
            return factory;
        } catch (IOException | GeneralSecurityException e) {
            throw new SettingsException(settingName + " cannot be used: " + PemReader.describeFailure(e) + ".");
        }
    }

    /** With a mismatched key, the server would start and then fail every handshake. */
    private static void requireMatchingKeyPair(PrivateKey key, X509Certificate certificate)
            throws GeneralSecurityException {
        Signature signer = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        signer.initSign(key);
        byte[] signature = signer.sign();
        signer.initVerify(certificate.getPublicKey());
        if (!signer.verify(signature)) {
            throw new KeyException("it is not the key of the first certificate in TLS_CERT");
        }
    }
}
