package dev.postern.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Assigns sequence numbers to records, and links each record to the hash of the previous one. Not thread-safe.
 *
 * <p>INVARIANT: every later release can read stored records. A change to the meaning of a line requires a new
 * {@code VERSION}.
 */
public final class HashChain {
    public static final int VERSION = 1;

    /** The length in bytes of the hash field that ends every line. The hash covers all preceding bytes. */
    public static final int HASH_FIELD_LENGTH = formatHashField("").length() + 64;

    private static final DateTimeFormatter TIMESTAMP_FORMAT =
            new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);

    private final String id = HexFormat.of().toHexDigits(new SecureRandom().nextLong());
    private final HashChainKey key;
    private long seq;
    private @Nullable String previousHash;

    /** A serialized record and its position in a chain. {@code line} has no line terminator. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared or modified.
    public record ChainedRecord(String chainId, long seq, Instant time, byte[] line) {
        /** Concatenates the lines of {@code records}, each followed by a line feed. */
        public static byte[] joinLines(List<ChainedRecord> records) {
            int byteCount = 0;
            for (ChainedRecord record : records) {
                byteCount += record.line.length + 1;
            }
            ByteBuffer buffer = ByteBuffer.allocate(byteCount);
            for (ChainedRecord record : records) {
                buffer.put(record.line).put((byte) '\n');
            }
            return buffer.array();
        }
    }

    public HashChain(HashChainKey key) {
        this.key = key;
    }

    boolean isEmpty() {
        return seq == 0;
    }

    /** Adds the chain fields before and after the properties of the JSON object {@code recordJson}. */
    public ChainedRecord appendRecord(byte[] recordJson, Instant now) {
        Instant time = now.truncatedTo(ChronoUnit.MILLIS);
        byte[] prefix = toAsciiBytes("{\"v\":" + VERSION + ",\"time\":" + toJsonString(TIMESTAMP_FORMAT.format(time))
                + ",\"chain\":" + toJsonString(id) + ",\"seq\":" + ++seq + ",");
        byte[] suffix = toAsciiBytes(",\"key\":" + toJsonString(key.id()) + ",\"prev\":" + toJsonString(previousHash));
        int hashedLength = prefix.length + recordJson.length - 2 + suffix.length;
        ByteBuffer line = ByteBuffer.allocate(hashedLength + HASH_FIELD_LENGTH);
        line.put(prefix).put(recordJson, 1, recordJson.length - 2).put(suffix);
        previousHash = key.computeHash(line.array(), hashedLength);
        line.put(toAsciiBytes(formatHashField(previousHash)));
        return new ChainedRecord(id, seq, time, line.array());
    }

    /** Appends the end record, without which truncation of the chain is undetectable. */
    public ChainedRecord appendEndRecord(Instant now) {
        return appendRecord(AuditJson.serializeObject(json -> json.writeStringProperty("kind", "end")), now);
    }

    public static String formatHashField(String hash) {
        return ",\"hash\":\"" + hash + "\"}";
    }

    private static String toJsonString(@Nullable String text) {
        return text == null ? "null" : '"' + text + '"';
    }

    private static byte[] toAsciiBytes(String text) {
        return text.getBytes(US_ASCII);
    }
}
