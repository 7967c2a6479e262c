package dev.postern.ssh;

import com.jcraft.jsch.HostKey;
import com.jcraft.jsch.HostKeyRepository;
import com.jcraft.jsch.UserInfo;
import java.util.ArrayList;
import java.util.List;

/** Replaces {@code known_hosts}. Accepts only pinned keys, never adds a key, and records rejected fingerprints. */
final class PinnedHostKeyRepository implements HostKeyRepository {
    private final HostKeyFingerprints pinnedKeys;
    private final List<String> rejectedFingerprints = new ArrayList<>();
    private boolean verified;

    PinnedHostKeyRepository(HostKeyFingerprints pinnedKeys) {
        this.pinnedKeys = pinnedKeys;
    }

    @Override
    public int check(String host, byte[] key) {
        String fingerprint = HostKeyFingerprints.computeFingerprint(key);
        verified = pinnedKeys.fingerprints().contains(fingerprint);
        if (!verified) {
            rejectedFingerprints.add(fingerprint);
        }
        return verified ? OK : CHANGED;
    }

    boolean isVerified() {
        return verified;
    }

    List<String> getRejectedFingerprints() {
        return rejectedFingerprints;
    }

    @Override
    public void add(HostKey key, UserInfo user) {}

    @Override
    public void remove(String host, String type) {}

    @Override
    public void remove(String host, String type, byte[] key) {}

    @Override
    public String getKnownHostsRepositoryID() {
        return "PG_SSH_FINGERPRINT";
    }

    @Override
    public HostKey[] getHostKey() {
        return new HostKey[0];
    }

    @Override
    public HostKey[] getHostKey(String host, String type) {
        return new HostKey[0];
    }
}
