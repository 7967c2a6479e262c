package dev.postern.db.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Writes the server's text for a value as JSON. No value passes through a Java number, so no digit is lost. */
final class JsonValueEncoder {
    static final byte[] NULL = "null".getBytes(UTF_8);
    private static final byte[] TRUE = "true".getBytes(UTF_8);
    private static final byte[] FALSE = "false".getBytes(UTF_8);

    private JsonValueEncoder() {}

    static void writeValue(JsonBuffer json, PgType type, byte[] text, int start, int end) {
        switch (type.kind()) {
            case TEXT -> json.appendString(text, start, end);
            case BOOLEAN -> json.append(text[start] == 't' ? TRUE : FALSE);
            case INTEGER -> json.append(text, start, end);
            case FLOAT -> {
                // NaN and Infinity end in a letter, and are not valid JSON numbers.
                if (text[end - 1] > '9') {
                    json.appendString(text, start, end);
                } else {
                    json.append(text, start, end);
                }
            }
            case JSON -> writeMinifiedJson(json, text, start, end);
            case TIMESTAMP -> TimestampEncoder.writeLocal(json, text, start, end);
            case TIMESTAMPTZ -> TimestampEncoder.writeWithOffset(json, text, start, end);
            case INTERVAL -> {
                byte[] interval = IntervalFormatter.toPostgresStyle(new String(text, start, end - start, UTF_8))
                        .getBytes(UTF_8);
                json.appendString(interval, 0, interval.length);
            }
            case ARRAY ->
                writeArray(
                        json, Objects.requireNonNull(type.elementType()), new String(text, start, end - start, UTF_8));
        }
    }

    private static void writeArray(JsonBuffer json, PgType elementType, String literal) {
        ArrayLiteral.parseLiteral(literal, elementType.delimiter(), new ArrayLiteral.Visitor() {
            @Override
            public void startArray() {
                json.append('[');
            }

            @Override
            public void endArray() {
                json.closeContainer(']').append(',');
            }

            @Override
            public void visitElement(@Nullable String value) {
                if (value == null) {
                    json.append(NULL);
                } else {
                    byte[] text = value.getBytes(UTF_8);
                    writeValue(json, elementType, text, 0, text.length);
                }
                json.append(',');
            }
        });
        // The caller writes the comma after the outermost array.
        json.truncateTo(json.getSize() - 1);
    }

    /** The server has validated this JSON. A parser would impose limits on nesting depth and number length. */
    private static void writeMinifiedJson(JsonBuffer json, byte[] text, int start, int end) {
        boolean inString = false;
        boolean escaped = false;
        for (int i = start; i < end; i++) {
            byte currentByte = text[i];
            if (inString || currentByte < 0 || currentByte > ' ') {
                json.append(currentByte);
            }
            inString ^= currentByte == '"' && !escaped;
            escaped = currentByte == '\\' && !escaped;
        }
    }
}
