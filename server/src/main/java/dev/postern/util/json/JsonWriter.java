package dev.postern.util.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.StringWriter;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.util.ByteArrayBuilder;

/**
 * Writes compact JSON from {@link JsonObject}, {@link RawJson}, maps, collections, strings, numbers and booleans. Data
 * binding would add 100 ms to every start.
 */
public final class JsonWriter {
    private static final JsonFactory FACTORY = new JsonFactory();

    private JsonWriter() {}

    public static String serialize(@Nullable Object value) {
        var text = new StringWriter();
        try (JsonGenerator generator = FACTORY.createGenerator(ObjectWriteContext.empty(), text)) {
            writeValue(generator, value);
        }
        return text.toString();
    }

    /** {@code value} in UTF-8 on one line, followed by a line feed. */
    public static byte[] serializeLine(Object value) {
        var bytes = new ByteArrayBuilder();
        try (JsonGenerator generator = FACTORY.createGenerator(ObjectWriteContext.empty(), bytes)) {
            writeValue(generator, value);
            generator.writeRaw('\n');
        }
        return bytes.toByteArray();
    }

    /** The length of {@code value} as JSON, in UTF-8 bytes. */
    public static int measureBytes(@Nullable Object value) {
        return serialize(value).getBytes(UTF_8).length;
    }

    private static void writeValue(JsonGenerator generator, @Nullable Object value) {
        if (value == null) {
            generator.writeNull();
        } else if (value instanceof String text) {
            generator.writeString(text);
        } else if (value instanceof Boolean flag) {
            generator.writeBoolean(flag);
        } else if (value instanceof Number number) {
            generator.writeNumber(number.toString());
        } else if (value instanceof RawJson rawJson) {
            writeRawJson(generator, rawJson.json());
        } else if (value instanceof JsonObject object) {
            writeValue(generator, object.asMap());
        } else if (value instanceof Map<?, ?> entries) {
            generator.writeStartObject();
            for (Map.Entry<?, ?> entry : entries.entrySet()) {
                writeValue(generator.writeName(String.valueOf(entry.getKey())), entry.getValue());
            }
            generator.writeEndObject();
        } else if (value instanceof Collection<?> elements) {
            generator.writeStartArray();
            for (Object element : elements) {
                writeValue(generator, element);
            }
            generator.writeEndArray();
        } else {
            throw new IllegalArgumentException("Cannot write " + value.getClass() + " as JSON.");
        }
    }

    /** The rows of a result are appended in one copy. The generator would convert them to characters and back. */
    private static void writeRawJson(JsonGenerator generator, String json) {
        if (generator.streamWriteOutputTarget() instanceof StringWriter text) {
            generator.writeRawValue("").flush();
            // Spare capacity for the fields that follow, which would otherwise double the buffer.
            text.getBuffer().ensureCapacity(text.getBuffer().length() + json.length() + 512);
            text.write(json);
        } else {
            generator.writeRawValue(json);
        }
    }
}
