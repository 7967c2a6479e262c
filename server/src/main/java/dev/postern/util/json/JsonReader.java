package dev.postern.util.json;

import java.io.InputStream;
import java.io.Writer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.exc.StreamReadException;
import tools.jackson.core.json.JsonFactory;

/** Parses client JSON into maps and lists. The same limits apply to messages, tool arguments and the command line. */
public final class JsonReader {
    public static final int MAX_DEPTH = 200;
    /** Bounds the memory of a message such as {@code [{},{},...]}, whose values are far larger than their text. */
    public static final int MAX_TOKENS = 500_000;
    /** More than the digits of PostgreSQL's widest numeric. */
    public static final int MAX_DIGITS = 150_000;

    private static final JsonFactory FACTORY = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MAX_DEPTH)
                    .maxTokenCount(MAX_TOKENS)
                    .maxNumberLength(MAX_DIGITS)
                    .build())
            .enable(StreamReadFeature.USE_FAST_BIG_NUMBER_PARSER)
            .disable(StreamReadFeature.AUTO_CLOSE_SOURCE)
            .build();

    private JsonReader() {}

    /** @throws JacksonException unless {@code text} is exactly one JSON value */
    public static @Nullable Object parseText(String text) {
        try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), text)) {
            if (parser.nextToken() == null) {
                throw new StreamReadException(parser, "The text is empty");
            }
            Object value = readValue(parser);
            if (parser.nextToken() != null) {
                throw new StreamReadException(parser, "More text follows the value");
            }
            return value;
        }
    }

    /** As {@link #parseText}, but returns null for invalid JSON. */
    public static @Nullable Object tryParse(String text) {
        try {
            return parseText(text);
        } catch (JacksonException | NumberFormatException e) {
            return null;
        }
    }

    /** The value at {@code path} through nested objects, or null if there is none. */
    public static @Nullable Object getAtPath(@Nullable Object value, String... path) {
        for (String name : path) {
            value = value instanceof Map<?, ?> object ? object.get(name) : null;
        }
        return value;
    }

    /** {@code value} if it is a JSON object, otherwise an empty one. */
    @SuppressWarnings("unchecked") // The names in a JSON object are strings.
    public static Map<String, @Nullable Object> toObject(@Nullable Object value) {
        return value instanceof Map<?, ?> object ? (Map<String, @Nullable Object>) object : Map.of();
    }

    public static JsonParser createParser(InputStream input) {
        return FACTORY.createParser(ObjectReadContext.empty(), input);
    }

    /** Reads the value that begins at the current token. Numbers keep their full precision. */
    public static @Nullable Object readValue(JsonParser parser) {
        return switch (parser.currentToken()) {
            case START_OBJECT -> readFields(parser, new LinkedHashMap<>());
            case START_ARRAY -> {
                var elements = new ArrayList<@Nullable Object>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    elements.add(readValue(parser));
                }
                yield elements;
            }
            case VALUE_STRING -> ChunkedStringWriter.readString(parser);
            case VALUE_NUMBER_INT -> parser.getNumberValue();
            case VALUE_NUMBER_FLOAT -> parser.getDecimalValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> null;
        };
    }

    /** Rejects a duplicate property name, because an upstream gateway may have validated the other value. */
    public static Map<String, @Nullable Object> readFields(JsonParser parser, Map<String, @Nullable Object> fields) {
        for (String name = parser.nextName(); name != null; name = parser.nextName()) {
            if (fields.containsKey(name)) {
                throw new StreamReadException(parser, "An object has the same name twice");
            }
            parser.nextToken();
            fields.put(name, readValue(parser));
        }
        return fields;
    }

    /**
     * Collects a string in compact chunks. The parser's default buffering uses four times the size of a long string.
     */
    private static final class ChunkedStringWriter extends Writer {
        private final List<String> chunks = new ArrayList<>(1);

        static String readString(JsonParser parser) {
            var writer = new ChunkedStringWriter();
            parser.readString(writer);
            return writer.chunks.size() == 1 ? writer.chunks.getFirst() : String.join("", writer.chunks);
        }

        @Override
        public void write(char[] characters, int offset, int length) {
            chunks.add(new String(characters, offset, length));
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}
    }
}
