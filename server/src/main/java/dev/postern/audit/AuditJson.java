package dev.postern.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.util.text.ControlCharacterEscaper;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.SerializableString;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.io.CharacterEscapes;
import tools.jackson.core.io.SerializedString;
import tools.jackson.core.json.JsonFactory;

/** The JSON encoding of the audit log: single-line UTF-8 with all control characters escaped. */
public final class AuditJson {
    /**
     * INVARIANT: the parser accepts all generated JSON. Otherwise a caller could cause a record that fails
     * verification.
     */
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .characterEscapes(new ControlCharacterEscapes())
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNumberLength(Integer.MAX_VALUE)
                    .build())
            .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
            .build();

    private AuditJson() {}

    /** Serializes an object with the properties that {@code propertyWriter} writes. */
    public static byte[] serializeObject(Consumer<JsonGenerator> propertyWriter) {
        var bytes = new ByteArrayOutputStream(512);
        try (JsonGenerator json = FACTORY.createGenerator(ObjectWriteContext.empty(), bytes)) {
            json.writeStartObject();
            propertyWriter.accept(json);
            json.writeEndObject();
        }
        return bytes.toByteArray();
    }

    /** As {@link #serializeObject}, but returns a string that ends with a line feed. */
    public static String serializeLine(Consumer<JsonGenerator> propertyWriter) {
        return new String(serializeObject(propertyWriter), UTF_8) + '\n';
    }

    /** Writes the array property {@code name}, with one object for each of {@code items}. */
    public static <T> void writeObjects(
            JsonGenerator json, String name, Iterable<T> items, Consumer<T> propertyWriter) {
        json.writeArrayPropertyStart(name);
        for (T item : items) {
            json.writeStartObject();
            propertyWriter.accept(item);
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    public static void writeDuration(JsonGenerator json, long micros) {
        json.writeNumberProperty("durationMs", BigDecimal.valueOf(micros, 3));
    }

    public static JsonParser createParser(byte[] bytes) {
        return FACTORY.createParser(ObjectReadContext.empty(), bytes);
    }

    private static final class ControlCharacterEscapes extends CharacterEscapes {
        private final int[] asciiEscapes = standardAsciiEscapesForJSON();

        ControlCharacterEscapes() {
            asciiEscapes[0x7F] = ESCAPE_STANDARD;
        }

        @Override
        public int[] getEscapeCodesForAscii() {
            return asciiEscapes;
        }

        @Override
        public @Nullable SerializableString getEscapeSequence(int character) {
            return ControlCharacterEscaper.isInvisible(character)
                    ? new SerializedString("\\u%04X".formatted(character))
                    : null;
        }
    }
}
