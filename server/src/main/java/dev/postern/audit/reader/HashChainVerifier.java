package dev.postern.audit.reader;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.postern.audit.HashChain;
import dev.postern.audit.HashChainKey;
import dev.postern.audit.reader.CompactedTotals.Anchor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Verifies the hash of each record and its link to the previous record of its chain. An instance is single-use. */
final class HashChainVerifier {
    private static final int MAX_LISTED_FAULTS = 20;

    private final CompactedTotals totals;
    private final AuditStore store;
    private final Keyring keyring;
    private final Runnable progressListener;
    private final Map<String, Anchor> headsByChain = new HashMap<>();
    private final Set<@Nullable String> missingKeyIds = new HashSet<>();
    private final List<String> faults = new ArrayList<>();
    private long faultCount;
    private long recordCount;
    private long tornLineCount;

    HashChainVerifier(AuditStore store, Keyring keyring, CompactedTotals totals, Runnable progressListener) {
        this.totals = totals;
        this.store = store;
        this.keyring = keyring;
        this.progressListener = progressListener;
    }

    /**
     * Verifies the totals, then the records. Passes each parsed record to {@code recordConsumer}, even if it has a
     * fault.
     */
    VerificationResult verify(Consumer<StoredRecord> recordConsumer) {
        verifyTotals();
        headsByChain.putAll(totals.anchors);
        // Count an open chain even if it has no stored records: those after its anchor could have been deleted.
        var chainIds = new HashSet<>(headsByChain.keySet());
        chainIds.removeIf(this::hasEnded);
        store.readByChain(line -> {
            progressListener.run();
            tornLineCount += line.torn ? 1 : 0;
            StoredRecord record = line.torn ? null : verifyLine(line);
            if (record != null && record.isTotalsRecord()) {
                addFault(line.formatLocation(), "was moved: it belongs to the compacted totals");
            } else if (record != null) {
                if (!totals.includesRecord(record)) {
                    verifyChainOrder(record, line);
                    chainIds.add(record.chainId);
                    recordCount += record.isEnd() ? 0 : 1;
                }
                recordConsumer.accept(record);
            }
        });
        long openChainCount =
                chainIds.stream().filter(chainId -> !hasEnded(chainId)).count();
        boolean keyed = keyring.currentKey.id() != null;
        return new VerificationResult(
                recordCount,
                chainIds.size(),
                (int) openChainCount,
                tornLineCount,
                totals.storedDayCount,
                keyed,
                faultCount,
                faults);
    }

    private void verifyTotals() {
        String chainId = store.readTotalsChainId();
        store.readTotals(line -> {
            StoredRecord record = verifyLine(line);
            if (record != null) {
                verifyChainOrder(record, line);
                if (!totals.readRecord(record, line)) {
                    addFault(line.formatLocation(), "is not a totals record");
                }
            }
        });
        // Totals are replaced atomically, so unlike a server's chain they must always have an end record.
        if (chainId != null && (headsByChain.size() > 1 || !hasEnded(chainId))) {
            addFault("The compacted totals", "are incomplete");
        }
        headsByChain.clear();
    }

    /**
     * Records the faults of {@code line} in isolation. Returns null if it is malformed or has an unsupported version.
     */
    private @Nullable StoredRecord verifyLine(StoredLine line) {
        StoredRecord record = line.record;
        if (record == null) {
            addFault(line.formatLocation(), "is not an audit record");
            return null;
        }
        if (!record.hasSupportedVersion()) {
            addFault(
                    line.formatLocation(), "has format version " + record.version + ", which requires a newer Postern");
            return null;
        }
        HashChainKey key = keyring.findKey(record.keyId);
        if (key == null) {
            if (missingKeyIds.add(record.keyId)) {
                addFault(line.formatLocation(), keyring.describeMissingKey(record.keyId));
            }
        } else if (!matchesHash(line.bytes, key)) {
            addFault(line.formatLocation(), "was edited: it does not match its hash");
        } else if (line.locationMismatch) {
            addFault(line.formatLocation(), "was moved: it does not match the file or row that contains it");
        }
        return record;
    }

    private static boolean matchesHash(byte[] line, HashChainKey key) {
        int hashedLength = line.length - HashChain.HASH_FIELD_LENGTH;
        return hashedLength > 0
                && new String(line, hashedLength, HashChain.HASH_FIELD_LENGTH, US_ASCII)
                        .equals(HashChain.formatHashField(key.computeHash(line, hashedLength)));
    }

    private void verifyChainOrder(StoredRecord record, StoredLine line) {
        Anchor head = headsByChain.get(record.chainId);
        long expectedSeq = head == null ? 1 : head.seq() + 1;
        if (record.seq < expectedSeq) {
            addFault(line.formatLocation(), "is record " + record.seq + " of its chain, out of order or repeated");
            return;
        }
        if (record.seq > expectedSeq) {
            String gap = record.seq == expectedSeq + 1
                    ? "record " + expectedSeq + " of chain " + record.chainId + " was"
                    : "records " + expectedSeq + " to " + (record.seq - 1) + " of chain " + record.chainId + " were";
            addFault(line.formatLocation(), "follows a gap: " + gap + " removed or moved");
        } else if (!Objects.equals(record.previousHash, head == null ? null : head.hash())) {
            addFault(line.formatLocation(), "does not follow the record before it: one of the two was replaced");
        }
        headsByChain.put(record.chainId, Anchor.of(record));
    }

    private boolean hasEnded(String chainId) {
        Anchor head = headsByChain.get(chainId);
        return head != null && head.ended();
    }

    private void addFault(String location, String description) {
        if (faultCount++ < MAX_LISTED_FAULTS) {
            faults.add(location + " " + description + ".");
        }
    }
}
