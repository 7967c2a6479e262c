package dev.postern.util.crypto;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Cipher;
import javax.crypto.EncryptedPrivateKeyInfo;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;

/** Reads certificates and private keys in OpenSSL formats: PEM, with any text around the blocks, or raw DER. */
public final class PemReader {
    private static final Pattern BLOCK = Pattern.compile("(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \\1-----");
    private static final byte SEQUENCE = 0x30;
    private static final byte OCTET_STRING = 0x04;

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Block(String label, byte[] der) {}

    private PemReader() {}

    /** Never returns an empty list. */
    public static List<X509Certificate> readCertificates(Path file) throws IOException, GeneralSecurityException {
        var factory = CertificateFactory.getInstance("X.509");
        var certificates = new ArrayList<X509Certificate>();
        for (Block block : readBlocks(file, "CERTIFICATE")) {
            certificates.add((X509Certificate) factory.generateCertificate(new ByteArrayInputStream(block.der())));
        }
        if (certificates.isEmpty()) {
            throw new CertificateException("it contains no PEM certificate");
        }
        return certificates;
    }

    /** Reads the private key of {@code certificate}: PKCS#8, encrypted or not, or the traditional RSA or EC format. */
    public static PrivateKey readPrivateKey(Path file, String password, X509Certificate certificate)
            throws IOException, GeneralSecurityException {
        Block block = readBlocks(file, "PRIVATE KEY").stream()
                .findFirst()
                .orElseThrow(() -> new KeyException("it contains no PEM private key"));
        PKCS8EncodedKeySpec key = switch (block.label()) {
            case "PRIVATE KEY" -> new PKCS8EncodedKeySpec(block.der());
            case "ENCRYPTED PRIVATE KEY" -> decryptKey(block.der(), password);
            default -> wrapAsPkcs8(block.der(), certificate);
        };
        return KeyFactory.getInstance(certificate.getPublicKey().getAlgorithm()).generatePrivate(key);
    }

    /** Describes a read failure without repeating the file name. */
    public static String describeFailure(Exception failure) {
        return switch (failure) {
            case NoSuchFileException _ -> "there is no such file";
            case AccessDeniedException _ -> "permission denied";
            default -> String.valueOf(failure.getMessage());
        };
    }

    private static List<Block> readBlocks(Path file, String labelSuffix) throws IOException {
        byte[] content = Files.readAllBytes(file);
        if (content.length > 1 && content[0] == SEQUENCE && (content[1] < 0 || content[1] + 2 == content.length)) {
            return List.of(new Block(labelSuffix, content));
        }
        var blocks = new ArrayList<Block>();
        // Removing NUL bytes makes a file that PowerShell saved as UTF-16 readable.
        for (Matcher block = BLOCK.matcher(new String(content, ISO_8859_1).replace("\0", "")); block.find(); ) {
            if (!block.group(1).endsWith(labelSuffix)) {
                continue;
            }
            if (block.group(2).contains("DEK-Info")) {
                throw new IOException("its encryption is obsolete; convert it with openssl pkcs8 -topk8");
            }
            try {
                blocks.add(new Block(block.group(1), Base64.getMimeDecoder().decode(block.group(2))));
            } catch (IllegalArgumentException e) {
                throw new IOException("it contains a malformed PEM block", e);
            }
        }
        return List.copyOf(blocks);
    }

    private static PKCS8EncodedKeySpec decryptKey(byte[] der, String password) throws IOException, KeyException {
        var encryptedKeyInfo = new EncryptedPrivateKeyInfo(der);
        try {
            var secret = SecretKeyFactory.getInstance("PBE").generateSecret(new PBEKeySpec(password.toCharArray()));
            Cipher cipher = Cipher.getInstance(encryptedKeyInfo.getAlgName());
            cipher.init(Cipher.DECRYPT_MODE, secret, encryptedKeyInfo.getAlgParameters());
            return encryptedKeyInfo.getKeySpec(cipher);
        } catch (GeneralSecurityException e) {
            throw new KeyException("it is encrypted, and sslpassword does not decrypt it", e);
        }
    }

    /**
     * Wraps a traditional-format key in PKCS#8: a version, the algorithm identifier of the certificate's public key,
     * and {@code der}.
     */
    private static PKCS8EncodedKeySpec wrapAsPkcs8(byte[] der, X509Certificate certificate) {
        byte[] publicKey = certificate.getPublicKey().getEncoded();
        int start = publicKey[1] < 0 ? 2 + (publicKey[1] & 0x7F) : 2;
        byte[] algorithm = Arrays.copyOfRange(publicKey, start, start + 2 + publicKey[start + 1]);
        byte[] version = {0x02, 1, 0};
        return new PKCS8EncodedKeySpec(
                encodeDerElement(SEQUENCE, version, algorithm, encodeDerElement(OCTET_STRING, der)));
    }

    private static byte[] encodeDerElement(byte tag, byte[]... parts) {
        int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        ByteBuffer element =
                ByteBuffer.allocate(4 + length).put(tag).put((byte) 0x82).putShort((short) length);
        Arrays.stream(parts).forEach(element::put);
        return element.array();
    }
}
