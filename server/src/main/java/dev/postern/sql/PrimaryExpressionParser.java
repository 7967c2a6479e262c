package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.FieldSelection;
import dev.postern.sql.AuxiliaryNode.Step;
import dev.postern.sql.AuxiliaryNode.Subscript;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Indirection;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.Expr.Subquery;
import dev.postern.sql.Token.Kind;
import java.math.BigInteger;
import java.util.ArrayList;

/** Parses primary expressions: literals, columns, rows, arrays, CASE and subqueries. */
final class PrimaryExpressionParser {
    private static final int MAX_RADIX_NUMBER_LENGTH = 1000;

    private final TokenStream tokens;
    private final Parser queryParser;
    private final ExpressionParser expressionParser;
    private final TypeParser typeParser;
    private final FunctionCallParser callParser;

    PrimaryExpressionParser(
            TokenStream tokens,
            Parser queryParser,
            ExpressionParser expressionParser,
            TypeParser typeParser,
            FunctionCallParser callParser) {
        this.tokens = tokens;
        this.queryParser = queryParser;
        this.expressionParser = expressionParser;
        this.typeParser = typeParser;
        this.callParser = callParser;
    }

    Expr parsePrimary() {
        Token token = tokens.peek();
        if (token.kind() == Kind.PARAMETER) {
            return parseIndirection(parseParameter());
        }
        if (!token.isName() && !token.isSymbol("(")) {
            return parseLiteral();
        }
        return switch (tokens.peekSyntax()) {
            case "(" -> parseParenthesized();
            case "true", "false", "null" -> parseLiteral();
            case "case" -> parseCase();
            case "array" -> parseArray();
            case "row" -> tokens.isAt("row (") ? parseOverlaps(parseRow()) : parseNamedExpression();
            default -> parseNamedExpression();
        };
    }

    private Parameter parseParameter() {
        try {
            var parameter = new Parameter(Integer.parseInt(tokens.peek().value()), tokens.getOffset());
            tokens.consume();
            return parameter;
        } catch (NumberFormatException e) {
            throw tokens.createUnexpectedTokenError("a smaller parameter number");
        }
    }

    Literal parseLiteral() {
        String value = tokens.peek().value();
        Literal literal = switch (tokens.peek().kind()) {
            case STRING -> Literal.of(value);
            case NUMBER -> new Literal(Literal.Kind.NUMBER, toDecimal(value));
            case BIT_STRING -> {
                if (!Literal.BITS.matcher(value).matches()) {
                    throw tokens.createUnexpectedTokenError("only digits in a bit string");
                }
                yield new Literal(Literal.Kind.BITS, value);
            }
            case NON_UTF8_STRING -> throw tokens.createSyntaxError("the string's escapes are not valid UTF-8");
            default ->
                switch (tokens.peekSyntax()) {
                    case "true" -> Literal.TRUE;
                    case "false" -> Literal.FALSE;
                    case "null" -> Literal.NULL;
                    default -> throw tokens.createUnexpectedTokenError("an expression");
                };
        };
        Token token = tokens.consume();
        if (token.kind() == Kind.NUMBER && tokens.peek().kind() == Kind.WORD && tokens.getOffset() == token.end()) {
            throw tokens.createUnexpectedTokenError("a space after the number");
        }
        return literal;
    }

    /** Before version 16, PostgreSQL would read {@code 0x1F} as 0 with an alias. */
    private String toDecimal(String number) {
        String digits = number.replace("_", "");
        int radix = digits.length() > 2 ? Lexer.getRadix(digits.charAt(1)) : 10;
        if (radix != 10 && digits.length() > MAX_RADIX_NUMBER_LENGTH) {
            throw tokens.createUnexpectedTokenError("a shorter number");
        }
        return radix == 10 ? digits : new BigInteger(digits.substring(2), radix).toString();
    }

    private Expr parseParenthesized() {
        if (tokens.isAtParenthesizedQuery()) {
            return parseIndirection(new Subquery(queryParser.parseParenthesizedQuery()));
        }
        ConstructBuilder rowBuilder = new ConstructBuilder(tokens).expect("(");
        Expr first = expressionParser.parseExpression();
        if (tokens.accept(")")) {
            return parseIndirection(first);
        }
        return parseOverlaps(rowBuilder
                .add(first)
                .expect(",", ")")
                .parseList(expressionParser::parseExpression)
                .expect(")")
                .build(ConstructKind.IMPLICIT_ROW));
    }

