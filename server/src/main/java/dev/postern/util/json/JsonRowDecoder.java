package dev.postern.util.json;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;

/** Splits encoded rows into values. A value is a substring of the JSON text, so a number keeps every digit. */
public final class JsonRowDecoder {
    /** The rows are Postern's own output, and {@code PG_MAX_RESULT_BYTES} has already bounded their size. */
    private static final JsonFactory UNLIMITED_FACTORY = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(Integer.MAX_VALUE)
                    .maxNumberLength(Integer.MAX_VALUE)
                    .maxNameLength(Integer.MAX_VALUE)
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .build();

    private JsonRowDecoder() {}

    /** @param rows an array whose elements are objects or arrays */
    public static List<List<@Nullable String>> decodeRows(RawJson rows) {
        var decodedRows = new ArrayList<List<@Nullable String>>();
        try (JsonParser parser = UNLIMITED_FACTORY.createParser(ObjectReadContext.empty(), rows.json())) {
            parser.nextToken();
            while (parser.nextToken().isStructStart()) {
                decodedRows.add(decodeRow(parser, rows.json()));
            }
        }
        return decodedRows;
    }

    private static List<@Nullable String> decodeRow(JsonParser parser, String json) {
        var values = new ArrayList<@Nullable String>();
        for (JsonToken token = parser.nextValue(); !token.isStructEnd(); token = parser.nextValue()) {
            if (token.isStructStart()) {
                int start = (int) parser.currentTokenLocation().getCharOffset();
                parser.skipChildren();
                values.add(json.substring(start, (int) parser.currentLocation().getCharOffset()));
            } else {
                values.add(token == JsonToken.VALUE_NULL ? null : parser.getString());
            }
        }
        return values;
    }
}
