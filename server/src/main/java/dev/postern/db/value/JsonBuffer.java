package dev.postern.db.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import tools.jackson.core.io.JsonStringEncoder;

/** A byte buffer that builds JSON from the server's UTF-8 text, most of which is copied without conversion. */
final class JsonBuffer {
    private byte[] bytes = new byte[512];
    private int size;

    int getSize() {
        return size;
    }

    void truncateTo(int newSize) {
        size = newSize;
    }

    JsonBuffer append(int ascii) {
        ensureCapacity(1);
        bytes[size++] = (byte) ascii;
        return this;
    }

    JsonBuffer append(byte[] json) {
        return append(json, 0, json.length);
    }

    JsonBuffer append(byte[] json, int start, int end) {
        ensureCapacity(end - start);
        System.arraycopy(json, start, bytes, size, end - start);
        size += end - start;
        return this;
    }

    JsonBuffer appendString(byte[] text, int start, int end) {
        append('"');
        for (int i = start; i < end; i++) {
            byte currentByte = text[i];
            if (currentByte == '"' || currentByte == '\\' || (currentByte >= 0 && currentByte < ' ')) {
                return append(JsonStringEncoder.getInstance().quoteAsUTF8(new String(text, start, end - start, UTF_8)))
                        .append('"');
            }
        }
        return append(text, start, end).append('"');
    }

    /** Ends an array or an object, each of whose entries was followed by a comma. */
    JsonBuffer closeContainer(char bracket) {
        if (bytes[size - 1] == ',') {
            size--;
        }
        return append(bracket);
    }

    String toJson() {
        return new String(bytes, 0, size, UTF_8);
    }

    private void ensureCapacity(int additionalBytes) {
        if (additionalBytes > bytes.length - size) {
            bytes = Arrays.copyOf(bytes, Math.max(size + additionalBytes, 2 * bytes.length));
        }
    }
}
