package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Token.Kind;
import java.util.ArrayList;
import java.util.List;

/** Parses type names. As in PostgreSQL's grammar, standard SQL spellings map to catalog names and modifiers. */
final class TypeParser {
    private static final int FLOAT4_BITS = 24;
    private static final int FLOAT8_BITS = 53;

    static final List<String> INTERVAL_FIELDS = List.of("year", "month", "day", "hour", "minute", "second");

    /** An interval's first modifier has one bit for each of its fields. */
    private static final List<Integer> INTERVAL_BITS = List.of(1 << 2, 1 << 1, 1 << 3, 1 << 10, 1 << 11, 1 << 12);

    private static final int ALL_INTERVAL_FIELDS = 0x7FFF;

    private final TokenStream tokens;
    private final ExpressionParser expressionParser;

    TypeParser(TokenStream tokens, ExpressionParser expressionParser) {
        this.tokens = tokens;
        this.expressionParser = expressionParser;
    }

    TypeName parseType() {
        TypeName elementType = isAtKeywordType() ? parseKeywordType(false) : parseNamedType();
        var bounds = new ArrayList<Integer>(0);
        if (tokens.accept("array")) {
            bounds.add(tokens.accept("[") ? parseArrayBound() : -1);
        } else {
            while (tokens.accept("[")) {
                bounds.add(tokens.accept("]") ? -1 : parseArrayBound());
            }
        }
        return bounds.isEmpty() ? elementType : new TypeName(elementType.name(), elementType.modifiers(), bounds);
    }

    private int parseArrayBound() {
        int bound = tokens.parseInteger();
        tokens.expect("]");
        return bound;
    }

    private TypeName parseNamedType() {
        return new TypeName(
                tokens.parseRemainingName(tokens.getOffset(), tokens.parseNameIf(tokens.isAtFunctionName())),
                parseModifiers(),
                List.of());
    }

    private List<Expr> parseModifiers() {
        return tokens.isAt("(") ? tokens.parseParenthesizedList(expressionParser::parseExpression) : List.of();
    }

    private boolean isAtKeywordType() {
        return switch (tokens.peekSyntax()) {
            case "int", "integer", "smallint", "bigint", "real", "float", "decimal", "dec", "numeric", "boolean" ->
                true;
            case "bit", "character", "char", "varchar", "national", "nchar" -> true;
            case "timestamp", "time", "interval", "json" -> true;
            case "double" -> tokens.isAt("double precision");
            default -> false;
        };
    }

    /** Whether a literal such as {@code interval '1 day'} is next. Each type keyword can also name a column. */
    boolean isAtKeywordLiteral() {
        if (!isAtKeywordType()) {
            return false;
        }
        return switch (tokens.peekSyntax(1)) {
            case "(" -> !tokens.isAt("json");
            case "precision", "varying", "character", "char" -> true;
            case "with", "without" -> tokens.peek(2).isWord("time");
            default -> tokens.peek(1).kind() == Kind.STRING;
        };
    }

    Cast parseKeywordLiteral() {
        int offset = tokens.getOffset();
        if (tokens.isAt("interval") && tokens.peek(1).kind() == Kind.STRING) {
            tokens.consume();
            return new Cast(parseString(), createBuiltInType("interval", parseIntervalFields(), offset));
        }
        TypeName type = parseKeywordType(true);
        return new Cast(parseString(), type);
    }

    Literal parseString() {
        if (tokens.peek().kind() != Kind.STRING) {
            throw tokens.createUnexpectedTokenError("a string");
        }
        return expressionParser.parseLiteral();
    }

