package dev.postern.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.config.AuditSettings;
import dev.postern.config.Settings;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Hashes records with HMAC-SHA-256, or with SHA-256 if there is no key. Not thread-safe.
 *
 * @param id identifies the key in records, so that a wrong key is not reported as tampering
 */
public record HashChainKey(@Nullable String id, Hasher hasher) {
    private static final byte[] KEY_ID_INPUT = "postern audit key".getBytes(UTF_8);

    interface Hasher {
        byte[] computeHash(byte[] bytes, int length);
    }

    public static HashChainKey fromSettings(Settings settings) {
        return of(settings.find(AuditSettings.KEY).orElse(null));
    }

    public static HashChainKey of(@Nullable String key) {
        try {
            if (key == null) {
                MessageDigest digest = MessageDigest.getInstance("SHA-256");
                return new HashChainKey(null, (bytes, length) -> {
                    digest.update(bytes, 0, length);
                    return digest.digest();
                });
            }
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key.getBytes(UTF_8), mac.getAlgorithm()));
            return new HashChainKey(HexFormat.of().formatHex(mac.doFinal(KEY_ID_INPUT), 0, 4), (bytes, length) -> {
                mac.update(bytes, 0, length);
                return mac.doFinal();
            });
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Returns the hash of the first {@code length} bytes, in hexadecimal. */
    public String computeHash(byte[] bytes, int length) {
        return HexFormat.of().formatHex(hasher.computeHash(bytes, length));
    }
}
