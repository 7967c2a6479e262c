package dev.postern.datasource;

import dev.postern.db.Database;
import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.PgType;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.sql.TokenizedStatement;
import dev.postern.util.json.JsonWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Encodes the JSON values in {@code params} in PostgreSQL's text input format, without loss. */
final class ParameterBinder {
    /** The wire protocol encodes the parameter count in 16 bits. */
    private static final int MAX_PARAMS = 65_535;

    /** Enough for bigint. Wider types accept an exponent, so 1e999999999 is not expanded to a gigabyte of zeros. */
    private static final int MAX_PADDING_ZEROS = 20;

    private ParameterBinder() {}

    /**
     * A JSON array is encoded as {@code {1,2}} for an array type and as {@code [1,2]} for jsonb, and the wrong encoding
     * of an empty array can be accepted without an error. If the SQL does not show the type, an additional round trip
     * infers it.
     */
    static SqlStatement bindParameters(
            SqlStatement statement, List<@Nullable Object> values, Database database, ExecutionContext context) {
        if (values.size() > MAX_PARAMS) {
            throw ErrorCode.PARAMETER_MISMATCH
                    .createProblem("params has " + values.size() + " values, and the maximum is " + MAX_PARAMS + ".")
                    .withHint("Pass many values as one array: = ANY($1).")
                    .toException();
        }
        List<PgType> types = hasArrayOfUnknownType(statement, values)
                ? database.inferParameterTypes(context.getTransactionContext(), statement.sql(), context.cancellation())
                : List.of();
        var encodedValues = new ArrayList<@Nullable String>(values.size());
        for (Object value : values) {
            String text = value == null
                    ? null
                    : encodeValue(value, encodedValues.size() < types.size() ? types.get(encodedValues.size()) : null);
            if (text != null && text.codePoints().anyMatch(c -> Character.getType(c) == Character.SURROGATE)) {
                throw ErrorCode.INVALID_TEXT.createException(
                        "$" + (encodedValues.size() + 1) + " contains an unpaired surrogate.");
            }
            encodedValues.add(text);
        }
        return new SqlStatement(statement.sql(), encodedValues, statement.tokens());
    }

    private static String encodeValue(Object value, @Nullable PgType type) {
        if (value instanceof List<?> elements && (type == null || type.kind() == PgType.Kind.ARRAY)) {
            boolean hasJsonElements = type != null
                    && type.elementType() != null
                    && type.elementType().kind() == PgType.Kind.JSON;
            return ArrayLiteral.formatLiteral(encodeElements(elements, hasJsonElements));
        }
        return switch (value) {
            case String text -> text;
            case Number number -> formatNumber(new BigDecimal(number.toString()));
            default -> JsonWriter.serialize(value);
        };
    }

    private static List<@Nullable Object> encodeElements(List<?> elements, boolean hasJsonElements) {
        var encodedElements = new ArrayList<@Nullable Object>(elements.size());
        for (Object element : elements) {
            encodedElements.add(
                    switch (element) {
                        case null -> null;
                        case Object jsonElement when hasJsonElements -> JsonWriter.serialize(jsonElement);
                        case List<?> nestedElements -> encodeElements(nestedElements, false);
                        default -> encodeValue(element, null);
                    });
        }
        return encodedElements;
    }

    /** Formats 1.0 as 1: they are the same JSON number, but an integer type accepts only 1. */
    private static String formatNumber(BigDecimal number) {
        if (number.scale() > 0 && number.stripTrailingZeros().scale() <= 0) {
            return number.stripTrailingZeros().toPlainString();
        }
        boolean needsExponent =
                number.scale() < -MAX_PADDING_ZEROS || number.scale() > number.precision() + MAX_PADDING_ZEROS;
        return needsExponent ? number.toString() : number.toPlainString();
    }

    private static boolean hasArrayOfUnknownType(SqlStatement statement, List<@Nullable Object> values) {
        if (values.isEmpty() || values.stream().noneMatch(value -> value instanceof List)) {
            return false;
        }
        TokenizedStatement tokens = statement.getOrCreateTokens();
        for (int index : tokens.findParameterIndexes()) {
            int number = tokens.getParameterNumber(index);
            if (number >= 1
                    && number <= values.size()
                    && values.get(number - 1) instanceof List<?> elements
                    && !isUsedAsArray(tokens, index, elements)) {
                return true;
            }
        }
        return false;
    }

    /** True for {@code $1::type[]}, {@code ANY($1)} and {@code ALL($1)}, unless an element may be a JSON value. */
    private static boolean isUsedAsArray(TokenizedStatement tokens, int index, List<?> elements) {
        if (index + 3 < tokens.size() && tokens.get(index + 1).isSymbol("::")) {
            return tokens.get(index + 3).isSymbol("[")
                    && !tokens.get(index + 2).value().startsWith("json");
        }
        return tokens.get(index - 1).isSymbol("(")
                && tokens.get(index + 1).isSymbol(")")
                && (tokens.get(index - 2).isWord("any") || tokens.get(index - 2).isWord("all"))
                && elements.stream().noneMatch(element -> element instanceof List);
    }
}