    /** @param isLiteral whether a string follows, which then determines the length of {@code char} and {@code bit} */
    private TypeName parseKeywordType(boolean isLiteral) {
        int offset = tokens.getOffset();
        String keyword = tokens.consume().value();
        return switch (keyword) {
            case "int", "integer" -> TypeName.ofBuiltIn("int4", offset);
            case "smallint" -> TypeName.ofBuiltIn("int2", offset);
            case "bigint" -> TypeName.ofBuiltIn("int8", offset);
            case "real" -> TypeName.ofBuiltIn("float4", offset);
            case "boolean" -> TypeName.ofBuiltIn("bool", offset);
            case "json" -> TypeName.ofBuiltIn("json", offset);
            case "double" -> {
                tokens.expect("precision");
                yield TypeName.ofBuiltIn("float8", offset);
            }
            case "float" -> TypeName.ofBuiltIn(parseFloatTypeName(), offset);
            case "decimal", "dec", "numeric" -> createBuiltInType("numeric", parseModifiers(), offset);
            case "bit" ->
                tokens.accept("varying")
                        ? createBuiltInType("varbit", parseModifiers(), offset)
                        : createFixedLengthType("bit", parseModifiers(), isLiteral, offset);
            case "timestamp", "time" -> {
                List<Expr> precision = parsePrecision();
                boolean hasTimeZone = !tokens.accept("without time zone") && tokens.accept("with time zone");
                yield createBuiltInType(hasTimeZone ? keyword + "tz" : keyword, precision, offset);
            }
            case "interval" ->
                createBuiltInType(
                        "interval",
                        tokens.isAt("(")
                                ? createIntervalModifiers(ALL_INTERVAL_FIELDS, parsePrecision())
                                : parseIntervalFields(),
                        offset);
            default -> parseCharacterType(keyword, isLiteral, offset);
        };
    }

    private TypeName parseCharacterType(String keyword, boolean isLiteral, int offset) {
        if (keyword.equals("national") && !tokens.accept("char")) {
            tokens.expect("character");
        }
        return keyword.equals("varchar") || tokens.accept("varying")
                ? createBuiltInType("varchar", parsePrecision(), offset)
                : createFixedLengthType("bpchar", parsePrecision(), isLiteral, offset);
    }

    private static TypeName createFixedLengthType(String name, List<Expr> length, boolean isLiteral, int offset) {
        return createBuiltInType(name, length.isEmpty() && !isLiteral ? List.of(Literal.of(1)) : length, offset);
    }

    private String parseFloatTypeName() {
        int bits = tokens.accept("(") ? tokens.expectClosingParenthesis(tokens.parseInteger()) : FLOAT8_BITS;
        if (bits < 1 || bits > FLOAT8_BITS) {
            throw tokens.createSyntaxError("the precision of float must be from 1 to " + FLOAT8_BITS + " bits");
        }
        return bits <= FLOAT4_BITS ? "float4" : "float8";
    }

    private List<Expr> parsePrecision() {
        return tokens.accept("(")
                ? List.of(Literal.of(tokens.expectClosingParenthesis(tokens.parseInteger())))
                : List.of();
    }

    private List<Expr> parseIntervalFields() {
        int firstFieldIndex = INTERVAL_FIELDS.indexOf(tokens.peekSyntax());
        if (firstFieldIndex < 0) {
            return List.of();
        }
        tokens.consume();
        int lastFieldIndex = firstFieldIndex;
        if (tokens.accept("to")) {
            lastFieldIndex = INTERVAL_FIELDS.indexOf(tokens.peekSyntax());
            int monthIndex = INTERVAL_FIELDS.indexOf("month");
            if (lastFieldIndex <= firstFieldIndex || (firstFieldIndex <= monthIndex && lastFieldIndex > monthIndex)) {
                throw tokens.createUnexpectedTokenError("a smaller field of an interval");
            }
            tokens.consume();
        }
        int fieldMask = INTERVAL_BITS.subList(firstFieldIndex, lastFieldIndex + 1).stream()
                .reduce(0, Integer::sum);
        return createIntervalModifiers(
                fieldMask, lastFieldIndex == INTERVAL_FIELDS.size() - 1 ? parsePrecision() : List.of());
    }

    private static List<Expr> createIntervalModifiers(int fieldMask, List<Expr> precision) {
        return precision.isEmpty()
                ? List.of(Literal.of(fieldMask))
                : List.of(Literal.of(fieldMask), precision.getFirst());
    }

    private static TypeName createBuiltInType(String name, List<Expr> modifiers, int offset) {
        return new TypeName(QualifiedName.of(offset, "pg_catalog", name), modifiers, List.of());
    }
}
