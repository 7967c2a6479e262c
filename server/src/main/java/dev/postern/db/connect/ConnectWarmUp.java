package dev.postern.db.connect;

import java.lang.invoke.MethodHandles;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.postgresql.jdbc.PgConnection;

/** Loads the classes for the first login while the settings are being read. Performs no network I/O. */
public final class ConnectWarmUp {
    /** Enough iterations to JIT-compile the code that SCRAM then runs 4,096 times. */
    private static final int PBKDF2_ITERATIONS = 64;

    private ConnectWarmUp() {}

    public static void start() {
        Thread.ofPlatform().daemon().name("warm-up").start(ConnectWarmUp::preloadLoginClasses);
    }

    private static void preloadLoginClasses() {
        try {
            MethodHandles.lookup().ensureInitialized(PgConnection.class);
            byte[] salt = new byte[16];
            new SecureRandom().nextBytes(salt);
            SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                    .generateSecret(new PBEKeySpec("warm-up".toCharArray(), salt, PBKDF2_ITERATIONS, 256));
        } catch (GeneralSecurityException | IllegalAccessException ignored) {
            // The login reports the failure if it needs these classes.
        }
    }
}