    private Construct parseRow() {
        var builder = new ConstructBuilder(tokens);
        if (!builder.accept("row (")) {
            return builder.expect("(")
                    .add(expressionParser.parseExpression())
                    .expect(",")
                    .parseList(expressionParser::parseExpression)
                    .expect(")")
                    .build(ConstructKind.IMPLICIT_ROW);
        }
        return (tokens.isAt(")") ? builder : builder.parseList(expressionParser::parseExpression))
                .expect(")")
                .build(ConstructKind.ROW);
    }

    private Expr parseOverlaps(Construct left) {
        return tokens.isAt("overlaps")
                ? new ConstructBuilder(tokens)
                        .add(left)
                        .expect("overlaps")
                        .add(parseRow())
                        .build(ConstructKind.OVERLAPS)
                : left;
    }

    private Expr parseCase() {
        ConstructBuilder builder = new ConstructBuilder(tokens).expect("case");
        boolean isSimpleCase = !tokens.isAt("when");
        if (isSimpleCase) {
            builder.add(expressionParser.parseExpression());
        }
        do {
            builder.expect("when")
                    .add(expressionParser.parseExpression())
                    .expect("then")
                    .add(expressionParser.parseExpression());
        } while (tokens.isAt("when"));
        builder.acceptClause("else", expressionParser::parseExpression);
        return builder.expect("end").build(isSimpleCase ? ConstructKind.SIMPLE_CASE : ConstructKind.CASE);
    }

    private Expr parseArray() {
        ConstructBuilder builder = new ConstructBuilder(tokens).expect("array");
        return tokens.isAt("(")
                ? expressionParser.parseSubquery(builder).build(ConstructKind.ARRAY)
                : parseArrayElements(builder);
    }

    private Expr parseArrayElements(ConstructBuilder builder) {
        tokens.enterNesting();
        builder.expect("[");
        if (!tokens.isAt("]")) {
            builder.parseList(
                    tokens.isAt("[")
                            ? () -> parseArrayElements(new ConstructBuilder(tokens))
                            : expressionParser::parseExpression);
        }
        return tokens.exitNesting(builder.expect("]").build(ConstructKind.ARRAY));
    }

    /** Parses an expression that starts with a name: a typed literal, a call or a column. */
    private Expr parseNamedExpression() {
        if (typeParser.isAtKeywordLiteral()) {
            return typeParser.parseKeywordLiteral();
        }
        Expr specialCall = callParser.parseSpecialFunction();
        if (specialCall != null) {
            return specialCall;
        }
        if (callParser.isAtCall()) {
            return callParser.parseCallOrTypedLiteral();
        }
        if (!tokens.isAtColumnName()) {
            throw tokens.createUnexpectedTokenError("an expression");
        }
        QualifiedName name = tokens.parseQualifiedName();
        return tokens.accept(". *") ? new Star(name) : parseIndirection(new ColumnRef(name));
    }

    private Expr parseIndirection(Expr value) {
        if (!tokens.isAt("[") && !tokens.isAt(".")) {
            return value;
        }
        var steps = new ArrayList<Step>(2);
        while (tokens.isAt("[") || tokens.isAt(".")) {
            if (steps.size() == Parser.MAX_DEPTH) {
                throw tokens.createTooDeepError();
            }
            if (tokens.isAt(". *")) {
                tokens.consume();
                steps.add(new FieldSelection(null, tokens.consume().start()));
                break;
            }
            steps.add(tokens.accept(".") ? parseField() : parseSubscript());
        }
        return new Indirection(value, steps);
    }

    private FieldSelection parseField() {
        int offset = tokens.getOffset();
        return new FieldSelection(tokens.parseLabel(), offset);
    }

    private Subscript parseSubscript() {
        tokens.expect("[");
        Expr lower = tokens.isAt(":") ? null : expressionParser.parseExpression();
        boolean slice = tokens.accept(":");
        Expr upper = !slice || tokens.isAt("]") ? null : expressionParser.parseExpression();
        tokens.expect("]");
        return new Subscript(lower, slice, upper);
    }
}
