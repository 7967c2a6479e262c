package dev.postern.ssh;

import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The fingerprints in {@code PG_SSH_FINGERPRINT}, each as {@code SHA256:} and 43 base64 characters. */
record HostKeyFingerprints(Set<String> fingerprints) {
    private static final String PREFIX = "SHA256:";
    private static final Pattern FINGERPRINT_PATTERN = Pattern.compile("(?i:SHA256:)?([A-Za-z0-9+/]{43})=?\\.?");
    private static final Pattern REVOKED_PATTERN = Pattern.compile("\\sREVOKED\\b");

    /** Ignores other tokens on a line that has a {@code SHA256:} fingerprint, as in {@code ssh-keygen -l} output. */
    static HostKeyFingerprints parse(String text) {
        // ssh-keygen -lF also prints revoked keys, and marks them only in the preceding comment line.
        if (REVOKED_PATTERN.matcher(text).find()) {
            throw createConfigException("contains a key that known_hosts marks as revoked");
        }
        var fingerprints = new HashSet<String>();
        for (String line :
                text.lines().filter(line -> !line.strip().startsWith("#")).toList()) {
            for (String token : line.split("[\\s,;]+", -1)) {
                Matcher matcher = FINGERPRINT_PATTERN.matcher(token);
                if (matcher.matches()) {
                    fingerprints.add(PREFIX + matcher.group(1));
                } else if (hasPrefix(token) || !(token.isEmpty() || hasPrefix(line))) {
                    throw createConfigException(
                            "must contain SHA256 fingerprints: SHA256: and 43 base64 characters each");
                }
            }
        }
        if (fingerprints.isEmpty()) {
            throw createConfigException("is not set. It is required to verify the host key of the bastion");
        }
        return new HostKeyFingerprints(Set.copyOf(fingerprints));
    }

    private static boolean hasPrefix(String text) {
        return text.toUpperCase(Locale.ROOT).contains(PREFIX);
    }

    private static ProblemException createConfigException(String reason) {
        return ErrorCode.SSH_CONFIG_INVALID
                .createProblem("PG_SSH_FINGERPRINT " + reason + ".")
                .withHint("Set PG_SSH_FINGERPRINT to the output of this command on the bastion: "
                        + "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub")
                .toException();
    }

    static String computeFingerprint(byte[] key) {
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(key);
            return PREFIX + Base64.getEncoder().withoutPadding().encodeToString(digest);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
