package dev.postern.testing;

import dev.postern.testkit.InProcessSshServer;
import dev.postern.testkit.TestFiles;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.stream.Stream;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate authority for tests. */
public final class TestCertificateAuthority {
    private final KeyPair keyPair = InProcessSshServer.generateKeyPair("EC", 256);
    private final String name;
    public final X509Certificate certificate;

    public TestCertificateAuthority(String name) throws Exception {
        this.name = name;
        certificate = issueCertificate(name, keyPair);
    }

    /** Returns an expired certificate with this authority's name and key. */
    public X509Certificate issueExpiredCaCertificate() throws Exception {
        return issueCertificate(Instant.now().minus(Duration.ofDays(7)), name, keyPair);
    }

    /** The subject is the common name and the DNS name. */
    public X509Certificate issueCertificate(String subject, KeyPair subjectKeyPair, String... otherNames)
            throws Exception {
        return issueCertificate(Instant.now(), subject, subjectKeyPair, otherNames);
    }

    private X509Certificate issueCertificate(Instant now, String subject, KeyPair subjectKeyPair, String... otherNames)
            throws Exception {
        var builder = new JcaX509v3CertificateBuilder(
                        new X500Name("CN=" + name),
                        BigInteger.valueOf(System.nanoTime()).abs(),
                        Date.from(now.minus(Duration.ofDays(1))),
                        Date.from(now.plus(Duration.ofDays(1))),
                        new X500Name("CN=" + subject),
                        subjectKeyPair.getPublic())
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(subject.equals(name)))
                .addExtension(
                        Extension.subjectAlternativeName,
                        false,
                        new GeneralNames(Stream.concat(Stream.of(subject), Stream.of(otherNames))
                                .map(host -> new GeneralName(GeneralName.dNSName, host))
                                .toArray(GeneralName[]::new)));
        return new JcaX509CertificateConverter()
                .getCertificate(
                        builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(keyPair.getPrivate())));
    }

    /** Creates a stopped TLS server for these host names, which trusts client certificates from this authority. */
    public PostgresCluster createTlsServer(String host, String... otherNames) throws Exception {
        PostgresCluster server = PostgresCluster.createLatestVersion();
        KeyPair serverKeyPair = InProcessSshServer.generateKeyPair("EC", 256);
        Path file = writePem(
                server.getDirectory().resolve("server.pem"),
                issueCertificate(host, serverKeyPair, otherNames),
                new JcaPKCS8Generator(serverKeyPair.getPrivate(), null));
        return server.appendConfig(
                "ssl = on",
                "ssl_ca_file = '" + writePem(server.getDirectory().resolve("ca.pem"), certificate) + "'",
                "ssl_cert_file = '" + file + "'",
                "ssl_key_file = '" + file + "'");
    }

    public static String toPem(Object... objects) throws Exception {
        var text = new StringWriter();
        try (var writer = new JcaPEMWriter(text)) {
            for (Object object : objects) {
                writer.writeObject(object);
            }
        }
        return text.toString();
    }

    public static Path writePem(Path file, Object... objects) throws Exception {
        return TestFiles.writePrivateFile(file, toPem(objects));
    }
}
